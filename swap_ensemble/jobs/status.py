"""How a live campaign stands, from its state file."""

import time
from pathlib import Path
from typing import Any

from swap_ensemble.live.diagnosis import diagnosed
from swap_ensemble.live.store.file import Store, damaged
from swap_ensemble.live.store.status import read_status


def status(state: Path | str) -> dict[str, Any]:
    """The facts that `status --json` prints, with their ``verdict``."""
    with Store(Path(state)) as store:
        facts = read_status(store, now=time.time())
        if not facts["running"]:  # Then nothing else would notice that votes cannot be read.
            found = store.value("PRAGMA quick_check(classifications)")
            if found != "ok":
                raise damaged(store.path, found.splitlines()[-1])
    return diagnosed(facts)
