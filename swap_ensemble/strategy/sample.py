"""The random sample from which completeness is estimated."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Floats


def random_sample(ids: NDArray[Any], prob: Floats, size: float, seed: int) -> tuple[Bools, Floats]:
    """A Poisson sample of about ``size`` subjects, and everyone's inclusion probability.

    Half is spread evenly, which bounds the weights whatever the networks missed. Half follows the
    root of ``prob``, which gives the least variance for a count of lenses. The draw is a hash of
    the id, so a larger sample or new priors keep most of the same subjects.
    """
    root = np.sqrt(prob) + 1e-12
    inclusion = np.minimum(size * (root / root.sum() + 1 / max(prob.size, 1)) / 2, 1.0)
    salt = pd.util.hash_array(np.array([f"sample {seed}"], object))
    draws = pd.util.hash_array(pd.util.hash_array(ids) ^ salt) / 2.0**64
    return draws < inclusion, inclusion
