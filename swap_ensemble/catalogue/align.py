"""Line up one part of each table by id, and count how they met."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.catalogue.pieces import Wanted
from swap_ensemble.ids import ids_like
from swap_ensemble.strategy.ranking import id_order
from swap_ensemble.tables.cells import common_schema


class Joined(NamedTuple):
    """Joined rows, one per subject."""

    ids: pa.ChunkedArray
    scores: pd.DataFrame
    kept: dict[str, pa.ChunkedArray]


class Conflict(Exception):
    """Its arguments are the table's position, the subject, the classifier and two scores."""


@dataclass(frozen=True)
class Tally:
    n_subjects: int
    rows: Ints
    """For each table: its rows, its subjects, those with two scores, and those in another table."""
    shared: Ints
    """The number of subjects that each pair of tables has in common."""
    left_out: Counter[str]

    @classmethod
    def empty(cls, n_tables: int, reasons: Iterable[str]) -> Self:
        rows, shared = np.zeros((n_tables, 4), np.int64), np.zeros((n_tables,) * 2, np.int64)
        return cls(0, rows, shared, Counter(dict.fromkeys(reasons, 0)))

    def __add__(self, other: Self) -> "Tally":
        return Tally(
            self.n_subjects + other.n_subjects,
            self.rows + other.rows,
            self.shared + other.shared,
            self.left_out + other.left_out,
        )


def align(
    tables: Sequence[pa.Table],
    shapes: Sequence[Wanted],
    left_out: Mapping[str, pa.Array],
    *,
    is_unique: bool,
) -> tuple[Joined, Tally]:
    """The outer join of tables whose first column is the id, without the ids in ``left_out``."""
    n_rows, n_differing = [len(table) for table in tables], [0] * len(tables)
    if not is_unique:
        pairs = [_distinct(table, shapes[n], n) for n, table in enumerate(tables)]
        tables, n_differing = [table for table, _ in pairs], [count for _, count in pairs]
    ids = tables[0][0]
    if not all(ids.equals(table[0]) for table in tables):
        ids = pa.chunked_array(
            [pc.unique(pa.concat_arrays([t[0].combine_chunks() for t in tables]))]
        )
    unwanted = {reason: np.asarray(is_among(ids, listed)) for reason, listed in left_out.items()}
    if unwanted:
        ids = ids.filter(~np.any(list(unwanted.values()), axis=0))
    n_distinct = [len(table) for table in tables]
    tables = [t if ids.equals(t[0]) else t.take(pc.index_in(ids, t[0])) for t in tables]

    present = np.array([table[0].is_valid().to_numpy() for table in tables])
    in_several = present.sum(axis=0, dtype=np.int16) > 1
    counts = np.column_stack([n_rows, n_distinct, n_differing, _count(present & in_several)])
    shared = np.array([_count(present & own) for own in present])
    dropped = Counter({reason: int(found.sum()) for reason, found in unwanted.items()})
    return _rows(ids, tables, shapes), Tally(len(ids), counts, shared, dropped)


def is_among(ids: pa.Array, others: pa.Array) -> pa.Array:
    """Whether each id is one of ``others``, be they integers or text."""
    if pa.types.is_integer(ids.type) and not pa.types.is_integer(others.type):
        others = pa.array(ids_like(pd.Index(others.to_pandas()), pd.Index([0])).dropna())
    return pc.is_in(ids, others.cast(ids.type))


def _count(flags: Bools) -> list[int]:
    return [int(np.count_nonzero(row)) for row in flags]


def _rows(ids: pa.ChunkedArray, tables: Sequence[pa.Table], shapes: Sequence[Wanted]) -> Joined:
    scores: dict[str, Floats] = {}
    kept: dict[str, pa.ChunkedArray] = {}
    for table, shape in zip(tables, shapes, strict=True):
        scores |= {name: table[column].to_numpy() for name, column in shape.scores.items()}
        for name, column in shape.kept.items():
            kept[name] = _filled(kept[name], table[column]) if name in kept else table[column]
    return Joined(ids, pd.DataFrame(scores, pd.RangeIndex(len(ids)), copy=False), kept)


def _filled(first: pa.ChunkedArray, second: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = common_schema(pa.schema({"": column.type}) for column in (first, second))[0].type
    return pc.coalesce(first.cast(kind), second.cast(kind))


def _distinct(table: pa.Table, shape: Wanted, position: int) -> tuple[pa.Table, int]:
    """One row per id, in order of id, and the number of ids whose rows disagree on a score.

    Overlapping tiles score an object twice, and the higher score counts, since the other cutout
    is often cut by its tile's edge. If most ids disagree, the rows are several classifiers'.
    """
    table = table.take(id_order(table[0]))
    is_new = np.asarray(pc.not_equal(table[0][1:], table[0][:-1])) if len(table) else np.ones(0)
    if is_new.all():
        return table, 0
    starts = np.flatnonzero(np.append(True, is_new))
    firsts, differing = table.take(starts), np.zeros(starts.size, bool)
    for name, column in shape.scores.items():
        values = table[column].to_numpy()
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        differing |= low < high
        if 2 * differing.sum() > differing.size:
            row = np.argmax(low < high)
            raise Conflict(position, firsts[0][row].as_py(), name, low[row], high[row])
        firsts = firsts.set_column(table.column_names.index(column), column, pa.array(high))
    return firsts, int(differing.sum())
