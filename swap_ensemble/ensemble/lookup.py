"""A function of one classifier's score, stored as a small table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swap_ensemble.arrays import Floats, Ints

# Scores beyond this, infinite ones among them, tie. The difference of any two knots is finite.
LARGEST = 1e307
# Rows predicted at a time. Fewer are not worth the second that numba takes to load.
BLOCK = 65_536


@dataclass(frozen=True)
class Lookup:
    """Linear between its knots, level beyond them, and NaN where the score is."""

    knots: Floats
    values: Floats

    def __call__(self, scores: Floats) -> Floats:
        knots, values = self.knots, self.values
        if knots.size == 1:
            return np.where(np.isnan(scores), np.nan, values[0])
        if scores.size >= BLOCK:
            from swap_ensemble.ensemble.kernel import interpolate

            return interpolate(np.ascontiguousarray(scores, dtype=np.float64), knots, values)
        low = (knots.searchsorted(scores, "right") - 1).clip(0, knots.size - 2)
        with np.errstate(over="ignore"):  # np.interp's slope overflows between knots near 1e-310.
            part = ((scores - knots[low]) / (knots[low + 1] - knots[low])).clip(0, 1)
        return values[low] + part * (values[low + 1] - values[low])

    def to_dict(self) -> dict[str, Any]:
        return {"knots": self.knots.tolist(), "values": self.values.tolist()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        knots = stored_array(stored["knots"], len(stored["knots"]))
        if knots.size == 0 or (np.diff(knots) <= 0).any():
            raise ValueError("knots must rise")
        return cls(knots, stored_array(stored["values"], knots.size))


def stored_array(numbers: Any, *shape: int) -> Floats:
    """Numbers from a saved model, which must be finite and of the given shape."""
    array = np.array(numbers, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers of shape {shape}")
    return array


def distinct_scores(scores: Floats) -> tuple[Floats, Ints]:
    """The distinct scores in rising order, and each score's position among them."""
    return np.unique(np.clip(scores, -LARGEST, LARGEST), return_inverse=True)
