"""Work that threads cannot share, such as drawing, done on the machine's other cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from importlib import import_module
from typing import Any, TypeVar

import pyarrow as pa

from swap_ensemble.errors import SwapEnsembleError

Result = TypeVar("Result")

_POOL: ContextVar[Executor | None] = ContextVar("pool", default=None)


def start(function: Callable[..., Result], *args: Any) -> Callable[[], Result]:
    """Begin ``function(*args)`` in a spare process, and return a call that waits for its result.

    Outside ``spare_processes``, that call does the work itself.
    """
    if pool := _POOL.get():
        return pool.submit(function, *args).result
    return cache(partial(function, *args))


@contextmanager
def spare_processes(most: int, *modules: str) -> Iterator[None]:
    """Up to ``most`` processes for ``start``, which import ``modules`` while they wait.

    There are none on a single core, nor beside other threads, whose locks a copy would inherit.
    """
    if not most or pa.cpu_count() == 1 or threading.active_count() > 1:
        yield
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count := min(most, pa.cpu_count()), initializer=_follow_parent)
    token = _POOL.set(pool)
    try:
        for _ in range(count):
            pool.submit(_import, modules)
        yield
    except BrokenExecutor:
        raise SwapEnsembleError(
            "A process of this command was killed, perhaps for lack of memory. "
            "Set OMP_NUM_THREADS=1 to run it in one."
        ) from None
    finally:
        _POOL.reset(token)
        pool.shutdown(cancel_futures=True)


def _import(modules: tuple[str, ...]) -> None:
    for name in modules:
        import_module(name)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def leave_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parent = multiprocessing.parent_process()
    threading.Thread(target=leave_with, args=[parent], daemon=True).start()
