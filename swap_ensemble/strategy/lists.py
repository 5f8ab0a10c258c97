"""The lists of a two-stage search, from DataFrames that have a ``subject_id`` column or index.

``select`` draws the same lists from files of any size. To leave subjects out, drop their rows.
If a table has positions, rows within 0.5 arcsec of each other are listed once.

>>> ranked = pd.DataFrame({"subject_id": [7, 8, 9], "prob": [0.1, 0.9, 0.5]})
>>> volunteers(ranked, 2)[["subject_id", "reason"]].values.tolist()
[[8, 'top'], [9, 'top']]
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from swap_ensemble.arrays import logit
from swap_ensemble.ensemble.columns import is_score_name
from swap_ensemble.ensemble.counts import Count, CountErrors, banded, count
from swap_ensemble.errors import InputError
from swap_ensemble.strategy import selection
from swap_ensemble.strategy.consensus import Consensus, networks_among
from swap_ensemble.strategy.shortlist import Shortlist, Sky, Stratum
from swap_ensemble.twins import position_columns

FIRST_COLUMNS = ("subject_id", "prob", "reason", "inclusion_prob")


@dataclass(frozen=True)
class Recipe:
    """A list's strata, and the columns that are worked out once it is drawn."""

    strata: list[Stratum]
    reasons: Callable[[pd.DataFrame], pd.Series] | None = None
    soft_labels: bool = False

    def finish(self, listed: pd.DataFrame) -> pd.DataFrame:
        if listed.empty:
            raise InputError("No subject qualifies for the list. Lower the cut, or exclude fewer.")
        if self.reasons:
            listed = listed.assign(reason=self.reasons(listed))
        if self.soft_labels:
            listed = listed.assign(soft_label=listed["prob"])
        first = [name for name in FIRST_COLUMNS if name in listed]
        mixed = [name for name, kind in listed.dtypes.items() if kind == np.object_]
        listed = listed.astype(dict.fromkeys([*mixed, "reason"], "string"))
        return listed[[*first, *listed.columns.drop(first)]]

    def draw(self, table: pd.DataFrame, seed: int) -> pd.DataFrame:
        if "subject_id" not in table:
            table = table.rename_axis("subject_id").reset_index()
        rows = candidates(table.reset_index(drop=True))
        if rows["subject_id"].duplicated().any():
            raise InputError("A subject is in the table twice. Keep one row for each.")
        positions = position_columns(rows)
        shortlist = Shortlist(self.strata, seed, Sky(positions) if positions else None)
        shortlist.add(shortlist.sieve(rows), len(rows))
        return self.finish(shortlist.draw())


def volunteers(
    table: pd.DataFrame,
    count: int,
    *,
    random_share: float = selection.VOLUNTEERS_AT_RANDOM,
    columns: Sequence[str] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The top by ``prob`` or, without that column, by the raw scores; and a random share."""
    merit = None
    if columns or "prob" not in table:
        merit = Consensus.of(_networks(table, columns), np.ones(len(table))).merit
    return Recipe(selection.top_of_ensemble(count, random_share, merit)).draw(table, seed)


def experts(
    ranked: pd.DataFrame, count: int, *, random_share: float | None = None, seed: int = 0
) -> pd.DataFrame:
    """The top by ``prob``, and a few from below it."""
    return Recipe(selection.top_and_below(count, random_share)).draw(_ranked(ranked), seed)


def refinement(
    ranked: pd.DataFrame, count: int, *, crowd_cut: float = selection.CROWD_CUT
) -> pd.DataFrame:
    """The top by ``prob``. Given a column ``crowd_score``, only of those that pass the cut."""
    strata = selection.refinement(count, crowd_cut if selection.CROWD in ranked else None)
    return Recipe(strata).draw(_ranked(ranked), 0)


def training(ranked: pd.DataFrame, count: int, *, seed: int = 0) -> pd.DataFrame:
    """Soft labels. Given a column ``networks_log_odds``, a third are the networks' mistakes."""
    strata = selection.training(count, against_networks=selection.NETWORKS in ranked)
    return Recipe(strata, soft_labels=True).draw(_ranked(ranked), seed)


def pilot(
    scores: pd.DataFrame, count: int, *, columns: Sequence[str] | None = None, seed: int = 0
) -> pd.DataFrame:
    """A first list for experts, from raw scores."""
    networks = _networks(scores, columns)
    consensus = Consensus.of(networks, np.ones(len(scores)))
    return pilot_recipe(consensus, count, list(networks)).draw(scores, seed)


def pilot_recipe(consensus: Consensus, count: int, names: list[str]) -> Recipe:
    """``names`` are the networks', as the reasons are to give them."""
    return Recipe(consensus.pilot(count), partial(consensus.reasons, names=names))


def expected_yield(listed: pd.DataFrame, errors: CountErrors) -> dict[str, Count]:
    """The lenses to expect for each reason, given the ``count_errors_`` of the ranking's model."""
    groups = listed.groupby("reason", sort=False)["log_odds"]
    return {str(reason): count(banded(each.to_numpy()), errors) for reason, each in groups}


def candidates(rows: pd.DataFrame) -> pd.DataFrame:
    """A ranking's rows that have a ``prob``, with log-odds to tell apart those near 0 or 1."""
    if "prob" not in rows:
        return rows
    prob = rows["prob"].to_numpy(np.float64)
    for row in np.flatnonzero((prob < 0) | (prob > 1))[:1]:
        raise InputError(
            f"Subject {rows['subject_id'][row]} has prob {prob[row]:g}, which is no probability. "
            "Give a table that `ensemble apply` wrote."
        )
    if "log_odds" not in rows or rows["log_odds"].hasnans:
        given = rows.get("log_odds", np.nan)
        rows = rows.assign(log_odds=np.where(np.isnan(given), logit(prob), given))
    return rows.dropna(subset="prob") if np.isnan(prob).any() else rows


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    if "prob" not in table:
        raise InputError("The table has no column prob. Add an Ensemble's `predict` as that.")
    return table


def _networks(table: pd.DataFrame, columns: Sequence[str] | None) -> pd.DataFrame:
    if columns:
        return table[list(columns)]
    numbers = table[[name for name in table.select_dtypes("number") if is_score_name(name)]]
    if numbers.empty:
        raise InputError("No scores. Give a row per subject and a column per classifier.")
    return numbers[networks_among(numbers, np.ones(len(table)))]
