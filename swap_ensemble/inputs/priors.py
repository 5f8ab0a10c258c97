"""Each subject's probability before any vote, from a ranked catalogue."""

import pandas as pd

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import label_key
from swap_ensemble.tables import Readable, locate, numbers, read_table


def read_priors(path: Readable) -> tuple[pd.Series, pd.Series | None]:
    """``prob`` by ``subject_id``, and ``inclusion_prob`` of any rows whose ``reason`` is random."""
    table = read_table(path, require=("subject_id", "prob"))
    priors = _probabilities(table.dropna(subset="prob"), "prob", path)
    if priors.empty:
        raise InputError(f"{path} gives no subject a prob. Use `ensemble apply`'s output.")
    if not {"reason", "inclusion_prob"} <= {*table}:
        return priors, None
    drawn_by = [text for text in table["reason"].unique() if label_key(str(text)) == "random"]
    drawn = table[table["reason"].isin(drawn_by)]
    return priors, _probabilities(drawn, "inclusion_prob", path) if len(drawn) else None


def _probabilities(table: pd.DataFrame, name: str, path: Readable) -> pd.Series:
    rows = table[["subject_id"]].assign(value=numbers(table, name, path)).drop_duplicates()
    ids, values = rows["subject_id"], rows["value"]
    for bad, fault in (
        (ids.isna(), "a prior has no subject_id. Fill it in"),
        (~values.between(0, 1), f"{name} is not from 0 to 1. Use `select`'s or `apply`'s output"),
        ((values == 0) & (name != "prob"), f"{name} is 0, yet the subject was drawn. Correct it"),
        (ids.duplicated(), f"this subject already has another {name}. Keep one"),
    ):
        if bad.any():
            raise InputError(f"{locate(path, bad.idxmax())}: {fault}.")
    return pd.Series(values.to_numpy(), pd.Index(ids.to_numpy(), name="subject_id"), name=name)
