"""Join tables of any size on their ids, a part at a time.

Each table is dealt into buckets by a hash of the id and spilled to disk, so that all the rows of a
subject meet in one part. A lone table without repeated ids is read in place.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.errors import InputError
from swap_ensemble.io.catalogue import pieces
from swap_ensemble.io.catalogue.align import Conflict, Rows, Shape, Tally, align
from swap_ensemble.io.catalogue.binary import BinaryPiece
from swap_ensemble.io.catalogue.feeds import Feed
from swap_ensemble.io.catalogue.pieces import Piece, Wanted, common_schema, grouped, stacked
from swap_ensemble.io.catalogue.spill import Spill
from swap_ensemble.io.catalogue.workers import Workers
from swap_ensemble.strategy.ranking import hash_ids

T = TypeVar("T")
Loader = Callable[[], pa.Table]
BUCKET_BITS = 12


@dataclass(frozen=True)
class Deal:
    """Spilled rows in order of bucket. Bucket ``b`` starts at row ``starts[b]``."""

    spill: Spill
    schema: pa.Schema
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
        self._parts = in_place or self._split(self._deal(feeds, "Reading"))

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
        [deals] = self._deal([replace(feed, scores={}, kept={})], "Reading ids")
        loaders = [load for [load] in self._split([deals])]
        tasks = (partial(_has_repeats, load) for load in loaders)
        repeats = list(self._workers.run("Checking for repeats", tasks, len(loaders)))
        for deal in deals:
            deal.spill.path.unlink()
        as_text = pa.types.is_string(deals[0].schema[0].type)
        if any(repeats):
            return []
        return [[partial(_read, group, feed.wanted, as_text)] for group in grouped(own)]

    def _deal(self, feeds: Sequence[Feed], step: str, as_text: bool = False) -> list[list[Deal]]:
        jobs = [(n, group) for n, f in enumerate(feeds) for group in grouped(f.source.pieces)]
        scratch = self._workers.scratch
        tasks = (partial(_deal, group, feeds[n].wanted, as_text, scratch) for n, group in jobs)
        deals: list[list[Deal]] = [[] for _ in feeds]
        for (n, _), dealt in zip(jobs, self._workers.run(step, tasks, len(jobs)), strict=True):
            deals[n] += dealt
        for feed, own in zip(feeds, deals, strict=True):
            if not own:
                raise InputError(
                    f"{feed.source.path} has no rows. Check that it is the right table."
                )
        if len({deal.schema[0].type for own in deals for deal in own}) > 1:
            return self._deal(feeds, step, as_text=True)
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


def _read(group: Sequence[Piece], wanted: Wanted, as_text: bool) -> pa.Table:
    return stacked(list(_batches(group, wanted, as_text)))


def _deal(group: Sequence[Piece], wanted: Wanted, as_text: bool, scratch: Path) -> list[Deal]:
    deals = []
    for rows in _batches(group, wanted, as_text):
        buckets = (hash_ids(rows[0]) >> np.uint64(64 - BUCKET_BITS)).astype(np.uint16)
        sizes = np.bincount(buckets, minlength=2**BUCKET_BITS)
        spill = Spill.write(rows.take(buckets.argsort(kind="stable")), scratch)
        deals.append(Deal(spill, rows.schema, np.append(0, sizes.cumsum()).astype(np.int32)))
    return deals


def _gather(slices: Sequence[tuple[Spill, int, int]], schema: pa.Schema) -> pa.Table:
    tables = (spill.read(start, stop).cast(schema) for spill, start, stop in slices)
    return pa.concat_tables(tables).combine_chunks()


def _has_repeats(load: Loader) -> bool:
    ids = load()[0]
    if pa.types.is_string(ids.type):
        return pc.count_distinct(ids).as_py() < len(ids)
    return not np.diff(np.sort(ids.to_numpy())).all()
