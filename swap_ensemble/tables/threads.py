"""Work ahead of a loop, in threads and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4
"""Each thread holds some rows, so this bounds the memory of a job on a large machine."""


def n_threads() -> int:
    return min(pa.cpu_count(), MAX_THREADS)


def ahead(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    executor: Executor | None = None,
    width: int = 0,
) -> Iterator[tuple[Item, Future[Result]]]:
    """Each item in order, with the call on it. At most ``width`` later ones have been started."""
    width = width or n_threads()
    started: deque[tuple[Item, Future[Result]]] = deque()
    with nullcontext(executor) if executor else ThreadPoolExecutor(width) as pool:
        try:
            for item in items:
                started.append((item, pool.submit(function, item)))
                if len(started) > width:
                    yield started.popleft()
            while started:
                yield started.popleft()
        finally:
            for _, future in started:
                future.cancel()
