"""The rows of a text table, a block at a time, with the line that each came from.

Arrow parses a block in which every line is one whole row. Any other block is parsed line by
line, which finds the broken rows and keeps all the rest.
"""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from swap_ensemble.arrays import Ints
from swap_ensemble.tables.cells import MISSING
from swap_ensemble.tables.layout import BOM, WHITESPACE, Layout, split_line, tidy_name
from swap_ensemble.tables.text import (
    HALF_A_CHARACTER,
    CutFileError,
    count_byte,
    decode_lines,
    read_blocks,
)

CUT = "the file is cut short in this row"
_THREADS = min(pa.cpu_count(), 4)


class Record(NamedTuple):
    line: int
    fields: list[str]
    fault: str = ""


class Rows:
    """One reading of these ``columns`` of a text table, or of all that have a name.

    Those among ``floats`` come as numbers in each block where they are all plain ones.
    """

    def __init__(
        self, layout: Layout, columns: Sequence[str] | None = None, floats: Iterable[str] = ()
    ) -> None:
        self.floats = set(floats)
        self.layout = layout
        self.columns = list(columns or layout.columns)
        self.broken: list[Record] = []
        self._names = layout.names  # A header pasted in further down may change them.

    def blocks(
        self, reduce: Callable[[pa.Table], Any] = lambda cells: cells
    ) -> Iterator[tuple[Ints, Any]]:
        """Each block's line numbers, and ``reduce`` of its cells, which are text.

        ``reduce`` runs ahead in other threads. Empty rows may be among the cells.
        """
        line = self.layout.header_line + 1
        for block, parsed in self._parsed_ahead(reduce):
            if block is None:
                if not self.broken or self.broken[-1] != Record(line - 1, [], CUT):
                    self.broken.append(Record(line, [], CUT))
            elif parsed and self._names == self.layout.names:
                yield np.arange(line, line + parsed[0]), parsed[1]
                line += parsed[0]
            else:
                lines = decode_lines(block, line, self.layout.path)
                if records := list(self._aligned(_records(lines, line, self.layout))):
                    numbers, rows, _ = zip(*records, strict=True)
                    cells = pa.table(list(map(list, zip(*rows, strict=True))), names=self.columns)
                    yield np.array(numbers), reduce(cells)
                line += len(lines)

    def _parsed_ahead(
        self, reduce: Callable[[pa.Table], Any]
    ) -> Iterator[tuple[bytearray | None, tuple[int, Any] | None]]:
        """Each block with what Arrow made of it, then None if the file was cut."""

        def parse(block: bytearray) -> tuple[bytearray, tuple[int, Any] | None]:
            cells = _parse_regular(block, self.layout, self.columns, self.floats)
            if cells is None and self.floats:
                cells = _parse_regular(block, self.layout, self.columns, set())
            return block, None if cells is None else (len(cells), reduce(cells))

        waiting: deque[Future[tuple[bytearray, tuple[int, Any] | None]]] = deque()
        is_cut = False
        with ThreadPoolExecutor(_THREADS) as pool:
            try:
                for block in read_blocks(self.layout.path, skip=self.layout.header_line):
                    waiting.append(pool.submit(parse, block))
                    if len(waiting) > _THREADS:
                        yield waiting.popleft().result()
            except CutFileError:
                is_cut = True
            yield from (future.result() for future in waiting)
        if is_cut:
            yield None, None

    def _aligned(self, records: Iterable[Record]) -> Iterator[Record]:
        """The whole records, with one field for each wanted column."""
        known = set(self.layout.columns)
        places, needed = self._places()
        for record in records:
            line, fields, fault = record
            if fault:
                self.broken.append(Record(line, [], fault))
            elif _is_header(fields, known):
                self._names = [tidy_name(field) for field in fields]
                places, needed = self._places()
            elif len(fields) >= needed and not "".join(fields[len(self._names) :]).strip():
                yield Record(line, [fields[at] if at >= 0 else "" for at in places])
            elif "".join(fields).strip() and not fields[0].startswith("#"):
                fault = f"the row has {len(fields)} fields where the header has {len(self._names)}"
                self.broken.append(Record(line, [], fault))

    def _places(self) -> tuple[list[int], int]:
        """Where each wanted column is, and how many fields a whole row has."""
        named = {name: at for at, name in enumerate(self._names) if name}
        return [named.get(column, -1) for column in self.columns], max(named.values()) + 1


def _parse_regular(
    block: bytearray, layout: Layout, columns: list[str], floats: set[str]
) -> pa.Table | None:
    """The cells of a block in which every line is one whole row of UTF-8; else None."""
    try:
        if not block.isascii():
            block.decode()
        if layout.separator == WHITESPACE:
            cells = _parse_words(block, layout, columns)
        else:
            cells = _parse_fields(block, layout, columns, floats)
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return None
    if cells is None or len(cells) != count_byte(block, "\n") + (not block.endswith(b"\n")):
        return None
    if pa.float64() in cells.schema.types:  # Then no row is a pasted header.
        return cells
    spellings = [name.replace("_", space) for name in layout.columns for space in "_ "]
    first = pc.ascii_lower(pc.utf8_trim(cells[0], f'{BOM}#! "'))
    has_header = pc.any(pc.is_in(first, pa.array(spellings))).as_py()
    return None if has_header else cells


def _parse_fields(
    block: bytearray, layout: Layout, columns: list[str], floats: set[str]
) -> pa.Table | None:
    # Arrow closes a quote that is left open at the end. Elsewhere, one changes the count of rows.
    left_open = block.count(b'"', block.rfind(b"\n", 0, -1) + 1) % 2
    if left_open or (layout.padded and b'"' in block):
        return None
    names = [name or f"unnamed {at}" for at, name in enumerate(layout.names)]
    types = {name: pa.float64() if name in floats else pa.string() for name in columns}
    return pyarrow.csv.read_csv(
        pa.py_buffer(block),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
        pyarrow.csv.ParseOptions(delimiter=layout.separator),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=types, include_columns=columns, null_values=MISSING
        ),
    )


def _parse_words(block: bytearray, layout: Layout, columns: list[str]) -> pa.Table | None:
    if any(sign in block for sign in b'"(#'):
        return None
    lines = pc.split_pattern(pa.array([block.decode().removesuffix("\n")]), "\n").flatten()
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    if pc.unique(pc.list_value_length(words)).to_pylist() != [len(layout.names)]:
        return None
    return pa.table({name: pc.list_element(words, layout.names.index(name)) for name in columns})


def _records(lines: list[str], first: int, layout: Layout) -> Iterator[Record]:
    if layout.separator == WHITESPACE:
        for at, line in enumerate(lines):
            if not line.lstrip().startswith("#"):
                yield _checked(first + at, split_line(line, WHITESPACE), line, layout)
        return
    start = 0
    while start < len(lines):
        if lines[start].isspace():
            start += 1
            continue
        fields, span = _parse_record((lines[at] for at in range(start, len(lines))), layout)
        if fields is not None and (span == 1 or len(fields) == len(layout.headers)):
            yield _checked(first + start, fields, lines[start + span - 1], layout)
        else:  # A quote that was left open has swallowed the next rows: give each its own chance.
            for at in range(start, start + span):
                fields, _ = _parse_record([lines[at].rstrip("\r\n ")], layout)
                yield _checked(first + at, fields, lines[at], layout)
        start += span


def _parse_record(lines: Iterable[str], layout: Layout) -> tuple[list[str] | None, int]:
    """The first record's fields, or None if its quotes do not pair up, and the lines it took."""
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, reader.line_num


def _checked(line: int, fields: list[str] | None, text: str, layout: Layout) -> Record:
    ends_early = not text.endswith(("\n", "\r")) and bool(text.strip())
    in_character = text.endswith(HALF_A_CHARACTER)
    if ends_early and (fields is None or len(fields) < len(layout.headers) or in_character):
        return Record(line, [], CUT)
    if fields is None:
        return Record(line, [], "the row is cut short, or has a stray quote")
    return Record(line, fields)


def _is_header(fields: list[str], columns: set[str]) -> bool:
    """Whether a row names most of these columns, as the header of a pasted table does."""
    if not any(tidy_name(field[:200]) in columns for field in fields[:2]):
        return False
    return 2 * len(columns.intersection(map(tidy_name, fields))) > len(columns)
