"""Error bands, as the paper draws them: one standard deviation of the bootstrap."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats
from swap_ensemble.metrics import Curve
from swap_ensemble.metrics.tally import Tally

ONE_SIGMA = (0.1587, 0.8413)
Counts = TypeVar("Counts", Curve, Tally)


@dataclass(frozen=True)
class Bootstrap:
    replicates: int
    rng: np.random.Generator

    def bands(
        self, counts: Counts, figures: Mapping[str, Callable[[Counts], ArrayLike]]
    ) -> dict[str, Floats]:
        """Each figure of ``counts`` by name, with its range as ``name_low`` and ``name_high``."""
        replicates = [counts.resampled(self.rng) for _ in range(self.replicates)]
        columns: dict[str, Floats] = {}
        for name, figure in figures.items():
            value = np.asarray(figure(counts))
            drawn = np.array([figure(replicate) for replicate in replicates] or [value * np.nan])
            low, high = np.quantile(drawn, ONE_SIGMA, axis=0)
            columns |= {name: value[()], f"{name}_low": low, f"{name}_high": high}
        return columns
