"""Whether a state file is sound, and whether its disk has room."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from swap_ensemble.errors import SwapEnsembleError
from swap_ensemble.live.store.file import Store, StoreError

FULL_BYTES = 2**20  # with less free, SQLite may fail even to open a file
MALFORMED = "malformed"  # SQLite's word for damage, in each of its messages about it
RESTORE = "Keep the file as it is, and restore the latest backup that `backup` made."


def free_bytes(file: Path) -> int:
    """The room on the disk that holds ``file``, or would."""
    return shutil.disk_usage(next(p for p in file.resolve().parents if p.exists())).free


def damage(store: Store, check: str = "integrity_check") -> str | None:
    """The first fault that this check of SQLite's finds."""
    try:
        found = store.value(f"PRAGMA {check}")
    except StoreError as error:
        if MALFORMED not in str(error):
            raise
        return "SQLite cannot read it through"
    return (
        None if found == "ok" else found.removeprefix("*** in database main ***\n").split("\n")[0]
    )


@contextmanager
def naming_the_cause(state: Path, *written: Path) -> Iterator[None]:
    """Say so when a failure is due to damage or a full disk, which SQLite calls an I/O error."""
    try:
        yield
    except (SwapEnsembleError, OSError) as error:
        if MALFORMED in str(error):
            raise StoreError(f"{state} is damaged: SQLite cannot read it. {RESTORE}") from error
        for file in (*written, state) if isinstance(error, StoreError | OSError) else ():
            if free_bytes(file) < FULL_BYTES:
                raise StoreError(
                    f"The disk that holds {file} is full. That harms no stored vote. "
                    "Free some space, and try again."
                ) from error
        raise
