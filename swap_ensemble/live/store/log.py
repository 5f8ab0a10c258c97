"""The log of classifications: appended to once each, and read back as votes."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from swap_ensemble.inputs.volunteers import volunteer_key
from swap_ensemble.live.store.file import IN_LIST, Store
from swap_ensemble.zooniverse.messages import Classification

BLOCK_VOTES = 16_384
TEXT = pa.dictionary(pa.int32(), pa.string())
VOTES = pa.schema(
    {
        "id": pa.int64(),
        "subject_id": pa.int64(),
        "user_id": pa.int64(),
        "session": TEXT,
        "vote": pa.int8(),
        "volunteer_id": TEXT,
    }
)


class Verdict(NamedTuple):
    """A vote, or the reason why there is none."""

    vote: int | None
    reason: str | None = None


COLUMNS = ", ".join(Classification._fields)


def append(
    store: Store, entries: Sequence[tuple[Classification, Verdict]], *, route: str, now: float
) -> list[Verdict]:
    """Add the classifications that are new, and return their verdicts.

    A usable copy replaces one that was set aside: the API also lists unfinished classifications.
    """
    with store.transaction():
        ids = json.dumps([classification.id for classification, _ in entries])
        counts = dict(
            store.rows(f"SELECT id, reason ISNULL FROM classifications WHERE id {IN_LIST}", ids)
        )
        rows, verdicts = [], []
        for classification, verdict in entries:
            usable = verdict.reason is None
            if usable > counts.get(classification.id, -1):
                counts[classification.id] = usable
                rows.append((*classification, *verdict, route, now))
                verdicts.append(verdict)
        store.write(f"REPLACE INTO classifications VALUES (NULL{', ?' * 12})", rows)
        if n_votes := sum(verdict.reason is None for verdict in verdicts):
            store.write(
                "INSERT INTO traffic VALUES (?1, ?2, ?3) "
                "ON CONFLICT (minute, route) DO UPDATE SET votes = votes + ?3",
                [(int(now // 60), route, n_votes)],
            )
    return verdicts


def keep_unreadable(
    store: Store, messages: Sequence[tuple[bytes, str]], *, route: str, now: float
) -> None:
    """Keep each distinct body that is no classification, with the reason."""
    rows = [(hashlib.sha256(body).digest(), why, route, now, body) for body, why in messages]
    store.write("INSERT OR IGNORE INTO unreadable VALUES (?, ?, ?, ?, ?)", rows)


def read_votes(
    store: Store, after: int = 0, columns: Sequence[str] = VOTES.names
) -> tuple[pa.Table, int]:
    """The votes in the order applied, and the last position. ``after`` is an earlier such one."""
    with store.transaction(write=False):
        blocks = [] if after else store.rows("SELECT last_position, data FROM blocks ORDER BY 1")
        tail, last = _unpacked(store, blocks[-1][0] if blocks else after)
    tables = [from_parquet(data, columns) for _, data in blocks]
    return pa.concat_tables([*tables, tail.select(columns)]), last


def pack(store: Store) -> bool:
    """Cache the next block of votes, if there are enough for one."""
    with store.transaction():
        packed = store.value("SELECT coalesce(max(last_position), 0) FROM blocks")
        newest = store.value("SELECT coalesce(max(position), 0) FROM classifications")
        if newest - packed < BLOCK_VOTES:
            return False
        votes, last = _unpacked(store, packed, BLOCK_VOTES)
        if len(votes) < BLOCK_VOTES:
            return False
        store.write("INSERT INTO blocks VALUES (?, ?, ?)", [(last, len(votes), to_parquet(votes))])
    return True


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=["session", "volunteer_id"], write_statistics=False)
    return sink.getvalue().to_pybytes()


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def _unpacked(store: Store, after: int, limit: int = -1) -> tuple[pa.Table, int]:
    rows = store.rows(
        "SELECT position, id, subject_id, user_id, session, vote FROM classifications "
        "WHERE position > ? AND reason ISNULL ORDER BY position LIMIT ?",
        after,
        limit,
    )
    if not rows:
        return VOTES.empty_table(), after
    positions, *columns = zip(*rows, strict=True)
    keys = [volunteer_key(row[3], row[4], classification_id=row[1]) for row in rows]
    return pa.table([*columns, keys], schema=VOTES), positions[-1]


def stored(
    store: Store, where: str, *values: object
) -> Iterator[list[tuple[Classification, Verdict]]]:
    """Pages of the classifications that meet ``where`` and whose answers were kept."""
    after = 0
    while rows := store.rows(
        f"SELECT position, vote, reason, {COLUMNS} FROM classifications "
        f"WHERE position > ? AND annotations NOTNULL AND ({where}) ORDER BY position LIMIT 5000",
        after,
        *values,
    ):
        after = rows[-1][0]
        yield [(Classification(*row[3:]), Verdict(*row[1:3])) for row in rows]


def amend(store: Store, verdicts: Sequence[tuple[int, Verdict]]) -> None:
    """Change verdicts, by classification id. Each classification keeps its place in the log."""
    if not verdicts:
        return
    with store.transaction():
        rows = [(*verdict, classification_id) for classification_id, verdict in verdicts]
        store.write("UPDATE classifications SET vote = ?, reason = ? WHERE id = ?", rows)
        ids = json.dumps([classification_id for classification_id, _ in verdicts])
        first = store.value(f"SELECT min(+position) FROM classifications WHERE id {IN_LIST}", ids)
        store.write("DELETE FROM blocks WHERE last_position >= ?", [(first,)])
        store.revise()
