"""The course of a rehearsal."""

import math
import random
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swap_ensemble.config import Config
from swap_ensemble.live.store.changes import Budgets
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.web import POSTING
from swap_ensemble.rehearsal import audit
from swap_ensemble.rehearsal.graders import Graders
from swap_ensemble.rehearsal.lead import REVIEW_SECONDS, Lead
from swap_ensemble.rehearsal.process import ServiceProcess
from swap_ensemble.rehearsal.standin.caesar import Caesar
from swap_ensemble.rehearsal.standin.project import EXPERTS, MOBILE, REFINEMENT, WEB
from swap_ensemble.rehearsal.standin.server import StandIn
from swap_ensemble.rehearsal.survey import Survey
from swap_ensemble.rehearsal.volunteers import Cast, Volunteers
from swap_ensemble.rehearsal.weather import Weather

STEP, LAST_STEP = 50, 5
"""Votes at a time: before the budget is reached, and while waiting for the workflow to close."""
STAGES = 10
FIRST_BUDGET = 0.95
"""With changes, each budget starts at this share of what it is later raised to."""
PATIENCE_SECONDS = 90
VOTES_PER_LOOK, FEWEST_LOOKS = 10, 50
GRADED_MEANWHILE = 0.75
"""The share of the graders' budgets that they spend while the crowd votes."""
ON_PHONES = 0.3
EXPERT_IDS = range(10**6, 10**6 + 6)
PASSERS_BY = (None, *range(2 * 10**6, 2 * 10**6 + 4))
"""Those who find the refinement workflow by themselves."""


@dataclass(frozen=True)
class Conditions:
    votes: int = 5000
    kills: int = 0
    changes: bool = False
    rate: float = 500
    seed: int = 0
    looks: int | None = None
    """The experts' budget. With 0 they have no workflow, and candidates are only passed on."""
    refinement: int | None = None
    """The budget of refinement votes. With 0 there is no such workflow."""

    def budgets(self, share: float = 1.0) -> Budgets:
        usual = max(self.votes // VOTES_PER_LOOK, FEWEST_LOOKS)
        sizes = (
            usual if each is None else each for each in (self.votes, self.looks, self.refinement)
        )
        return Budgets(*(math.ceil(share * size) or None for size in sizes))


class Rehearsal:
    """It is audited twice: in full flow, and when the budgets are spent."""

    def __init__(
        self, folder: Path, site: StandIn, survey: Survey, config: Config, conditions: Conditions
    ) -> None:
        self._folder, self._site, self._conditions = folder, site, conditions
        self._rng = random.Random(conditions.seed)
        self._lead = Lead(folder, site, survey, config)
        self._weather = Weather(site, random.Random(self._rng.random()))
        self._crowd = Volunteers(
            site.project,
            self._lead.appearance,
            turns=2 * conditions.votes,
            seed=conditions.seed,
            on_phones=ON_PHONES,
        )
        _, looks, refinement = conditions.budgets()
        stages = ((EXPERTS, looks, lambda: EXPERT_IDS), (REFINEMENT, refinement, self._refiners))
        self._graders = {
            Graders(site.project, workflow, self._lead.is_lens, people, self._rng): budget
            for workflow, budget, people in stages
            if budget
        }
        moments = (self._rng.uniform(0, 0.95 * conditions.votes) for _ in range(conditions.kills))
        self._moments = sorted(moments)
        self._faults: Counter[str] = Counter({"acknowledged votes lost": 0})
        self._n_kills = 0
        self._start_seconds = 0.0

    def run(self, progress: Callable[[str], None]) -> dict[str, Any]:
        lead, token = self._lead, secrets.token_hex(16)
        changing = self._conditions.changes
        with self._weather:
            progress("Launching")
            budgets = self._conditions.budgets(FIRST_BUDGET if changing else 1)
            config = lead.launch(budgets, hold_back=changing)
            self._config = Config.load(config)
            flags, log = ["--state", lead.state, "--config", config], self._folder / "serve.log"
            with ServiceProcess(flags, self._site.environment | {POSTING: token}, log) as service:
                self._service = service
                self._caesar = Caesar(f"{service.address}/caesar/{token}", self._rng)
                self._campaign(progress)
                self._faults["unclean stop"] = service.stop()
        self._count_lost()
        with Store(lead.state) as store:
            outcome, faults = audit.conclusion(
                store, self._site.project, lead, self._cast, self._config
            )
        caesar = self._caesar
        trouble = {
            "kills": self._n_kills,
            "operator's changes": lead.n_changes,
            "repeated posts": caesar.n_posts - len(caesar.acknowledged),
            "posts given up": caesar.n_given_up,
        }
        return outcome | {
            "faults": dict(self._faults) | faults,
            "trouble": trouble | self._weather.counts,
        }

    @property
    def _cast(self) -> list[Cast]:
        return [*self._crowd.cast, *(each for graders in self._graders for each in graders.cast)]

    def _refiners(self) -> list[int | None]:
        return [
            *PASSERS_BY,
            *(user for user, own in self._site.project.user_settings.items() if own),
        ]

    def _campaign(self, progress: Callable[[str], None]) -> None:
        votes, cast = self._conditions.votes, self._crowd.cast
        changes = (
            self._lead.changes(cast, self._conditions.budgets()) if self._conditions.changes else []
        )
        self._start_seconds = self._service.wait_until_up()
        self._settle()
        for stage in range(1, STAGES):
            progress(f"{len(cast):,} votes, served at {self._service.address}")
            self._classify(votes * stage // STAGES, STEP)
            for designator in self._crowd.designators.values():
                designator.expire()
            if changes and stage % 3:
                changes.pop(0)()
        self._faults.update(self._settle())
        self._classify(votes, STEP)
        while self._n_kills < len(self._moments):
            self._kill(again=False)
        progress("Waiting for the workflows to close")
        self._classify(2 * votes, LAST_STEP)
        self._finish_grading()
        self._faults.update(self._settle())

    def _classify(self, until: int, step: int) -> None:
        """Until there are so many classifications, or the workflow is closed for good."""
        crowd, moments = self._crowd, self._moments
        while len(crowd.cast) < until and crowd.turns_left:
            start = time.monotonic()
            self._caesar.add(fresh := crowd.classify(min(step, until - len(crowd.cast))))
            share = GRADED_MEANWHILE * min(len(crowd.cast) / self._conditions.votes, 1)
            for graders, budget in self._graders.items():
                self._caesar.add(graders.grade(int(share * budget) - len(graders.cast)))
            if self._n_kills < len(moments) and moments[self._n_kills] <= len(crowd.cast):
                self._kill(again=self._n_kills + 1 < len(moments) and self._rng.random() < 0.25)
            self._caesar.deliver()
            if not fresh and (any(self._settle().values()) or not self._is_open()):
                return
            time.sleep(max(start + STEP / self._conditions.rate - time.monotonic(), 0))

    def _finish_grading(self) -> None:
        """Until the graders are shown nothing. Some of their looks are repeats."""
        for graders, budget in reversed(self._graders.items()):
            step = max(budget // (2 * STAGES), LAST_STEP)
            while len(graders.cast) < 2 * budget and (fresh := graders.grade(step)):
                self._caesar.add(fresh)
                self._caesar.deliver()
                self._await_review()

    def _await_review(self) -> None:
        """People are slower than the service, however busy this machine is."""
        since = time.time() + REVIEW_SECONDS
        with Store(self._lead.state) as store:
            while store.note("review")["at"] < since and time.time() < since + PATIENCE_SECONDS:
                time.sleep(REVIEW_SECONDS / 2)
        time.sleep(REVIEW_SECONDS)

    def _is_open(self) -> bool:
        return all(self._site.project.workflows[each].resource["active"] for each in (WEB, MOBILE))

    def _kill(self, *, again: bool) -> None:
        """SIGKILL amid posts, and check the log before polling can mend it."""
        service = self._service
        killer = threading.Timer(self._rng.uniform(0, 0.08), service.kill)
        killer.start()
        self._caesar.deliver()
        killer.join()
        self._count_lost()
        if self._rng.random() < 0.5:  # It stays down until Caesar has given up.
            while self._caesar.waiting:
                self._caesar.deliver()
        if again:  # While it starts, or replays the log.
            service.start()
            time.sleep(self._rng.uniform(0.3, 1) * self._start_seconds)
            service.kill()
        self._n_kills += 1 + again
        service.start()
        self._start_seconds = service.wait_until_up()

    def _count_lost(self) -> None:
        with Store(self._lead.state) as store:
            lost = audit.missing(store, self._caesar.acknowledged)
        self._faults["acknowledged votes lost"] += lost

    def _settle(self) -> dict[str, int]:
        """Give the service time to catch up, and return the faults that are left."""
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.2
        while True:
            while self._caesar.waiting:
                self._caesar.deliver()
            time.sleep(pause := min(1.5 * pause, 3))
            with Store(self._lead.state) as store:
                project, cast = self._site.project, self._cast
                found = audit.faults(store, project, self._lead, cast, self._config)
            if not any(found.values()) or time.monotonic() > deadline:
                return {name: int(count) for name, count in found.items()}
