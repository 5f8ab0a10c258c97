"""One row for each object on the sky."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Ints
from swap_ensemble.ids import look_up
from swap_ensemble.twins import RADIUS, first_twins

BETWEEN_IDS = "|"  # and not a space, which names such as "SDSS J0946+1006" have
_PREFERENCE = ("is_lens", "n_votes", "prob", "log_odds")


def one_row_each(ranking: pd.DataFrame, radius: float = RADIUS) -> pd.DataFrame:
    """``ranking`` without repeated ids or twins, best first, with the twins' ids in ``twin_ids``.

    It is indexed by id, with ``prob`` and, if known, ``ra`` and ``dec`` in degrees, ``is_lens``
    and ``n_votes``. The row of which most is known stands for the object: one that experts graded,
    else that with most votes, else the likeliest. The likeliest alone would bring back, through
    its unseen twin, what the volunteers have rejected.
    """
    by_id = np.empty(len(ranking), np.int64)
    by_id[ranking.index.argsort(kind="stable")] = np.arange(len(ranking))

    def best_first(names: Sequence[str], rows: Ints) -> Ints:
        keys = -ranking.filter(names).to_numpy(float, na_value=np.nan)[rows]
        return rows[np.lexsort([by_id[rows], *keys.T[::-1]])]

    rows = best_first(_PREFERENCE, np.arange(len(ranking)))
    first = rows = rows[~ranking.index[rows].duplicated()]
    if {"ra", "dec"} <= {*ranking}:
        first = rows[first_twins(ranking["ra"].iloc[rows], ranking["dec"].iloc[rows], radius)]
    is_twin = first != rows
    names = BETWEEN_IDS + ranking.index[rows[is_twin]].astype(str)
    twin_ids = pd.Series(names, first[is_twin], dtype="str").groupby(level=0).sum().str[1:]
    kept = best_first(("prob", "log_odds"), rows[~is_twin])
    return ranking.iloc[kept].assign(twin_ids=twin_ids.reindex(kept).array)


def with_twins(shown: pd.Series, objects: pd.DataFrame) -> pd.Series:
    """For the subjects of ``shown`` whose object is in ``objects`` or a twin there, that row's id.

    ``shown`` has each subject's object, and ``objects`` are rows of ``one_row_each``.
    """
    twins = objects["twin_ids"].dropna().str.split(BETWEEN_IDS).explode()
    names = pd.Index([*objects.index.astype(str), *twins], dtype="str")
    rows = np.append(np.arange(len(objects)), objects.index.get_indexer(twins.index))
    found = pd.Series(look_up(pd.Series(rows, names)[~names.duplicated()], shown), shown.index)
    return pd.Series(objects.index[found.dropna().astype(np.int64)], found.dropna().index)
