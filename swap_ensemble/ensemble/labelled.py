"""Labelled rows, and a small weighted subset of them that fits like the whole."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints

MAX_ROWS, ROWS_PER_LENS = 20_000, 40  # tuned: with 40 non-lenses each, the lenses set the error


@dataclass(frozen=True)
class Labelled:
    z: Floats
    """Normal scores, of shape (n_classifiers, n_rows), NaN in the gaps."""
    truth: Floats
    weight: Floats
    against: Floats
    """The evidence that a truth of 0 carries: minus infinity, unless a lens could go unfound."""
    observed: Bools
    """False where the truth is imputed by a model that knows more. It adds no certainty."""

    @classmethod
    def of(cls, z: Floats, truth: Floats, weight: Floats, *, observed: bool = True) -> Self:
        return cls(z, truth, weight, np.full(truth.size, -np.inf), np.full(truth.size, observed))

    def __getitem__(self, rows: Bools | Ints) -> Self:
        return type(self)(*(getattr(self, each.name)[..., rows] for each in fields(self)))

    def __add__(self, other: Self) -> Self:
        pairs = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return type(self)(*(np.concatenate(pair, axis=-1) for pair in pairs))

    @property
    def evidence(self) -> Floats:
        """For rows whose truth is 0 or 1."""
        return np.where(self.truth > 0, np.inf, self.against)

    def thinned(self, guide: Floats | None = None, limit: int = MAX_ROWS) -> tuple[Self, Ints]:
        """At most about ``limit`` rows with a truth of 0 or 1, and their positions here.

        A non-lens matters where it looks like a lens, to any classifier or to the log-odds in
        ``guide``. Those are all kept, and the rest stand for each other.
        """
        lens_mass, other_mass = self.weight * self.truth, self.weight * (1 - self.truth)
        size = int(min(limit, ROWS_PER_LENS * (self.truth.sum() + 50)))
        order = np.argsort(np.nansum(self.z, axis=0) if guide is None else guide)
        above = np.empty(order.size)
        above[order] = np.cumsum(self.weight[order][::-1])[::-1]
        interest = self._prominence + len(self.z) / above
        lenses, lens_chance = systematic_sample(lens_mass, order, size // 4)
        others, other_chance = systematic_sample(other_mass * interest, order, size - size // 4)
        kept = np.concatenate([lenses, others])
        return replace(
            self[kept],
            truth=np.repeat([1.0, 0.0], [lenses.size, others.size]),
            weight=np.append(lens_mass[lenses] / lens_chance, other_mass[others] / other_chance),
        ), kept

    @cached_property
    def _prominence(self) -> Floats:
        """About the sum over classifiers of 1 / rank, as ``1 - Phi(z) ~ exp(-z^2 / 2) / 2.5 z``."""
        total = np.zeros(self.weight.size)
        for column in self.z:
            height = np.fmax(column, 0, dtype=np.float32)
            n_seen = max(self.weight @ ~np.isnan(column), self.weight.sum() / 100)
            total += (1 + 2.5 * height) * np.exp(height**2 / 2) / np.float32(n_seen)
        return total


def systematic_sample(importance: Floats, order: Ints, size: int) -> tuple[Ints, Floats]:
    """About ``size`` positions, evenly spread along ``order``, and the chance that each had.

    Chances are in proportion to ``importance``, up to 1. Nothing here is random.
    """
    if np.count_nonzero(importance) <= size:
        kept = order[importance[order] > 0]
        return kept, np.ones(kept.size)
    chance = importance / importance.sum()
    for _ in range(6):
        certain = chance >= 1
        chance = np.minimum(chance * max((size - certain.sum()) / (chance @ ~certain), 1), 1)
    kept = order[np.diff(np.floor(np.cumsum(chance[order]) + 0.5), prepend=0) > 0]
    return kept, chance[kept]
