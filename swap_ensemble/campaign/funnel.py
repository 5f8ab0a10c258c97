"""Counts of true lenses, each with a range that holds both chance and the doubt in the outlook."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.grading.em import normalised
from swap_ensemble.grading.ordered import APPEARANCE
from swap_ensemble.grading.outlook import Looks, Outlook
from swap_ensemble.grading.scale import IS_LENS

DRAWS = 300
TAILS = (0.05, 0.95)


class Group(NamedTuple):
    """Rows that each stand for ``size`` subjects, whose lenses count with the chance ``share``.

    A negative share takes them away.
    """

    looks: Looks
    size: Ints | int = 1
    share: Floats | float = 1.0

    @classmethod
    def unlooked(cls, log_odds: Floats) -> "Group":
        """Any number of subjects that no one has graded, in bins a tenth wide."""
        bins = pd.Series(log_odds.round(1)).value_counts()
        evidence = np.column_stack([bins.index, np.zeros(bins.size)])
        return cls(Looks(evidence, np.ones((bins.size, APPEARANCE.size))), bins.to_numpy())


def lens_counts(looks: Looks, figures: dict[str, list[Group]]) -> dict[str, list[float]]:
    """Each figure's ``[low, best, high]``, a 90% interval, by an outlook fitted to ``looks``."""
    rng = np.random.default_rng(0)
    outlooks = Outlook.fit(looks).draws(looks, DRAWS, rng)
    ranges = {}
    for name, groups in figures.items():
        expected, drawn = np.zeros((2, DRAWS))
        for group in groups:
            for draw, outlook in enumerate(outlooks):
                chance = group.share * (normalised(outlook.joint(group.looks)) @ IS_LENS)
                expected[draw] += np.sum(group.size * chance)
                drawn[draw] += np.sign(chance) @ rng.binomial(group.size, np.abs(chance).clip(0, 1))
        low, high = np.quantile(drawn, TAILS, method="nearest")
        ranges[name] = [low, np.median(expected).clip(low, high), high]
    return {name: [round(float(end), 1) for end in ends] for name, ends in ranges.items()}
