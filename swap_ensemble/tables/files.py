"""The one way in and out for tables: CSV and its relatives, Parquet, FITS, or a folder of them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.errors import InputError
from swap_ensemble.output import output_file
from swap_ensemble.tables import cells
from swap_ensemble.tables.formats import read_binary, write_file
from swap_ensemble.tables.layout import Layout, find_layout, require_distinct, tidy_name
from swap_ensemble.tables.ledger import Ledger, Sieve
from swap_ensemble.tables.rows import Record, Rows

ENDINGS = {
    "text": (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".txt", ".dat"),
    "parquet": (".parquet", ".pq"),
    "fits": (".fits", ".fit"),
}
ID_COLUMNS = ("subject_id", "object_id", "volunteer_id")
_SIGNATURES = {b"PAR1": "parquet", b"SIMPLE  =": "fits", b"SQLite format 3\0": "sqlite"}
_OTHER_IDS = re.compile(r"(.*_)?ids?|zooid|objid")


@dataclass
class Part:
    """One file's cells, under tidy names. A text file's cells are all text."""

    path: Path
    table: pa.Table
    headers: Sequence[str]
    lines: Ints
    """Each row's line in a text file, or its number in another, counted from 1."""
    layout: Layout | None = None
    broken: Sequence[Record] = ()

    def place(self, position: int) -> str:
        return f"{self.path}, {'line' if self.layout else 'row'} {self.lines[position]}"

    def sieve(self, ledger: Ledger) -> Sieve:
        """Enter these rows in ``ledger``, the broken ones as skipped, and sift the rest."""
        ledger.n_rows += len(self.table) + len(self.broken)
        ledger.skip(self.path, [r.line for r in self.broken], [r.fault for r in self.broken])
        return Sieve(ledger, [self.path], np.zeros(len(self.table), np.int8), self.lines)

    def ids(self, name: str) -> pa.Array:
        """A column as exact ids."""
        column = cells.plain(self.table[name])
        try:
            return cells.exact_ids(column, self.place)
        except pa.ArrowException:
            raise InputError(f"{self.path}: {name} must hold one number or text a row.") from None

    def values(self, name: str) -> pa.Array:
        """A column as numbers if it holds nothing else."""
        column = cells.plain(self.table[name])
        if not pa.types.is_string(column.type):
            return column
        text = column if self.layout else cells.tidy_text(column)
        if _OTHER_IDS.fullmatch(name):
            return cells.integers_or_text(text)
        return cells.typed(text, decimal=self.layout.decimal if self.layout else ".")


def read_table(
    path: Path, *, ids: Collection[str] = (), require: Collection[str] = ()
) -> pd.DataFrame:
    """A table with tidy column names (see ``tidy_name``), exact ids, and rows numbered from 0.

    ``ids`` names id columns beyond ``ID_COLUMNS``; ``require`` names columns that must exist.
    ``attrs["headers"]`` maps each tidy name to the header as it was written.
    """
    parts = [read_part(file, require=require) for file in table_files(path)]
    for part in parts:
        if part.broken:
            line, _, fault = part.broken[0]
            raise InputError(f"{part.path}, line {line}: {fault}. Mend or remove that line.")
    exact = {*ID_COLUMNS, *map(tidy_name, ids)}
    names = dict.fromkeys(name for part in parts for name in part.table.column_names)
    frame = pd.DataFrame({name: _column(parts, name, name in exact) for name in names}, copy=False)
    headers = (header.strip() for part in parts for header in part.headers)
    frame.attrs["headers"] = {tidy_name(header): header for header in headers if tidy_name(header)}
    return frame


def locate(path: Path, position: int) -> str:
    """The file and line of a row of ``read_table(path)``, for a message. It reads again."""
    return _place([read_part(file) for file in table_files(path)], position)


def numbers(frame: pd.DataFrame, column: str, path: Path) -> Floats:
    """A column of ``read_table(path)`` as floats, or an error at the first cell that is none."""
    values = pd.to_numeric(frame[column], errors="coerce")
    if (bad := frame[column][values.isna() & frame[column].notna()]).size:
        # In a column of decimal commas, the cell at fault is one that is no number either way.
        worse = bad[pd.to_numeric(bad.astype(str).str.replace(",", "."), errors="coerce").isna()]
        row, value = next((worse if worse.size else bad).items())
        raise InputError(
            f"{locate(path, row)}: {column} is {str(value)[:40]!r}, which is not a plain number. "
            "Correct it, or leave the cell empty."
        )
    return values.to_numpy(dtype=np.float64, na_value=np.nan)


def table_files(path: Path) -> list[Path]:
    """The file itself, or the tables in and below a folder, in order of name."""
    if not path.is_dir():
        return [path]
    endings = sum(ENDINGS.values(), ())
    files = sorted(
        file
        for file in path.rglob("*")
        if file.name.lower().endswith(endings)
        and file.is_file()
        and not file.name.lower().startswith("readme")
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    )
    if not files:
        raise InputError(f"{path} holds no table. Their names end in {', '.join(endings)}.")
    return files


def file_format(path: Path) -> str:
    """One of text, parquet, fits and sqlite, from the file's first bytes."""
    if not path.is_file():
        problem = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or a zip archive. Save the table in it as CSV.")
    return next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), "text")


def column_names(path: Path) -> list[str]:
    """The tidy names of one file's columns."""
    kind = file_format(path)
    if kind in ("parquet", "fits"):
        return list(filter(None, map(tidy_name, read_binary(path, kind, head=True).column_names)))
    return find_layout(path).columns if kind == "text" else read_part(path).table.column_names


def require_columns(path: Path, found: Collection[str], wanted: Iterable[str]) -> None:
    if missing := [name for name in map(tidy_name, wanted) if name not in found]:
        raise InputError(
            f"{path} has no column {' or '.join(missing)}. Its columns are "
            f"{', '.join(found)[:300]}. Rename the right one, or check that this is the right file."
        )


def read_part(path: Path, *, require: Collection[str] = ()) -> Part:
    """One file's cells, with its broken rows set aside."""
    kind = file_format(path)
    if kind == "sqlite":
        raise InputError(f"{path} is a database. `swap-ensemble score` makes tables from it.")
    if kind == "text":
        layout = find_layout(path)
        require_columns(path, layout.columns, require)
        return _read_text(layout)
    table = read_binary(path, kind)
    names = [tidy_name(header) for header in table.column_names]
    require_distinct(names, path)
    require_columns(path, names, require)
    tidy = pa.table({name: data for name, data in zip(names, table.columns, strict=True) if name})
    return Part(path, tidy, table.column_names, np.arange(len(table)) + 1)


def write_table(frame: pd.DataFrame, path: Path, *, inputs: Iterable[Path] = ()) -> None:
    """Write ``frame`` without its index, whole or not at all, in the format of the ending."""
    kind = output_format(path)
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    table = pa.table([cells.plain(column) for column in table.columns], names=table.column_names)
    with output_file(path, inputs=inputs) as partial:
        write_file(table, partial, kind)


def output_format(path: Path) -> str:
    """The format that a file's ending asks for."""
    for kind, endings in ENDINGS.items():
        if path.name.lower().endswith(endings):
            return kind
    raise InputError(f"Cannot tell a format from {path.name!r}. End it in .csv, .parquet or .fits.")


def _read_text(layout: Layout) -> Part:
    rows = Rows(layout)
    empty = pa.schema(dict.fromkeys(layout.columns, pa.string())).empty_table()
    numbers, tables = zip((np.zeros(0, np.int64), empty), *rows.blocks(_tidied), strict=True)
    lines, table = np.concatenate(numbers), pa.concat_tables(tables)
    kept = np.flatnonzero(np.any([cell.is_valid().to_numpy() for cell in table.columns], axis=0))
    if kept.size and str(table[0][kept[-1]]).lower() == "total":
        kept = kept[:-1]
    table = table if kept.size == len(table) else table.take(kept)
    return Part(layout.path, table, layout.headers, lines[kept], layout, rows.broken)


def _tidied(table: pa.Table) -> pa.Table:
    return pa.table([cells.tidy_text(column) for column in table.columns], table.column_names)


def _column(parts: list[Part], name: str, is_id: bool) -> pd.Series:
    pieces = [_piece(part, name, is_id) for part in parts]
    try:
        joined = pa.concat_tables(
            [pa.table({name: piece}) for piece in pieces], promote_options="permissive"
        )[name]
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        joined = pa.concat_tables([pa.table({name: p.cast(pa.string())}) for p in pieces])[name]
    return cells.to_series(joined, exact=is_id)


def _piece(part: Part, name: str, is_id: bool) -> pa.Array:
    if name not in part.table.column_names:
        return pa.nulls(len(part.table))
    return part.ids(name) if is_id else part.values(name)


def _place(parts: list[Part], position: int) -> str:
    for part in parts[:-1]:
        if position < len(part.table):
            return part.place(position)
        position -= len(part.table)
    return parts[-1].place(position)
