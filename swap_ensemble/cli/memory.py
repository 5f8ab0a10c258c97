"""How a command takes memory: with or without a cap on address space, such as `ulimit -v`."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from swap_ensemble.errors import SwapEnsembleError

LEAST_BYTES = 800 * 2**20
"""Measured: the libraries alone map about 650 MiB."""
_BYTES_A_THREAD = 2**30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From glibc's malloc.h.
_SYMPTOMS = ("can't start new thread", "failed to map segment", "allocate memory", "shared object")


@contextmanager
def within_memory_limit() -> Iterator[None]:
    """Keep the libraries from reserving what they will not use, and name a lack of memory."""
    limit = _limit()
    remedy = "Raise the limit (`ulimit -v`, or the batch job's memory), or use a larger machine."
    if limit and limit < LEAST_BYTES:
        raise SwapEnsembleError(
            f"Memory is limited to {limit >> 20} MiB, and {LEAST_BYTES >> 20} are needed. {remedy}"
        )
    if limit:
        _reserve_little(limit)
    try:
        yield
    except (MemoryError, ImportError, RuntimeError, OSError) as error:
        if isinstance(error, MemoryError) or (limit and any(s in str(error) for s in _SYMPTOMS)):
            under = f" under the limit of {limit >> 20:,} MiB" if limit else ""
            raise SwapEnsembleError(f"Out of memory{under}. {remedy}") from None
        raise


def reuse_freed_memory() -> None:
    """Unless memory is capped, keep what is freed for a while. The system zeroes every new page.

    That took a seventh of `apply`. It must be called before Arrow is imported.
    """
    if sys.platform == "linux" and not _limit():
        os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")  # milliseconds
        _set_malloc(_M_MMAP_THRESHOLD, 32 * 2**20)  # the most that glibc allows
        _set_malloc(_M_TRIM_THRESHOLD, 128 * 2**20)


def _set_malloc(option: int, value: int) -> None:
    with suppress(AttributeError):  # Not every C library has it.
        ctypes.CDLL(None).mallopt(option, value)


def _limit() -> int | None:
    if sys.platform != "linux":
        return None
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)


def _reserve_little(limit: int) -> None:
    """Arrow's allocator reserves 1 GiB, malloc 64 MiB a thread, and OpenBLAS more for each core."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    threads = min(max(limit // _BYTES_A_THREAD, 1), len(os.sched_getaffinity(0)))
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))  # Arrow and our workers follow it.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    _set_malloc(_M_ARENA_MAX, 1)
    import numpy as np
    from scipy.linalg import blas

    # OpenBLAS tries for ever to get its buffer, so both copies take theirs while there is room.
    square = np.ones((256, 256))
    blas.dgemm(1.0, square @ square, square)
