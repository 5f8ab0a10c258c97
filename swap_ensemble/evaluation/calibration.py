"""From rank to probability (Fig. 7), and whether those probabilities come true (Fig. 1)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.evaluation.bootstrap import Bootstrap
from swap_ensemble.evaluation.heldout import Fusion
from swap_ensemble.evaluation.survey import Survey
from swap_ensemble.metrics import Curve
from swap_ensemble.metrics.tally import Tally

PROB_EDGES = np.array([0.9, 0.7, 0.5, 0.3, *10 ** np.arange(-1, -8, -0.5)])
FEWEST_EXPECTED = 5  # A bin that expects fewer lenses could not show a probability to be wrong.
MAP_POINTS = 80


def calibration_maps(known: Survey, bootstrap: Bootstrap) -> pd.DataFrame:
    """Each classifier's isotonic probability by rank, among the graded subjects that it saw."""
    tables = []
    for name in known.scores:
        score = known.column(name)
        if curve := known.curve(score, ~np.isnan(score)):
            tables.append(pd.DataFrame({"classifier": name} | _map(curve, bootstrap)))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _map(curve: Curve, bootstrap: Bootstrap) -> dict[str, Floats]:
    ranks = np.unique(np.geomspace(1, curve.kept[-1], MAP_POINTS).round())

    def prob(drawn: Curve) -> Floats:
        # Isotonic regression pools a run of non-lenses anyway, so blocks give the rows' answer.
        blocks = drawn.blocks
        fitted = isotonic_regression(
            blocks.lenses / blocks.subjects, weights=blocks.subjects, increasing=False
        )
        return fitted.x[np.searchsorted(drawn.kept[:-1], ranks - 0.5)]

    return {"rank": ranks} | bootstrap.bands(curve, {"prob": prob})


def validation(test: Survey, probs: Mapping[Fusion, Floats], bootstrap: Bootstrap) -> pd.DataFrame:
    """The share of lenses in bins of held-out probability, beside the mean probability."""
    tables = []
    for name, prob in probs.items():
        rows = test.graded & ~np.isnan(prob)
        if rows.any():
            bins = _validate(test.truth[rows], prob[rows], test.graded_weight[rows], bootstrap)
            tables.append(pd.DataFrame(name._asdict() | bins))
    return pd.concat(tables, ignore_index=True)


def _validate(
    truth: Floats, prob: Floats, weight: Floats, bootstrap: Bootstrap
) -> dict[str, Floats]:
    group = _bins(prob)
    tally = Tally.of(group, truth, weight, size=group.max() + 1)
    return {
        "n_subjects": tally.subjects,
        "n_lenses": tally.lenses,
        "prob": np.bincount(group, prob * weight) / tally.subjects,
    } | bootstrap.bands(tally, {"lens_share": lambda drawn: drawn.lenses / drawn.subjects})


def _bins(prob: Floats) -> Ints:
    """Bins from the likeliest down, each widened until it expects a few lenses."""
    narrow = np.searchsorted(-PROB_EDGES, -prob)
    merged, current, expected = [], 0, 0.0
    for lenses in np.bincount(narrow, prob):
        merged.append(current)
        expected += lenses
        if expected >= FEWEST_EXPECTED:
            current, expected = current + 1, 0.0
    # What is left over stays a bin of its own: lenses there are the ones written off.
    return np.array(merged)[narrow]
