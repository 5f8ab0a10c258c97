"""A step that is repeated for as long as the service runs, whatever goes wrong."""

import logging
import threading
import time
from collections.abc import Callable

from swap_ensemble.errors import SwapEnsembleError

LONGEST_REST = 10.0  # seconds; chosen: a step that met a replay must not rest for minutes after it

log = logging.getLogger(__name__)


def backoff(first: float, failures: int) -> float:
    """Seconds to wait, doubling with each of the first five failures.

    >>> [backoff(10, failures) for failures in (0, 1, 2, 1000)]
    [10.0, 20.0, 40.0, 320.0]
    """
    return first * 2.0 ** min(failures, 5)


class Worker(threading.Thread):
    """Calls ``step`` every ``seconds``, or at once when it returns that it has more to do.

    ``rest`` stretches the pause to that many times the step's own duration, up to a limit.
    """

    def __init__(
        self, name: str, step: Callable[[], bool | None], *, seconds: float, rest: float = 0
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._step, self._seconds, self._rest = step, seconds, rest
        self._failures = 0
        self.stopping = threading.Event()
        self.error: str | None = None
        self.last_success = time.time()

    def run(self) -> None:
        while not self.stopping.wait(self.attempt()):
            pass

    def attempt(self) -> float:
        """Take one step, and return how long to pause."""
        start = time.monotonic()
        try:
            more = self._step()
        except Exception as error:
            expected = isinstance(error, SwapEnsembleError)
            message = str(error) if expected else repr(error)
            if message != self.error and not self.stopping.is_set():
                log.error(
                    "%s failed, and will retry: %s", self.name, message, exc_info=not expected
                )
            self.error = message
            self._failures += 1
            return backoff(self._seconds, self._failures - 1)
        if self.error:
            log.info("%s works again, after %d failures", self.name, self._failures)
        self.error, self._failures, self.last_success = None, 0, time.time()
        rest = min(self._rest * (time.monotonic() - start), LONGEST_REST)
        return 0 if more else max(self._seconds, rest)
