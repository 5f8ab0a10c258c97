"""A text table as one piece, which is read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from swap_ensemble.arrays import Bools
from swap_ensemble.catalogue.pieces import HEAD_ROWS, ID_NAME, Batch, Piece, Wanted
from swap_ensemble.errors import InputError
from swap_ensemble.tables import cells
from swap_ensemble.tables.layout import Layout, find_layout
from swap_ensemble.tables.rows import Rows

BYTES_PER_CELL = 8


@dataclass(frozen=True)
class TextPiece(Piece):
    layout: Layout
    unit = "line"

    def head(self) -> pa.Table:
        for table, _ in self._blocks(self.layout.columns, lambda block: block):
            return table.slice(0, HEAD_ROWS)
        raise InputError(f"{self.path} has no rows. Check that it is the right table.")

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        floats = [name for name in wanted.numbers if name != wanted.id]
        for table, lines in self._blocks(wanted.names, partial(self._typed, wanted), floats):
            filled: Bools = np.any(
                [column.is_valid().to_numpy() for column in table.columns], axis=0
            )
            filled[-1] &= str(table[wanted.id][-1]).lower() != "total"
            yield table if filled.all() else table.filter(filled), np.asarray(lines)[filled]

    def _blocks(
        self,
        names: Sequence[str],
        typed: Callable[[pa.Table], pa.Table],
        floats: Sequence[str] = (),
    ) -> Iterator[Batch]:
        rows = Rows(self.layout, names, floats)
        for lines, table in rows.blocks(typed):
            if rows.broken:
                break
            yield table, lines
        for line, _, fault in rows.broken:
            raise InputError(f"{self.path}, line {line}: {fault}. Mend or remove that line.")

    def _typed(self, wanted: Wanted, block: pa.Table) -> pa.Table:
        columns = {}
        for name in wanted.names:
            if name in wanted.numbers and name != wanted.id:
                columns[name] = self._numbers(block[name])
            elif name == wanted.id or ID_NAME.fullmatch(name):
                columns[name] = cells.integers_or_text(cells.tidy_text(block[name]))
            else:
                columns[name] = cells.typed(
                    cells.tidy_text(block[name]), decimal=self.layout.decimal
                )
        return pa.table(columns)

    def _numbers(self, text: pa.ChunkedArray) -> pa.ChunkedArray:
        with suppress(pa.ArrowInvalid):  # Clean cells take half the time if they skip the tidying.
            text[:100].cast(pa.float64())
            return text.cast(pa.float64())
        return cells.typed(cells.tidy_text(text), decimal=self.layout.decimal)


def text_pieces(path: Path) -> list[Piece]:
    layout = find_layout(path)
    n_rows = path.stat().st_size // (BYTES_PER_CELL * len(layout.headers))
    return [TextPiece(path, layout.headers, n_rows, layout)]
