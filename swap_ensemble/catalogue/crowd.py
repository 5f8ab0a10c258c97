"""A ``score`` folder as one classifier, under whichever of its ids the catalogue uses."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from swap_ensemble.catalogue.sources import Source, stem_of
from swap_ensemble.errors import InputError
from swap_ensemble.ids import among
from swap_ensemble.tables import Readable, TableFile, column_names, file_format, numbers
from swap_ensemble.tables.reader import held

CROWD = "crowd"
"""The name of a ``score`` folder's evidence among the classifiers."""
SUBJECTS = "subjects.csv"


@dataclass(frozen=True)
class Crowd:
    source: Source
    subjects: pd.DataFrame
    """Its test subjects that have votes, by the catalogue's id."""
    golds: pa.Array
    n_unplaced: int
    """Test subjects with votes but without the object id that the join needs."""


def subjects_file(path: Readable) -> Readable | None:
    """The ``subjects.csv`` of a ``score`` folder, given the folder or that file."""
    if not isinstance(path, TableFile):
        path = Path(path, SUBJECTS) if Path(path).is_dir() else Path(path)
        if not path.is_file() or file_format(path) != "text":
            return None
    return path if {"evidence", "n_votes", "gold"} <= set(column_names(path)) else None


def read_crowd(file: Readable, key: str, subjects: pd.DataFrame) -> Crowd:
    """``subjects``, as read from ``file``, identified by the column ``key``."""
    subjects = subjects.assign(
        **{CROWD: numbers(subjects, "evidence", file)}, n_votes=numbers(subjects, "n_votes", file)
    )
    is_gold = subjects["gold"].isin([0, 1])
    voted = subjects[~is_gold & (subjects["n_votes"] > 0)]
    placed = voted.dropna(subset=key)
    if placed.empty:
        raise InputError(f"{file} has no test subject with votes. Leave it out until it has.")
    if key == "object_id":  # An object that was uploaded twice has the evidence of both subjects.
        placed = placed.drop_duplicates()
        totals = placed.groupby(key)[[CROWD, "n_votes"]].transform("sum")
        placed = placed.assign(**totals).drop_duplicates(key)
    # A sim may carry the id of the galaxy that it was painted on, which is a subject of its own.
    golds = subjects[key][is_gold & ~among(subjects[key], placed[key])].dropna()
    rows = pa.Table.from_pandas(placed, preserve_index=False)
    file = Path(file)
    path = file.parent if file.name == SUBJECTS else file
    source = Source(path, stem_of(path), [held(file, rows)], key, is_crowd=True)
    by_id = placed.set_axis(pd.Index(rows[key].to_pandas(), name=None))
    return Crowd(source, by_id, pa.array(golds), int(voted[key].isna().sum()))
