"""Join tables of any size on their ids, a part at a time.

Each table is dealt into buckets by a hash of the id and spilled to disk, so that all the rows of a
subject meet in one part. A lone table without repeated ids is read in place.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from swap_ensemble.catalogue import pieces
from swap_ensemble.catalogue.align import Conflict, Rows, Shape, Tally, align
from swap_ensemble.catalogue.binary import BinaryPiece
from swap_ensemble.catalogue.feeds import Feed
from swap_ensemble.catalogue.pieces import Piece, Wanted, common_schema, grouped, stacked
from swap_ensemble.catalogue.spill import Spill
from swap_ensemble.catalogue.workers import Workers
from swap_ensemble.errors import InputError
from swap_ensemble.strategy.ranking import hash_ids

T = TypeVar("T")
Loader = Callable[[], pa.Table]
BUCKET_BITS = 12
_TO_BUCKET = np.uint64(64 - BUCKET_BITS)


@dataclass(frozen=True)
class Deal:
    """Spilled rows in order of bucket. Bucket ``b`` starts at row ``starts[b]``."""

    spill: Spill
    schema: pa.Schema
    id_type: pa.DataType
    starts: np.ndarray[tuple[int], np.dtype[np.int32]]


class Join:
    """The subjects of all ``feeds``, one row each, but for the ids listed in ``left_out``."""

    def __init__(
        self, feeds: Sequence[Feed], left_out: Mapping[str, pa.Array], workers: Workers
    ) -> None:
        self.feeds = feeds
        self.tally = Tally.empty(len(feeds), left_out)
        self._left_out = left_out
        self._workers = workers
        self.n_rows = 0
        """The number of rows in the longest table."""
        in_place = self._in_place()
        self._is_unique = bool(in_place)
        self._parts = in_place or self._split(self._deal())

    def map(self, step: str, make: Callable[[], Callable[[Rows], T]]) -> Iterator[T]:
        """Run a function on every part that has rows. It is made as late as possible."""
        shapes = [Shape(feed.source.id, feed.scores, feed.kept) for feed in self.feeds]
        tasks = (
            partial(_run, make(), loaders, shapes, self._left_out, self._is_unique)
            for loaders in self._parts
        )
        try:
            for results, tally in self._workers.run(step, tasks, len(self._parts)):
                self.tally += tally
                yield from results
        except Conflict as conflict:
            raise self._explained(*conflict.args) from None

    def _in_place(self) -> list[list[Loader]]:
        """The parts of a lone table that is quick to read twice, if no id in it repeats."""
        feed, *others = self.feeds
        own = feed.source.pieces
        quick = (isinstance(p, BinaryPiece) and p.n_rows <= 2 * pieces.PART_ROWS for p in own)
        if others or not all(quick):
            return []
        groups, scratch = grouped(own), self._workers.scratch
        tasks = (partial(_deal_hashes, group, feed.source.id, scratch) for group in groups)
        deals = list(self._workers.run("Reading ids", tasks, len(groups)))
        checks = [partial(_has_repeats, load) for [load] in self._split([deals])]
        repeats = list(self._workers.run("Checking for repeats", checks, len(checks)))
        for deal in deals:
            deal.spill.path.unlink()
        if any(repeats) or len({deal.id_type for deal in deals}) > 1:
            return []
        return [[partial(_read, group, feed.wanted)] for group in groups]

    def _deal(self, as_text: bool = False) -> list[list[Deal]]:
        feeds = self.feeds
        jobs = [(n, group) for n, f in enumerate(feeds) for group in grouped(f.source.pieces)]
        scratch = self._workers.scratch
        tasks = (partial(_deal, group, feeds[n].wanted, as_text, scratch) for n, group in jobs)
        deals: list[list[Deal]] = [[] for _ in feeds]
        for (n, _), dealt in zip(jobs, self._workers.run("Reading", tasks, len(jobs)), strict=True):
            deals[n] += dealt
        for feed, own in zip(feeds, deals, strict=True):
            if not own:
                raise InputError(
                    f"{feed.source.path} has no rows. Check that it is the right table."
                )
        if len({deal.id_type for own in deals for deal in own}) > 1:
            return self._deal(as_text=True)
        return deals

    def _split(self, deals: Sequence[Sequence[Deal]]) -> list[list[Loader]]:
        """For each range of buckets, a loader of each table's rows in it."""
        self.n_rows = max(sum(int(deal.starts[-1]) for deal in own) for own in deals)
        n_parts = min(-(-self.n_rows // pieces.PART_ROWS), 2**BUCKET_BITS)
        edges = np.linspace(0, 2**BUCKET_BITS, n_parts + 1).astype(int)
        schemas = [common_schema(deal.schema for deal in own) for own in deals]
        return [
            [
                partial(_gather, [(d.spill, d.starts[a], d.starts[b]) for d in own], schema)
                for own, schema in zip(deals, schemas, strict=True)
            ]
            for a, b in pairwise(edges)
        ]

    def _explained(self, n: int, subject: int | str, name: str, a: float, b: float) -> InputError:
        places = "; ".join(islice(self.feeds[n].source.places(subject), 3))
        return InputError(
            f"Subject {subject} has two scores for {name}, {a:.10g} and {b:.10g} ({places}). "
            "Remove the wrong row, or give each classifier a column or a table of its own."
        )


def _run(
    function: Callable[[Rows], T],
    loaders: Sequence[Loader],
    shapes: Sequence[Shape],
    left_out: Mapping[str, pa.Array],
    is_unique: bool,
) -> tuple[list[T], Tally]:
    rows, tally = align([load() for load in loaders], shapes, left_out, is_unique=is_unique)
    return [function(rows)] if len(rows.ids) else [], tally


def _batches(group: Sequence[Piece], wanted: Wanted, as_text: bool) -> Iterator[pa.Table]:
    """The group's rows, about a part at a time."""
    held: list[pa.Table] = []
    for batch in (batch for piece in group for batch in piece.read(wanted)):
        held.append(batch.set_column(0, wanted.id, batch[0].cast("str")) if as_text else batch)
        if sum(map(len, held)) >= pieces.PART_ROWS:
            yield stacked(held)
            held = []
    if held:
        yield stacked(held)


def _read(group: Sequence[Piece], wanted: Wanted) -> pa.Table:
    return stacked([batch for piece in group for batch in piece.read(wanted)])


def _deal_hashes(group: Sequence[Piece], id_column: str, scratch: Path) -> Deal:
    """Deal only the ids' hashes, which takes one quick sort."""
    ids = _read(group, Wanted(id_column))[0]
    hashes = np.sort(hash_ids(ids))
    edges = np.arange(2**BUCKET_BITS, dtype=np.uint64) << _TO_BUCKET
    starts = np.append(hashes.searchsorted(edges), hashes.size).astype(np.int32)
    rows = pa.table({"hash": hashes})
    return Deal(Spill.write(rows, scratch), rows.schema, ids.type, starts)


def _deal(group: Sequence[Piece], wanted: Wanted, as_text: bool, scratch: Path) -> list[Deal]:
    deals = []
    for rows in _batches(group, wanted, as_text):
        buckets = (hash_ids(rows[0]) >> _TO_BUCKET).astype(np.uint16)
        sizes = np.bincount(buckets, minlength=2**BUCKET_BITS)
        spill = Spill.write(rows.take(buckets.argsort(kind="stable")), scratch)
        starts = np.append(0, sizes.cumsum()).astype(np.int32)
        deals.append(Deal(spill, rows.schema, rows[0].type, starts))
    return deals


def _gather(slices: Sequence[tuple[Spill, int, int]], schema: pa.Schema) -> pa.Table:
    return stacked(
        [spill.read(start, stop) for spill, start, stop in slices], schema
    ).combine_chunks()


def _has_repeats(load: Loader) -> bool:
    hashes = np.sort(load()[0].to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any())
