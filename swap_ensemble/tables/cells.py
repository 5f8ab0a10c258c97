"""What the text in a table's cells means: nothing, a number, or an exact id."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.errors import InputError
from swap_ensemble.ids import LARGEST_EXACT_FLOAT

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "--")
"""Spellings of an empty cell, from pandas, R, astropy and spreadsheets."""

ROUNDED = "was rounded, as spreadsheets do to long numbers"

Place = Callable[[int], str]
"""Names the row at a position, for a message."""

_NUMBER = r"(?i)^[-+\x{2212}]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf)$"
_SAVED_AS_FLOAT = r"^-?\d+([.,]0+|([.,]\d+)?[eE]\+\d{1,3})$"
_THOUSANDS = r"^-?[1-9]\d{0,2},\d{3}$"
_FORMULA = r"[=+\-@\t\r]"


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column without Arrow's other ways of holding text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_fixed_size_binary(column.type) or pa.types.is_binary(column.type):
        with suppress(pa.ArrowInvalid):  # Text from FITS, which astropy pads with zero bytes.
            return pc.utf8_rtrim(column.cast(pa.string()), "\0")
    is_text = pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type)
    return column.cast(pa.string()) if is_text else column


def tidy_text(cells: pa.Array) -> pa.Array:
    """Text without stray spaces, null where it is missing."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(cells, "\N{NO-BREAK SPACE}", " ")
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
    return pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)


def defuse(cells: pa.Array) -> pa.Array:
    """Text that a spreadsheet will not run as a formula. ``tidy_text`` undoes this."""
    initials = pc.unique(pc.utf8_slice_codeunits(cells, 0, 1))
    if not pc.any(pc.match_substring_regex(initials, _FORMULA)).as_py():
        return cells
    marked = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(cells, r"^-\d+(\.\d+)?$"), cells, marked)


def typed(cells: pa.Array, decimal: str = ".") -> pa.Array:
    """Tidy text as integers if it all is, else as floats, else as it came."""
    for kind in (pa.int64(), pa.float64()):
        if (numbers := _cast(cells, kind)) is not None:
            return numbers
    text = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    commas = text.filter(pc.match_substring(text, ","))
    if decimal == "," or not pc.all(pc.match_substring_regex(commas, _THOUSANDS)).as_py():
        text = pc.replace_substring(text, ",", ".")
    return cells if (numbers := _cast(text, pa.float64())) is None else numbers


def is_number(cells: pa.Array) -> pa.Array:
    """Whether each cell reads as a number; null where it is empty."""
    if pa.types.is_string(cells.type):
        return pc.match_substring_regex(tidy_text(cells), _NUMBER)
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return pc.if_else(cells.is_valid(), any(is_kind(cells.type) for is_kind in kinds), None)


def first_non_number(cells: pa.Array) -> int:
    """The row that keeps a column from being numbers: no number at all, or else one like 1,234."""
    row = pc.index(is_number(cells), False).as_py()
    if row < 0 and pa.types.is_string(cells.type):
        row = pc.index(pc.match_substring(cells, ","), True).as_py()
    return max(row, 0)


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
        cells = integers_or_text(cells.cast(pa.string()))
    if pa.types.is_string(cells.type):
        restored = restore_ids(cells := tidy_text(cells))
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
    if (integers := _cast(ids, pa.int64())) is None:
        return ids
    odd = pc.or_(pc.starts_with(ids, "0"), pc.starts_with(ids, "-0"))  # Arrow reads 0x1, too.
    return integers if pc.all(pc.equal(ids.filter(odd), "0"), min_count=0).as_py() else ids


def to_series(cells: pa.Array, *, exact: bool = False) -> pd.Series:
    """A pandas column. Integers with gaps become floats only where that is harmless."""
    if pa.types.is_integer(cells.type) and cells.null_count:
        largest = pc.max(pc.abs(cells)).as_py() or 0
        if exact or largest >= LARGEST_EXACT_FLOAT:
            return cells.to_pandas(types_mapper={cells.type: pd.Int64Dtype()}.get)
    return cells.to_pandas()


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Types that hold the columns of every schema: the wider number, or else text."""
    fields = []
    for same_name in zip(*dict.fromkeys(schemas), strict=True):
        try:
            singles = [pa.schema([field]) for field in same_name]
            fields.append(pa.unify_schemas(singles, promote_options="permissive")[0])
        except pa.ArrowTypeError:
            fields.append(same_name[0].with_type(pa.string()))
    return pa.schema(fields)


def stacked(tables: Sequence[pa.Table], schema: pa.Schema | None = None) -> pa.Table:
    """Tables with the same column names, one below the other."""
    schema = schema or common_schema(table.schema for table in tables)
    return pa.concat_tables(t if t.schema == schema else t.cast(schema, safe=False) for t in tables)


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(kind)  # A failing cast is slow, so the first cells go ahead.
        return cells.cast(kind)
    return None


def _whole_number(text: str) -> str | None:
    value = Decimal(text.replace(",", "."))
    padded = int(value.as_tuple().exponent) > 0 and not re.fullmatch(r"\de\+0\d", text)  # R's 1e+05
    lost = padded or value.copy_abs() >= LARGEST_EXACT_FLOAT or value != int(value)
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
