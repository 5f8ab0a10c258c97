"""What the parts of the service have found wrong, kept for `status` and the dashboard."""

import json
import logging
from collections.abc import Sequence
from typing import NamedTuple

from swap_ensemble.live.store.file import Store

_PREFIX = "problems:"

log = logging.getLogger(__name__)


class Problem(NamedTuple):
    """What is wrong and what to do about it, each in whole sentences."""

    what: str
    remedy: str = ""
    blocks_votes: bool = False
    """Whether new votes are not being stored meanwhile."""


def set_problems(store: Store, source: str, problems: Sequence[Problem]) -> None:
    """Replace what ``source`` last found; an empty list clears it. Only a change is written."""
    known = [Problem(*each) for each in store.note(_PREFIX + source, [])]
    if list(problems) == known:
        return
    store.set_note(_PREFIX + source, problems)
    for problem in problems:
        if problem not in known:
            log.warning("%s %s", problem.what, problem.remedy)


def read_problems(store: Store) -> list[Problem]:
    notes = store.rows("SELECT value FROM notes WHERE name GLOB ? ORDER BY name", _PREFIX + "*")
    return [Problem(*each) for (listed,) in notes for each in json.loads(listed)]


def forget_problems(store: Store) -> None:
    """For the start of a run, whose settings may leave out a part that once complained."""
    store.write("DELETE FROM notes WHERE name GLOB ?", [(_PREFIX + "*",)])
