"""Scores on any scale, turned into their place in the population."""

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.ensemble.lookup import Lookup, distinct_scores

STEP = 0.02


def normal_scores(scores: Floats, weight: Floats) -> tuple[Floats, Lookup]:
    """Each score's ``z = Phi^-1(mid-rank)`` among the subjects seen, and a table for new scores.

    No rising transform of the scores changes z. The table has a knot every ``STEP`` in z.
    """
    from scipy.special import ndtri

    seen = ~np.isnan(scores)
    if not seen.any():
        return scores, Lookup(np.zeros(1), np.zeros(1))
    distinct, position = distinct_scores(scores[seen])
    count = np.bincount(position, weight[seen])
    values = ndtri(((np.cumsum(count) - count / 2) / count.sum()).clip(1e-15, 1 - 1e-15))
    knot = np.diff(np.floor(values / STEP), prepend=-np.inf) > 0
    knot |= np.diff(values, append=np.inf) > STEP
    z = scores.copy()
    z[seen] = values[position]
    return z, Lookup(distinct[knot], values[knot])


def consensus(z: Floats) -> Floats:
    """An order that needs no grades: ``sum_j max(z_j, 0)^2``, and NaN where no network looked.

    The small linear term orders the subjects that no network likes.
    """
    total = sum(np.nan_to_num(np.maximum(column, 0) ** 2 + column / 100) for column in z)
    return np.where(np.isnan(z).all(axis=0), np.nan, total)
