from pathlib import Path
from typing import Any

from swap_ensemble.catalogue.sort import merge_runs
from swap_ensemble.tables import output_format
from swap_ensemble.tables.writing import write_batches

require_writable = output_format


def write_ranked(runs: Any, finish: Any, path: Path, workers: Any) -> None:
    write_batches(merge_runs(runs, workers), path)
