"""What a caller gives a campaign, checked once."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.grading.scale import grade_of
from swap_ensemble.ids import Ids, as_ids

VOTE_COLUMNS = ("subject_id", "volunteer_id", "vote")
MOST_FEATURES = 2048  # a ResNet-50's embedding. A refit's time grows as the square
# What an earlier skill is worth on non-lenses and on lenses: a share of the volunteer's votes, but
# no more than a few sessions can overturn, since the images and the person may have changed.
CARRIED_SHARES, MOST_CARRIED = (0.5, 0.1), (50.0, 20.0)
_BLOCK = 16_384  # rows copied at a time, which keeps the copy in the processor's cache


class Listing(NamedTuple):
    """What is known of subjects before any vote. Each part has its own index, and may be empty."""

    priors: pd.Series
    scores: pd.DataFrame
    features: pd.DataFrame
    sample: pd.Series
    """The inclusion probability of each subject of a random sample."""

    @classmethod
    def checked(
        cls,
        priors: pd.Series | None = None,
        scores: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        sample: pd.Series | None = None,
    ) -> "Listing":
        return cls(
            _probabilities(priors, "prior"),
            _numbers(scores, "scores", np.float64),
            _features(features),
            _probabilities(sample, "inclusion probability").dropna(),
        )


class Inputs(NamedTuple):
    """What a campaign starts from."""

    config: Config
    listing: Listing
    golds: pd.Series
    hard: Ids
    banned: Ids
    budget: int | None
    skills: pd.DataFrame
    """``p_dud``, ``p_lens`` and ``n_votes`` by volunteer."""

    def replaced(self, **changes: Any) -> "Inputs":
        """A copy with these arguments of ``Campaign`` checked and put in."""
        given = {name: changes.pop(name) for name in Listing._fields if name in changes}
        new = Listing.checked(**given)
        listing = self.listing._replace(**{name: getattr(new, name) for name in given})
        checks = {
            "config": lambda config: config or Config(),
            "golds": checked_golds,
            "hard": lambda ids: as_ids(ids, "hard sim's id"),
            "banned": lambda ids: as_ids(ids, "banned volunteer's id"),
            "budget": checked_budget,
            "skills": _checked_skills,
        }
        if unknown := sorted(set(changes) - set(checks)):
            raise TypeError(f"Campaign has no argument {unknown[0]!r}")
        checked = {name: checks[name](value) for name, value in changes.items()}
        return self._replace(listing=listing, **checked)

    @classmethod
    def blank(cls) -> "Inputs":
        nobody = np.zeros(0, np.int64)
        listing, golds, skills = Listing.checked(), checked_golds(None), _checked_skills(None)
        return cls(Config(), listing, golds, nobody, nobody, None, skills)


def checked_budget(budget: float | None) -> int | None:
    if budget is not None and not (isinstance(budget, Real) and 1 <= budget < np.inf):
        raise InputError(f"The budget is {budget!r}. Give a positive number of votes.")
    return None if budget is None else int(budget)


def checked_grades(grades: pd.Series, config: Config) -> pd.Series:
    """1 for a lens, -1 for a non-lens and 0 for no grade, by subject id."""
    grades = _by_subject(grades, "grade")
    grade_c = {"lens": 1, "non-lens": -1, "omit": 0}[config.ensemble.grade_c]
    by_letter = {"A": 1, "B": 1, "C": grade_c, "X": -1}
    signs = grades.astype(object).map(grade_of).map(by_letter).astype(float)
    signs = signs.fillna(pd.to_numeric(grades, errors="coerce").astype(float).map({0: -1, 1: 1}))
    _refuse(grades, (signs.isna() & grades.notna()).to_numpy(), "grade", "A, B, C or X, or 0 or 1")
    return signs.fillna(0).astype(np.int8)


def checked_golds(golds: pd.Series | None) -> pd.Series:
    """True for a sim and False for a dud, by subject id."""
    golds = _by_subject(golds, "gold").dropna()
    return pd.Series(_binary(golds, "gold"), golds.index)


def checked_votes(votes: pd.DataFrame) -> Bools:
    """Which of ``votes`` are yes."""
    if missing := sorted(set(VOTE_COLUMNS).difference(votes.columns.tolist())):
        raise InputError(f"The votes lack {missing}. They need the columns {VOTE_COLUMNS}.")
    return _binary(votes["vote"], "vote")


def carried_skills(skills: pd.DataFrame) -> Floats:
    """The record that each veteran starts with: the right, then the seen, on each side."""
    seen = np.minimum(np.outer(skills["n_votes"], CARRIED_SHARES), MOST_CARRIED)
    return np.hstack([skills[["p_dud", "p_lens"]].to_numpy() * seen, seen])


def _checked_skills(skills: pd.DataFrame | None) -> pd.DataFrame:
    """What is used of an earlier campaign's table of volunteers."""
    if skills is None:
        skills = pd.DataFrame(columns=["p_dud", "p_lens", "n_votes"])
    skills = skills.set_index("volunteer_id") if "volunteer_id" in skills else skills
    if missing := sorted({"p_dud", "p_lens", "n_votes"}.difference(skills.columns)):
        raise InputError(f"The skills lack {missing}. Give an earlier campaign's volunteers.csv.")
    skill = {name: _probabilities(skills[name], name) for name in ("p_dud", "p_lens")}
    n_votes = pd.to_numeric(_by_subject(skills["n_votes"], "n_votes"), errors="coerce").clip(0)
    return pd.DataFrame(skill | {"n_votes": n_votes.astype(float)}).dropna()


def _probabilities(values: pd.Series | None, name: str) -> pd.Series:
    values = _by_subject(values, name)
    prob = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    usable = (prob >= 0) & (prob <= 1) | values.isna().to_numpy()
    _refuse(values, ~usable, name, "a probability from 0 to 1")
    return pd.Series(prob, values.index)


def _features(features: pd.DataFrame | None) -> pd.DataFrame:
    if features is not None and (width := features.shape[-1]) > MOST_FEATURES and features.ndim > 1:
        raise InputError(
            f"There are {width:,} features, and the limit is {MOST_FEATURES:,}. Give their first "
            "principal components; 64 are usually enough."
        )
    features = _numbers(features, "features", np.float32)
    for row, column in np.argwhere(np.isinf(features.to_numpy()))[:1]:
        raise InputError(
            f"Feature {features.columns[column]!r} of subject {features.index[row]} is infinite, "
            "or beyond 1e38. Leave it empty, or rescale the column."
        )
    return features


def _numbers(table: pd.DataFrame | None, name: str, dtype: type) -> pd.DataFrame:
    """One row of numbers for each subject, laid out row by row."""
    if table is None or not len(table):
        return pd.DataFrame(index=pd.Index([], dtype=np.int64))
    table = pd.DataFrame(table)
    if "subject_id" in table:
        table = table.set_index("subject_id")
    ids, columns = (
        pd.Index(as_ids(table.index, f"subject id of the {name}")),
        table.columns.map(str),
    )
    for labels, what in ((ids, "Subject"), (columns, "Column")):
        if not labels.is_unique:
            raise InputError(
                f"{what} {labels[labels.duplicated()][0]} is twice in the {name}. Keep one."
            )
    for column, cells in table.items():
        if not pd.api.types.is_numeric_dtype(cells):
            raise InputError(
                f"Column {column!r} of the {name} holds {cells.dtype}, not numbers. Drop it."
            )
    if (table.dtypes == dtype).all() and table.to_numpy().flags.c_contiguous:
        return table.set_axis(ids).set_axis(columns, axis=1)
    values: NDArray[Any] = np.empty(table.shape, dtype)
    with np.errstate(over="ignore"):
        for start in range(0, len(table), _BLOCK):
            block = table.iloc[start : start + _BLOCK]
            values[start : start + _BLOCK] = block.to_numpy(dtype, na_value=np.nan)
    return pd.DataFrame(values, ids, columns, copy=False)


def _by_subject(values: pd.Series | None, name: str) -> pd.Series:
    """One value for each subject."""
    if values is None or not len(values):
        return pd.Series([], pd.Index([], dtype=np.int64), dtype=float)
    values = pd.Series(values)
    values = values.set_axis(as_ids(values.index, f"{name}'s subject id"))
    if values.index.is_unique:
        return values
    distinct = values.groupby(level=0).nunique()
    if (distinct > 1).any():
        raise InputError(f"Subject {distinct.idxmax()} has conflicting {name}s. Keep one.")
    return values.groupby(level=0, sort=False).first()


def _binary(values: pd.Series, name: str) -> Bools:
    numbers = values.to_numpy()
    if numbers.dtype.kind not in "biuf":
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    _refuse(values, (numbers != 0) & (numbers != 1), name, "0 or 1")
    return numbers == 1


def _refuse(values: pd.Series, bad: Bools, name: str, wanted: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f"The {name} at {values.index[row]} is {values.iloc[row]}. Each must be {wanted}."
        )
