"""A fitted ensemble as a JSON file."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from swap_ensemble import __version__
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.output import output_file

MAX_BYTES = 256 * 2**20  # A classifier takes 30 kB, and format 1 took 98 MB for 200.


def write_model(
    ensemble: Ensemble, path: Path | str, *, inputs: Iterable[Path] = (), **facts: Any
) -> None:
    """Save ``ensemble`` with a record of what it learnt from, whole or not at all."""
    inputs = list(inputs)
    record = {"version": __version__, "inputs": [str(source) for source in inputs], **facts}
    with output_file(Path(path), inputs=inputs) as partial:
        stored = {"summary": record, **ensemble.to_dict()}
        partial.write_text(json.dumps(stored) + "\n", encoding="utf-8")


def read_model(path: Path | str) -> Ensemble:
    """The ensemble that ``write_model`` saved."""
    path = Path(path)
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a model. Give the JSON file that `ensemble fit` wrote.")
    try:
        return Ensemble.from_dict(json.loads(path.read_bytes()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a whole JSON model ({error}). Give the file that `ensemble fit` wrote."
        ) from None
