"""A two-stage search of a survey that is a larger copy of a pilot sample.

A first ranking picks what volunteers see, and a second picks which of those the experts grade
(Sect. 4.3.1 of the Euclid Q1 ensemble paper).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from swap_ensemble.arrays import Floats, Ints

BAND_GROWTH = 1.15  # Each band of ranks ends this much deeper than the one before.


@dataclass(frozen=True)
class Graded:
    """Counts of shape (n_surveys, n_bands), in the order in which experts would grade them."""

    lenses: Floats
    subjects: Floats

    def lenses_in_top(self, grades: float | Floats) -> Floats:
        """The lenses that experts find if they grade that many."""
        return (share_taken(self.subjects, grades) * self.lenses).sum(axis=1)

    def grades_for(self, lenses: float) -> Floats:
        """The grades that it takes to find that many lenses; infinite if there are too few."""
        grades = (share_taken(self.lenses, lenses) * self.subjects).sum(axis=1)
        return np.where(self.lenses.sum(axis=1) >= lenses, grades, np.inf)

    def at_purity(self, purity: float) -> tuple[Floats, Floats]:
        """The true and false positives of the largest sample that is at least that pure."""
        gain = self.lenses - purity * self.subjects
        surplus = np.cumsum(gain, axis=1) - gain  # Of lenses, on entering each band.
        reach = np.divide(surplus, -gain, out=np.ones_like(gain), where=gain < 0).clip(0, 1)
        before = np.cumsum(self.subjects, axis=1) - self.subjects
        pure = np.maximum(surplus, surplus + gain) >= 0
        size = np.where(pure, before + reach * self.subjects, 0).max(axis=1)
        lenses = self.lenses_in_top(size)
        return lenses, size - lenses


@dataclass(frozen=True)
class Funnel:
    """Counts of shape (n_surveys, n_bands of the first ranking, n_bands of the second)."""

    lenses: Floats
    subjects: Floats

    @classmethod
    def of(cls, truth: Floats, first: Floats, second: Floats, weight: Floats) -> Self:
        """Count one pilot sample. ``truth`` may be a probability."""
        rows, columns = rank_bands(first), rank_bands(second)
        shape = (1, rows.max() + 1, columns.max() + 1)
        cell, size = rows * shape[2] + columns, shape[1] * shape[2]
        lenses, subjects = (np.bincount(cell, each, size) for each in (weight * truth, weight))
        return cls(lenses.reshape(shape), subjects.reshape(shape))

    def surveys(self, scale: float, draws: int, rng: np.random.Generator, grain: float = 1) -> Self:
        """The expected survey of ``scale`` pilots, followed by ``draws`` possible ones.

        Where the pilot counts n, from rows that each stand for ``grain`` subjects, the survey's
        count has the posterior predictive distribution

            N ~ Poisson(scale * rate),   rate ~ Gamma(shape = n / grain, scale = grain).

        So the draws hold both the pilot's sampling error and the survey's own.
        """

        def draw(pilot: Floats) -> Floats:
            counts = np.zeros((1 + draws, *pilot.shape))
            counts[0] = scale * pilot
            filled = pilot > 0
            rates = rng.gamma(pilot[filled] / grain, grain, size=(draws, filled.sum()))
            counts[1:, filled] = rng.poisson(scale * rates)
            return counts

        lenses = draw(self.lenses[0])
        return type(self)(lenses, lenses + draw(self.subjects[0] - self.lenses[0]))

    @cached_property
    def first_bands(self) -> tuple[Floats, Floats]:
        """The lenses and the subjects in each band of the first ranking."""
        return self.lenses.sum(axis=2), self.subjects.sum(axis=2)

    def inspect(self, count: float | Floats = np.inf) -> Graded:
        """The best ``count`` of the first ranking in the order of the second, and then the rest."""
        lens_bands, bands = self.first_bands
        taken = share_taken(bands, count)
        lenses, subjects = (
            np.hstack([(taken[:, np.newaxis] @ counts)[:, 0], (1 - taken) * totals])
            for counts, totals in ((self.lenses, lens_bands), (self.subjects, bands))
        )
        return Graded(lenses, subjects)


def share_taken(counts: Floats, budget: float | Floats) -> Floats:
    """How much of each band a budget pays for, spent from the first band on.

    >>> share_taken(np.array([[2.0, 0.0, 4.0, 5.0]]), 3)
    array([[1.  , 1.  , 0.25, 0.  ]])
    """
    left = np.reshape(budget, (-1, 1)) - (np.cumsum(counts, axis=1) - counts)
    return np.divide(left.clip(0, counts), counts, out=1.0 * (left > 0), where=counts > 0)


def rank_bands(score: Floats) -> Ints:
    """Number the bands of a ranking from the top. Ties share a band, and NaN comes last."""
    depth = np.where(np.isnan(score), np.inf, -score)
    ordered = np.sort(depth)
    ranks = BAND_GROWTH ** np.arange(np.log(depth.size) / np.log(BAND_GROWTH))
    ends = ordered[ranks.astype(int) - 1]
    # A tie that runs past the end of a band is kept apart from the better subjects before it.
    starts = np.searchsorted(ordered, ends)
    long_tie = np.searchsorted(ordered, ends, side="right") > BAND_GROWTH * (starts + 1)
    return np.searchsorted(np.union1d(ends, ordered[starts[long_tie & (starts > 0)] - 1]), depth)
