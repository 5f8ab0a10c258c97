"""How a live campaign stands, from its state file."""

import time
from pathlib import Path
from typing import Any

from swap_ensemble.live.diagnosis import diagnosed
from swap_ensemble.live.store.file import Store, StoreError
from swap_ensemble.live.store.health import RESTORE, damage, naming_the_cause
from swap_ensemble.live.store.status import read_status


def status(state: Path | str) -> dict[str, Any]:
    """The facts that `status --json` prints, with their ``verdict``."""
    state = Path(state)
    with naming_the_cause(state), Store(state) as store:
        facts = read_status(store, now=time.time())
        # A stopped service reports no damage itself.
        if not facts["running"] and (fault := damage(store, "quick_check(classifications)")):
            raise StoreError(f"{state} is damaged: {fault}. {RESTORE}")
    return diagnosed(facts)
