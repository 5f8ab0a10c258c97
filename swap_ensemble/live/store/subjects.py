"""What is known of each subject: its metadata, and what the metadata says."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import pyarrow as pa
from pydantic_core import from_json, to_json

from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.inputs.golds import subject_facts
from swap_ensemble.live.store.file import IN_LIST, Store

ROLES = pa.schema(
    {
        "id": pa.int64(),
        "gold": pa.int8(),
        "hard": pa.int8(),
        "object_id": pa.string(),
        "pooled": pa.int8(),
    }
)


class Subject(NamedTuple):
    """A subject. The defaults describe one of which only the id is known."""

    id: int
    gold: int | None = None
    hard: bool = False
    object_id: str | None = None
    pooled: bool = False
    unknown: str | None = None
    image: str | None = None
    updated_at: str = ""
    metadata: str | None = None

    @property
    def role(self) -> tuple[object, ...]:
        """All that the campaign depends on."""
        return self[: len(ROLES)]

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


def find(store: Store, ids: Collection[int]) -> dict[int, Subject]:
    rows = store.rows(f"SELECT {COLUMNS} FROM subjects WHERE id {IN_LIST}", json.dumps([*ids]))
    return {row[0]: Subject._make(row) for row in rows}


def save(store: Store, subjects: Collection[Subject]) -> None:
    """Add or rewrite subjects. A new role for a known subject changes the past."""
    if not subjects:
        return
    with store.transaction():
        known = find(store, [subject.id for subject in subjects])
        store.write(
            f"INSERT INTO subjects ({COLUMNS}) VALUES ({VALUES}) "
            f"ON CONFLICT (id) DO UPDATE SET ({COLUMNS}) = ({VALUES})",
            [subject for subject in subjects if subject != known.get(subject.id)],
        )
        if any(subject.role != known.get(subject.id, subject).role for subject in subjects):
            store.revise()


def pages(store: Store) -> Iterator[Sequence[Subject]]:
    after = 0
    query = f"SELECT {COLUMNS} FROM subjects WHERE id > ? ORDER BY id LIMIT 5000"
    while rows := store.rows(query, after):
        after = rows[-1][0]
        yield [Subject._make(row) for row in rows]


def undescribed(store: Store, limit: int) -> list[int]:
    query = "SELECT id FROM subjects WHERE metadata ISNULL LIMIT ?"
    return [subject_id for (subject_id,) in store.rows(query, limit)]


def roles(store: Store, after: int = 0) -> tuple[pa.Table, int]:
    """The subjects that have a role, and the last position. ``after`` is an earlier such one."""
    # A JSON list for each column is several times faster to fetch than a tuple for each row.
    lists = ", ".join(f"json_group_array({name})" for name in ROLES.names)
    with store.transaction(write=False):
        (columns,) = store.rows(
            f"SELECT {lists} FROM subjects "
            "WHERE position > ? AND (gold NOTNULL OR object_id NOTNULL OR pooled)",
            after,
        )
        last = store.value("SELECT coalesce(max(position), 0) FROM subjects")
    arrays = [
        pa.array(from_json(text), kind) for text, kind in zip(columns, ROLES.types, strict=True)
    ]
    return pa.table(arrays, schema=ROLES), last
