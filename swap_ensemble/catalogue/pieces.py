"""A piece of a table: rows that can be read on their own, anywhere, in bounded memory."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.arrays import Ints
from swap_ensemble.errors import InputError
from swap_ensemble.tables import cells
from swap_ensemble.tables.layout import tidy_name

PART_ROWS = 2**20
"""About how many rows a worker holds at a time."""
HEAD_ROWS = 5_000
ID_NAME = re.compile(r"(.*[_.-])?ids?|id_.*|(zoo|obj|object|subject|source|target)id")

Batch = tuple[pa.Table, Sequence[int] | Ints]
"""Rows, and the number of each in its file."""


@dataclass(frozen=True)
class Wanted:
    """Columns by their tidy names: the id, those that must be numbers, and any others."""

    id: str
    numbers: Sequence[str] = ()
    others: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.id, *self.numbers, *self.others]))


@dataclass(frozen=True)
class Piece(ABC):
    path: Path
    headers: Sequence[str]
    n_rows: int
    """Only an estimate in a text file."""
    unit: ClassVar[str] = "row"

    @abstractmethod
    def head(self) -> pa.Table:
        """The first rows of every column under its tidy name, to show what kind each is."""

    @abstractmethod
    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        """The wanted columns under their tidy names, as the file holds them."""

    def read(self, wanted: Wanted) -> Iterator[pa.Table]:
        """The wanted columns, with an exact id in every row and the numbers as floats."""
        own = set(map(tidy_name, self.headers))
        numbers, others = ([n for n in ns if n in own] for ns in (wanted.numbers, wanted.others))
        batches = self.batches(Wanted(wanted.id, numbers, others))
        return (self._checked(*batch, wanted) for batch in batches if len(batch[0]))

    def places(self, id_column: str, subject: int | str) -> Iterator[str]:
        """Where to find each of a subject's rows, for a message."""
        for batch, numbers in self.batches(Wanted(id_column)):
            ids = self._checked(batch, numbers, Wanted(id_column))[0]
            found = pc.equal(ids.cast(pa.string()), str(subject))
            yield from (self._place(numbers, row) for row in np.flatnonzero(found).tolist())

    def _place(self, numbers: Sequence[int] | Ints, row: int) -> str:
        return f"{self.path}, {self.unit} {numbers[row]}"

    def _checked(self, batch: pa.Table, numbers: Sequence[int] | Ints, wanted: Wanted) -> pa.Table:
        place = partial(self._place, numbers)
        gaps = pa.chunked_array([pa.nulls(len(batch))])
        columns = {
            n: cells.plain(batch[n]) if n in batch.column_names else gaps for n in wanted.names
        }
        for name in wanted.numbers:
            columns[name] = _floats(columns[name], name, place)
        if pa.types.is_nested(batch[wanted.id].type):
            raise InputError(f"{self.path}: {wanted.id} is not one id a row. Choose with --id.")
        ids = columns[wanted.id] = cells.exact_ids(columns[wanted.id], place)
        if ids.null_count:
            row = pc.index(ids.is_null(), True).as_py()
            raise InputError(f"{place(row)}: {wanted.id} is empty. Fill it in, or remove the row.")
        return pa.table(columns)


@dataclass(frozen=True)
class HeldPiece(Piece):
    """Rows that are in memory already."""

    rows: pa.Table

    def head(self) -> pa.Table:
        return self.rows.slice(0, HEAD_ROWS)

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        yield self.rows, range(1, self.n_rows + 1)


def grouped(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Runs of consecutive pieces, each of about one part, so that small files make few tasks."""
    groups: list[list[Piece]] = []
    room = -1
    for piece in pieces:
        if piece.n_rows > room:
            groups.append([])
            room = PART_ROWS
        groups[-1].append(piece)
        room -= piece.n_rows
    return groups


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
    return pa.concat_tables(t if t.schema == schema else t.cast(schema) for t in tables)


def _floats(column: pa.ChunkedArray, name: str, place: cells.Place) -> pa.ChunkedArray:
    if column.type in (pa.float32(), pa.float64()):
        return column
    try:
        if pa.types.is_string(column.type):
            column = cells.typed(cells.tidy_text(column))
        return column.cast(pa.float64(), safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        row = max(pc.index(is_number(column), False).as_py(), 0)
        raise InputError(
            f"{place(row)}: {name} is {str(column[row])[:40]!r}, which is not a score. "
            "Correct it or leave it empty, or choose other --columns."
        ) from None


def is_number(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whether each cell holds a number; null where it is empty."""
    column = cells.plain(column)
    if pa.types.is_string(column.type):
        pattern = r"(?i)^[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf)$"
        return pc.match_substring_regex(cells.tidy_text(column), pattern)
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return pc.if_else(column.is_valid(), any(is_kind(column.type) for is_kind in kinds), None)
