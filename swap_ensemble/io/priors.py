"""Each subject's probability before any vote, from a ranked catalogue."""

from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.errors import InputError
from swap_ensemble.io.tables import locate, numbers, read_table


def read_priors(path: Path) -> pd.Series:
    """``prob`` by ``subject_id``, as `ensemble apply` and `select` write them."""
    table = read_table(path, require=("subject_id", "prob"))
    table = table.assign(prob=numbers(table, "prob", path)).dropna(subset="prob")
    table = table[["subject_id", "prob"]].drop_duplicates()
    for bad, fault in (
        (table["subject_id"].isna(), "a prior has no subject_id. Fill it in"),
        (~table["prob"].between(0, 1), "prob is not from 0 to 1. Use `ensemble apply`'s output"),
        (table["subject_id"].duplicated(), "this subject already has another prob. Keep one"),
    ):
        if bad.any():
            raise InputError(f"{locate(path, bad.idxmax())}: {fault}.")
    ids = pd.Index(table["subject_id"].to_numpy(), name="subject_id")
    return pd.Series(table["prob"].to_numpy(np.float64), ids, name="prob")
