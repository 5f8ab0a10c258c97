"""Time the reading of a large export and of a large vote table, beside DuckDB's bare parse.

Target: an export is read in 1.5 times what DuckDB takes to parse its needed fields and keep none.
"""

import argparse
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from score import export

from swap_ensemble.config import Config
from swap_ensemble.inputs.votes import read_votes
from swap_ensemble.tables import write_table

FIELDS = (
    "classification_id, user_name, user_id, workflow_id, workflow_version, metadata, annotations, "
    "subject_data, subject_ids"
)


def vote_table(folder: Path, rows: int) -> Path:
    """Seven votes a subject, by a volunteer for each 800."""
    if not (path := folder / f"votes-{rows}.csv").exists():
        rng = np.random.default_rng(0)
        sizes = {"subject_id": rows // 7, "volunteer_id": rows // 800, "vote": 2}
        write_table(pd.DataFrame({k: rng.integers(0, n, rows) for k, n in sizes.items()}), path)
    return path


def best(job, repeats: int) -> np.ndarray:
    """The least wall-clock and CPU seconds."""
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        job()
        times.append([time.perf_counter(), time.process_time()] - start)
    return np.min(times, axis=0)


def compare(path: Path, fields: str, repeats: int) -> None:
    query = f"SELECT count(COLUMNS(*)) FROM (SELECT {fields} FROM read_csv(?))"
    bare = best(lambda: duckdb.execute(query, [str(path)]).fetchall(), repeats)
    ours = best(lambda: read_votes([path], Config()), repeats)
    for clock, theirs, seconds in zip(("wall", "CPU"), bare, ours, strict=True):
        ratio = seconds / theirs
        print(f"{path.name}, {clock}: {seconds:.2f} s; DuckDB {theirs:.2f} s; {ratio:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path("benchmark-data"))
    parser.add_argument("--rows", type=int, default=800_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    compare(export(options.dir, options.rows), FIELDS, options.repeats)
    compare(vote_table(options.dir, 5 * options.rows), "*", options.repeats)


if __name__ == "__main__":
    main()
