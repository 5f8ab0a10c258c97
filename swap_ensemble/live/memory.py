"""Handing freed memory back to the system."""

import ctypes
import sys

import pyarrow as pa


def release_memory() -> None:
    """Arrow and glibc keep what a thread has freed, where no other thread can use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
