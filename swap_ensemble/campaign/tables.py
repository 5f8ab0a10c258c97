"""A campaign's records as the tables that users read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, Ints, expit
from swap_ensemble.campaign.lookalikes import ALL_LENSES
from swap_ensemble.campaign.methods import Method
from swap_ensemble.campaign.roster import Roster
from swap_ensemble.ids import Ids
from swap_ensemble.strategy.policy import GRADED, OPEN, REASONS, REJECTED, WAITING, Statuses
from swap_ensemble.strategy.worth import CANDIDATE
from swap_ensemble.swap.crowd import Crowd, margin
from swap_ensemble.swap.flags import flags
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import DUD, EMPTY, LENSED, TEST, Records

GRADED_LOG_ODDS = 20.0  # a grade settles a subject: beyond any that votes reach, yet finite
_REASONS = pd.array(REASONS, dtype="str")
_ACTIONS = np.where(np.arange(REASONS.size) > OPEN, "retire", "unretire").astype(object)


class Results(NamedTuple):
    """The final tables, a summary, and the weight that each counted vote has in them."""

    subjects: pd.DataFrame
    volunteers: pd.DataFrame
    summary: dict[str, Any]
    weights: Floats
    priors: Floats
    """Each subject's prior log-odds of being lens-like, in the campaign's own order."""


def decisions(vote: Ints, subject_ids: Ids, status: Statuses) -> dict[str, NDArray[Any]]:
    """Plain columns: a DataFrame would cost more than scoring a small batch does."""
    action, reason = _ACTIONS[status], REASONS[status]
    return {"vote": vote, "subject_id": subject_ids, "action": action, "reason": reason}


def votes(roster: Roster, log: Records) -> pd.DataFrame:
    columns = {
        "subject_id": roster.subject_ids[log["subject"]],
        "volunteer_id": roster.volunteer_ids[log["volunteer"]],
        "vote": log["yes"].astype(np.int8),
    }
    return pd.DataFrame(columns, copy=False)


def volunteers(roster: Roster, crowd: Crowd) -> pd.DataFrame:
    records, skills = crowd.volunteers, crowd.skills()
    experience = records["n_sims"] + records["n_duds"]
    columns = {
        "volunteer_id": roster.volunteer_ids[:],
        "p_lens": skills[:, LENSED],
        "p_dud": skills[:, EMPTY],
        "skill_bits": information(skills[:, LENSED], skills[:, EMPTY]),
        "effort": records["n_votes"] - experience,
        "experience": experience,
        **{
            name: records[name] for name in ("contribution", "n_votes", "n_yes", "n_sims", "n_duds")
        },
        "flag": np.where(roster.banned(), "banned", flags(records, skills)),
    }
    return pd.DataFrame(columns)


class Standing:
    """Every subject's probability of being a lens, with look-alikes allowed for where we can."""

    def __init__(self, method: Method, subjects: Records, status: Statuses) -> None:
        self._subjects, self._status = subjects, status
        share, self._looks = method.lens_share(subjects)
        self._counts_lenses, self._share = share is not None, share or ALL_LENSES
        self._lens_like = expit(subjects["prior"] + subjects["evidence"])

    def _log_odds(self, change: Floats | float = 0.0) -> Floats:
        log_odds, grade = self._share.lens_log_odds(self._looks, change), self._subjects["grade"]
        graded = np.flatnonzero(grade)
        log_odds[graded] = GRADED_LOG_ODDS * grade[graded] + expit(log_odds[graded])
        return log_odds

    def table(
        self, ids: Ids, retired_at: Ints, inclusion: Floats, detect_above: float
    ) -> pd.DataFrame:
        """A row for each subject that is listed, or has a counted vote."""
        records, log_odds, doubt = self._subjects, self._log_odds(), margin(self._subjects)
        score, is_test = expit(log_odds), records["kind"] == TEST
        columns = {
            "subject_id": ids,
            "score": score,
            "log_odds": log_odds,
            "evidence": records["evidence"].copy(),
            "n_votes": records["n_votes"].astype(np.int64),
            "n_yes": records["n_yes"].astype(np.int64),
            "gold": np.where(is_test, np.nan, records["kind"] != DUD),
            "retired_as": _REASONS.take(self._status),
            "retired_at": pd.arrays.IntegerArray(
                retired_at[: ids.size].copy(), self._status <= OPEN
            ),
            "prior": expit(self._share.lens_log_odds(self._looks.unseen())),
            "score_low": expit(self._log_odds(-doubt)),
            "score_high": expit(self._log_odds(doubt)),
            "detected": score > detect_above,
            "random": (records["owed"] > 0) & is_test,
            "inclusion_prob": np.pad(inclusion, (0, ids.size - inclusion.size)),
            "lens_like": self._lens_like,
        }
        table = pd.DataFrame(columns, copy=False)
        shown = records["listed"] | (records["n_votes"] > 0)
        return table if shown.all() else table[shown].reset_index(drop=True)

    def yields(self) -> dict[str, Any]:
        """How many subjects are in each state, and how many lenses each is expected to hold."""
        records, status, prob = self._subjects, self._status, expit(self._log_odds())
        likely = (self._lens_like >= CANDIDATE) & (status >= OPEN) & (status != REJECTED)
        found = np.where(
            records["grade"] != 0, (records["grade"] > 0) & (status > OPEN), likely
        ) & (records["kind"] == TEST)
        states = {
            "found": found,
            "lost": (status > OPEN) & ~found & (status != GRADED),
            "undecided": (status == OPEN) & ~found,
            "unseen": (status == WAITING) & records["listed"],
        }
        return {
            "subjects_voted": int(np.count_nonzero(records["n_votes"])),
            "subjects_retired": int(np.count_nonzero(status > OPEN)),
            "subjects_waiting": int(states["unseen"].sum()),
            "subjects_graded": int(np.count_nonzero(records["grade"])),
            "candidates": int(found.sum()),
            "score_counts": "lenses" if self._counts_lenses else "lenses and look-alikes",
            **{
                f"expected_lenses_{name}": float(prob @ rows) if self._counts_lenses else None
                for name, rows in states.items()
            },
            **{
                f"expected_lens_like_{name}": float(self._lens_like @ rows)
                for name, rows in states.items()
            },
        }
