"""Opening, locking and copying a state file."""

import json
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, Self

from swap_ensemble.errors import InputError, SwapEnsembleError

FORMAT_VERSION = 2
SCHEMA = Path(__file__).with_name("schema.sql")
CACHE_KIB = {"write": 65_536, "read": 8192}  # A reader mostly passes over its pages once.
FULL_BYTES = 2**20  # with less free, SQLite may fail even to open a file
APPLICATION_ID = int.from_bytes(b"SWAP")
IN_LIST = "IN (SELECT value FROM json_each(?))"
"""SQL that tests against a JSON list, which takes one parameter however long it is."""


class StoreError(SwapEnsembleError):
    """The state file could not be read or written, and is as it was before the attempt."""


class Store:
    """One connection, shared by threads in turn. A commit returns once it is on disk.

    A file of an earlier format is migrated when opened to write, and left as it is when read.
    """

    def __init__(self, path: Path, mode: Literal["read", "write"] = "read") -> None:
        self.path = path
        self._lock = threading.RLock()
        if mode == "read" and not path.is_file():
            raise InputError(f"There is no state file at {path}. `serve --state` makes one.")
        try:
            # Even a reader opens for writing where it may, so that it tidies up SQLite's log.
            self._db = sqlite3.connect(
                _address(path, mode),
                uri=True,
                timeout=30,
                isolation_level=None,
                check_same_thread=False,
            )
            self._prepare(mode)
        except sqlite3.Error as error:
            wrong = error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
            if wrong and not _is_full(path):
                raise InputError(f"{path} cannot be opened as a state file: {error}.") from error
            raise _explained(error, path) from error

    def _prepare(self, mode: str) -> None:
        db = self._db
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync stops at the drive's cache.
        if mode == "write" and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(
                f"BEGIN; {SCHEMA.read_text()} PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            )
        if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise InputError(f"{self.path} is not a state file of `serve`. Name another file.")
        if self.version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format {self.version}, and this swap-ensemble reads formats up "
                f"to {FORMAT_VERSION}. Install the version that wrote it."
            )
        if mode == "write":
            db.execute("PRAGMA journal_mode = WAL")
        if self.version < FORMAT_VERSION:
            from swap_ensemble.live.store.migration import migrate

            migrate(self, in_place=mode == "write")
        db.execute(f"PRAGMA query_only = {mode == 'read'}")
        db.execute(f"PRAGMA cache_size = -{CACHE_KIB[mode]}")
        db.execute(f"PRAGMA journal_size_limit = {2**26}")

    @property
    def version(self) -> int:
        return self.value("PRAGMA main.user_version")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one consistent view. An inner block joins the outer one."""
        with self._lock:
            if self._db.in_transaction:
                yield self._db
                return
            try:
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield self._db
            except sqlite3.Error as error:
                raise _explained(error, self.path) from error

    def rows(self, query: str, *values: object) -> list[Any]:
        with self.transaction(write=False) as db:
            return db.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        """The first cell of a query's result, or None."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def write(self, statement: str, rows: Sequence[Sequence[object]] = ((),)) -> None:
        """Run ``statement`` once for each row of values."""
        if rows:
            with self.transaction() as db:
                db.executemany(statement, rows)

    def note(self, name: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM notes WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set_note(self, name: str, value: object) -> None:
        self.write("REPLACE INTO notes VALUES (?, ?)", [(name, json.dumps(value))])

    @property
    def revision(self) -> int:
        """Counts the changes that alter the past, after each of which the log is replayed."""
        return self.note("revision", 0)

    def revise(self) -> None:
        with self.transaction():
            self.set_note("revision", self.revision + 1)

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy, without stopping a service that is writing here."""
        try:
            with self._lock, closing(sqlite3.connect(target)) as copy:
                self._db.backup(copy)
                with copy:  # A restored service must list the platform's sets afresh.
                    copy.execute("DELETE FROM notes WHERE name GLOB 'members_of_*'")
                copy.execute("PRAGMA journal_mode = DELETE")  # Readable on a read-only disk too.
        except sqlite3.Error as error:
            raise _explained(error, self.path, written=target) from error

    def verify(self) -> None:
        """Read every page, and fail if any part that cannot be rebuilt is damaged."""
        from swap_ensemble.live.store.parts import verify_tables

        if (fault := self.value("PRAGMA main.integrity_check(1)")) != "ok":
            raise damaged(self.path, fault.splitlines()[-1])
        verify_tables(self)


def damaged(path: Path, fault: object) -> StoreError:
    return StoreError(
        f"{path} is damaged: {fault}. Keep the file as it is, and restore the latest backup."
    )


def _explained(error: sqlite3.Error, path: Path, *, written: Path | None = None) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits only refine it.
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(path, error)
    if code == sqlite3.SQLITE_FULL or _is_full(written or path):
        return StoreError(
            f"The disk that holds {written or path} is full. That harms no stored vote. "
            "Free some space, and try again."
        )
    return StoreError(f"{path}: {error}. Check the disk and its space.")


def free_bytes(file: Path) -> int:
    """The room on the disk that holds ``file``, or would."""
    return shutil.disk_usage(next(p for p in file.resolve().parents if p.exists())).free


def _is_full(path: Path) -> bool:
    """SQLite reports a plain I/O error where it has no room for its index of the log."""
    return free_bytes(path) < FULL_BYTES


def _address(path: Path, mode: str) -> str:
    """A file at rest is read as it stands where SQLite could make no files beside it."""
    path = path.resolve()
    cramped = not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)) or _is_full(path)
    at_rest = mode == "read" and cramped and not Path(f"{path}-wal").exists()
    return f"{path.as_uri()}{'?immutable=1' * at_rest}"


@contextmanager
def exclusive(state: Path, command: str) -> Iterator[None]:
    """Refuse a second ``command`` on one state file. The lock ends with its process."""
    state.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(_lock_file(state, command), timeout=0.2)) as lock:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise StoreError(f"`{command}` is already running on {state}. Stop it first.") from None
        if _is_full(state):
            raise _explained(error, state) from error
        raise InputError(f"Cannot write beside {state}: {error}. Check its folder.") from None


def is_served(state: Path) -> bool:
    return is_running(state, "serve")


def is_running(state: Path, command: str) -> bool:
    address = f"{_lock_file(state, command).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=0)) as lock:
            lock.execute("PRAGMA user_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _lock_file(state: Path, command: str) -> Path:
    return Path(f"{state.resolve()}.{command}-lock")
