"""The log of classifications: appended to once each, and read back as votes."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from swap_ensemble.inputs.volunteers import volunteer_key
from swap_ensemble.live.store.file import IN_LIST, Store, StoreError
from swap_ensemble.live.store.parts import ChecksumError, from_parquet, to_parquet
from swap_ensemble.zooniverse.messages import Classification

BLOCK_VOTES = 16_384
TEXT = pa.dictionary(pa.int32(), pa.string())
VOTES = pa.schema(
    {
        "position": pa.int64(),
        "id": pa.int64(),
        "subject_id": pa.int64(),
        "user_id": pa.int64(),
        "session": TEXT,
        "vote": pa.int8(),
        "volunteer_id": TEXT,
    }
)


class Verdict(NamedTuple):
    """A vote or a grade, or the reason why there is neither."""

    vote: int | None
    reason: str | None = None
    grade: str | None = None


class Look(NamedTuple):
    """One person's grade, in the experts' or the refinement workflow."""

    position: int
    workflow_id: int
    subject_id: int
    volunteer_id: str
    grade: str


COLUMNS, VERDICT = ", ".join(Classification._fields), ", ".join(Verdict._fields)
FROM_EXTRACT = "route = 'sqs' AND workflow_id ISNULL"
EXTRACTS_DIFFER = "Caesar sent extracts of several questions. Set its reducer's extractor_keys"


def append(
    store: Store, entries: Sequence[tuple[Classification, Verdict]], *, route: str, now: float
) -> list[Verdict]:
    """Add the classifications that are new, and return their verdicts.

    A usable copy replaces one that was set aside: the API also lists unfinished classifications.
    """
    with store.transaction():
        ids = json.dumps([classification.id for classification, _ in entries])
        known = store.rows(
            f"SELECT id, reason ISNULL, {FROM_EXTRACT} FROM classifications WHERE id {IN_LIST}", ids
        )
        counts = {key: usable for key, usable, _ in known}
        extracts = {key for key, _, from_extract in known if from_extract}
        rows, verdicts, copies = [], [], []
        for classification, verdict in entries:
            key, usable = classification.id, verdict.reason is None
            if key in extracts and (counts[key] or _is_extract(classification, route)):
                copies.append((classification, verdict))
            elif usable > counts.get(key, -1) or key in extracts:
                counts[key] = usable
                extracts.discard(key)
                if _is_extract(classification, route):
                    extracts.add(key)
                rows.append((*classification, *verdict, route, now))
                verdicts.append(verdict)
        columns = f"{COLUMNS}, {VERDICT}, route, received_at"
        store.write(f"REPLACE INTO classifications ({columns}) VALUES (?{', ?' * 12})", rows)
        for classification, verdict in copies:
            _correct_extract(store, classification, verdict, route)
        if n_votes := sum(verdict.vote is not None for verdict in verdicts):
            store.write(
                "INSERT INTO traffic VALUES (?1, ?2, ?3) "
                "ON CONFLICT (minute, route) DO UPDATE SET votes = votes + ?3",
                [(int(now // 60), route, n_votes)],
            )
    return verdicts


def _is_extract(classification: Classification, route: str) -> bool:
    return route == "sqs" and classification.workflow_id is None


def _correct_extract(store: Store, copy: Classification, verdict: Verdict, route: str) -> None:
    """An extract does not name its question. So the whole classification overrules it, in its
    place, and two extracts that differ leave no vote until that has come."""
    query = f"SELECT annotations, {VERDICT} FROM classifications WHERE id = ? AND {FROM_EXTRACT}"
    for annotations, *earlier in store.rows(query, copy.id):
        if _is_extract(copy, route):
            if annotations in (copy.annotations, None):
                return
            copy, verdict = copy._replace(annotations=None), Verdict(None, EXTRACTS_DIFFER)
        store.write(
            f"UPDATE classifications SET ({COLUMNS}, route) = (?{', ?' * len(copy)}) WHERE id = ?",
            [(*copy, route, copy.id)],
        )
        amend(store, [(copy.id, verdict)] * (verdict != tuple(earlier)))


def keep_unreadable(
    store: Store, messages: Sequence[tuple[bytes, str]], *, route: str, now: float
) -> None:
    """Keep each distinct body that is no classification, with the reason."""
    rows = [(hashlib.sha256(body).digest(), why, route, now, body) for body, why in messages]
    store.write("INSERT OR IGNORE INTO unreadable VALUES (?, ?, ?, ?, ?)", rows)


def polled_note(workflow: int) -> str:
    """The note that holds the id up to which a workflow's classifications have been fetched."""
    return f"polled_to:{workflow}"


def last_position(store: Store) -> int:
    return store.value("SELECT coalesce(max(position), 0) FROM classifications")


def read_votes(store: Store, after: int = 0, columns: Sequence[str] = VOTES.names) -> pa.Table:
    """The votes past position ``after``, in the order applied."""
    with store.transaction(write=False):
        tables, after = ([], after) if after else _cached(store, columns)
        while len(votes := _unpacked(store, after)) == BLOCK_VOTES:
            tables.append(votes.select(columns))
            after = votes["position"][-1].as_py()
    return pa.concat_tables([*tables, votes.select(columns)])


def read_looks(store: Store, after: int = 0) -> list[Look]:
    """The looks past position ``after``, in the order applied."""
    if store.version == 1:
        return []
    rows = store.rows(
        "SELECT id, user_id, session, position, workflow_id, subject_id, grade "
        "FROM classifications WHERE position > ? AND grade NOTNULL ORDER BY position",
        after,
    )
    return [
        Look(position, workflow, subject, volunteer_key(user, tab, classification_id=key), grade)
        for key, user, tab, position, workflow, subject, grade in rows
    ]


def pack(store: Store) -> bool:
    """Cache the next block of votes, if there are enough for one."""
    with store.transaction():
        packed = store.value("SELECT coalesce(max(last_position), 0) FROM blocks")
        if last_position(store) - packed < BLOCK_VOTES:
            return False
        if len(votes := _unpacked(store, packed)) < BLOCK_VOTES:
            return False
        last = votes["position"][-1].as_py()
        data = to_parquet(votes.replace_schema_metadata(_span(packed, last, len(votes))))
        store.write("INSERT INTO blocks VALUES (?, ?, ?)", [(last, len(votes), data)])
    return True


def drop_unsound_blocks(store: Store) -> int:
    """Clear the cache from its first fault on, for ``pack`` to fill. Returns the blocks lost."""
    _, sound = _cached(store, ["vote"])
    with store.transaction() as db:
        return db.execute("DELETE FROM blocks WHERE last_position > ?", (sound,)).rowcount


def _cached(store: Store, columns: Sequence[str]) -> tuple[list[pa.Table], int]:
    """The blocks up to the first that is damaged or missing, and the position that they reach."""
    tables, reached = [], 0
    query = "SELECT * FROM blocks WHERE last_position > ? ORDER BY 1 LIMIT 1"
    with suppress(StoreError, sqlite3.DatabaseError, ChecksumError):
        while rows := store.rows(query, reached):
            ((last, n_votes, data),) = rows
            block = from_parquet(data, columns)
            if block.schema.metadata != _span(reached, last, n_votes):
                break
            tables.append(block.replace_schema_metadata())
            reached = last
    return tables, reached


def _span(after: int, last: int, n_votes: int) -> dict[bytes, bytes]:
    return {b"span": b"%d %d %d" % (after, last, n_votes)}


def _unpacked(store: Store, after: int) -> pa.Table:
    rows = store.rows(
        "SELECT position, id, subject_id, user_id, session, vote FROM classifications "
        "WHERE position > ? AND vote NOTNULL ORDER BY position LIMIT ?",
        after,
        BLOCK_VOTES,
    )
    if not rows:
        return VOTES.empty_table()
    keys = [volunteer_key(row[3], row[4], classification_id=row[1]) for row in rows]
    return pa.table([*zip(*rows, strict=True), keys], schema=VOTES)


def stored(
    store: Store, where: str, *values: object
) -> Iterator[list[tuple[Classification, Verdict]]]:
    """Pages of the classifications that meet ``where`` and whose answers were kept."""
    after = 0
    while rows := store.rows(
        f"SELECT position, {VERDICT}, {COLUMNS} FROM classifications "
        f"WHERE position > ? AND annotations NOTNULL AND ({where}) ORDER BY position LIMIT 1000",
        after,
        *values,
    ):
        after = rows[-1][0]
        yield [(Classification(*row[4:]), Verdict(*row[1:4])) for row in rows]


def amend(store: Store, verdicts: Sequence[tuple[int, Verdict]]) -> None:
    """Change verdicts, by classification id. Each classification keeps its place in the log."""
    if not verdicts:
        return
    with store.transaction():
        rows = [(*verdict, classification_id) for classification_id, verdict in verdicts]
        store.write(f"UPDATE classifications SET ({VERDICT}) = (?, ?, ?) WHERE id = ?", rows)
        ids = json.dumps([classification_id for classification_id, _ in verdicts])
        first = store.value(f"SELECT min(+position) FROM classifications WHERE id {IN_LIST}", ids)
        store.write("DELETE FROM blocks WHERE last_position >= ?", [(first,)])
        store.revise()
