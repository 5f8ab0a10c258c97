"""Tables of scores, and values for their rows, as a caller gives them.

One rule matches the truth, weights and inclusion probabilities to the scores: a Series beside a
DataFrame goes by id, and all else by row. Messages keep the phrases that scikit-learn looks for.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.errors import InputError
from swap_ensemble.ids import USUAL_IDS, ids_like


class NotNumbersError(InputError, TypeError):
    """A column holds words or objects."""


def as_table(scores: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """``scores`` with text column names. An array's columns are ``names``, else x0, x1..."""
    if isinstance(scores, pd.DataFrame):
        table = scores.rename(columns=str)
        if table.columns.has_duplicates:
            raise InputError("Two classifiers have the same name. Rename one of the columns.")
        return table
    if hasattr(scores, "toarray"):
        raise InputError("The scores are a sparse matrix. Give a dense one, with NaN in its gaps.")
    array = np.asarray(scores)
    if array.ndim != 2:
        raise InputError(
            f"Scores must have shape (n_subjects, n_classifiers), not {array.shape}. Reshape your "
            "data, or give a DataFrame."
        )
    if not (width := array.shape[1]):
        raise InputError(
            f"The scores have 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if names is not None and width != len(names):
        raise InputError(
            f"X has {width} features, but Ensemble is expecting {len(names)} features as input: "
            f"{', '.join(names)[:300]}."
        )
    return pd.DataFrame(array, columns=names or [f"x{i}" for i in range(width)])


def columns_of(table: pd.DataFrame, names: Sequence[str]) -> list[Floats]:
    """The scores of the named classifiers."""
    if absent := [name for name in names if name not in table]:
        raise InputError(
            f"The scores have no column {', '.join(map(repr, absent))}, which the model uses. "
            "Add it, left empty if that classifier saw none of these subjects."
        )
    return [_numbers(table[name], f"The scores of {name!r}") for name in names]


def truth_of(truth: Any, scores: Any, config: EnsembleConfig) -> Floats:
    """Each row's truth, NaN where unknown. So is -1, as in scikit-learn's partial labels."""
    if truth is None:
        raise InputError("Ensemble requires y to be passed, but the target y is None.")
    labels = per_subject(truth, scores, "truth")
    labels = np.where(labels == -1, np.nan, labels)
    for stray in labels[(labels < 0) | (labels > 1)][:1]:
        raise InputError(
            f"The truth holds {stray:g}. Only binary classification is supported. Give 1 for a "
            "lens, 0 for a non-lens, and NaN or -1 if unknown, and cut a continuous grade first. "
            "With partial truth, cross_val_predict needs its default method."
        )
    return np.nan_to_num(labels) if config.unlisted == "non-lens" else labels


def per_subject(values: Any, scores: Any, what: str) -> Floats:
    """One number for each row of ``scores``, and NaN for a row that a Series does not name."""
    values = _flattened(
        values if isinstance(values, pd.Series | pd.DataFrame) else np.asarray(values)
    )
    if isinstance(values, pd.Series) and isinstance(scores, pd.DataFrame):
        numbers = _numbers(values, f"The {what}")
        return np.append(numbers, np.nan)[_rows(values.index, scores, what)]
    if values.shape != (size := len(as_table(scores)),):
        raise InputError(
            f"The {what} must have shape ({size},), not {values.shape}. Give NaN where it is "
            "unknown, or a Series by id beside a DataFrame of scores. A pipeline keeps the ids "
            'after `set_output(transform="pandas")`.'
        )
    return _numbers(pd.Series(values), f"The {what}")


def _flattened(values: Any) -> Any:
    if values.shape[1:] != (1,):
        return values
    from sklearn.exceptions import DataConversionWarning

    message = "A column-vector y was passed when a 1d array was expected. Its column is used."
    warnings.warn(message, DataConversionWarning, stacklevel=2)
    return values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]


def _rows(labels: pd.Index, table: pd.DataFrame, what: str) -> Ints:
    """The place among ``labels`` of each row of ``table``, or -1.

    The ids are in the column that has the name of ``labels``. Without one, they are in the index
    or in a column of ids, whichever accounts for more of the labels.
    """
    named = labels.name in table
    if not named and labels.equals(table.index):
        return np.arange(len(table))
    if labels.has_duplicates:
        repeated = labels[labels.duplicated()][0]
        raise InputError(f"Subject {repeated} is in the {what} twice. Keep one entry for it.")
    columns = [labels.name] if named else [name for name in USUAL_IDS if name in table]
    places = [pd.Index(table[name]) for name in columns]
    if not named and not (columns and labels.name and table.index.name is None):
        places.append(table.index)
    found = sorted((_find(labels, ids) for ids in places), key=lambda rows: (rows < 0).sum())
    rows, n_found = found[0], np.sum(found[0] >= 0)
    if labels.name is None and labels.equals(pd.RangeIndex(len(labels))) and n_found < len(table):
        raise InputError(
            f"The {what} has {len(labels):,} rows that are numbered from 0, and the scores' "
            f"{len(table):,} are not numbered alike. Index it by id, and call that `subject_id`."
        )
    if not n_found:
        raise InputError(f"No subject of the scores is in the {what}. Index both by subject id.")
    if any(np.sum(other >= 0) == n_found and (other != rows).any() for other in found[1:]):
        raise InputError(
            f"The index of the {what} could mean the scores' index or their {columns[0]}. Make "
            "the ids the index of both."
        )
    return rows


def _find(labels: pd.Index, ids: pd.Index) -> Ints:
    rows = labels.get_indexer(ids)
    return rows if (rows >= 0).any() else labels.get_indexer(ids_like(ids, labels))


def _numbers(column: pd.Series, what: str) -> Floats:
    if column.dtype.kind == "c":
        raise InputError(f"{what} must be real numbers. Complex data not supported.")
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise NotNumbersError(f"{what} must be numbers: {error}.") from None
