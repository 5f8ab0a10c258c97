"""What the text in a table's cells means: nothing, a number, or an exact id."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.errors import InputError

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "--")
"""Spellings of an empty cell, from pandas, R, astropy and spreadsheets."""

ROUNDED = "was rounded, as spreadsheets do to long numbers"

Place = Callable[[int], str]
"""Names the row at a position, for a message."""

_INTEGER = r"^(0|-?[1-9]\d{0,18})$"
_SAVED_AS_FLOAT = r"^-?\d+([.,]0+|([.,]\d+)?[eE]\+\d{1,3})$"
_THOUSANDS = r"^-?[1-9]\d{0,2},\d{3}$"
_FORMULA = r"[=+\-@\t\r]"
_LARGEST_EXACT_FLOAT = 2**53


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column without Arrow's other ways of holding text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    is_text = pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type)
    return column.cast(pa.string()) if is_text else column


def tidy_text(cells: pa.Array) -> pa.Array:
    """Text without stray spaces, null where it is missing."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
    return pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)


def defuse(cells: pa.Array) -> pa.Array:
    """Text that a spreadsheet will not run as a formula. ``tidy_text`` undoes this."""
    marked = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(cells, r"^-\d+(\.\d+)?$"), cells, marked)


def typed(cells: pa.Array, *, decimal: str = ".") -> pa.Array:
    """Tidy text as integers if it all is, else as floats, else as it came."""
    with suppress(pa.ArrowInvalid):
        return as_numbers(cells, decimal=decimal)
    return cells


def as_numbers(cells: pa.Array, *, decimal: str = ".") -> pa.Array:
    """Tidy text as numbers. Raises ``ArrowInvalid`` if any of it is something else."""
    # A failing cast is slow, so the first cells go ahead of each.
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(kind)
            return cells.cast(kind)
    commas = cells.filter(pc.match_substring(cells, ","))
    if decimal == "," or not pc.all(pc.match_substring_regex(commas, _THOUSANDS)).as_py():
        cells = pc.replace_substring(cells, ",", ".")
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    cells[:100].cast(pa.float64())
    return cells.cast(pa.float64())


def restore_ids(cells: pa.Array) -> pa.Array:
    """Text ids as they were before a program saved them as floats; null where digits were lost.

    >>> restore_ids(pa.array(["123.0", "1e+05", "1.23E+17", "ASW0001cyr"])).to_pylist()
    ['123', '100000', None, 'ASW0001cyr']
    """
    floats = pc.match_substring_regex(cells, _SAVED_AS_FLOAT)
    spellings = pc.unique(cells.filter(floats))
    restored = pa.array(map(_whole_number, spellings.to_pylist()), pa.string())
    return pc.if_else(floats, restored.take(pc.index_in(cells, spellings)), cells)


def exact_ids(cells: pa.Array, place: Place) -> pa.Array:
    """Ids as int64 if every one is a plain integer, else as text. Rounded ids are refused."""
    if pa.types.is_floating(cells.type):
        cells = _float_ids_as_text(cells)
    if not pa.types.is_signed_integer(cells.type):
        cells = integers_or_text(tidy_text(cells.cast(pa.string())))
    if pa.types.is_string(cells.type):
        restored = restore_ids(cells)
        if restored.null_count > cells.null_count:
            row = pc.index(pc.and_(restored.is_null(), cells.is_valid()), True).as_py()
            raise _rounded(place(row), f"the id {str(cells[row])[:40]} {ROUNDED}")
        cells = integers_or_text(restored)
    if pa.types.is_integer(cells.type):
        cells = cells.cast(pa.int64())
        _refuse_zeroed_digits(cells, place)
    return cells


def integers_or_text(ids: pa.Array) -> pa.Array:
    """Text ids as int64 where that loses nothing: ``007`` stays text."""
    with suppress(pa.ArrowInvalid):
        ids[:100].cast(pa.int64())
        integers = ids.cast(pa.int64())
        if pc.all(pc.equal(integers.cast(ids.type), ids), min_count=0).as_py():
            return integers
    return ids


def to_series(cells: pa.Array, *, exact: bool = False) -> pd.Series:
    """A pandas column. Integers with gaps become floats only where that is harmless."""
    if pa.types.is_integer(cells.type) and cells.null_count:
        largest = pc.max(pc.abs(cells)).as_py() or 0
        if exact or largest >= _LARGEST_EXACT_FLOAT:
            return cells.to_pandas(types_mapper={cells.type: pd.Int64Dtype()}.get)
    return cells.to_pandas()


def ids_like(ids: pd.Index, other: pd.Index | pd.Series) -> pd.Index:
    """``ids`` in the type of ``other``, to look them up there. Those that cannot be are NA."""
    if not pd.api.types.is_integer_dtype(other.dtype):
        return ids.astype(str)
    if pd.api.types.is_integer_dtype(ids.dtype):
        return ids
    texts = pa.array(ids.astype(str), pa.string())
    integers = integers_or_text(pc.if_else(pc.match_substring_regex(texts, _INTEGER), texts, None))
    if not pa.types.is_integer(integers.type):  # Some have 19 digits, and still do not fit.
        numbers = (text and int(text) for text in integers.to_pylist())
        integers = pa.array([n if n is None or abs(n) < 2**63 else None for n in numbers], "int64")
    return pd.Index(to_series(integers, exact=True))


def look_up(values: pd.Series, ids: pd.Series | pd.Index) -> Any:
    """The value for each of ``ids``, whether they are integers or text; NA where there is none."""
    rows = values.index.get_indexer(ids_like(pd.Index(ids), values.index))
    return values.array.take(rows, allow_fill=True)


def _whole_number(text: str) -> str | None:
    value = Decimal(text.replace(",", "."))
    padded = int(value.as_tuple().exponent) > 0 and not re.fullmatch(r"\de\+0\d", text)  # R's 1e+05
    lost = padded or value.copy_abs() >= _LARGEST_EXACT_FLOAT or value != int(value)
    return None if lost else str(int(value))


def _float_ids_as_text(cells: pa.Array) -> pa.Array:
    values = cells.to_numpy(zero_copy_only=False)
    largest = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return pa.array([f"{v:.6E}" if abs(v) >= largest else str(v) for v in values.tolist()], "str")


def _refuse_zeroed_digits(ids: pa.Array, place: Place) -> None:
    """A spreadsheet keeps 15 digits, and may write zeros for the rest."""
    if any(value % 1000 for value in ids[:20].drop_null().to_pylist() if abs(value) >= 10**17):
        return
    values = ids.drop_null().to_numpy()
    long = values[np.abs(values) >= 10**17]
    if not (long % 1000).any() and np.unique(long[long % 10**6 != 0]).size >= 5:
        problem = f"{long[0]} and every other long id ends in 000, so a spreadsheet rounded them"
        raise _rounded(place(pc.index(ids, long[0]).as_py()), problem)


def _rounded(place: str, problem: str) -> InputError:
    return InputError(f"{place}: {problem}. Go back to the original, and keep its ids as text.")
