"""The lists of a two-stage search (Euclid Q1 ensemble paper, Sect. 2 and 4.3.1), as strata.

The rows that they are drawn from have ``subject_id``, ``prob`` and ``log_odds``.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.strategy.shortlist import Merit, Stratum

CROWD = "crowd_score"
"""The column that holds the crowd's SWAP score."""
NETWORKS = "networks_log_odds"
"""The column that holds the log-odds of the networks alone."""


def score_of(network: str) -> str:
    """The column that holds a network's raw score."""
    return f"score_{network}"


def top_of_ensemble(count: int, random_share: float) -> list[Stratum]:
    """The best subjects, and a uniform draw from the rest that measures what they miss."""
    return _with_random([Stratum(_not_random(count, random_share), {"top": _LOG_ODDS})], count)


def top_of_each(
    count: int, random_share: float, networks: Sequence[str], crowd_cut: float
) -> list[Stratum]:
    """As in Q1: the top of each network, and the subjects whose crowd score passes a cut.

    The networks have half of the list, and whatever room the cut leaves.
    """
    until = _not_random(count, random_share)
    crowd = Stratum(until, {"crowd cut": partial(_passing, CROWD, crowd_cut)})
    if not networks:
        return _with_random([crowd], count)
    tops = _each("top of", networks)
    return _with_random([Stratum(until // 2, tops), crowd, Stratum(until, tops)], count)


def refinement(count: int, crowd_cut: float | None) -> list[Stratum]:
    """The best subjects or, given a cut, the best of those whose crowd score passes it."""
    merit = _LOG_ODDS if crowd_cut is None else partial(_passing, "log_odds", crowd_cut)
    return [Stratum(count, {"candidate": merit})]


def pilot(count: int, networks: Sequence[str]) -> list[Stratum]:
    """A first list to grade, before any network is calibrated.

    The tops hold the lenses. Ever thinner draws below them show how fast purity falls, and a
    uniform draw shows the bulk.
    """
    return [
        Stratum(round(0.5 * count), _each("top of", networks)),
        Stratum(round(0.8 * count), _each("near top of", networks), spread=10),
        Stratum(round(0.95 * count), _each("below top of", networks), spread=100),
        Stratum(count),
    ]


def training(count: int, *, against_networks: bool) -> list[Stratum]:
    """A third each of the most informative subjects, likely lenses and typical ones."""
    informative = {"networks wrong": _surprise} if against_networks else {"uncertain": _doubt}
    return [
        Stratum(-(-count // 3), informative),
        Stratum(-(-2 * count // 3), {"top": _LOG_ODDS}),
        Stratum(count),
    ]


def expected_yield(listed: pd.DataFrame) -> pd.DataFrame:
    """Subjects and expected lenses by reason: the sum of ``p``, with variance sum ``p (1 - p)``."""
    prob = listed["prob"]
    terms = pd.DataFrame({"subjects": 1, "lenses": prob, "variance": prob * (1 - prob)})
    return terms.groupby(listed["reason"], sort=False, observed=True).sum(min_count=1)


def _not_random(count: int, random_share: float) -> int:
    return count - round(count * random_share)


def _with_random(strata: list[Stratum], count: int) -> list[Stratum]:
    return strata if strata[-1].until == count else [*strata, Stratum(count)]


def _each(reason: str, networks: Sequence[str]) -> dict[str, Merit]:
    return {f"{reason} {name}": partial(_column, score_of(name)) for name in networks}


def _column(name: str, rows: pd.DataFrame) -> Floats:
    return rows[name].to_numpy(np.float64)


_LOG_ODDS = partial(_column, "log_odds")


def _passing(name: str, cut: float, rows: pd.DataFrame) -> Floats:
    if CROWD not in rows:
        return np.full(len(rows), np.nan)
    return np.where(rows[CROWD] > cut, rows[name], np.nan)


def _doubt(rows: pd.DataFrame) -> Floats:
    """Rises with the entropy of the label, which is greatest at even odds."""
    return -np.abs(_LOG_ODDS(rows))


def _surprise(rows: pd.DataFrame) -> Floats:
    """What the networks' ``q`` has to learn from the ensemble's ``p``.

    KL(p || q) = p ln(p / q) + (1 - p) ln((1 - p) / (1 - q))
    """
    log_odds = np.clip(rows[["log_odds", NETWORKS]].to_numpy(np.float64).T, -700, 700)
    with np.errstate(invalid="ignore"):
        log_p, log_q = -np.logaddexp(0, np.stack([-log_odds, log_odds], axis=1))
    return (np.exp(log_p) * (log_p - log_q)).sum(axis=0)
