"""From the paths that a user gives to a join of their tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from swap_ensemble.catalogue.crowd import Crowd, matching_key, read_crowd, subjects_file
from swap_ensemble.catalogue.feeds import Feed
from swap_ensemble.catalogue.join import Join
from swap_ensemble.catalogue.pieces import Wanted
from swap_ensemble.catalogue.report import JoinReport, report_join
from swap_ensemble.catalogue.sources import open_sources
from swap_ensemble.catalogue.workers import Workers
from swap_ensemble.errors import InputError
from swap_ensemble.tables import read_table
from swap_ensemble.tables.layout import tidy_name


class Catalogue:
    """Tables and ``score`` folders, opened and keyed alike.

    ``id_column`` names the id, or several ids between commas where the tables differ.
    ``known_ids`` decide how a lone ``score`` folder is keyed.
    """

    def __init__(
        self,
        paths: Iterable[Path],
        workers: Workers,
        id_column: str | None = None,
        known_ids: pd.Index | None = None,
    ) -> None:
        self._workers = workers
        distinct = {Path(path).resolve(): Path(path) for path in paths}.values()
        files = {path: subjects_file(path) for path in distinct}
        self.id_names = [tidy_name(name) for name in id_column.split(",")] if id_column else []
        tables = [path for path, file in files.items() if file is None]
        self.tables = open_sources(tables, self.id_names)
        self.crowds = self._read_crowds([file for file in files.values() if file], known_ids)
        self.sources = [*self.tables, *(crowd.source for crowd in self.crowds)]
        self._unused: list[Feed] = []
        for name in self.id_names:
            if not any(name in source.headers for source in self.sources):
                raise InputError(f"No table has the id column {name}. Correct --id.")

    @property
    def files(self) -> set[Path]:
        return {piece.path for source in self.sources for piece in source.pieces}

    def ids(self) -> Iterator[pa.Array]:
        """The ids of the tables that are not ``score`` folders, a batch at a time."""
        return (batch[0] for table in self.tables for batch in table.read(Wanted(table.id)))

    def join(self, feeds: Sequence[Feed], left_out: Mapping[str, pa.Array] | None = None) -> Join:
        """Join the feeds that give any column. Golds are always left out."""
        self._unused = [feed for feed in feeds if not (feed.scores or feed.kept)]
        golds = {f"golds of {c.source.path}": c.golds for c in self.crowds if len(c.golds)}
        used = [feed for feed in feeds if feed.scores or feed.kept]
        return Join(used, {**golds, **(left_out or {})}, self._workers)

    def report(self, join: Join) -> JoinReport:
        """Describe a join that has been run, or fail if one of its tables matched nothing."""
        unplaced = {
            f"subjects of {crowd.source.path} without an object id": crowd.n_unplaced
            for crowd in self.crowds
        }
        return report_join(join.feeds, join.tally, self._unused, unplaced)

    def _read_crowds(self, files: Sequence[Path], known_ids: pd.Index | None) -> list[Crowd]:
        frames = {file: read_table(file, require=["subject_id"]) for file in files}
        crowds = []
        for file, subjects in frames.items():
            ids: Iterable[pa.Array]
            if self.tables:
                ids = self.ids()
            elif len(frames) > 1 or "object_id" in self.id_names:
                every = all("object_id" in other for other in frames.values())
                ids = [pa.array(subjects["object_id"].dropna())] if every else []
            else:
                ids = [] if known_ids is None else [pa.array(known_ids)]
            crowds.append(read_crowd(file, matching_key(subjects, ids), subjects))
        return crowds
