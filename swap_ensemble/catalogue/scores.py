"""The joined classifiers in memory: every row, or a weighted sample of a survey-sized table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.catalogue.align import Joined, is_among
from swap_ensemble.catalogue.catalogue import open_catalogue
from swap_ensemble.catalogue.feeds import chosen_feeds, keeping
from swap_ensemble.catalogue.pieces import Wanted, part_rows
from swap_ensemble.catalogue.report import JoinReport
from swap_ensemble.catalogue.sources import open_sources
from swap_ensemble.catalogue.workers import Progress
from swap_ensemble.ids import ids_like
from swap_ensemble.strategy.ranking import id_order
from swap_ensemble.strategy.sampling import sample_weights
from swap_ensemble.tables import Readable
from swap_ensemble.tables.cells import stacked, to_series

MAX_ROWS, MAX_SCORES = 2_000_000, 20_000_000
"""Larger tables are sampled, where the caller says which subjects are graded."""


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame
    """A float column per classifier, NaN where it never saw the subject, in order of id."""
    kept: pd.DataFrame
    weight: pd.Series
    """How many of the survey's subjects each row stands for."""
    crowd_subjects: dict[str, pd.DataFrame]
    """For each classifier from a ``score`` folder, that folder's subjects by catalogue id."""
    report: JoinReport

    @property
    def crowd(self) -> list[str]:
        return list(self.crowd_subjects)


def read_scores(
    paths: Iterable[Readable],
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    *,
    graded: pd.Index | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Join tables and ``score`` folders, with the classifiers in ``columns`` or the default ones.

    Given ``graded``, a table past ``MAX_ROWS`` or ``MAX_SCORES`` yields those and a sample.
    """
    with open_catalogue(paths, id_column, progress=progress, known_ids=graded) as catalogue:
        join = catalogue.join(keeping(chosen_feeds(catalogue.sources, columns), keep))
        most = min(MAX_ROWS, MAX_SCORES // sum(len(feed.scores) for feed in join.feeds))
        share = 1.0 if graded is None else min(most / join.n_rows, 1.0)
        sample = partial(_sample, share, None if share == 1 else pa.array(graded))
        parts = [
            stacked(tables) for tables in zip(*join.map("Joining", lambda: sample), strict=True)
        ]
        report = catalogue.report(join)
    order = id_order(parts[0]["subject_id"])
    subjects, scores, kept = (part.take(order) for part in parts)
    index = pd.Index(subjects["subject_id"].to_pandas(), name="subject_id")
    table = scores.to_pandas().astype(np.float64).set_axis(index)
    if columns is None:
        table = table.dropna(axis="columns", how="all")
        report = report.with_classifiers(table.columns)
    crowds = {
        name: crowd.subjects.set_axis(ids_like(crowd.subjects.index, index))
        for crowd in catalogue.crowds
        for feed in join.feeds
        if feed.source is crowd.source
        for name in feed.scores
    }
    carried = {name: to_series(kept[name]).set_axis(index) for name in keep}
    weight = pd.Series(subjects["weight"].to_numpy(), index)
    return Scores(table, pd.DataFrame(carried, index), weight, crowds, report)


def read_features(path: Readable) -> pd.DataFrame:
    """The default columns of one table, by id. It may be wide, so it is held once, as float32."""
    source, *others = open_sources([path], [])
    if others or not source.classifiers:  # A folder to join, or a table to refuse.
        return read_scores([path]).table.astype(np.float32)
    wanted = Wanted(source.id, {source.headers[name]: name for name in source.classifiers})
    ids, parts = [], []
    for rows in source.read(wanted, part_rows(len(wanted.scores)) // 4 + 1):
        ids.append(pa.table({"subject_id": rows[0]}))
        parts.append(np.stack([c.to_numpy() for c in rows.columns[1:]], axis=1, dtype=np.float32))
    index = pd.Index(stacked(ids).to_pandas()["subject_id"])
    values, stop = np.empty((len(index), len(wanted.scores)), np.float32), len(index)
    while parts:
        values[stop - len(parts[-1]) : stop] = parts[-1]
        stop -= len(parts.pop())
    return pd.DataFrame(values, index, [*wanted.scores], copy=False)


def _sample(share: float, graded: pa.Array | None, rows: Joined) -> list[pa.Table]:
    weight = np.ones(len(rows.ids))
    if graded is not None:
        weight = sample_weights(
            rows.ids, rows.scores, np.asarray(is_among(rows.ids, graded)), share
        )
    subjects = pa.table({"subject_id": rows.ids, "weight": weight})
    scores = pa.table({name: column.to_numpy() for name, column in rows.scores.items()})
    kept = pa.table({"": pa.nulls(weight.size), **rows.kept})
    return [table.filter(weight > 0) for table in (subjects, scores, kept)]
