"""Lenses and non-lenses counted in groups, and the bootstrap of those counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Tally:
    """Summed weights, and summed squared weights, of shape (2, n_groups): non-lenses first."""

    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, group: Ints, truth: Floats, weights: ArrayLike | None, *, size: int) -> Self:
        """Count each row in its ``group``, as ``truth`` of a lens and the rest a non-lens."""
        weight = np.asarray(1 if weights is None else weights, dtype=float)
        parts = [weight * (1 - truth), weight * truth]
        return cls(
            np.array([np.bincount(group, part, size) for part in parts], dtype=float),
            np.array([np.bincount(group, part * weight, size) for part in parts], dtype=float),
        )

    def __getitem__(self, groups: Bools) -> Self:
        return type(self)(self.sums[:, groups], self.squares[:, groups])

    @property
    def others(self) -> Floats:
        return self.sums[0]

    @property
    def lenses(self) -> Floats:
        return self.sums[1]

    @property
    def subjects(self) -> Floats:
        return self.sums[0] + self.sums[1]

    def resampled(self, rng: np.random.Generator) -> Self:
        """One replicate of the Bayesian bootstrap (Rubin 1981), drawn by group and not by row.

        That bootstrap multiplies each row's weight w by an exponential draw, so a group's sum is

            Gamma(shape = (sum w)^2 / sum w^2, scale = sum w^2 / sum w),

        exactly for equal weights, and in mean and variance otherwise. No lens is ever dropped.
        """
        scale = np.divide(self.squares, self.sums, out=np.ones_like(self.sums), where=self.sums > 0)
        return type(self)(rng.gamma(self.sums / scale, scale), self.squares)
