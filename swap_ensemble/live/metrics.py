"""The service's figures, for Prometheus. They are totals only, and name nobody."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from swap_ensemble.live.worker import Worker


class Metrics:
    def __init__(self) -> None:
        self._started_at = time.time()
        self._refused: dict[str, dict[str, float]] = {}
        self._registry = CollectorRegistry()
        common: dict[str, Any] = {"namespace": "swap_ensemble", "registry": self._registry}
        self.messages = Counter(
            "messages", "Messages since the start, by outcome", ["route", "outcome"], **common
        )
        self.commit_seconds = Histogram("commit_seconds", "Time to store a batch", **common)
        self._last_success = Gauge(
            "last_success_timestamp_seconds",
            "When each worker last succeeded",
            ["worker"],
            **common,
        )
        self._gauges = {
            name: Gauge(name, meaning, **common)
            for name, meaning in {
                "votes": "Votes in the log",
                "set_aside": "Messages kept aside",
                "backlog": "Decisions not yet confirmed",
                "backlog_seconds": "Age of the oldest decision not yet confirmed",
                "queue": "Subjects that should be on the platform",
            }.items()
        }

    def refuse(self, cause: str) -> None:
        """Count a post that was turned away for its "secret" or its "size"."""
        self.messages.labels("caesar", "refused").inc()
        now = time.time()
        so_far = self._refused.get(cause, {"count": 0, "since": now})
        tally = so_far | {"count": so_far["count"] + 1, "at": now}
        self._refused = self._refused | {cause: tally}  # A new dict, since other threads read it.

    def accept(self) -> None:
        """Note a post that was let in, so the webhook does not refuse them all."""
        self._refused = {}

    def heartbeat(self) -> dict[str, Any]:
        """What only this process knows: its start, and the refusals since a post was let in."""
        return {"started_at": self._started_at, "refused": self._refused}

    def render(self, status: Mapping[str, Any], workers: Sequence[Worker]) -> bytes:
        values = {
            **status,
            "set_aside": sum(status["set_aside"].values()),
            "queue": status["review"]["queue"] if status["review"] else 0,
        }
        for name, gauge in self._gauges.items():
            gauge.set(values[name])
        for worker in workers:
            self._last_success.labels(worker.name).set(worker.last_success)
        return generate_latest(self._registry)
