"""Each subject's probability before any vote, from a ranked catalogue."""

from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Ints
from swap_ensemble.errors import InputError
from swap_ensemble.tables import locate, numbers, read_table
from swap_ensemble.tables.cells import ids_like


def read_priors(path: Path) -> pd.Series:
    """``prob`` by ``subject_id``, as `ensemble apply` and `select` write them."""
    table = read_table(path, require=("subject_id", "prob"))
    table = table.assign(prob=numbers(table, "prob", path)).dropna(subset="prob")
    table = table[["subject_id", "prob"]].drop_duplicates()
    if table.empty:
        raise InputError(f"{path} gives no subject a prob. Use `ensemble apply`'s output.")
    for bad, fault in (
        (table["subject_id"].isna(), "a prior has no subject_id. Fill it in"),
        (~table["prob"].between(0, 1), "prob is not from 0 to 1. Use `ensemble apply`'s output"),
        (table["subject_id"].duplicated(), "this subject already has another prob. Keep one"),
    ):
        if bad.any():
            raise InputError(f"{locate(path, bad.idxmax())}: {fault}.")
    ids = pd.Index(table["subject_id"].to_numpy(), name="subject_id")
    return pd.Series(table["prob"].to_numpy(np.float64), ids, name="prob")


def through_objects(priors: pd.Series, object_ids: pd.Series, known: pd.Index) -> pd.Series | None:
    """Priors by subject id, where they came by object id; else None.

    ``object_ids`` is indexed by subject id. Of the two readings of the priors' ids, the one that
    names more of the ``known`` subjects is taken.
    """
    object_ids = object_ids.dropna().sort_index()
    rows = _rows(pd.Index(object_ids), priors.index)
    linked = pd.Series(priors.to_numpy()[rows[rows >= 0]], object_ids.index[rows >= 0])
    n_linked, n_direct = (int(np.sum(_rows(known, each.index) >= 0)) for each in (linked, priors))
    return linked if n_linked >= max(n_direct, 1) else None


def _rows(ids: pd.Index, table: pd.Index) -> Ints:
    return table.get_indexer(ids_like(ids, table))
