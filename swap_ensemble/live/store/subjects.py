"""What is known of each subject: its metadata, and what the metadata says."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import pandas as pd
import pyarrow as pa
from pydantic_core import from_json, to_json

from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.inputs.golds import subject_facts
from swap_ensemble.inputs.key import UPLOAD_ID_FIELD
from swap_ensemble.live.store.file import IN_LIST, Store

ROLES = pa.schema(
    {
        "id": pa.int64(),
        "gold": pa.int8(),
        "hard": pa.int8(),
        "object_id": pa.string(),
    }
)


class Subject(NamedTuple):
    """A subject. The defaults describe one of which only the id is known."""

    id: int
    gold: int | None = None
    hard: bool = False
    object_id: str | None = None
    pooled: int = 0
    """A bit for each pool that holds it: see ``pool_bit``."""
    unknown: str | None = None
    image: str | None = None
    updated_at: str = ""
    metadata: str | None = None

    @property
    def role(self) -> tuple[object, ...]:
        """What holds of the subject from the first vote on."""
        return self.gold, self.hard, self.object_id

    @property
    def upload_id(self) -> object:
        mentioned = UPLOAD_ID_FIELD in (text := self.metadata or "")
        return from_json(text).get(UPLOAD_ID_FIELD) if mentioned else None

    def with_metadata(self, metadata: Mapping[str, Any], settings: GoldsConfig) -> Self:
        facts = subject_facts(metadata, settings)
        return self._replace(
            gold=facts.gold,
            hard=facts.hard,
            object_id=facts.object_id,
            unknown=facts.unknown,
            image=self.image or facts.image or self.image,
            metadata=to_json(metadata, inf_nan_mode="null").decode(),
        )


COLUMNS = ", ".join(Subject._fields)
VALUES = ", ".join(f"?{number}" for number, _ in enumerate(Subject._fields, 1))
SHARED_POOL = 1
ROLES_PAGE = 65_536
NEWEST = 10_000  # subjects that a check looks at, if it runs at every review
PAGE = 200  # subjects read at once; each may have a megabyte of metadata


_UPLOAD_ID = f"""json_extract(metadata, '$."{UPLOAD_ID_FIELD}"')"""
_APPLY_KEY = (
    "UPDATE subjects SET (object_id, gold, hard) = (key.object_id, key.gold, key.hard) "
    f"FROM upload_key AS key WHERE key.upload_id = {_UPLOAD_ID} "
    "AND (subjects.object_id, subjects.gold, subjects.hard) "
    "IS NOT (key.object_id, key.gold, key.hard)"
)


def find(store: Store, ids: Collection[int]) -> dict[int, Subject]:
    rows = store.rows(f"SELECT {COLUMNS} FROM subjects WHERE id {IN_LIST}", json.dumps([*ids]))
    return {row[0]: Subject._make(row) for row in rows}


def save(store: Store, subjects: Collection[Subject]) -> None:
    """Add or rewrite subjects. A new role for a known subject changes the past."""
    if not subjects:
        return
    with store.transaction():
        known = find(store, [subject.id for subject in subjects])
        keyed = (through_key(store, subject, subject.upload_id) for subject in subjects)
        changed = [subject for subject in keyed if subject != known.get(subject.id)]
        store.write(
            f"INSERT INTO subjects ({COLUMNS}) VALUES ({VALUES}) "
            f"ON CONFLICT (id) DO UPDATE SET ({COLUMNS}) = ({VALUES})",
            changed,
        )
        pooled = {key: subject.pooled for key, subject in known.items()}
        moved = [(each.id,) for each in changed if each.pooled != pooled.get(each.id, 0)]
        store.write("INSERT OR IGNORE INTO pool_moves VALUES (?)", moved)
        if any(subject.role != known.get(subject.id, subject).role for subject in changed):
            store.revise()


def pool_bit(store: Store, config: ZooniverseConfig, workflow: int) -> int:
    """The bit of ``Subject.pooled`` that stands for the pool on which a workflow draws."""
    if (own := config.workflows.get(str(workflow))) is None:
        return SHARED_POOL
    with store.transaction():
        if own.pool_set not in (known := store.note("own_pools", [])):
            store.set_note("own_pools", known := [*known, own.pool_set])
    return 2 << known.index(own.pool_set)


def removed_by_hand(store: Store) -> dict[int, int]:
    """The subjects that people took out, and the set that each was taken out of."""
    return dict(store.note("removed_by_hand", []))


def add_key(store: Store, key: pd.DataFrame) -> None:
    """Learn what upload ids stand for, from a table as ``read_key`` gives it."""
    golds = key["gold"].astype(object).where(key["gold"].notna(), None)
    rows = zip(key.index, key["subject_id"].astype(str), golds, key["hard"].tolist(), strict=True)
    with store.transaction() as db:
        n_changed = db.executemany(
            "INSERT INTO upload_key VALUES (?1, ?2, ?3, ?4) ON CONFLICT (upload_id) DO UPDATE "
            "SET (object_id, gold, hard) = (?2, ?3, ?4) "
            "WHERE (object_id, gold, hard) IS NOT (?2, ?3, ?4)",
            rows,
        ).rowcount
        if n_changed and db.execute(_APPLY_KEY).rowcount:
            store.revise()


def through_key(store: Store, subject: Subject, upload_id: object) -> Subject:
    """``subject`` with what the key says of ``upload_id``, if anything."""
    query = "SELECT object_id, gold, hard FROM upload_key WHERE upload_id = ?"
    for object_id, gold, hard in store.rows(query, str(upload_id)) if upload_id else ():
        return subject._replace(object_id=object_id, gold=gold, hard=hard)
    return subject


def pages(store: Store, *, metadata: bool = True) -> Iterator[Sequence[Subject]]:
    after, columns = 0, COLUMNS if metadata else COLUMNS.replace("metadata", "NULL")
    query = f"SELECT {columns} FROM subjects WHERE id > ? ORDER BY id LIMIT {PAGE}"
    while rows := store.rows(query, after):
        after = rows[-1][0]
        yield [Subject._make(row) for row in rows]


def undescribed(store: Store, limit: int) -> list[int]:
    query = "SELECT id FROM subjects WHERE metadata ISNULL LIMIT ?"
    return [subject_id for (subject_id,) in store.rows(query, limit)]


def lacking_key(store: Store) -> int | None:
    """One of the newest subjects whose upload id is in no key."""
    return store.value(
        f"SELECT id FROM subjects WHERE position > (SELECT max(position) FROM subjects) - {NEWEST} "
        f"AND object_id ISNULL AND {_UPLOAD_ID} NOTNULL LIMIT 1"
    )


def roles(store: Store, after: int = 0) -> tuple[pa.Table, int]:
    """The subjects in the order first seen, and the last position. ``after`` is an earlier one."""
    # A JSON list for each column is several times faster to fetch than a tuple for each row.
    lists = ", ".join(f"json_group_array({name})" for name in ROLES.names)
    query = f"SELECT {lists} FROM subjects WHERE position > ?1 AND position <= ?1 + {ROLES_PAGE}"
    with store.transaction(write=False):
        last = store.value("SELECT coalesce(max(position), 0) FROM subjects")
        batches = [
            pa.record_batch([*map(from_json, store.rows(query, start)[0])], schema=ROLES)
            for start in range(after, last, ROLES_PAGE)
        ]
    return pa.Table.from_batches(batches, ROLES), last


def roles_under(store: Store, key: pd.DataFrame) -> pa.Table:
    """The ``roles`` as they would be after ``add_key``."""
    with store.transaction(write=False):
        table = roles(store)[0].to_pandas()
        listed = store.value(
            f"SELECT json_group_array({_UPLOAD_ID}) FROM subjects WHERE position > 0"
        )
    rows = key.index.get_indexer(pd.Index(from_json(listed), dtype=object))
    for name, column in (("object_id", "subject_id"), ("gold", "gold"), ("hard", "hard")):
        values = key[column].to_numpy(object if name == "object_id" else float)
        table[name] = table[name].astype(values.dtype).mask(rows >= 0, values[rows])
    return pa.Table.from_pandas(table, ROLES, preserve_index=False)
