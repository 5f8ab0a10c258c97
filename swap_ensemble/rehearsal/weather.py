"""What goes wrong with the stand-in during a rehearsal."""

import random
import threading
from collections import Counter
from typing import Self

from swap_ensemble.rehearsal.standin.server import Fault, StandIn

TICK_SECONDS = 0.1
OUTAGE, REVOCATION = 0.02, 0.02
"""The chance in each tick that an outage begins, and that every token is revoked."""
LOST_REPLY, CONFLICT = 0.002, 0.2
"""The chance that a reply is lost, and that linking subjects meets a locked row."""


class Weather(threading.Thread):
    """For the length of a ``with`` block: late background jobs, and faults."""

    def __init__(self, site: StandIn, rng: random.Random) -> None:
        super().__init__(daemon=True)
        self._site, self._rng = site, rng
        self._outage_ticks = 0
        self._done = threading.Event()
        self.counts: Counter[str] = Counter()

    def __enter__(self) -> Self:
        self._site.fault = self._fault
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self.join()

    def run(self) -> None:
        while not self._done.wait(TICK_SECONDS):
            self._site.project.settle()
            self._outage_ticks -= 1
            if self._happens("outages", OUTAGE):
                self._outage_ticks = self._rng.randint(2, 8)
            if self._happens("expired tokens", REVOCATION):
                self._site.tokens.clear()

    def _fault(self, call: str) -> Fault | None:
        if self._outage_ticks > 0:
            return "outage"
        if call.endswith("/links/subjects") and self._happens("conflicts", CONFLICT):
            return "conflict"
        return "lost reply" if self._happens("lost replies", LOST_REPLY) else None

    def _happens(self, name: str, chance: float) -> bool:
        happens = self._rng.random() < chance
        self.counts[name] += happens
        return happens
