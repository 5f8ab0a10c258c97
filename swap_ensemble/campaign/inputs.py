"""What a caller gives a campaign, checked once."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import Ids, as_ids

VOTE_COLUMNS = ("subject_id", "volunteer_id", "vote")


@dataclass(frozen=True)
class Inputs:
    """Everything but the votes that a campaign's state depends on."""

    config: Config
    priors: pd.Series
    """Highest first."""
    golds: pd.Series
    hard: Ids
    banned: Ids
    budget: int | None

    @classmethod
    def checked(
        cls,
        config: Config | None,
        priors: pd.Series | None,
        golds: pd.Series | None,
        hard: Iterable[Any],
        banned: Iterable[Any],
        budget: float | None,
    ) -> "Inputs":
        if budget is not None and not (isinstance(budget, Real) and 1 <= budget < np.inf):
            raise InputError(f"The budget is {budget!r}. Give a positive number of votes.")
        return cls(
            config or Config(),
            _priors(priors),
            checked_golds(golds),
            as_ids(hard, "hard sim's id"),
            as_ids(banned, "banned volunteer's id"),
            None if budget is None else int(budget),
        )


def checked_golds(golds: pd.Series | None) -> pd.Series:
    """True for a sim and False for a dud, by subject id."""
    golds = _by_subject(golds, "gold").dropna()
    return pd.Series(_binary(golds, "gold"), golds.index)


def checked_votes(votes: pd.DataFrame) -> Bools:
    """Which of ``votes`` are yes."""
    if missing := sorted(set(VOTE_COLUMNS).difference(votes.columns.tolist())):
        raise InputError(f"The votes lack {missing}. They need the columns {VOTE_COLUMNS}.")
    return _binary(votes["vote"], "vote")


def _priors(priors: pd.Series | None) -> pd.Series:
    priors = _by_subject(priors, "prior")
    prob = pd.to_numeric(priors, errors="coerce").to_numpy(float, na_value=np.nan)
    usable = (prob >= 0) & (prob <= 1) | priors.isna().to_numpy()
    _refuse(priors, ~usable, "prior", "a probability from 0 to 1")
    order = np.argsort(-prob, kind="stable")
    return pd.Series(prob[order], priors.index[order])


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
