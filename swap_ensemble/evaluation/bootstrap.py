"""Error bands, as the paper draws them: one standard deviation of the bootstrap."""

from collections.abc import Callable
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

    def band(
        self, name: str, counts: Counts, figure: Callable[[Counts], ArrayLike]
    ) -> dict[str, Floats]:
        """``figure(counts)`` under ``name``, and its range under ``name_low`` and ``name_high``."""
        value = np.asarray(figure(counts))
        drawn = [figure(counts.resampled(self.rng)) for _ in range(self.replicates)]
        low, high = np.quantile(np.array(drawn or [value * np.nan]), ONE_SIGMA, axis=0)
        return {name: value[()], f"{name}_low": low, f"{name}_high": high}
