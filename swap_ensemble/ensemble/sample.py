"""What an ensemble is given, checked once and turned into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.columns import is_score_name
from swap_ensemble.errors import InputError
from swap_ensemble.ids import ids_like


@dataclass(frozen=True)
class Sample:
    """The subjects to learn from, graded or not."""

    names: list[str]
    scores: Floats
    """Shape (n_classifiers, n_subjects), NaN where a classifier never saw a subject."""
    truth: Floats
    """The probability of being a lens, usually 0 or 1, and NaN where unknown."""
    weight: Floats
    """How many of the survey's subjects each one stands for."""
    inclusion: Floats | None
    """The chance that each graded subject had of being graded, NaN where that is not known."""

    @property
    def graded(self) -> Bools:
        return ~np.isnan(self.truth)

    @property
    def graded_weight(self) -> Floats:
        """How many subjects each graded one stands for, the ungraded included where known."""
        chance = 1 if self.inclusion is None else np.nan_to_num(self.inclusion, nan=1)
        return (self.weight / chance)[self.graded]

    @classmethod
    def of(
        cls,
        scores: Any,
        truth: Any,
        weight: Any,
        inclusion: Any,
        config: EnsembleConfig,
        names: Sequence[str] | None = None,
    ) -> Self:
        """``names`` are the classifiers: by default, all columns but ids, positions and grades."""
        table = as_table(scores)
        names = list(filter(is_score_name, table.columns) if names is None else names)
        if not names or table.empty:
            raise InputError("No scores. Give a row per subject and a column per classifier.")
        labels = truth_of(truth, scores, config)
        inclusion = None if config.unlisted == "non-lens" else inclusion
        weight = np.ones(len(table)) if weight is None else per_subject(weight, scores, "weights")
        if not (np.isfinite(weight) & (weight >= 0)).all():
            raise InputError("Every subject's weight must be a number, 0 or above.")
        if inclusion is not None:
            inclusion = per_subject(inclusion, scores, "inclusion probabilities")
            inclusion = np.where(np.isnan(labels), np.nan, inclusion)
            if ((inclusion <= 0) | (inclusion > 1)).any():
                raise InputError("An inclusion probability must be above 0 and at most 1.")
        rows = slice(None) if weight.all() else weight > 0
        return cls(
            names,
            np.stack(columns_of(table, names))[:, rows],
            labels[rows],
            weight[rows],
            None if inclusion is None else inclusion[rows],
        )


def truth_of(truth: Any, scores: Any, config: EnsembleConfig) -> Floats:
    """Each row's truth, NaN where unknown. So is -1, as in scikit-learn's partial labels."""
    labels = per_subject(truth, scores, "truth")
    labels = np.where(labels == -1, np.nan, labels)
    if ((labels < 0) | (labels > 1)).any():
        raise InputError("The truth must be 1 for a lens, 0 for a non-lens, or NaN if unknown.")
    return np.nan_to_num(labels) if config.unlisted == "non-lens" else labels


def as_table(scores: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """``scores`` with text column names. An array's columns are ``names``, else x0, x1..."""
    if isinstance(scores, pd.DataFrame):
        table = scores.rename(columns=str)
        if table.columns.has_duplicates:
            raise InputError("Two classifiers have the same name. Rename one of the columns.")
        return table
    array = np.asarray(scores)
    if array.ndim != 2 or (names is not None and array.shape[1] != len(names)):
        wanted = "n_classifiers" if names is None else len(names)
        raise InputError(f"Scores must have shape (n_subjects, {wanted}), not {array.shape}.")
    return pd.DataFrame(array, columns=names or [f"x{i}" for i in range(array.shape[1])])


def columns_of(table: pd.DataFrame, names: Sequence[str]) -> list[Floats]:
    """The scores of the named classifiers."""
    if absent := [name for name in names if name not in table]:
        raise InputError(
            f"The scores have no column {', '.join(map(repr, absent))}, which the model uses. "
            "Add it, left empty if that classifier saw none of these subjects."
        )
    return [_numbers(table[name], f"The scores of {name!r}") for name in names]


def per_subject(values: Any, scores: Any, what: str) -> Floats:
    """One number per row of ``scores``. A Series meets a DataFrame by id, and all else by row."""
    if isinstance(values, pd.Series) and isinstance(scores, pd.DataFrame):
        if not _shares_rows(values, scores):
            values = _by_id(values, pd.Index(scores.get("subject_id", scores.index)), what)
        return _numbers(values, f"The {what}")
    values, size = (
        values if isinstance(values, pd.Series) else np.asarray(values),
        len(as_table(scores)),
    )
    if values.shape != (size,):
        raise InputError(
            f"The {what} must have shape ({size},), not {values.shape}. Give NaN where it is "
            "unknown, or a Series by id beside a DataFrame of scores."
        )
    return _numbers(pd.Series(values), f"The {what}")


def _shares_rows(values: pd.Series, table: pd.DataFrame) -> bool:
    by_id_column = "subject_id" in table and values.index.name == "subject_id"
    return not by_id_column and values.index.equals(table.index)


def _by_id(values: pd.Series, ids: pd.Index, what: str) -> pd.Series:
    by_position = values.index.name is None and values.index.equals(pd.RangeIndex(len(values)))
    if by_position and not ids.isin(values.index).all():
        raise InputError(
            f"The {what} has {len(values):,} rows that are numbered from 0, and the scores' "
            f"{len(ids):,} are not numbered alike. Index it by id, and call that `subject_id`."
        )
    if values.index.has_duplicates:
        repeated = values.index[values.index.duplicated()][0]
        raise InputError(f"Subject {repeated} is in the {what} twice. Keep one entry for it.")
    rows = values.index.get_indexer(ids)
    if (rows < 0).all():
        rows = values.index.get_indexer(ids_like(ids, values.index))
    if (rows < 0).all():
        raise InputError(f"No subject of the scores is in the {what}. Index both by subject id.")
    return pd.Series(np.append(_numbers(values, f"The {what}"), np.nan)[rows])


def _numbers(column: pd.Series, what: str) -> Floats:
    if column.dtype.kind == "c":
        raise InputError(f"{what} must be real numbers. Complex data not supported.")
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}.") from None


def require_both_classes(truth: Floats) -> None:
    """Fail unless there are lenses and non-lenses to tell apart."""
    n_graded, n_lenses = int((~np.isnan(truth)).sum()), np.nansum(truth)
    if n_lenses in (0, n_graded):
        remedy = "Add grades of both kinds, or check the threshold on the grades."
        if 0 < n_graded == n_lenses < truth.size:
            remedy = "List non-lenses too, or count all others as such with `--unlisted non-lens`."
        raise InputError(
            f"Cannot calibrate: {n_lenses:.0f} of {n_graded} graded subjects are lenses. {remedy}"
        )
