"""Time a whole process, and find its peak memory."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

SWAP_ENSEMBLE = (sys.executable, "-m", "swap_ensemble")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.1f} s CPU), {self.mebibytes:.0f} MiB"


def measure(*command: object, repeats: int = 1) -> Cost:
    """The cost of the median run of ``command``, by wall time."""
    return sorted(_run([str(word) for word in command]) for _ in range(repeats))[repeats // 2]


def apart(make: Callable[..., None], *arguments: object) -> None:
    """Make large inputs in another process: Linux starts a child's peak memory at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(make, *arguments).result()


def _run(command: list[str]) -> Cost:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(command, **quiet)
    with process.stderr:
        messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{messages}")
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
