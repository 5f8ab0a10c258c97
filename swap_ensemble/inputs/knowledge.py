"""What is known of subjects apart from their votes: priors, scores, features and grades."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.config import Config
from swap_ensemble.inputs.priors import read_priors_and_sample
from swap_ensemble.tables.cells import stacked

_CELLS_AT_A_TIME = 2**21


class Knowledge(NamedTuple):
    """As ``Campaign`` takes them. Each is indexed by the ids of its own file, or is None."""

    priors: pd.Series | None = None
    sample: pd.Series | None = None
    """The inclusion probability of each subject that the priors' list drew at random."""
    scores: pd.DataFrame | None = None
    features: pd.DataFrame | None = None
    grades: pd.Series | None = None
    """Letters, or 0 and 1."""


def read_knowledge(
    config: Config | None = None,
    *,
    priors: Path | None = None,
    scores: Sequence[Path] | None = None,
    features: Path | None = None,
    grades: Path | None = None,
) -> Knowledge:
    """Read the files of ``--priors``, ``--scores``, ``--features`` and ``--grades``."""
    chances, sample = read_priors_and_sample(priors) if priors else (None, None)
    return Knowledge(
        chances,
        sample,
        _scores(scores) if scores else None,
        _features(features) if features else None,
        _grades(grades, config or Config()) if grades else None,
    )


def _scores(paths: Sequence[Path]) -> pd.DataFrame:
    """The tables joined by id, with the columns that ``ensemble fit`` takes for classifiers."""
    from swap_ensemble.catalogue import read_scores

    return read_scores(paths).table


def _features(path: Path) -> pd.DataFrame:
    """The same columns of one table. It may be wide, so it is held once, in single precision."""
    from swap_ensemble.catalogue.pieces import Wanted
    from swap_ensemble.catalogue.sources import open_sources

    source, *others = open_sources([path], [])
    if others or not source.classifiers:  # A folder to join, or a table to refuse.
        return _scores([path]).astype(np.float32)
    wanted = Wanted(source.id, {source.headers[name]: name for name in source.classifiers})
    ids, parts = [], []
    for rows in source.read(wanted, _CELLS_AT_A_TIME // len(wanted.scores) + 1):
        ids.append(pa.table({"subject_id": rows[0]}))
        parts.append(np.stack([c.to_numpy() for c in rows.columns[1:]], axis=1, dtype=np.float32))
    index = pd.Index(stacked(ids).to_pandas()["subject_id"])
    values, stop = np.empty((len(index), len(wanted.scores)), np.float32), len(index)
    while parts:
        values[stop - len(parts[-1]) : stop] = parts[-1]
        stop -= len(parts.pop())
    return pd.DataFrame(values, index, [*wanted.scores], copy=False)


def _grades(path: Path, config: Config) -> pd.Series:
    """By object where the table names it, since experts see subjects of their own.

    An object that was graded as several subjects takes its best grade.
    """
    from swap_ensemble.inputs.truth import read_truth

    table = read_truth(path, config.ensemble).dropna(subset="truth")
    lettered = "grade" in table and table["grade"].notna().all()
    grades = table["grade"] if lettered else table["truth"].astype(int)
    if "object_id" in table and table["object_id"].notna().any():
        objects = table["object_id"].astype(object)
        ids = objects.where(objects.notna(), table.index.astype(object)).infer_objects()
        grades = grades.groupby(ids.to_numpy(), sort=False).agg("min" if lettered else "max")
    return grades.rename("grade").rename_axis("subject_id")
