"""The library calls that read Parquet and FITS, and write those and CSV."""

import warnings
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from swap_ensemble.errors import InputError, require_extra
from swap_ensemble.io import cells


def read_binary(path: Path, kind: str, *, head: bool = False) -> pa.Table:
    """A Parquet or FITS file or, with ``head``, just enough of it to name its columns."""
    try:
        return (_read_fits if kind == "fits" else _read_parquet)(path, head)
    except (OSError, ValueError, TypeError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from None


def write_file(table: pa.Table, path: Path, kind: str) -> None:
    """Write ``table`` as text, Parquet or FITS."""
    {"text": _write_text, "parquet": _write_parquet, "fits": _write_fits}[kind](table, path)


def _read_parquet(path: Path, head: bool) -> pa.Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    return file.schema_arrow.empty_table() if head else file.read()


def _read_fits(path: Path, head: bool) -> pa.Table:
    require_extra("fits", "astropy")
    from astropy.table import Table

    with warnings.catch_warnings(action="ignore"):  # About units and header cards.
        table = Table.read(path, format="fits", memmap=head)[: 1 if head else None]
    flat = [name for name in table.colnames if table[name].ndim == 1]
    return pa.table([_from_fits(table[name].data) for name in flat], names=flat)


def _from_fits(column: NDArray[Any]) -> pa.Array:
    """Straight to Arrow: by way of pandas, older astropy rounds an id column that has gaps."""
    values = np.ma.getdata(column).astype(column.dtype.newbyteorder("="))
    array = pa.array(values, mask=np.ma.getmaskarray(column), from_pandas=True)
    return array.cast(pa.string()) if pa.types.is_binary(array.type) else array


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
