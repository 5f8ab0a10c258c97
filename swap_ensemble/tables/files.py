"""From a path to a table: one file in any format, or a folder of them."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Floats
from swap_ensemble.errors import InputError
from swap_ensemble.ids import OUR_IDS
from swap_ensemble.tables import cells
from swap_ensemble.tables.astro import astro_format, open_astro
from swap_ensemble.tables.binary import open_fits, open_parquet
from swap_ensemble.tables.delimited import open_delimited
from swap_ensemble.tables.header import tidy_name
from swap_ensemble.tables.lines import first_bytes
from swap_ensemble.tables.reader import TableFile
from swap_ensemble.tables.writing import ENDINGS

Readable = Path | str | TableFile
"""A file, a folder of them, or a table that ``frames.hold`` keeps in memory."""

_SIGNATURES = {b"PAR1": "parquet", b"SIMPLE  =": "fits", b"SQLite format 3\0": "sqlite"}
_IN_A_FOLDER = (
    *(end for ends in ENDINGS.values() for end in ends if end != ".xml"),
    ".tbl",
    ".mrt",
)
"""An .xml file beside a survey's tables is more often their metadata than a VOTable."""


def open_table(path: Path | str, *, require: Iterable[str] = ()) -> TableFile:
    """One file, whose format is told by its content. It must have the columns in ``require``."""
    kind, path = file_format(path), Path(path)
    if kind == "sqlite":
        raise InputError(f"{path} is a database. `swap-ensemble score` makes tables from it.")
    opener = {"text": open_delimited, "parquet": open_parquet, "fits": open_fits}.get(kind)
    return _having(opener(path) if opener else open_astro(path, kind), require)


def _having(file: TableFile, require: Iterable[str]) -> TableFile:
    if missing := [name for name in map(tidy_name, require) if name not in file.headers]:
        raise InputError(
            f"{file} has no column {' or '.join(missing)}. Its columns are "
            f"{', '.join(file.headers)[:300]}. Rename the right one, or check that this is the "
            "right file."
        )
    return file


def open_tables(table: Readable, *, require: Iterable[str] = ()) -> Iterator[TableFile]:
    """Each file of a table. Each must have the columns in ``require``."""
    if isinstance(table, TableFile):
        yield _having(table, require)
    else:
        yield from (open_table(file, require=require) for file in table_files(table))


def read_table(
    path: Readable, *, ids: Collection[str] = (), require: Collection[str] = ()
) -> pd.DataFrame:
    """A table with tidy column names (see ``tidy_name``), exact ids, and rows numbered from 0.

    ``ids`` names id columns beyond ``OUR_IDS``; ``require`` names columns that must exist.
    ``attrs["headers"]`` maps each tidy name to the header as it was written.
    """
    batches = [file.read().whole() for file in open_tables(path, require=require)]
    exact = {*OUR_IDS, *map(tidy_name, ids)}
    headers = {name: text for batch in batches for name, text in batch.file.headers.items()}
    table = cells.stacked(
        [pa.table({n: b.ids(n) if n in exact else b.values(n) for n in headers}) for b in batches]
    )
    frame = pd.DataFrame(
        {n: cells.to_series(table[n], exact=n in exact) for n in headers}, copy=False
    )
    frame.attrs["headers"] = headers
    return frame


def locate(path: Readable, position: int) -> str:
    """The file and line of a row of ``read_table(path)``, for a message. It reads again."""
    for batch in (batch for file in open_tables(path) for batch in file.batches()):
        if position < len(batch.lines):
            return batch.place(position)
        position -= len(batch.lines)
    return str(path)


def numbers(frame: pd.DataFrame, column: str, path: Readable) -> Floats:
    """A column of ``read_table(path)`` as floats, or an error at the first cell that is none."""
    values = pd.to_numeric(frame[column], errors="coerce")
    if (bad := frame[column][values.isna() & frame[column].notna()].astype(str)).size:
        row = cells.first_non_number(pa.array(bad.tolist()))
        raise InputError(
            f"{locate(path, bad.index[row])}: {column} is {bad.iloc[row][:40]!r}, which is not a "
            "plain number. Correct it, or leave the cell empty."
        )
    return values.to_numpy(dtype=np.float64, na_value=np.nan)


def table_files(path: Path | str) -> list[Path]:
    """The file itself, or the tables in and below a folder, in order of name."""
    if not (path := Path(path)).is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.name.lower().endswith(_IN_A_FOLDER)
        and file.is_file()
        and not file.name.lower().startswith("readme")
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    )
    if not files:
        raise InputError(f"{path} holds no table. Their names end in {', '.join(_IN_A_FOLDER)}.")
    return files


def file_format(path: Path | str) -> str:
    """One of text, parquet, fits, sqlite and astropy's names, from the file's first bytes."""
    if not (path := Path(path)).is_file():
        problem = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    start = first_bytes(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or a zip archive. Save the table in it as CSV.")
    kinds = (kind for mark, kind in _SIGNATURES.items() if start.startswith(mark))
    return next(kinds, None) or astro_format(start) or "text"


def column_names(path: Readable) -> list[str]:
    """The tidy names of the columns of a table's first file."""
    return list(next(open_tables(path)).headers)
