"""Where the work on each part runs: this machine's threads, or a Dask cluster."""

import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import pyarrow as pa

from swap_ensemble.errors import SwapEnsembleError, require_extra

T = TypeVar("T")
Progress = Callable[[str], None]

MAX_THREADS = 4
"""Each thread holds a part, so this bounds the memory of a job on a large machine."""


@dataclass(frozen=True)
class Workers:
    """Runs tasks that may be repeated: each only reads, or writes new files in ``scratch``."""

    executor: Executor
    width: int
    scratch: Path
    progress: Progress | None

    def run(self, step: str, tasks: Iterable[Callable[[], T]], n_tasks: int) -> Iterator[T]:
        """The results in order. A task is only taken once there is room for its result."""
        pending: deque[Future[T]] = deque()
        tasks = iter(tasks)
        for done in range(n_tasks):
            while len(pending) <= self.width and (task := next(tasks, None)):
                pending.append(self.executor.submit(task))
            if self.progress and done % max(n_tasks // 10, 4) == 0:
                self.progress(f"{step}, part {done + 1} of {n_tasks}" if done else step)
            yield pending.popleft().result()


@contextmanager
def start_workers(
    near: Path | None = None, scheduler: str | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """Workers with a scratch folder inside ``near``, which is removed however the job ends."""
    with ExitStack() as stack:
        stack.enter_context(_exit_on_sigterm())
        if near:
            near.mkdir(parents=True, exist_ok=True)
        folder = TemporaryDirectory(prefix=".swap-ensemble-", dir=near, ignore_cleanup_errors=True)
        scratch = Path(stack.enter_context(folder)).resolve()
        executor, width = stack.enter_context(
            _cluster(scheduler, scratch) if scheduler else _threads()
        )
        yield Workers(executor, width, scratch, progress)


@contextmanager
def _threads() -> Iterator[tuple[Executor, int]]:
    width = min(pa.cpu_count(), MAX_THREADS)
    executor = ThreadPoolExecutor(width)
    try:
        yield executor, width
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str, scratch: Path) -> Iterator[tuple[Executor, int]]:
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise SwapEnsembleError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give the address that `dask scheduler` printed."
        ) from None
    with client:
        client.wait_for_workers(1)
        if not all(client.run(scratch.is_dir).values()):
            raise SwapEnsembleError(
                f"The Dask workers cannot see {scratch.parent}. "
                "Put the tables and --out on a file system that they all share."
            )
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except KilledWorker:
            raise SwapEnsembleError(
                "Several Dask workers died on the same part. Give each thread 1 GiB of memory."
            ) from None


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Let a batch system's request to stop unwind the job, so that its files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
