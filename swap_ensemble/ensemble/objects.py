"""One row for each object, where overlapping tiles gave it several."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.twins import first_twins, position_columns


def merge_twins(
    scores: pd.DataFrame, described: pd.DataFrame, truth: Floats, weight: Floats, radius: float
) -> tuple[pd.DataFrame, Bools]:
    """The ``scores`` of the rows that stand for an object, and which rows those are.

    Positions are taken from ``described``, if it has any. The row of the highest truth stands, and
    has each classifier's highest score, as does an id that is given twice.

    >>> rows = pd.DataFrame({"net": [3, 1, 2], "ra": [9.12345, 9.12346, 7], "dec": 0})
    >>> merge_twins(rows[["net"]], rows, np.array([np.nan, 1, 0]), np.ones(3), 0.5)[0].to_dict()
    {'net': {1: 3, 2: 2}}
    """
    stands = np.ones(len(scores), dtype=bool)
    if not (radius and (names := position_columns(described))):
        return scores, stands
    first = first_twins(described[names[0]], described[names[1]], radius)
    rows = np.flatnonzero(np.bincount(first)[first] > 1)
    if not rows.size:
        return scores, stands
    rows = rows[np.lexsort((weight[rows], -np.nan_to_num(truth[rows], nan=-1)))]
    stands[rows] = ~pd.Index(first[rows]).duplicated()
    scores = scores.copy()
    scores.iloc[rows] = scores.iloc[rows].groupby(first[rows]).transform("max").to_numpy()
    return scores[stands], stands
