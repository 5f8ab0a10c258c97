"""Copy a state file."""

from pathlib import Path

from swap_ensemble.errors import InputError
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.status import count_votes
from swap_ensemble.output import output_file


def backup(state: Path, out: Path) -> int:
    """Write a state file that `serve` and `score` can use, and return its number of votes."""
    if out.exists():
        raise InputError(f"{out} exists, and may be the only good copy. Name a new file.")
    with Store(state) as store, output_file(out) as partial:
        store.copy_to(partial)
        with Store(partial) as copy:
            return count_votes(copy)
