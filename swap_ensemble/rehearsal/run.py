"""The course of a rehearsal."""

import json
import random
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from swap_ensemble.config import Config
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.status import read_status, unsent
from swap_ensemble.live.web import POSTING
from swap_ensemble.rehearsal.audit import audit, missing
from swap_ensemble.rehearsal.process import ServiceProcess
from swap_ensemble.rehearsal.stage import Stage
from swap_ensemble.rehearsal.standin import project as ids
from swap_ensemble.rehearsal.standin.caesar import Caesar
from swap_ensemble.rehearsal.standin.server import StandIn
from swap_ensemble.rehearsal.weather import Weather
from swap_ensemble.tables import write_table

STEP = 50
PATIENCE_SECONDS = 120
METHOD = {"crowd", "retirement", "queue", "training"}


class Rehearsal:
    """Takes only the method from ``config``, so nothing in it can point at a real service."""

    def __init__(
        self, folder: Path, site: StandIn, config: Config, *, votes: int, seed: int
    ) -> None:
        self._folder, self._site, self._budget = folder, site, votes
        self._state = folder / "campaign.db"
        self._rng = random.Random(seed)
        self._stage = Stage(site, votes=votes, seed=seed)
        self._settings = config.model_dump(include=METHOD, exclude_unset=True, exclude_none=True)
        self._settings |= {"live": {"review_seconds": 0.1}, "zooniverse": _link(site)}
        self._n_lost = self._n_kills = 0
        self._start_seconds = 0.0

    def run(self, *, kills: int, rate: float, progress: Callable[[str], None]) -> dict[str, Any]:
        token = secrets.token_hex(16)
        weather = Weather(self._site, random.Random(self._rng.random()))
        with weather, self._launch(token) as service:
            self._start_seconds = service.wait_until_up()
            caesar = Caesar(f"{service.address}/caesar/{token}", self._rng)
            moments = sorted(self._rng.uniform(0, 0.95 * self._budget) for _ in range(kills))
            for tenth in range(1, 11):
                progress(f"{len(self._stage.cast):,} classifications, served at {service.address}")
                self._classify(self._budget * tenth // 10, service, caesar, moments, rate)
            while self._n_kills < kills:
                self._kill(service, caesar, again=False)
            progress("Waiting for the last decisions")
            weather.calm = True
            self._settle(caesar)
            exit_code = service.stop()
        config = Config.parse(self._settings)
        with Store(self._state) as store:
            report = audit(store, self._stage, self._site.project, config, self._budget)
            lost = self._n_lost + missing(store, caesar.acknowledged)
        report["faults"] = {
            "acknowledged votes lost": lost,
            **report["faults"],
            "unclean stop": exit_code,
        }
        repeats = caesar.n_posts - len(caesar.acknowledged)
        return report | {
            "trouble": {"kills": self._n_kills, "repeated posts": repeats, **weather.counts}
        }

    def _launch(self, token: str) -> ServiceProcess:
        config, priors = self._folder / "config.toml", self._folder / "priors.csv"
        config.write_text(
            "".join(
                f"{section}.{key} = {json.dumps(value)}\n"
                for section, values in self._settings.items()
                for key, value in values.items()
            )
        )
        object_ids = self._stage.sky.galaxies["object_id"][self._stage.priors.index]
        write_table(self._stage.priors.to_frame("prob").assign(subject_id=object_ids), priors)
        arguments = ["--state", self._state, "--workflow", ids.WORKFLOW, "--config", config]
        arguments += ["--priors", priors, "--budget", self._budget]
        environ = {**self._site.environment, POSTING: token}
        return ServiceProcess(arguments, environ, self._folder / "serve.log")

    def _classify(
        self, until: int, service: ServiceProcess, caesar: Caesar, kills: list[float], rate: float
    ) -> None:
        stage, last_vote = self._stage, time.monotonic()
        while len(stage.cast) < until and stage.turns_left:
            start = time.monotonic()
            caesar.add(fresh := stage.classify(min(STEP, until - len(stage.cast))))
            if self._n_kills < len(kills) and kills[self._n_kills] <= len(stage.cast):
                again = self._n_kills + 1 < len(kills) and self._rng.random() < 0.25
                self._kill(service, caesar, again=again)
            caesar.deliver()
            if fresh:
                last_vote = time.monotonic()
            elif self._at_rest() or start - last_vote > PATIENCE_SECONDS:
                return
            time.sleep(max(start + STEP / rate - time.monotonic(), 0))

    def _kill(self, service: ServiceProcess, caesar: Caesar, *, again: bool) -> None:
        """SIGKILL amid posts, and check the log before polling can mend it."""
        killer = threading.Timer(self._rng.uniform(0, 0.08), service.kill)
        killer.start()
        caesar.deliver()
        killer.join()
        with Store(self._state) as store:
            self._n_lost += missing(store, caesar.acknowledged)
        if again:  # While it starts, or replays the log.
            service.start()
            time.sleep(self._rng.uniform(0.3, 1) * self._start_seconds)
            service.kill()
        self._n_kills += 1 + again
        service.start()
        self._start_seconds = service.wait_until_up()

    def _settle(self, caesar: Caesar) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (caesar.waiting or not self._at_rest()) and time.monotonic() < deadline:
            caesar.deliver()
            time.sleep(0.1)

    def _at_rest(self) -> bool:
        """Whether every classification is scored, and the platform is as the service wants it."""
        with Store(self._state) as store:
            status = read_status(store, now=time.time())
        review, project = status["review"], self._site.project
        return bool(
            review
            and review["priors"] == len(self._stage.priors)
            and 0 < review["spent"] + review["repeat_views"] == len(self._stage.cast)
            and (status["platform"] or {}).get("plan") == review["fingerprint"]
            and review["queue"] == len(project.sets[ids.QUEUE_SET])
            and not (unsent(status) or project.jobs)
        )


def _link(site: StandIn) -> dict[str, Any]:
    """The settings of a real campaign, but for the addresses and the pace."""
    return {
        "project": ids.PROJECT,
        "write": True,
        "queue_set": ids.QUEUE_SET,
        "pool_set": ids.POOL_SET,
        "training_sets": [ids.TRAINING_SET],
        "candidate_set": ids.CANDIDATE_SET,
        "endpoint": site.address,
        "poll_seconds": 0.1,
        "overlap_seconds": 2.0,
    }
