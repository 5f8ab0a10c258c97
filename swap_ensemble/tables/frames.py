"""A DataFrame, a Series or an astropy table in the place of a file, for every reader of tables."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.errors import InputError
from swap_ensemble.ids import USUAL_IDS, is_id_name
from swap_ensemble.tables.astro import flat_columns
from swap_ensemble.tables.header import tidy_name
from swap_ensemble.tables.reader import HeldFile, held


def hold(table: Any, name: str) -> HeldFile:
    """``name`` is what messages call it. The index holds the ids, unless a column does."""
    if hasattr(table, "colnames"):
        return held(Path(name), flat_columns(table))
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise InputError(
            f"Give {name} as a DataFrame or an astropy Table, not as a {type(table).__name__}."
        )
    frame = _with_ids(pd.DataFrame(table).rename(columns=str), name)
    arrays = [_as_array(column) for _, column in frame.items()]
    return held(Path(name), pa.Table.from_arrays(arrays, list(frame.columns)))


def _with_ids(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    columns, index = [*map(tidy_name, frame.columns)], tidy_name(frame.index.name or "")
    has_usual = any(column in USUAL_IDS for column in columns)
    if index and index not in columns:
        return frame.reset_index(names=None if has_usual or index in USUAL_IDS else "subject_id")
    if has_usual:
        return frame
    if not (likely := [*filter(is_id_name, columns)]):
        return frame.reset_index(names="subject_id")
    if not index and not isinstance(frame.index, pd.RangeIndex):
        raise InputError(
            f"The ids of {name} could be its index or its {likely[0]}. Make them the index, and "
            "give that a name."
        )
    return frame


def _as_array(column: pd.Series) -> pa.Array:
    """A column of objects may mix integers and text, as ids do."""
    if column.dtype == np.object_:
        column = column.infer_objects()
    return pa.array(column.astype("string") if column.dtype == np.object_ else column)
