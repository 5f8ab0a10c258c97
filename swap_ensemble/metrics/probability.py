"""Whether probabilities mean what they say."""

import numpy as np
from numpy.typing import ArrayLike

EPSILON = np.finfo(float).eps


def log_loss(truth: ArrayLike, prob: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean of ``-y ln p - (1 - y) ln(1 - p)``, with p kept a rounding error from 0 and 1.

    >>> round(log_loss([1, 0], [0.5, 0.5]), 4)
    0.6931
    """
    truth = np.asarray(truth, dtype=float)
    prob = np.clip(np.asarray(prob, dtype=float), EPSILON, 1 - EPSILON)
    losses = -truth * np.log(prob) - (1 - truth) * np.log1p(-prob)
    return float(np.average(losses, weights=None if weights is None else np.asarray(weights)))
