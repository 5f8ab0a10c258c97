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
BY_A_MODEL = ("top", "below top", "crowd cut", "candidate")
"""The reasons that may rest on volunteers' votes."""
VOLUNTEERS_AT_RANDOM = 0.05
DRAWN_BELOW_TOP = 0.1  # of an experts' list; it costs about 4% of that list's lenses
CROWD_CUT = 1e-5  # published: Euclid Q1, Sect. 2


def score_of(network: str) -> str:
    """The column that holds a network's raw score."""
    return f"score_{network}"


def top_of_ensemble(count: int, random_share: float, merit: Merit | None = None) -> list[Stratum]:
    """The best subjects, and a uniform draw from the rest that measures what they miss."""
    top = Stratum(_not_random(count, random_share), {"top": merit or _LOG_ODDS})
    return _with_random([top], count)


def top_and_below(count: int, random_share: float | None) -> list[Stratum]:
    """The best subjects, and a draw by ``prob`` from the rest, unless a uniform one is asked for.

    Grades from below the top show how fast the lenses thin out, which is what a count rests on.
    """
    if random_share is not None:
        return top_of_ensemble(count, random_share)
    top = Stratum(_not_random(count, DRAWN_BELOW_TOP), {"top": _LOG_ODDS})
    return [top, Stratum(count, {"below top": _log_prob}, by_lot=True)]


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


def training(count: int, *, against_networks: bool) -> list[Stratum]:
    """A third each of the most informative subjects, likely lenses and typical ones."""
    informative = {"networks wrong": _surprise} if against_networks else {"uncertain": _doubt}
    return [
        Stratum(-(-count // 3), informative),
        Stratum(-(-2 * count // 3), {"top": _LOG_ODDS}),
        Stratum(count),
    ]


def _not_random(count: int, random_share: float) -> int:
    return count - round(count * random_share)


def _with_random(strata: list[Stratum], count: int) -> list[Stratum]:
    return strata if strata[-1].until == count else [*strata, Stratum(count)]


def _each(reason: str, networks: Sequence[str]) -> dict[str, Merit]:
    return {f"{reason} {name}": partial(_column, score_of(name)) for name in networks}


def _column(name: str, rows: pd.DataFrame) -> Floats:
    return rows[name].to_numpy(np.float64)


_LOG_ODDS = partial(_column, "log_odds")


def _log_prob(rows: pd.DataFrame) -> Floats:
    return -np.logaddexp(0, -_LOG_ODDS(rows))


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
