"""Copy a state file, and check the copy."""

from pathlib import Path

from swap_ensemble.errors import InputError
from swap_ensemble.live.store.file import FULL_BYTES, Store, StoreError, free_bytes
from swap_ensemble.live.store.status import count_votes
from swap_ensemble.output import output_file


def backup(state: Path | str, out: Path | str) -> int:
    """Write a state file that `serve` and `score` can use, and return its number of votes."""
    state, out = Path(state), Path(out)
    if out.exists():
        raise InputError(f"{out} exists, and may be the only good copy. Name a new file.")
    with Store(state) as store:
        _require_room(store, out)
        with output_file(out) as partial:
            store.copy_to(partial)
            try:
                with Store(partial) as copy:
                    copy.verify()
                    return count_votes(copy)
            except StoreError as error:  # The copy has the state file's pages, and so its faults.
                fault = str(error).replace(str(partial), str(state))
                raise StoreError(f"No backup was made. {fault}") from error


def _require_room(store: Store, out: Path) -> None:
    """Refuse at once: a copy that filled the service's own disk would make it refuse votes."""
    needed = store.value("PRAGMA page_count") * store.value("PRAGMA page_size") + FULL_BYTES
    if needed > (free := free_bytes(out)):
        raise StoreError(
            f"The disk that would hold {out} is too full: the copy needs {needed / 1e6:,.1f} MB, "
            f"and {free / 1e6:,.1f} MB is free. Free some space, or write to another disk."
        )
