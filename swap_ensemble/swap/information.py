"""What one vote is expected to tell."""

import numpy as np

from swap_ensemble.arrays import Floats


def information(
    p_lens: Floats | float, p_dud: Floats | float, prob: Floats | float = 0.5
) -> Floats:
    """Expected bits from one vote on a subject of probability ``prob``. At 0.5 it is *skill*.

    Marshall et al. 2016, with ``S(x) = x log2 x`` and ``y = p PL + (1 - p)(1 - PD)``::

        p [S(PL) + S(1 - PL)] + (1 - p) [S(PD) + S(1 - PD)] - S(y) - S(1 - y)

    >>> information(np.array([0.5, 1.0]), np.array([0.5, 1.0]))
    array([0., 1.])
    """
    yes = prob * p_lens + (1 - prob) * (1 - p_dud)
    bits = _entropy(yes) - prob * _entropy(p_lens) - (1 - prob) * _entropy(p_dud)
    return np.maximum(bits, 0.0)


def _entropy(p: Floats | float) -> Floats:
    return -p * np.log2(p + 1e-300) - (1 - p) * np.log2(1 - p + 1e-300)
