"""Join tables of any size on their ids, a part at a time.

Each table is sorted into buckets by a hash of the id and spilled to disk, so that all the rows of
a subject meet in one part. A lone table without repeated ids is taken in its own order.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from swap_ensemble.catalogue.align import Conflict, Joined, Tally, align
from swap_ensemble.catalogue.feeds import Feed
from swap_ensemble.catalogue.pieces import Wanted, grouped, part_rows, read_parts, spill, spilled
from swap_ensemble.catalogue.workers import Workers
from swap_ensemble.errors import InputError
from swap_ensemble.strategy.ranking import hash_ids
from swap_ensemble.tables import TableFile
from swap_ensemble.tables.cells import common_schema, stacked

T = TypeVar("T")
Loader = Callable[[], Iterable[pa.Table]]
BUCKET_BITS = 12
_TO_BUCKET = np.uint64(64 - BUCKET_BITS)


class Buckets(NamedTuple):
    """Spilled rows in order of bucket. Bucket ``b`` starts at row ``starts[b]``."""

    path: Path
    schema: pa.Schema
    id_type: pa.DataType
    starts: Any


class Join:
    """The subjects of all ``feeds``, one row each, but for the ids listed in ``left_out``."""

    def __init__(
        self, feeds: Sequence[Feed], left_out: Mapping[str, pa.Array], workers: Workers
    ) -> None:
        self.feeds, self.left_out, self._workers = feeds, left_out, workers
        self.tally = Tally.empty(len(feeds), left_out)
        self.n_rows = 0
        """The number of rows in the longest table."""
        self._size = size = part_rows(sum(1 + len(f.scores) + len(f.kept) for f in feeds))
        groups = [grouped(feed.source.files, size) for feed in feeds]
        loaders: list[list[Loader]] = [
            [partial(read_parts, group, feed.wanted, size) for group in own]
            for feed, own in zip(feeds, groups, strict=True)
        ]
        self._is_unique = False
        if len(feeds) == 1:
            loaders[0], self._is_unique = self._alone(groups[0])
        if self._is_unique:
            self._parts = [[load] for load in loaders[0]]
        else:
            self._parts = self._split(self._bucketed(loaders))

    def map(self, step: str, make: Callable[[], Callable[[Joined], T]]) -> Iterator[T]:
        """Run a function on every part that has rows. It is made as late as possible."""
        wanted = [feed.wanted for feed in self.feeds]
        tasks = (
            partial(_run, make(), loaders, wanted, self.left_out, self._is_unique)
            for loaders in self._parts
        )
        self.tally = Tally.empty(len(self.feeds), self.left_out)
        try:
            for results, tally in self._workers.run(step, tasks, len(self._parts)):
                self.tally += tally
                yield from results
        except Conflict as conflict:
            n, subject, name, low, high = conflict.args
            places = "; ".join(islice(self.feeds[n].source.places(subject), 3))
            raise InputError(
                f"Subject {subject} has two scores for {name}, {low:.10g} and {high:.10g} "
                f"({places}), as most subjects there do. Remove the wrong rows, or give each "
                "classifier a column or a table of its own."
            ) from None

    def _alone(self, groups: Sequence[list[TableFile]]) -> tuple[list[Loader], bool]:
        """A quick loader for each part of a lone table, and whether no id in it repeats."""
        wanted, scratch = self.feeds[0].wanted, self._workers.scratch
        tasks = (partial(_hash_ids, group, wanted, self._size, scratch) for group in groups)
        found = [
            pair for pairs in self._workers.run("Reading", tasks, len(groups)) for pair in pairs
        ]
        hashes = [buckets for _, buckets in found]
        checks = [partial(_has_repeats, load) for [load] in self._split([hashes])]
        repeats = list(self._workers.run("Checking for repeats", checks, len(checks)))
        for buckets in hashes:
            buckets.path.unlink()
        is_unique = not any(repeats) and len({buckets.id_type for buckets in hashes}) == 1
        return [load for load, _ in found], is_unique

    def _bucketed(self, loaders: list[list[Loader]], as_text: bool = False) -> list[list[Buckets]]:
        jobs = [(n, load) for n, own in enumerate(loaders) for load in own]
        tasks = (partial(_bucket, load, as_text, self._workers.scratch) for _, load in jobs)
        tables: list[list[Buckets]] = [[] for _ in loaders]
        for (n, _), done in zip(jobs, self._workers.run("Reading", tasks, len(jobs)), strict=True):
            tables[n] += done
        if len({buckets.id_type for own in tables for buckets in own}) > 1:
            return self._bucketed(loaders, as_text=True)
        return tables

    def _split(self, tables: Sequence[Sequence[Buckets]]) -> list[list[Loader]]:
        """For each range of buckets, a loader of each table's rows in it."""
        for feed in (feed for feed, own in zip(self.feeds, tables, strict=True) if not own):
            raise InputError(f"{feed.source.path} has no rows. Check that it is the right table.")
        self.n_rows = max(sum(int(buckets.starts[-1]) for buckets in own) for own in tables)
        n_parts = min(-(-self.n_rows // self._size), 2**BUCKET_BITS)
        schemas = [common_schema(buckets.schema for buckets in own) for own in tables]
        return [
            [
                partial(_gather, [(d.path, slice(*d.starts[[a, b]])) for d in own], schema)
                for own, schema in zip(tables, schemas, strict=True)
            ]
            for a, b in pairwise(np.linspace(0, 2**BUCKET_BITS, n_parts + 1).astype(int))
        ]


def _run(
    function: Callable[[Joined], T],
    loaders: Sequence[Loader],
    wanted: Sequence[Wanted],
    left_out: Mapping[str, pa.Array],
    is_unique: bool,
) -> tuple[list[T], Tally]:
    tables = [stacked(list(load())) for load in loaders]
    rows, tally = align(tables, wanted, left_out, is_unique=is_unique)
    return [function(rows)] if len(rows.ids) else [], tally


def _hash_ids(
    group: list[TableFile], wanted: Wanted, size: int, scratch: Path
) -> list[tuple[Loader, Buckets]]:
    """Each part's loader, and its ids' hashes. What would be slow to read again is spilled."""
    in_place = all(file.unit == "row" and file.n_rows <= 2 * size for file in group)
    again = partial(read_parts, group, wanted, 2 * size)
    found: list[tuple[Loader, Buckets]] = []
    for rows in read_parts(group, *((Wanted(wanted.id), 4 * size) if in_place else (wanted, size))):
        hashes = np.sort(hash_ids(rows[0]))
        edges = np.arange(2**BUCKET_BITS, dtype=np.uint64) << _TO_BUCKET
        starts = np.append(hashes.searchsorted(edges), hashes.size).astype(np.int32)
        table = pa.table({"hash": hashes})
        load = again if in_place else partial(_whole, spill(rows, scratch))
        found.append((load, Buckets(spill(table, scratch), table.schema, rows[0].type, starts)))
    return found


def _bucket(load: Loader, as_text: bool, scratch: Path) -> list[Buckets]:
    found = []
    for rows in load():
        rows = rows.set_column(0, rows.column_names[0], rows[0].cast("str")) if as_text else rows
        buckets = (hash_ids(rows[0]) >> _TO_BUCKET).astype(np.uint16)
        starts = np.append(0, np.bincount(buckets, minlength=2**BUCKET_BITS).cumsum())
        path = spill(rows.take(buckets.argsort(kind="stable")), scratch)
        found.append(Buckets(path, rows.schema, rows[0].type, starts.astype(np.int32)))
    return found


def _whole(path: Path) -> list[pa.Table]:
    return [spilled(path)]


def _gather(slices: Sequence[tuple[Path, slice]], schema: pa.Schema) -> list[pa.Table]:
    """Each slice is copied at once, so that the file's pages can be let go."""
    views = (spilled(path)[rows] for path, rows in slices)
    copies = (
        pa.table([pa.concat_arrays(c.chunks) for c in v.columns], v.schema.names) for v in views
    )
    return [stacked(list(copies), schema).combine_chunks()]


def _has_repeats(load: Loader) -> bool:
    hashes = np.sort(stacked(list(load()))[0].to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any())
