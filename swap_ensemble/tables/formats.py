"""The library calls that read Parquet and FITS, and write those and CSV."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from swap_ensemble.errors import InputError, require_extra
from swap_ensemble.tables import cells


def read_binary(path: Path, kind: str, *, head: bool = False) -> pa.Table:
    """A Parquet or FITS file or, with ``head``, just enough of it to name its columns."""
    if kind == "fits":
        return _read_fits(path, head)
    with intact(path):
        return _read_parquet(path, head)


def write_file(table: pa.Table, path: Path, kind: str) -> None:
    """Write ``table`` as text, Parquet or FITS."""
    {"text": _write_text, "parquet": _write_parquet, "fits": _write_fits}[kind](table, path)


def _read_parquet(path: Path, head: bool) -> pa.Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    return file.schema_arrow.empty_table() if head else file.read()


def _read_fits(path: Path, head: bool) -> pa.Table:
    with fits_table(path) as table:
        rows = table.data[: 1 if head else None]
        flat = [name for name in rows.names if rows[name].ndim == 1]
        return pa.table([fits_column(rows, name) for name in flat], names=flat)


@contextmanager
def fits_table(path: Path) -> Iterator[Any]:
    require_extra("fits", "astropy")
    from astropy.io import fits

    # Its warnings are about units and header cards.
    warnings.filterwarnings("ignore", module="astropy")
    with intact(path), fits.open(path, mode="denywrite") as file:
        tables = (hdu for hdu in file if isinstance(hdu, fits.BinTableHDU | fits.TableHDU))
        if (table := next(tables, None)) is None:
            raise ValueError("it has no table")
        yield table


def fits_column(rows: Any, name: str) -> pa.Array:
    """Straight to Arrow: by way of pandas, an id column with gaps could be rounded."""
    values, null = rows[name], rows.columns[name].null
    if values.dtype.kind in "SUO":
        if values.dtype.kind == "S":  # astropy leaves text as bytes unless it is ASCII.
            values = np.char.decode(values, "utf-8")
        return pa.array([str(value).rstrip() or None for value in values.tolist()], pa.string())
    native = values.astype(values.dtype.newbyteorder("="))
    return pa.array(native, mask=None if null is None else native == null)


@contextmanager
def intact(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from None


def _write_text(table: pa.Table, path: Path) -> None:
    columns = [cells.defuse(c) if pa.types.is_string(c.type) else c for c in table.columns]
    names = cells.defuse(pa.array(table.column_names, pa.string())).to_pylist()
    ending = path.name.lower()
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_progress_bar = false")
        try:
            database.from_arrow(pa.table(columns, names=names)).write_csv(
                str(path.absolute()),
                sep="\t" if ending.endswith((".tsv", ".tsv.gz")) else ",",
                compression="gzip" if ending.endswith(".gz") else "none",
            )
        except duckdb.IOException as error:
            raise OSError(str(error)) from None


def _write_parquet(table: pa.Table, path: Path) -> None:
    from pyarrow import parquet

    parquet.write_table(table, path)


def _write_fits(table: pa.Table, path: Path) -> None:
    require_extra("fits", "astropy")
    from astropy.table import Table

    fits = Table()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_string(column.type) or pa.types.is_null(column.type):
            text = column.cast(pa.string()).fill_null("").cast(pa.binary())
            fits[name] = np.array(text.to_pylist(), dtype=bytes)
        elif pa.types.is_integer(column.type) and column.null_count:
            blank = np.iinfo(np.int64).min
            values = column.cast(pa.int64()).fill_null(blank).to_numpy()
            fits[name] = np.ma.masked_equal(values, blank)
        else:
            fits[name] = (column.cast(pa.float64()) if column.null_count else column).to_numpy()
    fits.write(path, format="fits")
