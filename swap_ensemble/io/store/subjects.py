"""What is known of each subject: its metadata, and what the metadata says."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from swap_ensemble.io.store.file import IN_LIST, Store


class Subject(NamedTuple):
    """A subject. The defaults describe one of which only the id is known."""

    id: int
    gold: int | None = None
    hard: bool = False
    object_id: str | None = None
    pooled: bool = False
    updated_at: str = ""
    image: str | None = None
    metadata: str | None = None

    @property
    def role(self) -> tuple[object, ...]:
        """All that the campaign depends on."""
        return self.gold, self.hard, self.object_id, self.pooled


COLUMNS = ", ".join(Subject._fields)


def find(store: Store, ids: Collection[int]) -> dict[int, Subject]:
    rows = store.rows(f"SELECT {COLUMNS} FROM subjects WHERE id {IN_LIST}", json.dumps([*ids]))
    return {row[0]: Subject(*row) for row in rows}


def save(store: Store, subjects: Collection[Subject]) -> None:
    """Add or rewrite subjects. A new role for a known subject changes the past."""
    if not subjects:
        return
    with store.transaction():
        known = find(store, [subject.id for subject in subjects])
        store.write(
            f"INSERT INTO subjects ({COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
            f"ON CONFLICT (id) DO UPDATE SET ({COLUMNS}) = (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            [subject for subject in subjects if subject != known.get(subject.id)],
        )
        if any(subject.role != known.get(subject.id, subject).role for subject in subjects):
            store.revise()


def described(store: Store) -> Iterator[Sequence[Subject]]:
    """Pages of the subjects that have metadata."""
    query = (
        f"SELECT {COLUMNS} FROM subjects WHERE id > ? AND metadata NOTNULL ORDER BY id LIMIT 5000"
    )
    after = 0
    while rows := store.rows(query, after):
        after = rows[-1][0]
        yield [Subject(*row) for row in rows]


def undescribed(store: Store, limit: int) -> list[int]:
    query = "SELECT id FROM subjects WHERE metadata ISNULL LIMIT ?"
    return [subject_id for (subject_id,) in store.rows(query, limit)]


def roles(store: Store, after: int = 0) -> tuple[list[Subject], int]:
    """The subjects that have a role, with nothing else filled in, and the last position."""
    with store.transaction(write=False):
        rows = store.rows(
            "SELECT id, gold, hard, object_id, pooled FROM subjects "
            "WHERE position > ? AND (gold NOTNULL OR object_id NOTNULL OR pooled)",
            after,
        )
        last = store.value("SELECT coalesce(max(position), 0) FROM subjects")
    return [Subject(*row) for row in rows], last
