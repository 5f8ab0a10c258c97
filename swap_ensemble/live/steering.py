"""Bringing the platform's subject sets and training schedule into line with the latest plan."""

import logging
import math
import time
from typing import Any

from swap_ensemble.config import Config
from swap_ensemble.live.delivery import PLATFORM_REASONS
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.polling import fetch_subjects
from swap_ensemble.live.review import Plan
from swap_ensemble.live.store import decisions, subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.zooniverse.api import Resource, Zooniverse
from swap_ensemble.zooniverse.checks import workflow_faults
from swap_ensemble.zooniverse.messages import describe

RELIST_SECONDS, RECHECK_SECONDS = 3600, 86_400
BATCH, RECHECK_BATCH = 200, 50

log = logging.getLogger(__name__)


class Steering:
    """Each round compares what is wanted with what is there, so a failed round needs no repair."""

    def __init__(self, store: Store, intake: Intake, api: Zooniverse, config: Config) -> None:
        self._store, self._intake, self._api, self._config = store, intake, api, config
        self._settings = config.zooniverse
        self._faults: list[str] | None = None
        self._listed_at = self._rechecked_at = -math.inf
        self._to_recheck: list[int] = []
        self._pool: set[int] = set()
        self._members: set[int] | None = None

    def steer(self, plan: Plan | None) -> None:
        workflow = self._check_workflow()
        self._learn_subjects()
        changes: dict[str, Any] = {}
        if plan:
            unpictured = subjects.find(self._store, plan.shown).values()
            fetch_subjects(self._api, self._intake, [s.id for s in unpictured if s.image is None])
            self._recheck(plan)
            changes = {
                **self._sync_queue(plan),
                "schedule": self._sync_schedule(plan, workflow),
                "plan": plan.fingerprint,
            }
        self._store.set_note("platform", {"faults": self._faults, **changes})

    def _check_workflow(self) -> Resource:
        workflow = self._api.workflow()
        self._intake.learn_labels(workflow)
        if (faults := workflow_faults(workflow, self._config)) != self._faults:
            self._faults = faults
            self._store.set_note("platform", {"faults": faults})
            for fault in faults:
                log.warning("Workflow: %s", fault)
        return workflow

    def _learn_subjects(self) -> None:
        """List the sets now and then, since people change them too."""
        settings = self._settings
        if time.monotonic() - self._listed_at > RELIST_SECONDS:
            for subject_set in settings.training_sets:
                self._list(subject_set, pooled=False)
            if settings.pool_set:
                self._pool = self._list(settings.pool_set, pooled=True)
            self._members, self._listed_at = None, time.monotonic()
        if settings.queue_set and self._members is None:
            self._members = self._list(settings.queue_set, pooled=True)
        fetch_subjects(self._api, self._intake, subjects.undescribed(self._store, BATCH))

    def _list(self, subject_set: int, *, pooled: bool) -> set[int]:
        listed = [describe(subject) for page in self._api.subjects(subject_set) for subject in page]
        self._intake.describe(listed, pooled=pooled)  # At once, so that no plan sees half a set.
        return {subject.id for subject in listed}

    def _recheck(self, plan: Plan) -> None:
        """Look for queued subjects that are retired, as after a restore or another program.

        Nobody would see them again. One that a person retired, for another reason, is left.
        """
        if plan.queue and time.monotonic() - self._rechecked_at > RECHECK_SECONDS:
            self._rechecked_at = time.monotonic()
            self._to_recheck = plan.scores.index.intersection([*plan.queue]).tolist()
        for subject_id in plan.queue.intersection(self._to_recheck[:RECHECK_BATCH]):
            if self._api.retirement(subject_id) in PLATFORM_REASONS.values():
                decisions.reclaim(self._store, subject_id, now=time.time())
        del self._to_recheck[:RECHECK_BATCH]

    def _sync_queue(self, plan: Plan) -> dict[str, int]:
        """Golds stay in the set, and so do subjects that are newer than the plan."""
        queue_set, pool_set, members = (
            self._settings.queue_set,
            self._settings.pool_set,
            self._members,
        )
        if not (queue_set and pool_set) or members is None:
            return {}
        add = plan.queue - members
        remove = set(plan.pool.intersection([*members - plan.queue]).tolist())
        if not self._settings.write:
            return {"add": len(add), "remove": len(remove)}
        # The platform may skip the retirement of a subject that has left the workflow's sets.
        held = remove & decisions.unsettled(self._store)
        remove -= held
        self._members = None  # Unless all goes well, the next round lists the set again.
        refused = self._api.add(queue_set, add)
        self._api.add(pool_set, remove - self._pool)
        self._pool |= remove
        self._api.remove(queue_set, remove)
        self._members = (members | add) - remove
        if add or remove:
            log.info("Queue: added %d subjects, removed %d", len(add) - len(refused), len(remove))
        if refused:
            log.warning(
                "Zooniverse does not know %d subjects, such as %d", len(refused), refused[0]
            )
        return {"remove": len(held)}

    def _sync_schedule(self, plan: Plan, workflow: Resource) -> list[float] | None:
        """The schedule's first and last chance, if it is still to be sent."""
        schedule = {
            "training_set_ids": self._settings.training_sets,
            "training_chances": plan.training_chances[:-1],
            "training_default_chance": plan.training_chances[-1],
        }
        current = {key: workflow["configuration"].get(key) for key in schedule}
        if not self._settings.training_sets or current == schedule:
            return None
        if not self._settings.write:
            return [plan.training_chances[0], plan.training_chances[-1]]
        self._api.configure(schedule)
        log.info("Set the training schedule")
        return None
