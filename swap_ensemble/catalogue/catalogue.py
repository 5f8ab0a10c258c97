"""From the paths that a user gives to a join of their tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Floats
from swap_ensemble.catalogue.align import Joined
from swap_ensemble.catalogue.crowd import read_crowd, subjects_file
from swap_ensemble.catalogue.feeds import Feed
from swap_ensemble.catalogue.inspected import inspected_ids
from swap_ensemble.catalogue.join import Join
from swap_ensemble.catalogue.pieces import Wanted
from swap_ensemble.catalogue.report import JoinReport, report_join
from swap_ensemble.catalogue.sort import Run, merge_runs, spill_run
from swap_ensemble.catalogue.sources import open_sources
from swap_ensemble.catalogue.workers import Progress, Workers, start_workers
from swap_ensemble.errors import InputError
from swap_ensemble.ids import id_kind
from swap_ensemble.output import output_file
from swap_ensemble.tables import Readable, output_format, read_table, tidy_name
from swap_ensemble.tables.frames import meanings_in
from swap_ensemble.tables.writing import write_batches

Score = Callable[[Joined], tuple[pa.Table, Floats]]
"""Gives a part's ``subject_id``, ``log_odds`` and any other columns, and some counts of it."""


class Catalogue:
    """Tables and ``score`` folders, opened and keyed alike. See ``open_catalogue``."""

    def __init__(
        self,
        paths: Iterable[Readable],
        workers: Workers,
        id_column: str | None = None,
        known_ids: pd.Index | None = None,
    ) -> None:
        self._workers, self._known_ids = workers, known_ids
        distinct = {Path(path).resolve(): path for path in paths}.values()
        files = {path: subjects_file(path) for path in distinct}
        self._id_names = [tidy_name(name) for name in id_column.split(",")] if id_column else []
        self._tables = open_sources([p for p, file in files.items() if not file], self._id_names)
        frames = {file: read_table(file, require=["subject_id"]) for file in files.values() if file}
        if not self._tables and (len(frames) > 1 or "object_id" in self._id_names):
            objects = [frame.get("object_id") for frame in frames.values()]
            self._known_ids = (
                None if any(o is None for o in objects) else pd.Index(pd.concat(objects).dropna())
            )
        self.crowds = [read_crowd(file, self._key(frame), frame) for file, frame in frames.items()]
        self.sources = [*self._tables, *(crowd.source for crowd in self.crowds)]
        self.files = {file.path for source in self.sources for file in source.files}
        self._excluded: dict[str, pa.Array] = {}
        self._unused: list[Feed] = []
        for name in self._id_names:
            if not any(name in source.headers for source in self.sources):
                raise InputError(f"No table has the id column {name}. Correct --id.")

    def join(
        self, feeds: Sequence[Feed], exclude: Iterable[Readable] = (), keys: Sequence[Path] = ()
    ) -> Join:
        """Join the feeds that give any column, without golds and the subjects in ``exclude``.

        ``keys`` are the uploads' private keys, which a subject export there may need.
        """
        self._unused = [feed for feed in feeds if not (feed.scores or feed.kept)]
        self._excluded = {
            f"in {path}": inspected_ids(path, keys, self._id_names, self._key) for path in exclude
        }
        golds = {f"golds of {c.source.path}": c.golds for c in self.crowds if len(c.golds)}
        used = [feed for feed in feeds if feed.scores or feed.kept]
        return Join(used, golds | self._excluded, self._workers)

    def report(self, join: Join) -> JoinReport:
        """Describe a join that has been run, or fail if one of its tables matched nothing."""
        unplaced = {
            f"subjects of {crowd.source.path} without an object id": crowd.n_unplaced
            for crowd in self.crowds
        }
        report = report_join(join.feeds, join.tally, self._unused, unplaced)
        for reason, ids in self._excluded.items():
            if len(ids) and reason not in report.left_out:
                raise InputError(
                    f"No subject {reason}, such as {ids[0]}, is in {self.sources[0].path}. Give "
                    "--exclude a table with the catalogue's ids, or leave it out."
                )
        return report

    def rank(
        self,
        feeds: Sequence[Feed],
        score: Score,
        out: Path,
        inputs: Iterable[Path] = (),
        check: Callable[[Floats], None] = lambda total: None,
    ) -> tuple[JoinReport, Floats]:
        """Write every subject to ``out``, best first, adding ``prob`` and ``rank`` to ``score``'s.

        The total of its counts goes to ``check`` before anything is written, and is returned.
        """
        with output_file(out, inputs=[*inputs, *self.files]) as partial_out:
            join = self.join(feeds)
            kind = output_format(out, join.n_rows)
            task = partial(_spill_scored, score, self._workers.scratch)
            scored = list(join.map("Scoring", lambda: task))
            report = self.report(join)
            check(total := np.sum([counts for _, counts in scored], axis=0))
            runs = merge_runs([run for run, _ in scored], self._workers)
            write_batches(runs, partial_out, _meanings(feeds) if kind != "text" else {})
        return report, total

    def _key(self, subjects: pd.DataFrame) -> str:
        """Which of a table's ``subject_id`` and ``object_id`` the catalogue goes by."""
        if "object_id" not in subjects or subjects["object_id"].isna().all():
            return "subject_id"
        parts = (rows for table in self._tables for rows in table.read(Wanted(table.id)))
        batches = (pd.Index(rows[0].to_pandas()) for rows in parts)
        ids = batches if self._tables or self._known_ids is None else self._known_ids
        return id_kind(ids, subjects.set_index("subject_id")["object_id"]) or "subject_id"


@contextmanager
def open_catalogue(
    paths: Iterable[Readable],
    id_column: str | None = None,
    *,
    near: Path | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    known_ids: pd.Index | None = None,
) -> Iterator[Catalogue]:
    """These tables and ``score`` folders, with workers whose scratch folder is inside ``near``.

    ``id_column`` names the id, or several ids between commas where the tables differ.
    ``known_ids`` decide how a lone ``score`` folder is keyed.
    """
    with start_workers(near, scheduler, progress) as workers:
        yield Catalogue(paths, workers, id_column, known_ids)


def _meanings(feeds: Sequence[Feed]) -> dict[str, Sequence[str]]:
    """The units and descriptions of the kept columns, from the first table that gives them."""
    found: dict[str, Sequence[str]] = {}
    for feed in reversed(feeds):
        own = meanings_in(feed.source.files[0]) if feed.kept else {}
        found |= {name: own[column] for name, column in feed.kept.items() if column in own}
    return found


def _spill_scored(score: Score, scratch: Path, rows: Joined) -> tuple[Run, Floats]:
    table, counts = score(rows)
    return spill_run(table, scratch), counts
