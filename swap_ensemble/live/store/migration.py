"""From format 1 to format 2, which adds tables, and a column for grades.

Format 1 kept the latest priors, golds, bans and budget as notes, in force from the first vote.
They become the first changes in the log. A reader does the same in temporary tables.
"""

import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import from_json

from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.changes import Change
from swap_ensemble.live.store.file import FORMAT_VERSION, SCHEMA, Store, damaged
from swap_ensemble.live.store.log import FROM_EXTRACT, polled_note


def migrate(store: Store, *, in_place: bool) -> None:
    with store.transaction(write=in_place) as db:
        if store.version == FORMAT_VERSION:  # Another process was first.
            return
        present = {name for (name,) in store.rows("SELECT name FROM sqlite_master")}
        for name, statement in _tables():
            if name not in present:
                db.execute(statement if in_place else statement.replace("TABLE", "TEMP TABLE", 1))
        changes.record(store, _first_changes(store), at_start=True)
        if in_place:
            db.execute("DELETE FROM notes WHERE name IN ('priors', 'golds', 'banned', 'budget')")
            db.execute("DELETE FROM blocks")  # They have neither positions nor checksums.
            db.execute("ALTER TABLE classifications ADD COLUMN grade TEXT")
            db.execute("CREATE INDEX looks ON classifications (position) WHERE grade IS NOT NULL")
            db.execute(  # These are now kept for each workflow.
                "UPDATE notes SET name = name || ':' || ? WHERE name IN ('polled_to', 'tasks')",
                [str(store.note("workflow"))],
            )
            _poll_extracts_again(store)
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _tables() -> list[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript(SCHEMA.read_text())
        return model.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()


def _first_changes(store: Store) -> list[Change]:
    priors, golds = (_noted_table(store, name) for name in ("priors", "golds"))
    flags = changes.additions(Knowledge(None if priors is None else priors["prob"]), golds)
    if banned := store.note("banned"):
        flags.append(changes.banning("ban", banned))
    if budget := store.note("budget"):
        flags.append(changes.budgeting(budget))
    pool = from_json(store.value("SELECT json_group_array(id) FROM subjects WHERE pooled"))
    first = [change._replace(source="flag") for change in flags]
    return [*first, changes.pooling("pool", sorted(pool))] if pool else first


def _noted_table(store: Store, name: str) -> pd.DataFrame | None:
    if (data := store.value("SELECT value FROM notes WHERE name = ?", name)) is None:
        return None
    try:
        return pq.ParquetFile(pa.BufferReader(data)).read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise damaged(store.path, f"its {name} cannot be read") from error


def _poll_extracts_again(store: Store) -> None:
    """Format 1 kept the first extract for good, though it might answer another question."""
    if store.value("SELECT 1 FROM traffic WHERE route = 'sqs'"):
        first = store.value(f"SELECT min(id) FROM classifications WHERE {FROM_EXTRACT}")
        if first is not None:
            note = polled_note(store.note("workflow"))
            store.set_note(note, min(first - 1, store.note(note, 0)))
