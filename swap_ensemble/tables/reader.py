"""What a table is in every format: a file that gives its rows in batches."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.arrays import Ints
from swap_ensemble.errors import InputError
from swap_ensemble.ids import is_id_name
from swap_ensemble.tables import cells
from swap_ensemble.tables.header import tidy_name

BATCH_ROWS = 2**20


class Broken(NamedTuple):
    line: int
    fault: str


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file. A column that the file lacks reads as empty."""

    file: "TableFile"
    table: pa.Table
    """The cells as the file holds them, under tidy names."""
    lines: Ints
    """Each row's line in a text file, or its number in another, counted from 1."""
    broken: Sequence[Broken] = ()
    """The lines among them that are no whole row."""

    def place(self, row: int) -> str:
        return f"{self.file.path}, {self.file.unit} {self.lines[row]}"

    def whole(self) -> Self:
        """This batch, or an error at its first broken row."""
        for line, fault in self.broken:
            raise InputError(f"{self.file.path}, line {line}: {fault}. Mend or remove that line.")
        return self

    def text(self, name: str) -> pa.Array:
        """A column as untidied text, with "" for an empty cell."""
        column = self._single(name).cast(pa.string()).fill_null("")
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def ids(self, name: str) -> pa.ChunkedArray:
        """A column as exact ids."""
        return cells.exact_ids(self._single(name), self.place)

    def values(self, name: str) -> pa.ChunkedArray:
        """A column as numbers if it holds nothing else."""
        column = self._column(name)
        if not pa.types.is_string(column.type):
            return column
        text = cells.tidy_text(column)
        is_label = is_id_name(name)
        return cells.integers_or_text(text) if is_label else cells.typed(text, self.file.decimal)

    def floats(self, name: str, problem: str) -> pa.ChunkedArray:
        """A column as floats, or an error that gives ``problem`` with the first other cell."""
        column = self.values(name)
        if column.type in (pa.float32(), pa.float64()):
            return column
        try:
            return column.cast(pa.float64(), safe=False)
        except pa.ArrowException:
            row = cells.first_non_number(column)
            value = str(column[row])[:40]
            raise InputError(f"{self.place(row)}: {name} is {value!r}, {problem}.") from None

    def _column(self, name: str) -> pa.ChunkedArray:
        if self.table.schema.get_field_index(name) < 0:
            return pa.chunked_array([pa.nulls(len(self.lines))])
        return cells.plain(self.table[name])

    def _single(self, name: str) -> pa.ChunkedArray:
        column = self._column(name)
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
            raise InputError(f"{self.file.path}: {name} must hold one number or text a row.")
        return column


@dataclass(frozen=True)
class TableFile(ABC):
    """A table's file, or some rows of it. It holds nothing open, and can be sent to a worker."""

    path: Path
    headers: dict[str, str]
    """Each column's header as it was written, by its tidy name."""
    n_rows: int
    """Only an estimate in a text file."""
    unit = "row"

    def __str__(self) -> str:
        return str(self.path)

    __fspath__ = __str__

    @property
    def decimal(self) -> str:
        """How to read a number such as 1,234."""
        return "."

    def batches(
        self,
        columns: Iterable[str] | None = None,
        reduce: Callable[[Batch], Any] = lambda batch: batch,
        *,
        floats: Collection[str] = (),
        size: int = BATCH_ROWS,
    ) -> Iterator[Any]:
        """Those of ``columns`` that the file has, or all, in batches of up to about ``size`` rows.

        Each batch goes through ``reduce``, which may run ahead in other threads. ``floats`` names
        columns that will be wanted as such, which text can then be parsed into at once.
        """
        names = [name for name in dict.fromkeys(columns or self.headers) if name in self.headers]
        return self._batches(names, reduce, floats, size)

    def read(self, columns: Iterable[str] | None = None) -> Batch:
        """All the rows as one batch."""
        names = [name for name in columns or self.headers if name in self.headers]
        empty = pa.schema(dict.fromkeys(names, pa.string())).empty_table()
        batches = list(self.batches(names)) or [Batch(self, empty, np.zeros(0, np.int64))]
        lines = np.concatenate([batch.lines for batch in batches])
        broken = [row for batch in batches for row in batch.broken]
        return Batch(self, cells.stacked([batch.table for batch in batches]), lines, broken)

    def split(self, size: int) -> Sequence[Self]:
        """Runs of about ``size`` rows that can be read on their own, if the format has any."""
        return [self]

    @abstractmethod
    def _batches(
        self, names: list[str], reduce: Callable[[Batch], Any], floats: Collection[str], size: int
    ) -> Iterator[Any]: ...


@dataclass(frozen=True)
class TypedFile(TableFile):
    """A format that knows its columns' types, and can start at any row, counted from 0."""

    masks: dict[str, str]
    """The columns in which astropy has marked another's missing values, by that one's header."""
    start: int

    @abstractmethod
    def _tables(self, headers: list[str], size: int) -> Iterator[pa.Table]: ...

    def _batches(
        self, names: list[str], reduce: Callable[[Batch], Any], floats: Collection[str], size: int
    ) -> Iterator[Any]:
        headers, first = [self.headers[name] for name in names], self.start + 1
        masks = {header: self.masks[header] for header in headers if header in self.masks}
        for table in self._tables([*headers, *masks.values()], size):
            columns = [
                pc.if_else(table[masks[h]], None, table[h]) if h in masks else table[h]
                for h in headers
            ]
            lines = np.arange(first, first := first + len(table))
            yield reduce(Batch(self, pa.table(columns, names), lines))


@dataclass(frozen=True)
class HeldFile(TypedFile):
    """Rows that are in memory already."""

    table: pa.Table

    def __hash__(self) -> int:
        return hash(self.path)

    def _tables(self, headers: list[str], size: int) -> Iterator[pa.Table]:
        return (self.table.slice(start, size) for start in range(0, self.n_rows, size))


def held(path: Path, table: pa.Table) -> HeldFile:
    """``table`` as if it were read from ``path``."""
    headers, masks = named_and_masks(table.column_names, path)
    return HeldFile(path, headers, len(table), masks, 0, table)


def named(headers: Iterable[str], path: Path) -> dict[str, str]:
    """Headers by their tidy names, without those of a row index or a blank column."""
    pairs = [(name, header) for header in headers if (name := tidy_name(header))]
    if twice := [name for name, count in Counter(n for n, _ in pairs).items() if count > 1]:
        raise InputError(f"{path} has two columns called {twice[0]!r}. Rename or remove one.")
    return dict(pairs)


def named_and_masks(headers: Sequence[str], path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """``TypedFile.headers`` and ``masks``, for a file with these columns."""
    masks = {header: f"{header}.mask" for header in headers if f"{header}.mask" in headers}
    return named((header for header in headers if header not in masks.values()), path), masks
