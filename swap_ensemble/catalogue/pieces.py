"""Rows of a table, read or set aside a part at a time, anywhere and in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.errors import InputError
from swap_ensemble.tables import Batch, TableFile
from swap_ensemble.tables.cells import stacked

PART_ROWS = 2**20
"""About how many rows a worker holds at a time, if they have up to ``PART_COLUMNS`` columns."""
PART_COLUMNS = 10
_NO_SCORE = "which is not a score. Correct it or leave it empty, or choose other --columns"


class Wanted(NamedTuple):
    """A table's id column, and the tidy names of its others by the names that they take."""

    id: str
    scores: Mapping[str, str] = {}
    kept: Mapping[str, str] = {}


def part_rows(n_columns: int) -> int:
    return max(PART_ROWS * PART_COLUMNS // max(n_columns, PART_COLUMNS), 1)


def read_parts(files: Iterable[TableFile], wanted: Wanted, size: int) -> Iterator[pa.Table]:
    """About ``size`` rows at a time: an exact id in each, the scores as floats, then the rest."""
    floats = [name for name in wanted.scores.values() if name != wanted.id]
    names, checked = [wanted.id, *floats, *wanted.kept.values()], partial(_checked, wanted)
    held: list[pa.Table] = []
    for file in files:
        for rows in filter(len, file.batches(names, checked, floats=floats, size=size)):
            held.append(rows)
            if sum(map(len, held)) >= size:
                yield stacked(held)
                held = []
    if held:
        yield stacked(held)


def grouped(files: Iterable[TableFile], size: int) -> list[list[TableFile]]:
    """Runs of about ``size`` rows, so that large files make many tasks and small ones few."""
    groups: list[list[TableFile]] = []
    room = -1
    for piece in (piece for file in files for piece in file.split(size)):
        if piece.n_rows > room:
            groups.append([])
            room = size
        groups[-1].append(piece)
        room -= piece.n_rows
    return groups


def spill(rows: pa.Table, folder: Path) -> Path:
    """Set rows aside in a file with a new name, which a repeated task cannot damage."""
    path = folder / f"{uuid4().hex}.arrow"
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, rows.schema) as writer:
        writer.write_table(rows)
    return path


def spilled(path: Path) -> pa.Table:
    """Every row, mapped from the file: only what is looked at takes memory."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def _checked(wanted: Wanted, batch: Batch) -> pa.Table:
    ids = batch.whole().ids(wanted.id)
    if ids.null_count:
        place = batch.place(pc.index(ids.is_null(), True).as_py())
        raise InputError(f"{place}: {wanted.id} is empty. Fill it in, or remove the row.")
    columns = {name: batch.floats(name, _NO_SCORE) for name in wanted.scores.values()}
    columns |= {name: batch.values(name) for name in wanted.kept.values() if name not in columns}
    return pa.table({wanted.id: ids} | columns | {wanted.id: ids})
