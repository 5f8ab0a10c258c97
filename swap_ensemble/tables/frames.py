"""A DataFrame, a Series or an astropy table in the place of a file, for every reader of tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.errors import InputError
from swap_ensemble.ids import USUAL_IDS, is_id_name
from swap_ensemble.tables.astro import flat_columns
from swap_ensemble.tables.header import tidy_name
from swap_ensemble.tables.reader import HeldFile, TableFile, held

if TYPE_CHECKING:
    from swap_ensemble.tables.described import Meaning


@dataclass(frozen=True, eq=False)
class Frame(HeldFile):
    """A table that has no file. Its ``path`` is only a name."""

    given: Any


def meanings_in(file: TableFile) -> dict[str, "Meaning"]:
    """What a file or an astropy table says of its columns, by their tidy names."""
    if file.unit == "line":  # Text says nothing, and astropy is slow to import.
        return {}
    from swap_ensemble.tables.described import meanings_of, read_meanings

    if not isinstance(file, Frame):
        return read_meanings(file.path)
    return meanings_of(file.given) if hasattr(file.given, "colnames") else {}


def hold(table: Any, name: str) -> Frame:
    """``name`` is what messages call it. The index holds the ids, unless a column does."""
    return Frame(**vars(held(Path(name), _as_arrow(table, name))), given=table)


def _as_arrow(table: Any, name: str) -> pa.Table:
    if hasattr(table, "colnames"):
        return flat_columns(table)
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise InputError(
            f"Give {name} as a DataFrame or an astropy Table, not as a {type(table).__name__}."
        )
    frame = _with_ids(pd.DataFrame(table).rename(columns=str), name)
    arrays = [_as_array(column) for _, column in frame.items()]
    return pa.Table.from_arrays(arrays, list(frame.columns))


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
