"""The inner loop of a long prediction, compiled. Imported on first use."""

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.compiling import compiler

LANES = 64


@compiler()
def interpolate(scores: Floats, knots: Floats, values: Floats) -> Floats:
    """What ``Lookup`` does in numpy, to the bit, and several times faster.

    Its binary search has no branch to mispredict, and runs for many scores side by side.
    """
    result = np.empty(scores.size)
    below = np.empty(LANES, dtype=np.uint64)
    one = np.uint64(1)
    for start in range(0, scores.size, LANES):
        block = scores[start : start + LANES]
        below[:] = 0
        span = knots.size - 1
        while span > 1:
            half = np.uint64(span // 2)
            for lane in range(block.size):
                below[lane] += half * np.uint64(knots[below[lane] + half] <= block[lane])
            span -= span // 2
        for lane in range(block.size):
            low, high = below[lane], below[lane] + one
            part = min(max((block[lane] - knots[low]) / (knots[high] - knots[low]), 0.0), 1.0)
            value = values[low] + part * (values[high] - values[low])
            result[start + lane] = np.nan if np.isnan(block[lane]) else value
    return result
