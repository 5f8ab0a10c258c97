"""One row for each object on the sky."""

import numpy as np
import pandas as pd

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
    rows = ranking.sort_index(kind="stable")
    by = [name for name in _PREFERENCE if name in rows]
    rows = rows.sort_values(by, ascending=False, kind="stable")
    rows = rows[~rows.index.duplicated()]
    own = first = np.arange(len(rows))
    if {"ra", "dec"} <= {*rows}:
        first = first_twins(rows["ra"], rows["dec"], radius)
    twins = pd.Series(
        BETWEEN_IDS + rows.index[first != own].astype(str), first[first != own], dtype="str"
    )
    twin_ids = twins.groupby(level=0).sum().str[1:].reindex(own).array
    rows = rows.assign(twin_ids=twin_ids)[first == own].sort_index(kind="stable")
    best = [name for name in ("prob", "log_odds") if name in rows]
    return rows.sort_values(best, ascending=False, kind="stable")


def with_twins(shown: pd.Series, objects: pd.DataFrame) -> pd.Series:
    """For the subjects of ``shown`` whose object is in ``objects`` or a twin there, that row's id.

    ``shown`` has each subject's object, and ``objects`` are rows of ``one_row_each``.
    """
    twins = objects["twin_ids"].dropna().str.split(BETWEEN_IDS).explode()
    names = pd.Index([*objects.index.astype(str), *twins], dtype="str")
    rows = np.append(np.arange(len(objects)), objects.index.get_indexer(twins.index))
    found = pd.Series(look_up(pd.Series(rows, names)[~names.duplicated()], shown), shown.index)
    return pd.Series(objects.index[found.dropna().astype(np.int64)], found.dropna().index)
