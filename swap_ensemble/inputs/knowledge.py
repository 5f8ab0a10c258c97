"""What is known of subjects apart from their votes: priors, scores, features and grades."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.inputs.priors import read_priors
from swap_ensemble.tables import Readable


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
    priors: Readable | None = None,
    scores: Sequence[Readable] | None = None,
    features: Readable | None = None,
    grades: Readable | None = None,
) -> Knowledge:
    """Read the files of ``--priors``, ``--scores``, ``--features`` and ``--grades``."""
    if not (priors or scores or features or grades):
        return Knowledge()
    from swap_ensemble.catalogue import read_features, read_scores

    chances, sample = read_priors(priors) if priors else (None, None)
    return Knowledge(
        chances,
        sample,
        read_scores(scores).table if scores else None,
        read_features(features) if features else None,
        _grades(grades, config or Config()) if grades else None,
    )


def _grades(path: Readable, config: Config) -> pd.Series:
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
