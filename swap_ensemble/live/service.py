"""The parts of the service, and the workers that drive them."""

import logging
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from swap_ensemble.config import Config
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.lag import lags
from swap_ensemble.live.link import Link
from swap_ensemble.live.metrics import Metrics
from swap_ensemble.live.polling import fetch_subjects
from swap_ensemble.live.review import Plan, Reviewer, missing_key
from swap_ensemble.live.scorer import Scorer
from swap_ensemble.live.store.file import Store, StoreError
from swap_ensemble.live.store.log import drop_unsound_blocks, pack
from swap_ensemble.live.store.problems import forget_problems, set_problems
from swap_ensemble.live.store.status import read_status
from swap_ensemble.live.store.subjects import find
from swap_ensemble.live.worker import Worker
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.session import PlatformError

SCORE_SECONDS, CACHE_SECONDS, HEARTBEAT_SECONDS = 0.1, 1.0, 5.0
STOP_SECONDS, LOG_SECONDS = 5.0, 600.0

log = logging.getLogger(__name__)


def share_interpreter() -> None:
    """Tune this process so that background work holds no reply up for long."""
    sys.setswitchinterval(0.0005)  # SQLite gives up Python's lock at each row, and must regain it.


class Service:
    """Votes go to the log and are acknowledged. Everything else follows from the log, later.

    The workers run for the length of a ``with`` block.
    """

    def __init__(self, store: Store, reader: Store, config: Config, api: Zooniverse | None) -> None:
        self.store, self.config = store, config
        self.metrics = Metrics()
        self.intake = Intake(store, config, self.metrics)
        self.scorer = Scorer(store, reader)
        self._reviewer = Reviewer(store, reader, self.scorer, config)
        self._started_at = time.time()
        self._lags: dict[str, str] = {}
        self._cache_checked = False
        self.plan: Plan | None = None
        self._post_error: str | None = None
        self._logged_at = -LOG_SECONDS
        self.workers = [
            Worker("score", self.score, seconds=SCORE_SECONDS),
            Worker("review", self.review, seconds=config.live.review_seconds, rest=4),
            Worker("cache", self.cache, seconds=CACHE_SECONDS),
            Worker("heartbeat", self._beat, seconds=HEARTBEAT_SECONDS),
        ]
        forget_problems(store)
        if api:
            self._link(api)
        if config.zooniverse.sqs_queue:
            self._listen(config.zooniverse.sqs_queue, api)

    def __enter__(self) -> Self:
        for worker in self.workers:
            worker.start()
        return self

    def __exit__(self, *error: object) -> None:
        """Stop. A worker that is still waiting for the platform is left: nothing depends on it."""
        deadline = time.monotonic() + STOP_SECONDS
        for worker in self.workers:
            worker.stopping.set()
        for worker in self.workers:
            worker.join(max(deadline - time.monotonic(), 0))
        with suppress(StoreError):
            self.review(final=True)
            self._beat()

    @property
    def replaying(self) -> bool:
        """Whether the first review is still to come. Votes are accepted meanwhile."""
        return self.plan is None

    def receive_posts(self, bodies: Sequence[bytes]) -> None:
        try:
            self.intake.receive(bodies, "caesar")
        except StoreError as error:
            if str(error) != self._post_error:
                log.error("Refusing posts, which Caesar will send again: %s", error)
            self._post_error = str(error)
            raise
        self._post_error = None

    def score(self) -> None:
        self.scorer.refresh()

    def cache(self) -> bool:
        if not self._cache_checked and (n_lost := drop_unsound_blocks(self.store)):
            log.warning(
                "Rebuilding %d blocks of the cache, which was damaged, from the log", n_lost
            )
        self._cache_checked = True
        return pack(self.store)

    def review(self, *, final: bool = False) -> None:
        self.plan, digest, problems = self._reviewer.review(final=final)
        set_problems(self.store, "review", problems + missing_key(self.store))
        self.store.set_note("review", {"at": time.time(), **digest})
        if time.monotonic() - self._logged_at > LOG_SECONDS:
            self._logged_at = time.monotonic()
            counts = (digest[name] for name in ("votes", "queue", "subjects_retired", "candidates"))
            log.info("%d votes; subjects: %d queued, %d retired, %d candidates", *counts)

    def status(self) -> dict[str, Any]:
        with Store(self.store.path) as store:
            return read_status(store, now=time.time()) | {"errors": self.errors()}

    def errors(self) -> dict[str, str]:
        """What is failing now, by the name of the part."""
        errors = {worker.name: worker.error for worker in self.workers} | {
            "store": self._post_error,
            **self._lags,
        }
        return {name: error for name, error in errors.items() if error}

    def _beat(self) -> None:
        """Tell `status` how this process is doing."""
        settings = self.config.zooniverse
        self._lags = lags(
            self.store, self.scorer.position, settings, since=self._started_at, now=time.time()
        )
        state = {
            **self.metrics.heartbeat(),
            "review_seconds": self.config.live.review_seconds,
            "linked": bool(settings.project),
            "endpoint": settings.endpoint,
            "writing": settings.write,
            "errors": self.errors(),
        }
        self.store.set_note("service", {"at": time.time(), **state})
        self._post_error = None  # The disk has just taken a write.

    def _link(self, api: Zooniverse) -> None:
        link = Link(self.store, self.intake, api, self.config, lambda: self.plan)
        self.workers += link.workers(may_retire=lambda: not self.scorer.stale)

    def _listen(self, url: str, api: Zooniverse | None) -> None:
        from swap_ensemble.zooniverse.sqs import SqsQueue

        queue = SqsQueue(url, timeout=self.config.zooniverse.timeout_seconds)

        def save(bodies: Sequence[bytes]) -> None:
            messages = self.intake.read(bodies, "sqs")
            if api:  # Metadata that came after a subject's first vote would cause a replay.
                bare = {each.classification.subject_id for each in messages if not each.subject}
                with suppress(PlatformError):
                    fetch_subjects(api, self.intake, bare.difference(find(self.store, bare)))
            self.intake.add(messages, "sqs")

        def consume() -> bool:
            queue.consume(save)
            return True

        self.workers.append(Worker("sqs", consume, seconds=self.config.zooniverse.poll_seconds))
