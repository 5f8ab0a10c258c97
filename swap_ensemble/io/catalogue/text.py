"""Pieces of text tables: ranges of whole lines.

Arrow parses a range in which every cell is plain. Any other range is read as a file of its own by
``read_table``, so that untidy tables mean the same here as everywhere.
"""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, TypeVar
from uuid import uuid4

import pyarrow as pa
from pyarrow import csv

from swap_ensemble.errors import InputError
from swap_ensemble.io import cells
from swap_ensemble.io.catalogue.pieces import Piece, Wanted
from swap_ensemble.io.layout import (
    WHITESPACE,
    Layout,
    find_layout,
    is_gzipped,
    split_line,
)
from swap_ensemble.io.tables import locate, read_table

T = TypeVar("T")
PIECE_BYTES = 2**25
HEAD_BYTES = 2**18


@dataclass(frozen=True)
class TextPiece(Piece):
    layout: Layout
    """Its path is that of the uncompressed text."""
    body: int
    """The byte at which the file's first row starts."""
    start: int
    stop: int

    def head(self) -> pa.Table:
        with self.layout.path.open("rb") as file:
            stop = min(self.stop, _row_start(file, self.start + HEAD_BYTES, self.layout))
        return replace(self, stop=stop)._as_file(_read_untidy)

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        plain = None
        if self.layout.separator != WHITESPACE:
            with suppress(pa.ArrowInvalid):
                plain = self._read_plain(wanted)
        yield plain or self._as_file(partial(_read_untidy, ids=[wanted.id]))

    def place(self, row: int) -> str:
        return self._as_file(lambda copy: self._renumbered(locate(copy, row), copy))

    def _read_plain(self, wanted: Wanted) -> pa.Table | None:
        names = [name or f"unnamed {place}" for place, name in enumerate(self.layout.names)]
        numbers = set(wanted.numbers) - {wanted.id}
        table = csv.read_csv(
            pa.BufferReader(self._bytes(self.start, self.stop)),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(delimiter=self.layout.separator, newlines_in_values=True),
            csv.ConvertOptions(
                column_types={name: "float64" if name in numbers else "str" for name in names},
                include_columns=wanted.names,
                null_values=cells.MISSING,
                decimal_point=self.layout.decimal,
            ),
        )
        columns = {name: table[name] for name in wanted.names}
        columns[wanted.id] = cells.integers_or_text(table[wanted.id])
        if not pa.types.is_integer(columns[wanted.id].type):
            return None
        for name in set(wanted.others) - numbers - {wanted.id}:
            columns[name] = cells.typed(cells.tidy_text(table[name]), decimal=self.layout.decimal)
        return pa.table(columns)

    def _as_file(self, use: Callable[[Path], T]) -> T:
        """Call ``use`` on a copy of these rows under the file's header."""
        with TemporaryDirectory() as folder:
            copy = Path(folder, "rows.csv")
            copy.write_bytes(self._bytes(0, self.body) + self._bytes(self.start, self.stop))
            try:
                return use(copy)
            except InputError as error:
                raise InputError(self._renumbered(str(error), copy)) from None

    def _renumbered(self, message: str, copy: Path) -> str:
        """A message about the copy, made to name the file and its line."""
        starts = range(self.body, self.start, PIECE_BYTES)
        above = sum(
            self._bytes(at, min(at + PIECE_BYTES, self.start)).count(b"\n") for at in starts
        )
        line = re.escape(f"{copy}, line ") + r"(\d+)"
        message = re.sub(line, lambda found: f"{copy}, line {int(found[1]) + above}", message)
        return message.replace(str(copy), str(self.path))

    def _bytes(self, start: int, stop: int) -> bytes:
        with self.layout.path.open("rb") as file:
            file.seek(start)
            return file.read(stop - start)


def text_pieces(path: Path, scratch: Path) -> list[Piece]:
    """Ranges of about ``PIECE_BYTES``. A compressed file is first unpacked into ``scratch``."""
    layout = find_layout(path)
    if is_gzipped(path):
        layout = replace(layout, path=_unpacked(path, scratch))
    size = layout.path.stat().st_size
    with layout.path.open("rb") as file:
        sample = file.read(HEAD_BYTES)
        lines = sample.splitlines(keepends=True)
        body = sum(map(len, lines[: layout.header_line]))
        inner = [
            _row_start(file, at, layout) for at in range(body + PIECE_BYTES, size, PIECE_BYTES)
        ]
    rows_per_byte = len(lines) / len(sample)
    return [
        TextPiece(
            path, layout.headers, int((stop - start) * rows_per_byte), layout, body, start, stop
        )
        for start, stop in pairwise(sorted({body, *inner, size}))
    ]


def _row_start(file: BinaryIO, offset: int, layout: Layout) -> int:
    """The first byte of a row after ``offset``, passing over the lines inside a quoted cell."""
    file.seek(offset)
    file.readline()
    start = first = file.tell()
    for line in islice(file, 1000):
        fields = split_line(line.decode(errors="replace").strip("\r\n"), layout.separator)
        if len(fields) == len(layout.headers) and line.count(b'"') % 2 == 0:
            return start
        start += len(line)
    return start if start >= layout.path.stat().st_size else first


def _unpacked(path: Path, scratch: Path) -> Path:
    copy = scratch / f"{uuid4().hex}.csv"
    with pa.input_stream(path, "gzip") as packed, copy.open("wb") as file:
        try:
            shutil.copyfileobj(packed, file, 2**22)
        except OSError as error:
            if error.errno:
                raise
            raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from None
    return copy


def _read_untidy(path: Path, ids: list[str] | None = None) -> pa.Table:
    return pa.Table.from_pandas(read_table(path, ids=ids or ()), preserve_index=False)
