"""Write a ranked catalogue one stretch at a time."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from swap_ensemble.catalogue.sort import Run, merge_runs
from swap_ensemble.catalogue.workers import Workers
from swap_ensemble.errors import InputError
from swap_ensemble.tables import output_format, write_table

MAX_FITS_ROWS = 5_000_000
"""A FITS table is written in one go."""

Finish = Callable[[pa.Table], pa.Table]


def require_writable(path: Path, n_rows: int) -> None:
    if output_format(path) == "fits" and n_rows > MAX_FITS_ROWS:
        raise InputError(
            f"A FITS catalogue is limited to {MAX_FITS_ROWS:,} rows, and this one has "
            f"{n_rows:,}. End --out in .parquet or .csv."
        )


def write_ranked(runs: Sequence[Run], finish: Finish, path: Path, workers: Workers) -> None:
    """Merge ``runs`` into the file ``path``. ``finish`` gives each stretch its final columns."""
    kind = output_format(path)
    if kind == "parquet":
        _write_parquet(merge_runs(runs, finish, workers), path)
    elif kind == "fits":
        write_table(_frame(pa.concat_tables(merge_runs(runs, finish, workers))), path)
    else:
        ending = ".tsv" if path.name.lower().removesuffix(".gz").endswith(".tsv") else ".csv"
        encode = partial(_write_stretch, finish, workers.scratch, ending)
        _join_text(merge_runs(runs, encode, workers), path)


def _write_parquet(stretches: Iterator[pa.Table], path: Path) -> None:
    first = next(stretches)
    # Ids and probabilities neither repeat nor compress, and trying takes longer than the ranking.
    options = {"use_dictionary": False, "compression": None, "write_statistics": ["rank"]}
    with parquet.ParquetWriter(path, first.schema, **options) as file:
        for stretch in chain([first], stretches):
            file.write_table(stretch, row_group_size=max(len(stretch), 1))


def _write_stretch(finish: Finish, folder: Path, ending: str, rows: pa.Table) -> Path:
    path = folder / f"{uuid4().hex}{ending}"
    write_table(_frame(finish(rows)), path)
    return path


def _join_text(stretches: Iterator[Path], path: Path) -> None:
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as whole:
        for number, stretch in enumerate(stretches):
            with stretch.open("rb") as file:
                if number:
                    file.readline()
                shutil.copyfileobj(file, whole, 2**22)
            stretch.unlink()


def _frame(rows: pa.Table) -> pd.DataFrame:
    return rows.to_pandas(types_mapper=pd.ArrowDtype)
