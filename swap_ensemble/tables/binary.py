"""Parquet and FITS, which are read a few rows at a time however long they are."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from swap_ensemble.errors import InputError
from swap_ensemble.ids import is_id_name
from swap_ensemble.tables.reader import TypedFile, named_and_masks


@dataclass(frozen=True)
class ParquetFile(TypedFile):
    groups: dict[int, int]
    """The number of rows in each row group."""
    ranges: dict[str, range]
    """An index of evenly spaced ids, which pandas stores as a note and not as a column."""

    def split(self, size: int) -> Sequence[Self]:
        runs: list[Self] = []
        start = self.start
        for group, n_rows in self.groups.items():
            if not runs or runs[-1].n_rows + n_rows > 1.25 * size:
                runs.append(replace(self, start=start, n_rows=0, groups={}))
            last, start = runs.pop(), start + n_rows
            groups = last.groups | {group: n_rows}
            runs.append(replace(last, n_rows=last.n_rows + n_rows, groups=groups))
        return runs or [self]

    def _tables(self, headers: list[str], size: int) -> Iterator[pa.Table]:
        from pyarrow import parquet

        stored, start = [header for header in headers if header not in self.ranges], self.start
        with intact(self.path):
            file = parquet.ParquetFile(self.path, buffer_size=2**18, pre_buffer=False)
            for batch in file.iter_batches(size, list(self.groups), stored, use_threads=False):
                columns = dict(zip(batch.column_names, batch.columns, strict=True))
                for header, ids in self.ranges.items():
                    columns[header] = ids.start + ids.step * np.arange(start, start + len(batch))
                start += len(batch)
                yield pa.table(columns)


def open_parquet(path: Path) -> ParquetFile:
    from pyarrow import parquet

    with intact(path):
        file = parquet.ParquetFile(path)
        n_rows, schema = file.metadata.num_rows, file.schema_arrow
        groups = {n: file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)}
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        ranges = {
            str(note["name"] or "__index_level_0__"): ids
            for note in index
            if isinstance(note, dict) and note["name"] not in schema.names
            if len(ids := range(note["start"], note["stop"], note["step"])) == n_rows
            if note["name"] or ids.start
        }
    headers, masks = named_and_masks([*ranges, *schema.names], path)
    has_ids = any(is_id_name(name) or "name" in name for name in headers)
    if not has_ids and len(index) == 1 and "__index_level_0__" in [*ranges, *schema.names]:
        headers = {"subject_id": "__index_level_0__"} | headers
    return ParquetFile(path, headers, n_rows, masks, 0, groups, ranges)


@dataclass(frozen=True)
class FitsFile(TypedFile):
    """The first table in the file, without its columns of arrays."""

    row_bytes: int

    def split(self, size: int) -> Sequence[Self]:
        starts = range(0, self.n_rows, size)
        return [replace(self, start=n, n_rows=min(size, self.n_rows - n)) for n in starts] or [self]

    def _tables(self, headers: list[str], size: int) -> Iterator[pa.Table]:
        stop, size = self.start + self.n_rows, min(size, 2**27 // self.row_bytes + 1)
        for start in range(self.start, stop, size):
            with _fits_table(self.path) as hdu:  # Closing it lets go of the pages that were read.
                rows = hdu.data[start : min(start + size, stop)]
                table = pa.table({h: from_numpy(rows[h], rows.columns[h].null) for h in headers})
            yield table


def open_fits(path: Path) -> FitsFile:
    with _fits_table(path) as hdu:
        flat = [name for name in hdu.columns.names if hdu.data[:1][name].ndim == 1]
        n_rows, row_bytes = len(hdu.data), hdu.header["NAXIS1"]
    headers, masks = named_and_masks(flat, path)
    return FitsFile(path, headers, n_rows, masks, 0, row_bytes)


def from_numpy(values: Any, null: object = None) -> pa.Array:
    """Straight to Arrow: by way of pandas, an id column with gaps could be rounded."""
    mask, values = np.ma.getmaskarray(values), np.asarray(values)
    if values.dtype.kind in "SUO":
        texts = (v.decode() if isinstance(v, bytes) else str(v) for v in values.tolist())
        return pa.array([text.rstrip() or None for text in texts], pa.string(), mask=mask)
    native = values.astype(values.dtype.newbyteorder("="))
    return pa.array(native, mask=mask if null is None else native == null)


@contextmanager
def intact(path: Path) -> Iterator[None]:
    """Turn a library's complaint about a file into a message."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, EOFError, ValueError, TypeError, LookupError, pa.ArrowException) as error:
        problem = " ".join(str(error).split())[:300]
        raise InputError(f"{path} is cut short or damaged ({problem}). Copy it again.") from None


@contextmanager
def _fits_table(path: Path) -> Iterator[Any]:
    from astropy.io import fits

    warnings.filterwarnings("ignore", module="astropy")  # They are about units and header cards.
    with intact(path), fits.open(path, mode="denywrite") as file:
        tables = (hdu for hdu in file if isinstance(hdu, fits.BinTableHDU | fits.TableHDU))
        if (table := next(tables, None)) is None:
            raise ValueError("it has no table")
        yield table
