"""Sort a catalogue that does not fit in memory, best first.

Each part is sorted by log-odds and spilled as a *run*. Marks sampled from the runs cut the final
order into stretches of about one part each, and every stretch is merged on its own.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import neg
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.arrays import Bools
from swap_ensemble.catalogue.pieces import common_schema, stacked
from swap_ensemble.catalogue.spill import Spill
from swap_ensemble.catalogue.workers import Workers
from swap_ensemble.strategy.ranking import best_first, falling_order, hash_ids

T = TypeVar("T")
Mark = tuple[float, int | str]
"""A place in the order: the log-odds, and the id."""

MARKS_PER_RUN = 512


@dataclass(frozen=True)
class Run:
    spill: Spill
    schema: pa.Schema
    marks: pa.Table


def spill_run(rows: pa.Table, folder: Path) -> Run:
    """Set aside one or more ``rows``, which start with ``subject_id`` and ``log_odds``."""
    rows = rows.take(falling_order(rows["log_odds"].to_numpy()))
    # A start of its own keeps the marks of similar runs from bunching at the same ranks.
    step = -(-len(rows) // MARKS_PER_RUN)
    start = hash_ids(rows["subject_id"][:1]).item() % step
    marks = rows.select(["log_odds", "subject_id"]).take(np.arange(start, len(rows), step))
    return Run(Spill.write(rows, folder), rows.schema, marks)


def merge_runs(
    runs: Sequence[Run], finish: Callable[[pa.Table], T], workers: Workers
) -> Iterator[T]:
    """What ``finish`` makes of each stretch in order, once its rows have their ``rank``."""
    marks = _sorted(pa.concat_tables(run.marks for run in runs))
    schema = common_schema(run.schema for run in runs)
    cuts = [_mark(marks, len(marks) * k // len(runs)) for k in range(1, len(runs))]
    spills = [run.spill for run in runs]
    tasks = (
        partial(_stretch, spills, schema, finish, *ends) for ends in pairwise([None, *cuts, None])
    )
    return workers.run("Ranking", tasks, len(runs))


def _stretch(
    spills: Sequence[Spill],
    schema: pa.Schema,
    finish: Callable[[pa.Table], T],
    first: Mark | None,
    last: Mark | None,
) -> T:
    slices, n_above = [], 0
    for spill in spills:
        rows = spill.view()
        start, stop = _span(rows, first, last)
        rows = rows[start:stop]
        above = _is_above(rows, first) if first else np.zeros(len(rows), dtype=bool)
        inside = ~above & _is_above(rows, last) if last else ~above
        slices.append(pa.Table.from_batches([rows.take(np.flatnonzero(inside))]))
        n_above += start + int(above.sum())
    stretch = _sorted(stacked(slices, schema))
    rank = np.arange(n_above + 1, n_above + len(stretch) + 1)
    return finish(stretch.add_column(2, "rank", pa.array(rank)))


def _span(rows: pa.RecordBatch, first: Mark | None, last: Mark | None) -> tuple[int, int]:
    """The rows of a run between two marks, with all that tie with either."""
    log_odds = rows["log_odds"].to_numpy()
    return (
        bisect_left(log_odds, -first[0], key=neg) if first else 0,
        bisect_right(log_odds, -last[0], key=neg) if last else len(rows),
    )


def _is_above(rows: pa.RecordBatch, mark: Mark) -> Bools:
    log_odds = rows["log_odds"].to_numpy()
    above, tied = log_odds > mark[0], log_odds == mark[0]
    if tied.any():
        ids = rows["subject_id"]
        above |= tied & np.asarray(pc.less(ids, pa.scalar(mark[1], ids.type)))
    return above


def _mark(rows: pa.Table, row: int) -> Mark:
    return rows["log_odds"][row].as_py(), rows["subject_id"][row].as_py()


def _sorted(rows: pa.Table) -> pa.Table:
    rows = rows.combine_chunks()
    return rows.take(best_first(rows["log_odds"].to_numpy(), rows["subject_id"]))
