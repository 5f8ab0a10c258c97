"""Where the work on each part runs: this machine's threads, or a Dask cluster."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from swap_ensemble.errors import SwapEnsembleError, require_extra
from swap_ensemble.tables.threads import ahead, n_threads

T = TypeVar("T")
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Workers:
    """Runs tasks that may be repeated: each only reads, or writes new files in ``scratch``."""

    executor: Executor
    width: int
    scratch: Path
    progress: Progress | None

    def run(self, step: str, tasks: Iterable[Callable[[], T]], n_tasks: int) -> Iterator[T]:
        """The results in order. A task is only taken once there is room for its result."""
        for done, (_, result) in enumerate(ahead(call, tasks, self.executor, self.width)):
            if self.progress and done % max(n_tasks // 10, 4) == 0:
                self.progress(f"{step}, part {done + 1} of {n_tasks}" if done else step)
            yield result.result()


@contextmanager
def start_workers(
    near: Path | None = None, scheduler: str | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """Workers with a scratch folder inside ``near``, which is removed however the job ends."""
    with ExitStack() as stack:
        if near:
            near.mkdir(parents=True, exist_ok=True)
        folder = TemporaryDirectory(prefix=".swap-ensemble-", dir=near, ignore_cleanup_errors=True)
        scratch = Path(stack.enter_context(folder)).resolve()
        if scheduler:
            executor, width = stack.enter_context(_cluster(scheduler, scratch))
        else:
            executor, width = stack.enter_context(ThreadPoolExecutor(n_threads())), n_threads()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)  # This ends any running task.
        yield Workers(executor, width, scratch, progress)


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
