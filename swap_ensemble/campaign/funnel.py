"""Counts of true lenses, each with a range that holds both chance and the doubt in the outlook."""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats
from swap_ensemble.grading.ordered import APPEARANCE
from swap_ensemble.grading.outlook import Looks, Outlook

LATELY = 1 / 3  # of the votes; fewer hold too few lenses, and more reach back to richer times
TAILS = (0.05, 0.95)


class Tally(NamedTuple):
    """Rows of subjects, and how many of each row's lenses count towards each figure."""

    looks: Looks
    counts: dict[str, ArrayLike]
    """A fraction is the chance of counting, and a negative count takes lenses away."""

    @classmethod
    def ungraded(cls, log_odds: Floats, counts: dict[str, Floats]) -> Self:
        """Any number of subjects that no one has graded, in bins a tenth wide."""
        row, bins = pd.factorize(log_odds.round(1))
        sums: dict[str, ArrayLike] = {
            name: np.bincount(row, each, bins.size) for name, each in counts.items()
        }
        return cls(Looks(bins, np.ones((bins.size, APPEARANCE.size))), sums)


def lately_shown(subject_ids: pd.Series, more: int) -> pd.Series:
    """By subject, what its being a lens adds to the new lenses that ``more`` votes should show.

    ``subject_ids`` has the votes so far, in order. The crowd sees the best first, so each doubling
    of the votes is taken to show as many new lenses as it did of late.
    """
    first_views = subject_ids.reset_index(drop=True).drop_duplicates()
    late = first_views[first_views.index >= (1 - LATELY) * subject_ids.size]
    return pd.Series(np.log1p(more / max(subject_ids.size, 1)) / -np.log1p(-LATELY), late)


def lens_counts(outlooks: list[Outlook], tallies: list[Tally]) -> dict[str, list[float]]:
    """Each figure's ``[low, best, high]``, a 90% interval, over draws of the outlook."""
    rng = np.random.default_rng(1)
    expected: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(len(outlooks)))
    drawn = expected.copy()
    for tally in tallies:
        prob = np.array([each.prob(tally.looks) for each in outlooks])
        for name, column in tally.counts.items():
            rows = np.flatnonzero(counts := np.asarray(column, float))
            size = np.ceil(np.abs(counts[rows])).astype(np.int64)
            chance = (prob[:, rows] * np.abs(counts[rows]) / size).clip(0, 1)
            expected[name] += prob @ counts
            drawn[name] += rng.binomial(size, chance) @ np.sign(counts[rows])
    return {name: _range(drawn[name], expected[name]) for name in drawn}


def _range(drawn: Floats, expected: Floats) -> list[float]:
    low, high = np.quantile(drawn, TAILS, method="nearest")
    return [round(float(end), 1) for end in (low, np.median(expected).clip(low, high), high)]
