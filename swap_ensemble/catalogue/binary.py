"""Pieces of Parquet and FITS files."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from swap_ensemble.catalogue import pieces
from swap_ensemble.catalogue.pieces import HEAD_ROWS, Batch, Piece, Wanted
from swap_ensemble.tables.formats import fits_column, fits_table, intact
from swap_ensemble.tables.layout import tidy_name


@dataclass(frozen=True)
class BinaryPiece(Piece):
    start: int

    def head(self) -> pa.Table:
        return next(self._read(self.headers, HEAD_ROWS))

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        headers = [header for header in self.headers if tidy_name(header) in wanted.names]
        first = self.start + 1
        for batch in self._read(headers, 2 * pieces.PART_ROWS):
            yield batch, range(first, first + len(batch))
            first += len(batch)

    @abstractmethod
    def _read(self, headers: Sequence[str], size: int) -> Iterator[pa.Table]: ...


@dataclass(frozen=True)
class ParquetPiece(BinaryPiece):
    groups: Sequence[int]

    def _read(self, headers: Sequence[str], size: int) -> Iterator[pa.Table]:
        with intact(self.path):
            file = parquet.ParquetFile(self.path, buffer_size=2**18, pre_buffer=False)
            for batch in file.iter_batches(size, self.groups, headers, use_threads=False):
                yield _tidy(pa.table(batch))


@dataclass(frozen=True)
class FitsPiece(BinaryPiece):
    def _read(self, headers: Sequence[str], size: int) -> Iterator[pa.Table]:
        stop = self.start + self.n_rows
        for start in range(self.start, stop, size):
            with fits_table(self.path) as hdu:
                rows = hdu.data[start : min(start + size, stop)]
                table = pa.table({name: fits_column(rows, name) for name in headers})
            yield _tidy(table)


def parquet_pieces(path: Path) -> list[Piece]:
    """Whole row groups, as many to a piece as roughly fill a part."""
    with intact(path):
        file = parquet.ParquetFile(path)
    headers, found = file.schema_arrow.names, []
    start = size = first = 0
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    for group, n_rows in enumerate(sizes, 1):
        size += n_rows
        if size and (group == len(sizes) or size + sizes[group] > 1.25 * pieces.PART_ROWS):
            found.append(ParquetPiece(path, headers, size, start, list(range(first, group))))
            start, size, first = start + size, 0, group
    return list(found)


def fits_pieces(path: Path) -> list[Piece]:
    """Ranges of rows of the file's first table, without its columns of arrays."""
    with fits_table(path) as hdu:
        n_rows, first = len(hdu.data), hdu.data[:1]
        headers = [name for name in hdu.columns.names if first[name].ndim == 1]
        step = min(pieces.PART_ROWS, 2**27 // hdu.header["NAXIS1"] + 1)
    starts = range(0, n_rows, step)
    return [FitsPiece(path, headers, min(step, n_rows - start), start) for start in starts]


def _tidy(table: pa.Table) -> pa.Table:
    return table.rename_columns([tidy_name(header) for header in table.column_names])
