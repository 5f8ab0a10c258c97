"""Loops that numba compiles on first use, and that later runs load from its cache."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import is_jitted

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiler(**options: Any) -> Callable[[Loop], Loop]:
    """A decorator like ``njit(cache=True, **options)``, for loops that let other threads run."""

    def decorate(function: Loop) -> Loop:
        loop: Any = njit(nogil=True, error_model="numpy", **options)(function)
        loop._cache = _Cache(function)
        return loop

    return decorate


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first load its whole compiler, which takes a quarter of a small `score`."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """numba would miss a change to a function that the loop calls in another file."""
        called = filter(is_jitted, self._py_func.__globals__.values())
        files = sorted({inspect.getfile(function.py_func) for function in called})
        return super()._index_key(sig, codegen), *(crc32(Path(f).read_bytes()) for f in files)
