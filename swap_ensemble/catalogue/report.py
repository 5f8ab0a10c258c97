"""What a join read and matched."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from swap_ensemble.catalogue.align import Tally
from swap_ensemble.catalogue.feeds import Feed
from swap_ensemble.catalogue.pieces import Wanted
from swap_ensemble.errors import InputError


@dataclass(frozen=True)
class TableReport:
    path: str
    id_column: str
    classifiers: list[str]
    rows: int
    repeated: int
    differing: int
    """Subjects whose repeated rows disagree, and which took the higher score."""
    matched: int | None
    """Subjects that another table has too; None where there is no other."""

    def line(self) -> str:
        repeated = f", {self.repeated:,} repeated" if self.repeated else ""
        if self.differing:
            repeated += f" ({self.differing:,} with two scores, of which the higher counts)"
        matched = "" if self.matched is None else f", {self.matched:,} matched"
        return f"{self.path}: {self.rows:,} rows by {self.id_column}{repeated}{matched}"


@dataclass(frozen=True)
class JoinReport:
    tables: list[TableReport]
    unused: list[str]
    """Tables from which no column was wanted."""
    subjects: int
    left_out: dict[str, int]

    def lines(self) -> list[str]:
        names = [name for table in self.tables for name in table.classifiers]
        return [
            *(table.line() for table in self.tables),
            *(f"{path}: no column used" for path in self.unused),
            *(f"Left out: {count:,} {reason}" for reason, count in self.left_out.items()),
            f"{self.subjects:,} subjects, with the classifiers {', '.join(names)}",
        ]

    def with_classifiers(self, names: Collection[str]) -> "JoinReport":
        """The report, naming only these classifiers."""
        tables = [
            replace(table, classifiers=[name for name in table.classifiers if name in names])
            for table in self.tables
        ]
        return replace(self, tables=tables)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def report_join(
    feeds: Sequence[Feed], tally: Tally, unused: Sequence[Feed], unplaced: Mapping[str, int]
) -> JoinReport:
    """Describe a finished join, or fail if some table met none of the others."""
    if not tally.n_subjects:
        raise InputError(f"No subject is left after leaving out {' and '.join(tally.left_out)}.")
    _require_connected(feeds, tally)
    tables = []
    for feed, (rows, distinct, differing, matched) in zip(feeds, tally.rows.tolist(), strict=True):
        names = str(feed.source.path), feed.source.headers[feed.source.id], list(feed.scores)
        matched = matched if len(feeds) > 1 else None
        tables.append(TableReport(*names, rows, rows - distinct, differing, matched))
    left_out = {reason: n for reason, n in {**tally.left_out, **unplaced}.items() if n}
    return JoinReport(tables, [str(f.source.path) for f in unused], tally.n_subjects, left_out)


def _require_connected(feeds: Sequence[Feed], tally: Tally) -> None:
    reached = np.arange(len(feeds)) == 0
    for _ in feeds:
        reached |= (tally.shared[reached] > 0).any(axis=0)
    if not reached.all():
        stray = feeds[int(reached.argmin())]
        raise InputError(
            f"No row of {_with_example(stray)} matched any of {_with_example(feeds[0])}. "
            "Name the columns to join on with --id. A `score` folder needs the catalogue's id in "
            "its subjects' metadata, as #object_id. For the parts of one table, give their folder."
        )


def _with_example(feed: Feed) -> str:
    source = feed.source
    example = next(source.read(Wanted(source.id)))[0][0]
    return f"{source.path} ({source.headers[source.id]} such as {str(example)[:40]})"
