"""The rows of a text table, with the line that each came from.

DuckDB reads a regular file. A file that it rejects is read again line by line, which finds
the broken rows and keeps all the others.
"""

import csv
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

import duckdb
import numpy as np
import pyarrow as pa

from swap_ensemble.arrays import Ints
from swap_ensemble.io.database import connect
from swap_ensemble.io.layout import (
    MAX_ROW_BYTES,
    WHITESPACE,
    CutFileError,
    Layout,
    is_gzipped,
    read_lines,
    split_line,
    tidy_name,
)

T = TypeVar("T")
CUT = "the file is cut short in this row"
_BATCH_ROWS = 2**15


class Record(NamedTuple):
    line: int
    fields: list[str]
    fault: str = ""


class Rows:
    """One reading of a text table."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.broken: list[Record] = []
        self._count = 0
        self._lines: array[int] | None = None

    def select(
        self, sql: str, collect: Callable[[Iterable[pa.RecordBatch]], T], *, regular: bool = True
    ) -> T:
        """Hand ``collect`` the SQL expressions' values for every whole row, in file order."""
        if regular and self.layout.separator != WHITESPACE:
            try:
                return collect(self._scan(sql))
            except (duckdb.Error, OSError):  # Arrow passes DuckDB's errors on as OSError.
                pass
        return collect(self._parse(sql))

    def lines(self, rows: Ints) -> Ints:
        """The lines on which these rows start, counted from 1."""
        if not rows.size:
            return rows
        if self._lines is None:
            if _count_lines(self.layout) == self.layout.header_line + self._count:
                return rows + self.layout.header_line + 1
            self._lines = array("q", (record.line for record in _records(self.layout)))
        return np.asarray(self._lines).take(rows, mode="clip")

    def _scan(self, sql: str) -> Iterator[pa.RecordBatch]:
        with connect(memory_limit="1GB") as database:
            database.execute("SET streaming_buffer_size = '32MB'")
            relation = database.sql(f"SELECT {sql} FROM {self.layout.scan()}")
            for batch in pa.RecordBatchReader.from_stream(relation.arrow(_BATCH_ROWS)):
                self._count += len(batch)
                yield batch

    def _parse(self, sql: str) -> Iterator[pa.RecordBatch]:
        self._lines = array("q")
        names = self.layout.columns
        records = _aligned(_records(self.layout), self.layout)
        with connect() as database:
            while chunk := list(islice(records, _BATCH_ROWS)):
                self.broken += [record._replace(fields=[]) for record in chunk if record.fault]
                if whole := [record for record in chunk if not record.fault]:
                    self._lines.extend(record.line for record in whole)
                    columns = zip(*(record.fields for record in whole), strict=True)
                    database.register("cells", pa.table(list(map(list, columns)), names=names))
                    yield from pa.table(database.sql(f"SELECT {sql} FROM cells")).to_batches()


def _count_lines(layout: Layout) -> int:
    count, last = 0, b"\n"
    with pa.input_stream(layout.path, "gzip" if is_gzipped(layout.path) else None) as file:
        while block := file.read(2**20):
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            last = block[-1:]
    return count + (last != b"\n")


def _records(layout: Layout) -> Iterator[Record]:
    """Every record below the header but the blank lines, which DuckDB passes over too."""
    lines = islice(enumerate(read_lines(layout.path), 1), layout.header_line, None)
    number = layout.header_line
    try:
        for number, line in lines:
            if layout.separator == WHITESPACE:
                if not line.lstrip().startswith("#"):
                    yield Record(number, split_line(line, WHITESPACE))
            elif line.strip("\r\n") or len(layout.headers) == 1:
                yield from _quoted_record(number, line, lines, layout)
    except CutFileError:
        yield Record(number + 1, [], CUT)


def _quoted_record(
    number: int, line: str, rest: Iterator[tuple[int, str]], layout: Layout
) -> Iterator[Record]:
    """The record that starts on this line, and goes on for as long as a quote is open."""
    taken = [line]

    def feed() -> Iterator[str]:
        yield line
        size = len(line)
        for _, more in rest:
            taken.append(more)
            yield more
            if (size := size + len(more)) > MAX_ROW_BYTES:
                return

    record = _parse_record(number, feed(), layout)
    if not record.fault and (len(taken) == 1 or len(record.fields) == len(layout.headers)):
        yield _noting_cut(record, taken[-1], layout)
        return
    # A quote that was left open has swallowed the next rows. Give each its own chance.
    for offset, single in enumerate(taken):
        yield _noting_cut(_parse_record(number + offset, [single], layout), single, layout)


def _parse_record(number: int, lines: Iterable[str], layout: Layout) -> Record:
    # Spaces after a row's last quote are no reason to lose it.
    trimmed = (line.rstrip("\r\n ") if line.endswith((" \n", " \r\n")) else line for line in lines)
    reader = csv.reader(trimmed, delimiter=layout.separator, skipinitialspace=True, strict=True)
    try:
        return Record(number, next(reader, []))
    except csv.Error:
        return Record(number, [], "the row is cut short, or has a stray quote")


def _noting_cut(record: Record, line: str, layout: Layout) -> Record:
    if line.endswith(("\n", "\r")) or not line.strip():
        return record
    undecoded = "\udc80" <= line[-1] <= "\udcff"
    short = len(record.fields) < len(layout.headers)
    return record._replace(fault=CUT) if record.fault or short or undecoded else record


def _aligned(records: Iterator[Record], layout: Layout) -> Iterator[Record]:
    """Records with one field per named column, following any header pasted in further down."""
    columns, names = layout.columns, layout.names
    known = set(columns)
    places = [names.index(column) for column in columns]
    for record in records:
        fields = record.fields
        if record.fault:
            yield record
        elif is_header(fields, known):
            names = [tidy_name(field) for field in fields]
            places = [names.index(column) if column in names else -1 for column in columns]
        elif any(field.strip() for field in fields):
            needed = max(places) + 1
            if len(fields) >= needed and not any(map(str.strip, fields[len(names) :])):
                yield record._replace(fields=[fields[at] if at >= 0 else "" for at in places])
            elif not fields[0].startswith("#"):
                fault = f"the row has {len(fields)} fields where the header has {len(names)}"
                yield record._replace(fault=fault)


def is_header(fields: list[str], columns: set[str]) -> bool:
    """Whether a row names most of these columns, as the header of a pasted table does."""
    if not any(tidy_name(field[:200]) in columns for field in fields[:2]):
        return False
    return 2 * len(columns.intersection(map(tidy_name, fields))) > len(columns)
