"""From rank to probability (Fig. 7), and whether those probabilities come true (Fig. 1)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.evaluation.census import Census, Replicated
from swap_ensemble.evaluation.heldout import Fusion
from swap_ensemble.evaluation.performance import ALONE, WHERE_SEEN, Ranking
from swap_ensemble.evaluation.survey import Survey
from swap_ensemble.metrics import Curve

PROB_EDGES = np.array([0.9, 0.7, 0.5, 0.3, *10 ** np.arange(-1, -8, -0.5)])
FEWEST_EXPECTED = 5  # A bin that expects fewer lenses could not show a probability to be wrong.
MAP_POINTS = 80


def calibration_maps(test: Survey, ranked: Mapping[Fusion, Ranking]) -> pd.DataFrame:
    """Each classifier's isotonic probability by rank, among the subjects that it saw."""
    tables = []
    for name, score in test.scores.items():
        method = WHERE_SEEN if score.hasnans else ALONE
        if ranking := ranked.get(Fusion(str(name), method)):
            size = test.weight @ score.notna().to_numpy()
            tables.append(pd.DataFrame({"classifier": name} | _map(ranking.curve, size)))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _map(curve: Replicated[Curve], size: float) -> dict[str, Floats]:
    ranks = np.unique(np.geomspace(1, size, MAP_POINTS).round())

    def prob(drawn: Curve) -> Floats:
        # Isotonic regression pools a run of non-lenses anyway, so blocks give the rows' answer.
        blocks = drawn.blocks
        fitted = isotonic_regression(
            blocks.lenses / blocks.subjects, weights=blocks.subjects, increasing=False
        )
        return fitted.x[np.searchsorted(drawn.kept[:-1], ranks - 0.5)]

    return {"rank": ranks} | curve.bands({"prob": prob})


def validation(census: Census, probs: Mapping[Fusion, Floats]) -> pd.DataFrame:
    """The share of lenses in bins of held-out probability, beside the mean probability."""
    tables = []
    for name, every_prob in probs.items():
        prob = every_prob[census.rows]
        if not (seen := ~np.isnan(prob)).any():
            continue
        prob, weight, group = prob[seen], census.weight[seen], np.full(seen.size, -1)
        group[seen] = _bins(prob, weight)
        subjects = np.bincount(group[seen], weight)
        tally = census.tally(group, subjects.size)
        columns = {
            "n_subjects": subjects,
            "n_lenses": tally.estimate(lambda drawn: drawn.lenses),
            "prob": np.bincount(group[seen], prob * weight) / subjects,
        } | tally.bands({"lens_share": lambda drawn: drawn.lenses / drawn.subjects})
        tables.append(pd.DataFrame(name._asdict() | columns))
    return pd.concat(tables, ignore_index=True)


def _bins(prob: Floats, weight: Floats) -> Ints:
    """Bins from the likeliest down, each widened until it expects a few lenses."""
    narrow = np.searchsorted(-PROB_EDGES, -prob)
    merged, current, expected = [], 0, 0.0
    for lenses in np.bincount(narrow, prob * weight):
        merged.append(current)
        expected += lenses
        if expected >= FEWEST_EXPECTED:
            current, expected = current + 1, 0.0
    # What is left over stays a bin of its own: lenses there are the ones written off.
    return np.array(merged)[narrow]
