"""The log's other half: what was added, banned or set, each at its place among the votes.

A list, a budget or a change of the pool acts from its place on. Bans, golds, keys, skills and
settings say how every vote is to be read, and so hold from the first. An undone change is as if
never made.
"""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import last_position
from swap_ensemble.live.store.parts import read_table, save_table
from swap_ensemble.live.store.subjects import add_key

Budget = Literal["budget", "looks", "refinement"]
Kind = Literal[
    "list",
    "key",
    "golds",
    "skills",
    "ban",
    "unban",
    "settings",
    "undo",
    "pool",
    "withdrawal",
    Budget,
]
UNITS: dict[Budget, str] = {"budget": "votes", "looks": "looks", "refinement": "refinement votes"}
"""What each budget counts."""
Source = Literal["command", "flag", "service"]
FRAMES = ("scores", "features")
"""The tables of a list that have several columns. The others are one Series each."""
SKILL_COLUMNS = ["p_lens", "p_dud", "n_votes"]
"""All that is kept of a table of volunteers, which may hold their names too."""


class Change(NamedTuple):
    kind: Kind
    summary: str
    value: Any = None
    tables: Mapping[str, pd.DataFrame | str] = {}
    """By name. Once the change is stored, each is its digest."""
    source: Source = "command"
    id: int = 0
    position: int = 0
    made_at: float = 0.0

    @property
    def needs_replay(self) -> bool:
        return self.kind not in ("pool", *UNITS) or not self.position


def listing(knowledge: Knowledge) -> Change:
    """Add to what is known. A subject that is listed again takes its new values."""
    given = {name: table for name, table in knowledge._asdict().items() if table is not None}
    tables = {name: t if name in FRAMES else t.to_frame(name) for name, t in given.items()}
    if "features" in tables:
        tables["features"] = tables["features"].astype(np.float32)
    return of_tables(tables)


def of_tables(tables: Mapping[str, pd.DataFrame]) -> Change:
    counts = (f"{name} ({len(t):,} rows)" for name, t in tables.items())
    return Change("list", f"Add {', '.join(counts)}", tables=tables)


def additions(
    knowledge: Knowledge, golds: pd.DataFrame | None = None, key: pd.DataFrame | None = None
) -> list[Change]:
    """A change for each that is given. ``golds`` overrule the subjects' metadata."""
    made = []
    if key is not None:
        key = key[["subject_id", "gold", "hard"]].astype({"subject_id": str})
        made.append(Change("key", f"Add a key of {len(key):,} subjects", tables={"key": key}))
    if any(table is not None for table in knowledge):
        made.append(listing(knowledge))
    if golds is not None:
        golds = golds[["gold", "hard"]].astype({"gold": np.int8, "hard": bool})
        made.append(Change("golds", f"Add {len(golds):,} golds", tables={"golds": golds}))
    return made


def banning(kind: Literal["ban", "unban"], volunteers: Collection[str]) -> Change:
    ids = sorted(volunteers)
    named = ", ".join(ids) if 0 < len(ids) <= 3 else f"{len(ids):,} volunteers"
    return Change(kind, f"{kind.capitalize()} {named}", ids)


def budgeting(size: int, kind: Budget = "budget") -> Change:
    """Set a budget. 0 removes it."""
    unit = UNITS[kind]
    summary = f"Set the budget to {size:,} {unit}" if size else f"Remove the budget of {unit}"
    return Change(kind, summary, size or None)


class Budgets(NamedTuple):
    """In the order of ``UNITS``. None leaves one as it is, and 0 removes it."""

    votes: int | None = None
    looks: int | None = None
    refinement: int | None = None

    def changes(self) -> list[Change]:
        given = zip(UNITS, self, strict=True)
        return [budgeting(size, kind) for kind, size in given if size is not None]


def seeding(volunteers: pd.DataFrame) -> Change:
    """Start from the skills in an earlier campaign's table of volunteers."""
    if missing := [name for name in ("volunteer_id", *SKILL_COLUMNS) if name not in volunteers]:
        raise InputError(f"The skills lack {missing}. Give an earlier campaign's volunteers.csv.")
    known = volunteers.dropna(subset="volunteer_id").astype({"volunteer_id": str})
    table = known.set_index("volunteer_id")[SKILL_COLUMNS]
    return Change(
        "skills", f"Carry over {len(table):,} volunteers' skills", tables={"skills": table}
    )


def pooling(kind: Literal["pool", "withdrawal"], subject_ids: Sequence[int] | pd.Index) -> Change:
    table = pd.DataFrame(index=pd.Index(subject_ids, np.int64))
    summary = f"{len(table):,} subjects {'join' if kind == 'pool' else 'leave'} the pool"
    return Change(kind, summary, tables={"subjects": table}, source="service")


def record(store: Store, changes: Sequence[Change], *, at_start: bool = False) -> list[Change]:
    """Append ``changes``, all or none, at the log's end or ``at_start``. Returns them as stored."""
    saved = with_tables_saved(store, changes)
    with store.transaction():
        for key in (change.tables["key"] for change in changes if change.kind == "key"):
            add_key(store, read_table(store, key))
        stored = placed(store, saved, at_start=at_start)
        store.write(
            f"INSERT INTO changes ({', '.join(Change._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(*c[:2], json.dumps(c.value), json.dumps(c.tables), *c[4:]) for c in stored],
        )
    return stored


def with_tables_saved(store: Store, changes: Sequence[Change]) -> list[Change]:
    """``changes`` with a digest in the place of each table. That alone changes nothing."""

    def saved(table: pd.DataFrame | str) -> str:
        return table if isinstance(table, str) else save_table(store, table)

    return [c._replace(tables={name: saved(t) for name, t in c.tables.items()}) for c in changes]


def placed(store: Store, changes: Sequence[Change], *, at_start: bool = False) -> list[Change]:
    """``changes`` with the numbers and the place that they would get now."""
    position, now = 0 if at_start else last_position(store), time.time()
    return [
        change._replace(id=number, position=position, made_at=now)
        for number, change in enumerate(changes, last_id(store) + 1)
    ]


def last_id(store: Store) -> int:
    return store.value("SELECT coalesce(max(id), 0) FROM changes")


def read(store: Store, after: int = 0) -> list[Change]:
    """The changes numbered above ``after``, in the order made."""
    rows = store.rows(f"SELECT {', '.join(Change._fields)} FROM changes WHERE id > ?", after)
    return [Change._make((*row[:2], *map(json.loads, row[2:4]), *row[4:])) for row in rows]


def undone(changes: Sequence[Change]) -> dict[int, int]:
    """The number of each change that is undone, and of the change that undid it."""
    undoing: dict[int, int] = {}
    for change in reversed(changes):
        if change.kind == "undo" and change.id not in undoing:
            undoing[change.value] = change.id
    return undoing


def in_force(changes: Sequence[Change]) -> list[Change]:
    """Without what is undone. `serve --golds` and `--banned` each replace their earlier table."""
    gone = undone(changes)
    standing = [change for change in changes if change.id not in gone]
    flags = [c for c in standing if c.source == "flag" and c.kind in ("golds", "ban")]
    replaced = {c.id for c in flags} - {*{c.kind: c.id for c in flags}.values()}
    return [change for change in standing if change.id not in replaced]


def banned(standing: Sequence[Change]) -> set[str]:
    volunteers: set[str] = set()
    for change in standing:
        if change.kind == "ban":
            volunteers.update(change.value)
        elif change.kind == "unban":
            volunteers.difference_update(change.value)
    return volunteers


def budget(standing: Sequence[Change], kind: Budget = "budget") -> int | None:
    return next((each.value for each in reversed(standing) if each.kind == kind), None)


def skills(store: Store, standing: Sequence[Change]) -> pd.DataFrame | None:
    """The latest table of skills, which replaces any earlier."""
    tables = [change.tables["skills"] for change in standing if change.kind == "skills"]
    return read_table(store, tables[-1]) if tables else None


def recall_config(store: Store) -> Config:
    return Config.parse(store.note("config", {}), source=f"The settings in {store.path}")
