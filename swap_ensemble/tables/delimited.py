"""CSV and its relatives.

Arrow parses each block in which every line is one plain row. Python's ``csv`` takes any other
block, so that a broken row is known by its line and costs no other row.
"""

import csv
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from swap_ensemble.tables.cells import MISSING
from swap_ensemble.tables.header import (
    BOM,
    FENCE,
    WHITESPACE,
    Header,
    find_header,
    split_line,
    tidy_name,
)
from swap_ensemble.tables.lines import CUT_MARK, Block, read_blocks
from swap_ensemble.tables.reader import Batch, Broken, TableFile, named
from swap_ensemble.tables.threads import ahead

BLOCK_ROWS, LEAST_BLOCK_BYTES = 24_000, 2**20
"""A block must repay the calls made on it, and is parsed fastest if it fits the cache."""
_TOTALS = ("total", "total:", "totals", "grand total")


@dataclass(frozen=True)
class DelimitedFile(TableFile):
    header: Header
    unit = "line"

    @property
    def decimal(self) -> str:
        return "," if self.header.separator == ";" else "."

    def _batches(
        self, names: list[str], reduce: Callable[[Batch], Any], floats: Collection[str], size: int
    ) -> Iterator[Any]:
        usual = [tidy_name(field) for field in self.header.fields]
        order = list(usual)  # A header pasted in further down may change it.

        def regular(pair: tuple[Any, Any]) -> list[Any]:
            block, lines = pair[0], pair[0].lines
            table = self._by_arrow(block, usual, names, floats)
            if table is None and floats:
                table = self._by_arrow(block, usual, names, ())
            if table is None:
                return []
            return [reduce(Batch(self, table, np.arange(lines.start, lines.stop)))]

        n_rows = min(size, BLOCK_ROWS, self.n_rows)
        n_bytes = max(n_rows * self.header.row_bytes, LEAST_BLOCK_BYTES)
        blocks = read_blocks(self.path, n_bytes, skip=self.header.n_lines)
        pairs: Iterator[tuple[Any, Any]] = pairwise(chain(blocks, [None]))
        for (block, following), parsed in ahead(regular, pairs):
            found = parsed.result() if order == usual else []
            yield from found or [reduce(self._by_line(block, order, names, not following))]

    def _by_arrow(
        self, block: Block, order: list[str], names: list[str], floats: Collection[str]
    ) -> pa.Table | None:
        """The cells, unless some line is broken, empty, a comment, a header or a total."""
        data, separator, first = block.data, self.header.separator, next(iter(self.headers))
        # Arrow closes a quote that is left open at the end, and keeps one that follows a space.
        last = data[data.rfind(b"\n", 0, -1) + 1 :]
        if last.count(b'"') % 2 or not block.is_whole_text():
            return None
        types = {n: pa.float64() if n in floats else pa.string() for n in names} | {first: "string"}
        try:
            if separator == WHITESPACE:
                table = _words(data, order, types)
            else:
                table = _fields(data, separator, order, types)
        except pa.ArrowInvalid:
            return None
        if table is None or len(table) != len(block.lines) or _has_padded_quote(table, data):
            return None
        low, high = pc.min_max(table[first]).as_py().values()
        if low < "-0" or high >= ":":  # Not all of them start as numbers do.
            odd = [*MISSING, *_TOTALS, *self.headers, *self.headers.values()]
            starts = pc.ascii_lower(pc.utf8_trim(table[first], f'{BOM}#! \t"'))
            is_odd = pc.is_in(starts, pa.array([text.lower().strip() for text in odd]))
            if pc.any(pc.or_(is_odd, pc.starts_with(starts, FENCE))).as_py():
                return None
        return table.select(names)

    def _by_line(self, block: Block, order: list[str], names: list[str], is_last: bool) -> Batch:
        """The whole rows of any block. A pasted header changes ``order``."""
        texts, known = StringIO(block.text()).readlines(), set(self.headers)
        records = [
            (block.lines[at], fields, text)
            for at, fields, text in _records(texts, self.header.separator, len(order))
            if fields is None or any(field.strip() not in MISSING for field in fields)
            if not (fields and len(fields) == 1 and fields[0].startswith(FENCE))
        ]
        if is_last and records and _is_total(records[-1][1] or [""], order):
            records.pop()
        rows, lines, broken, (places, needed) = [], [], [], _places(order, names)
        for line, fields, text in records:
            is_short = fields is None or len(fields) < len(order)
            if text.endswith(CUT_MARK) or (is_short and text[-1] != "\n" and text[0] != "#"):
                broken.append(Broken(line, "the file is cut short in this row"))
            elif fields is None:
                broken.append(Broken(line, "the row is cut short, or has a stray quote"))
            elif _is_header(fields, known):
                order[:] = map(tidy_name, fields)
                places, needed = _places(order, names)
            elif len(fields) >= needed and not "".join(fields[len(order) :]).strip():
                rows.append([fields[at] if at >= 0 else "" for at in places])
                lines.append(line)
            elif not fields[0].startswith("#"):
                fault = f"the row has {len(fields)} fields where the header has {len(order)}"
                broken.append(Broken(line, fault))
        columns = [pa.array([row[n] for row in rows], pa.string()) for n in range(len(names))]
        return Batch(self, pa.table(columns, names), np.array(lines, np.int64), broken)


def open_delimited(path: Path) -> DelimitedFile:
    header = find_header(path)
    n_rows = path.stat().st_size // header.row_bytes
    return DelimitedFile(path, named(map(str.strip, header.fields), path), n_rows, header)


def _fields(data: bytearray, separator: str, order: list[str], types: dict[str, Any]) -> pa.Table:
    names = [name or f"unnamed {at}" for at, name in enumerate(order)]
    return pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=b'"' in data and '"'),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=types, include_columns=list(types), null_values=MISSING
        ),
    )


def _words(data: bytearray, order: list[str], names: Collection[str]) -> pa.Table | None:
    if any(sign in data for sign in b'"(#'):
        return None
    lines = pc.split_pattern(pa.array([data.decode().removesuffix("\n")]), "\n").flatten()
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    if pc.unique(pc.list_value_length(words)).to_pylist() != [len(order)]:
        return None
    return pa.table({name: pc.list_element(words, order.index(name)) for name in names})


def _has_padded_quote(table: pa.Table, data: bytearray) -> bool:
    texts = (column for column in table.columns if column.type == pa.string())
    return b'"' in data and any(pc.any(pc.starts_with(text, ' "')).as_py() for text in texts)


def _records(lines: list[str], separator: str, width: int) -> Iterator[tuple[int, Any, str]]:
    """Where each row starts, its fields (None if its quotes do not pair up), and its last line."""

    def parse(texts: Iterator[str]) -> tuple[Any, int]:
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            return None, reader.line_num

    start = 0
    while start < len(lines):
        if separator == WHITESPACE:
            is_comment = lines[start].lstrip().startswith("#") and lines[start][-1] != CUT_MARK
            fields, span = [] if is_comment else split_line(lines[start], WHITESPACE), 1
        else:
            fields, span = parse(lines[at] for at in range(start, len(lines)))
        if fields is not None and (span == 1 or len(fields) == width):
            yield start, fields, lines[start + span - 1]
        else:  # A quote that was left open has swallowed the next rows: give each its own chance.
            for at in range(start, start + span):
                yield at, parse(iter([lines[at].rstrip("\n ")]))[0], lines[at]
        start += span


def _places(order: list[str], names: list[str]) -> tuple[list[int], int]:
    """Where each wanted column is, and how many fields a whole row has."""
    places = {name: at for at, name in enumerate(order) if name}
    return [places.get(name, -1) for name in names], max(places.values()) + 1


def _is_total(fields: list[str], order: list[str]) -> bool:
    """Whether the first cell says so, or the one after a row index."""
    return any(field.strip().lower() in _TOTALS for field in fields[: 1 if order[0] else 2])


def _is_header(fields: list[str], columns: set[str]) -> bool:
    """Whether a row names most of these columns, as the header of a pasted table does."""
    if not any(tidy_name(field[:200]) in columns for field in fields[:2]):
        return False
    return 2 * len(columns.intersection(map(tidy_name, fields))) > len(columns)
