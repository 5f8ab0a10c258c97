"""The process that runs a command."""

import gc
import sys

NEW_OBJECTS_PER_COLLECTION = 20_000
"""Enough for the span between two collections to take in an import. Python's own is 700."""


def run() -> None:
    """Run the command. Python would spend a fifth of a small one seeking garbage in libraries."""
    n_modules = 0

    def spare_imports(*_: object) -> None:
        nonlocal n_modules
        if n_modules != (n_modules := len(sys.modules)):
            gc.freeze()

    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)
    gc.callbacks.append(spare_imports)
    from swap_ensemble.cli.app import main

    try:
        main()
    finally:
        gc.freeze()  # The interpreter collects again as it ends.


if __name__ == "__main__":
    run()
