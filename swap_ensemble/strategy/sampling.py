"""A weighted sample of a survey, small enough to fit a model on."""

from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.strategy.ranking import lottery, nth_best

_SEED = 2**31  # No list for volunteers or experts should share its draw.


def sample_weights(ids: Any, scores: pd.DataFrame, is_graded: Bools, share: float) -> Floats:
    """Horvitz-Thompson weights for about ``share`` of the rows, and 0 for the others.

    The graded are all taken. Half of the sample is the top of each classifier, where a model's
    precision matters most, and half is a uniform draw.
    """
    n_top = int(len(scores) * share / 2 / scores.shape[1])
    certain = is_graded.copy()
    for _, column in scores.items():
        values = column.to_numpy()
        certain |= values > nth_best(values, n_top + 1)
    return np.where(certain, 1.0, (lottery(ids, _SEED) < share / 2) * 2 / share)
