"""Which subjects the crowd was shown at random, and how many others each stands for."""

import numpy as np
import pandas as pd

from swap_ensemble.errors import InputError
from swap_ensemble.ids import among, ids_like
from swap_ensemble.inputs.golds import BINARY_WORDS, decode
from swap_ensemble.inputs.truth import read_labelled, refuse
from swap_ensemble.tables import Readable, numbers


def read_random_subset(path: Readable, subjects: pd.Index, id_column: str | None) -> pd.Series:
    """The weight of each of ``subjects`` in the subset that a table lists."""
    table = read_labelled(path, id_column)
    if "reason" in table and not (table["reason"] == "random").any():
        raise InputError(
            f"No row of {path} has the reason 'random'. Give a list with a random share."
        )
    if "inclusion_prob" in table:
        table["inclusion_prob"] = numbers(table, "inclusion_prob", path)
        chance = table["inclusion_prob"]
        remedy = "is not from 0 to 1. Give one for every row, or drop the column"
        refuse(~chance.between(0, 1), chance, path, remedy)
    table = table.set_axis(ids_like(pd.Index(table["subject_id"]), subjects))
    weights = random_weights(table[~table.index.duplicated()], subjects)
    if weights is None:
        raise InputError(
            f"No random subject of {path} matched the scores. Name the id columns with --id."
        )
    return weights


def random_weights(table: pd.DataFrame, subjects: pd.Index) -> pd.Series | None:
    """0 outside the subset, which is the rows marked ``random`` or else all; None if it is empty.

    Inside it the weight is 1, or 1 / ``inclusion_prob`` where the chances differ. A list from
    ``select`` draws its random share from below its top, so only the two together are typical.
    """
    if "random" in table:
        table = table[decode(table["random"], BINARY_WORDS) == 1]
    elif "reason" in table and "inclusion_prob" not in table:
        table = table[table["reason"] == "random"]
    chance = table.get("inclusion_prob", pd.Series(1.0, table.index)).astype(float)
    chance = chance[(chance > 0) & among(chance.index, subjects)]
    if chance.empty:
        return None
    weights = 1 / chance if np.ptp(chance) else chance / chance
    return weights.reindex(subjects, fill_value=0.0)
