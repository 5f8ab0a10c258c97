"""A two-stage search of a survey that is a larger copy of a pilot sample.

A first ranking picks what volunteers see, and a second picks which of those the experts grade
(Sect. 4.3.1 of the Euclid Q1 ensemble paper).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from swap_ensemble.arrays import Floats
from swap_ensemble.metrics.ranking import rank_bands

BAND_GROWTH = 1.15  # Each band of ranks ends this much deeper than the one before.


@dataclass(frozen=True)
class GradingOrder:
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
    def of(cls, first: Floats, second: Floats, lenses: Any, others: Floats) -> Self:
        """Count a pilot's entries. ``lenses`` is sparse, with a row of their weights a survey."""
        rows, columns = rank_bands(first, BAND_GROWTH), rank_bands(second, BAND_GROWTH)
        shape = (-1, rows.max() + 1, columns.max() + 1)
        cell, size = rows * shape[2] + columns, shape[1] * shape[2]
        members = csr_array((np.ones(cell.size), cell, np.arange(cell.size + 1)), (cell.size, size))
        counts = (lenses @ members).toarray()
        return cls(counts.reshape(shape), (counts + others @ members).reshape(shape))

    def scaled(self, scale: float, grain: float, rng: np.random.Generator) -> Self:
        """Surveys of ``scale`` pilots. The first is the expected one; in the rest a cell holds::

            N ~ Poisson(scale * rate)

        The lenses' rates are those given. Where the pilot has n non-lenses, from rows that each
        stand for ``grain``, theirs is drawn from Gamma(shape = n / grain, scale = grain).
        """
        lenses, others = scale * self.lenses, scale * (self.subjects - self.lenses).clip(0)
        filled = lenses[1:] > 0
        lenses[1:][filled] = rng.poisson(lenses[1:][filled])
        filled, step = others[1:] > 0, scale * grain
        others[1:][filled] = rng.poisson(rng.gamma(others[1:][filled] / step, step))
        return type(self)(lenses, lenses + others)

    @cached_property
    def first_bands(self) -> tuple[Floats, Floats]:
        """The lenses and the subjects in each band of the first ranking."""
        return self.lenses.sum(axis=2), self.subjects.sum(axis=2)

    def inspect(self, count: float | Floats = np.inf) -> GradingOrder:
        """The best ``count`` of the first ranking in the order of the second, and then the rest."""
        lens_bands, bands = self.first_bands
        taken = share_taken(bands, count)
        lenses, subjects = (
            np.hstack([(taken[:, np.newaxis] @ counts)[:, 0], (1 - taken) * totals])
            for counts, totals in ((self.lenses, lens_bands), (self.subjects, bands))
        )
        return GradingOrder(lenses, subjects)


def share_taken(counts: Floats, budget: float | Floats) -> Floats:
    """How much of each band a budget pays for, spent from the first band on.

    >>> share_taken(np.array([[2.0, 0.0, 4.0, 5.0]]), 3)
    array([[1.  , 1.  , 0.25, 0.  ]])
    """
    left = np.reshape(budget, (-1, 1)) - (np.cumsum(counts, axis=1) - counts)
    return np.divide(left.clip(0, counts), counts, out=1.0 * (left > 0), where=counts > 0)
