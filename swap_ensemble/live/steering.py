"""Checking the workflow, and keeping its share of golds and its switch in line with the plan."""

import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from swap_ensemble.config import Config
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.polling import fetch_subjects
from swap_ensemble.live.review import Plan
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import last_position
from swap_ensemble.live.store.problems import Problem, set_problems
from swap_ensemble.live.store.status import note_unsent
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.zooniverse.api import PAGE_SIZE, Resource, Zooniverse
from swap_ensemble.zooniverse.checks import linked_sets, state_flaws, training_sets, workflow_flaws
from swap_ensemble.zooniverse.session import LOGIN_HELP

ANONYMOUS_VIEWS = 20
"""Zooniverse counts nothing for the anonymous, so they get the mean chance of so many views."""
SLOW_ROUNDS = 12
"""What rarely changes is looked at once in so many rounds: once a minute, by default."""
RECENT = 1000  # classifications, among which one of a workflow's shows that it has some

log = logging.getLogger(__name__)


def report(store: Store, workflow: int, source: str, problems: Sequence[Sequence[Any]]) -> None:
    """Replace what one check found of a workflow, which is named where there are several."""
    named = f"Workflow {workflow}: " * (len(followed(store).every) > 1)
    found = [Problem(named + what, *rest) for what, *rest in problems]
    set_problems(store, f"{source}:{workflow}", found)


def gold_settings(
    chances: Sequence[float], training: Mapping[int, int], tests: Mapping[int, int]
) -> dict[str, Any]:
    """The configuration that shows golds at ``chances``, given the size of each set.

    The schedule reaches only those who log in. For the rest, the sets' own chances decide.

    >>> gold_settings([0.3, 0.1], {31: 3000, 32: 1000}, {30: 600})["subject_set_chances"]
    {'30': 0.89, '31': 0.083, '32': 0.028}
    """
    share = fmean(chances[min(n, len(chances) - 1)] for n in range(ANONYMOUS_VIEWS))
    weights = {}
    for sizes, total in ((tests, 1 - share), (training, share)):
        whole = sum(max(size, 1) for size in sizes.values())
        for subject_set, size in sizes.items():
            weights[str(subject_set)] = max(round(total * max(size, 1) / whole, 3), 0.001)
    return {
        "training_set_ids": [*training],
        "training_chances": [*chances[:-1]],
        "training_default_chance": chances[-1],
        "subject_set_chances": weights,
    }


class WorkflowKeeper:
    """Each round compares what is wanted with what is there, so a failed round needs no repair."""

    def __init__(
        self,
        store: Store,
        intake: Intake,
        api: Zooniverse,
        config: Config,
        listed: Callable[[], bool],
    ) -> None:
        """``listed`` says whether the pool and the queue set have been read to their ends."""
        self._store, self._intake, self._api = store, intake, api
        self._settings, self._listed = config.zooniverse.of(api.workflow_id), listed
        self._config = config.model_copy(update={"zooniverse": self._settings})
        self._pool_bit = subjects.pool_bit(store, config.zooniverse, api.workflow_id)
        self._round = 0
        self._doubtful = True
        """Whether the slow checks are to be made in the next round, whatever its number."""
        self._sizes: dict[int, int] = {}
        self._empty_since = math.inf

    def steer(self, plan: Plan | None) -> None:
        workflow = self._api.workflow()
        self._intake.learn_labels(workflow)
        self._report("workflow", workflow_flaws(workflow, self._config))
        if self._doubtful or self._round % SLOW_ROUNDS == 0:
            self._doubtful, self._sizes = True, {}
            self._doubtful = not all([self._check_login(workflow), self._check_golds(workflow)])
        self._round += 1
        if plan:
            self._switch(plan, workflow)
            self._set_golds(plan, workflow)
        unpictured = subjects.find(self._store, plan.shown if plan else ()).values()
        wanted = [each.id for each in unpictured if each.image is None]
        wanted += subjects.undescribed(self._store, PAGE_SIZE)
        fetch_subjects(self._api, self._intake, {*wanted})

    def _check_login(self, workflow: Resource) -> bool:
        """A login without the rights is told that there are no classifications."""
        routes = {route for (route,) in self._store.rows("SELECT DISTINCT route FROM traffic")}
        some_exist = workflow.get("classifications_count") or self._store.value(
            "SELECT 1 FROM classifications WHERE position > ? AND route != 'export' "
            "AND coalesce(workflow_id = ?, ?)",
            last_position(self._store) - RECENT,
            self._api.workflow_id,
            followed(self._store).crowd[0] == self._api.workflow_id,
        )
        if not (self._settings.poll and some_exist):
            return not self._settings.poll
        blind = not self._api.classifications(after=0, size=1)
        problem = Problem(
            "The workflow has classifications, but Zooniverse shows this login none of them.",
            f"A scientist or a tester may not read them. {LOGIN_HELP} Then restart.",
            blocks_votes=not routes & {"caesar", "sqs"},
        )
        self._report("login", [problem] if blind else [])
        return not blind

    def _check_golds(self, workflow: Resource) -> bool:
        remedy = "Upload sims and duds, with `swap-ensemble upload LIST --golds TABLE`."
        empty = [each for each in training_sets(workflow, self._config) if self._api.is_empty(each)]
        what = "Training set {} is empty. Without golds, no volunteer's skill can be learnt."
        self._report("golds", [(what.format(each), remedy) for each in empty])
        return not empty

    def _switch(self, plan: Plan, workflow: Resource) -> None:
        """Close the workflow when there is no work, for volunteers would get golds for ever.

        It is opened again only if it was we who closed it.
        """
        has_work = bool(plan.shown_from(self._pool_bit, plan.queue))
        settings, ending = self._settings, self._ending(plan, has_work=has_work)
        ours = settings.write and settings.queue_set
        active, closed = workflow.get("active", True), f"closed_workflow_{workflow['id']}"
        if ours and ending and active:
            self._store.set_note(closed, True)
            self._api.update_workflow(lambda _: {"active": False})
            log.info("Made workflow %s inactive. %s", workflow["id"], ending.what)
        elif ours and not ending and has_work and self._store.note(closed):
            self._api.update_workflow(lambda _: {"active": True})
            self._store.set_note(closed, False)
            log.info("Made workflow %s active again", workflow["id"])
            return
        if not ending:
            self._report("state", state_flaws(workflow) if has_work else [])
        elif active and not ours:
            remedy = f"Make the workflow inactive in the Project Builder. {ending.remedy}"
            self._report("state", [(f"{ending.what} Volunteers are still classifying.", remedy)])
        else:
            self._report("state", [(f"{ending.what} The workflow is inactive.", ending.remedy)])

    def _ending(self, plan: Plan, *, has_work: bool) -> Problem | None:
        """Why there is no work. A queue must stay empty for a while, as a new plan may fill it."""
        if plan.spent:
            return Problem("The budget is spent.", "To go on, use `swap-ensemble budget`.")
        now = time.monotonic()
        if has_work or not (self._settings.queue_set and self._listed()):
            self._empty_since = math.inf
            return None
        self._empty_since = min(self._empty_since, now)
        patience = SLOW_ROUNDS * max(self._settings.poll_seconds, self._config.live.review_seconds)
        if now - self._empty_since < patience:
            return None
        return Problem("No subject is left to queue.", "To go on, use `swap-ensemble upload`.")

    def _set_golds(self, plan: Plan, workflow: Resource) -> None:
        if not (training := self._settings.training_sets):
            return
        tests = sorted(linked_sets(workflow).difference(training))
        wanted = gold_settings(plan.training_chances, self._sized(training), self._sized(tests))
        due = any(workflow["configuration"].get(key) != value for key, value in wanted.items())
        if due and self._settings.write:
            self._api.update_workflow(lambda now: {"configuration": now["configuration"] | wanted})
            log.info("Set the training schedule of workflow %s", workflow["id"])
        ends = [plan.training_chances[0], plan.training_chances[-1]]
        unsent = ends if due and not self._settings.write else None
        note_unsent(self._store, f"workflow {workflow['id']}", schedule=unsent)

    def _sized(self, subject_sets: Sequence[int]) -> dict[int, int]:
        """Sizes matter only where several sets share a chance."""
        for each in subject_sets if len(subject_sets) > 1 else ():
            if each not in self._sizes:
                self._sizes[each] = self._api.set_size(each)
        return {each: self._sizes.get(each, 1) for each in subject_sets}

    def _report(self, source: str, problems: Sequence[Sequence[Any]]) -> None:
        report(self._store, self._api.workflow_id, source, problems)
