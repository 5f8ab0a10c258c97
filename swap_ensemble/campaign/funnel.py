"""Counts of true lenses, each with a range that holds both chance and the doubt in the outlook."""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats
from swap_ensemble.grading.em import normalised
from swap_ensemble.grading.ordered import APPEARANCE
from swap_ensemble.grading.outlook import Looks, Outlook
from swap_ensemble.grading.scale import IS_LENS

DRAWS = 200
TAILS = (0.05, 0.95)


class Tally(NamedTuple):
    """Rows of subjects, and how many of each row's lenses count towards each figure."""

    looks: Looks
    counts: dict[str, ArrayLike]
    """A fraction is the chance of counting, and a negative count takes lenses away."""

    @classmethod
    def ungraded(cls, log_odds: dict[str, Floats]) -> Self:
        """For each figure, any number of subjects that no one has graded, in bins 0.1 wide."""
        counts = {name: pd.Series(each.round(1)).value_counts() for name, each in log_odds.items()}
        bins = pd.DataFrame(counts).fillna(0)
        no_votes = np.ones((len(bins), APPEARANCE.size))
        return cls(Looks(bins.index.to_numpy(float), no_votes), {name: bins[name] for name in bins})


def lens_counts(looks: Looks, tallies: list[Tally]) -> dict[str, list[float]]:
    """Each figure's ``[low, best, high]``, a 90% interval, by an outlook fitted to ``looks``."""
    rng = np.random.default_rng(0)
    outlooks = Outlook.fit(looks).draws(looks, DRAWS, rng)
    expected: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(DRAWS))
    drawn = expected.copy()
    for tally in tallies:
        prob = np.array([normalised(each.joint(tally.looks)) @ IS_LENS for each in outlooks])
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
