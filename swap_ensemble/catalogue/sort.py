"""Sort a catalogue that does not fit in memory, best first.

Each part is sorted by log-odds and spilled as a *run*. Marks sampled from the runs cut the final
order into stretches of about one part each, and every stretch is merged on its own.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import neg
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.arrays import Bools, expit
from swap_ensemble.catalogue.pieces import part_rows, spill, spilled
from swap_ensemble.catalogue.workers import Workers
from swap_ensemble.strategy.ranking import best_first, falling_order, hash_ids
from swap_ensemble.tables.cells import common_schema, stacked

Mark = tuple[float, int | str]
"""A place in the order: the log-odds, and the id."""

MARKS_PER_RUN = 512


@dataclass(frozen=True)
class Run:
    path: Path
    schema: pa.Schema
    marks: pa.Table
    n_rows: int


def spill_run(rows: pa.Table, folder: Path) -> Run:
    """Set aside one or more ``rows``, which start with ``subject_id`` and ``log_odds``."""
    rows = rows.combine_chunks().take(falling_order(rows["log_odds"].to_numpy()))
    # A start of its own keeps the marks of similar runs from bunching at the same ranks.
    step = -(-len(rows) // MARKS_PER_RUN)
    start = hash_ids(rows["subject_id"][:1]).item() % step
    marks = rows.select(["log_odds", "subject_id"]).take(np.arange(start, len(rows), step))
    return Run(spill(rows, folder), rows.schema, marks, len(rows))


def merge_runs(runs: Sequence[Run], workers: Workers) -> Iterator[pa.Table]:
    """Each stretch in order, with the columns ``prob`` and ``rank``."""
    marks = _sorted(pa.concat_tables(run.marks for run in runs))
    schema = common_schema(run.schema for run in runs)
    count = -(-sum(run.n_rows for run in runs) // part_rows(len(schema)))
    cuts = [_mark(marks, len(marks) * k // count) for k in range(1, count)]
    paths = [run.path for run in runs]
    tasks = (partial(_stretch, paths, schema, *ends) for ends in pairwise([None, *cuts, None]))
    return workers.run("Ranking", tasks, count)


def _stretch(
    paths: Sequence[Path], schema: pa.Schema, first: Mark | None, last: Mark | None
) -> pa.Table:
    slices, n_above = [], 0
    for rows in map(spilled, paths):
        start, stop = _span(rows, first, last)
        rows = rows[start:stop]
        above = _is_above(rows, first) if first else np.zeros(len(rows), dtype=bool)
        inside = ~above & _is_above(rows, last) if last else ~above
        slices.append(rows.take(np.flatnonzero(inside)))
        n_above += start + int(above.sum())
    stretch = _sorted(stacked(slices, schema))
    rank = np.arange(n_above + 1, n_above + len(stretch) + 1)
    prob = expit(stretch["log_odds"].to_numpy())
    return stretch.add_column(2, "rank", pa.array(rank)).add_column(1, "prob", pa.array(prob))


def _span(rows: pa.Table, first: Mark | None, last: Mark | None) -> tuple[int, int]:
    """The rows of a run between two marks, with all that tie with either."""
    log_odds = rows["log_odds"].to_numpy()
    return (
        bisect_left(log_odds, -first[0], key=neg) if first else 0,
        bisect_right(log_odds, -last[0], key=neg) if last else len(rows),
    )


def _is_above(rows: pa.Table, mark: Mark) -> Bools:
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
