"""Array types and small array functions that every layer uses."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Item = TypeVar("Item", bound=np.generic)


def expit(log_odds: Floats | float) -> Floats:
    """Log-odds to probability. SciPy's would add its import to the start of every command."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-np.asarray(log_odds)))


def logit(prob: Floats | float) -> Floats:
    """Probability to log-odds."""
    with np.errstate(divide="ignore"):
        return np.log(prob) - np.log1p(-np.asarray(prob))


def grown(array: NDArray[Item], size: int) -> NDArray[Item]:
    """``array`` if it has ``size`` rows, else a copy with those and some to spare, as zeros."""
    if len(array) >= size:
        return array
    larger = np.zeros((size + size // 4 + 64, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
