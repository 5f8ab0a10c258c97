"""Keeping a workflow in which people grade in line with the plan."""

import logging
import math
import time

from swap_ensemble.config import Config
from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.listing import LEAST_REST
from swap_ensemble.live.review import Plan
from swap_ensemble.live.steering import report
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.status import note_unsent
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.checks import (
    GRADING_SETS,
    assignment_flaws,
    grading_flaws,
    state_flaws,
)

log = logging.getLogger(__name__)


def check_grading(store: Store, intake: Intake, api: Zooniverse, config: Config) -> None:
    """Learn the workflow's answers, and report what is wrong with it.

    It is never switched on or off. The experts' may be inactive so as to keep the public out, and
    the site forgets that a volunteer was assigned a workflow which it finds inactive.
    """
    workflow, role = api.workflow(), str(followed(store).role(api.workflow_id))
    intake.learn_labels(workflow)
    flaws = grading_flaws(workflow, config, GRADING_SETS[role])
    if role == "refinement":
        flaws += state_flaws(workflow)
        flaws += assignment_flaws(api.experimental_tools()) if config.zooniverse.invite else []
    report(store, api.workflow_id, "workflow", flaws)


class GradingSet:
    """A subject is linked while it needs a grade. It is never retired, and so can come back.

    What people put in the set stays, unless it is in a pool and so cannot be lost.
    """

    def __init__(
        self, store: Store, api: Zooniverse, config: ZooniverseConfig, subject_set: int
    ) -> None:
        self._store, self._api, self._config, self._set = store, api, config, subject_set
        self._note = f"linked_to:{subject_set}"
        self._members: set[int] = set()
        """Those that are surely in the set."""
        self._ours: set[int] = set(store.note(self._note, []))
        """Those that we may have left in it, which is noted before they are linked."""
        self._next_listing = -math.inf

    def step(self, plan: Plan | None) -> None:
        if plan is None:
            return
        if time.monotonic() >= self._next_listing:
            pages = self._api.subjects(self._set)
            self._members = {int(subject["id"]) for page in pages for subject in page}
            pooled = plan.pool.index.intersection([*self._members]).tolist()
            self._record(self._members & self._ours.union(pooled))
            self._next_listing = time.monotonic() + LEAST_REST * self._config.poll_seconds
        wanted = plan.to_grade[self._api.workflow_id]
        add, remove = wanted - self._members, self._ours - wanted
        note_unsent(self._store, self._set, add_to_grade=len(add), remove_graded=len(remove))
        if self._config.write and (add or remove):
            self._record(self._ours | add)
            self._api.add(self._set, add)
            self._members = (self._members | add) - remove
            # The call that empties a set goes unnoticed by Designator, so one subject goes last.
            for ids in (sorted(remove)[1:], sorted(remove)[:1]) if not self._members else [remove]:
                self._api.remove(self._set, ids)
            self._record(self._ours - remove)
            note_unsent(self._store, self._set, add_to_grade=0, remove_graded=0)
            log.info("Set %d: added %d subjects, removed %d", self._set, len(add), len(remove))

    def _record(self, ours: set[int]) -> None:
        if ours != self._ours:
            self._store.set_note(self._note, sorted(ours))
            self._ours = ours


def invite(store: Store, api: Zooniverse, config: ZooniverseConfig, plan: Plan | None) -> None:
    """Assign the refinement workflow, while it has work. Nobody is assigned twice or moved back."""
    if plan is None or not plan.to_grade[api.workflow_id]:
        return
    tried: dict[str, bool] = store.note("invited", {})
    due = [user for user in plan.skilled if str(user) not in tried]
    due = due[: max(config.invite - sum(tried.values()), 0)]
    for user in due if config.write else ():
        tried[str(user)] = api.assign(user)
        store.set_note("invited", tried)
    note_unsent(store, "invitations", invite=0 if config.write else len(due))
