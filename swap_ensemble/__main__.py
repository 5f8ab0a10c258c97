"""The process that runs a command, without the upkeep that would take a third of a small one."""

import atexit
import gc
import os
import sys

NEW_OBJECTS_PER_COLLECTION = 20_000
"""Enough for the span between two collections to take in an import. Python's own is 700."""


def run() -> None:
    """The console script. ``cli.app.main`` is the same command, for use within a process."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would search every package.
    # Our matrices are small. On a busy machine, threads that spin made a fit five times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _collect_no_imports()
    # This is the last handler to run. After it, Python would only take the libraries apart.
    atexit.register(_leave)
    try:
        from swap_ensemble.cli.app import main

        main()
    except BaseException as ending:
        if not isinstance(ending, SystemExit) or ending.code:
            atexit.unregister(_leave)
        raise


def _collect_no_imports() -> None:
    """Keep the garbage collector off all that is alive just after an import."""
    n_modules = 0

    def spare(*_: object) -> None:
        nonlocal n_modules
        if n_modules != (n_modules := len(sys.modules)):
            gc.freeze()

    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)
    gc.callbacks.append(spare)


def _leave() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(0)


if __name__ == "__main__":
    run()
