"""The random sample from which completeness is estimated, where the list brings none of its own."""

import numpy as np

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.ids import Ids
from swap_ensemble.strategy.ranking import lottery


def random_sample(ids: Ids, prob: Floats, size: float, seed: int) -> tuple[Bools, Floats]:
    """A Poisson sample of about ``size`` subjects, and everyone's inclusion probability.

    Half is spread evenly, which bounds the weights whatever the networks missed. Half follows the
    root of ``prob``, which gives the least variance for a count of lenses. The draw is `select`'s
    lottery, so a larger sample or new priors keep most of the same subjects.
    """
    root = np.sqrt(prob) + 1e-12
    inclusion = np.minimum(size * (root / root.sum() + 1 / max(prob.size, 1)) / 2, 1.0)
    return lottery(ids, seed) < inclusion, inclusion
