"""A campaign's arrays as the tables that users read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, Ints, expit
from swap_ensemble.campaign.roster import Roster
from swap_ensemble.ids import Ids
from swap_ensemble.strategy.retirement import OPEN, REASONS, REJECTED, WAITING, Statuses
from swap_ensemble.strategy.worth import CANDIDATE
from swap_ensemble.swap.crowd import margin
from swap_ensemble.swap.flags import flags
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import DUD, EMPTY, LENSED, TEST, Records

_REASONS = pd.array(REASONS, dtype="str")
_ACTIONS = np.where(np.arange(REASONS.size) > OPEN, "retire", "unretire").astype(object)


class Results(NamedTuple):
    """The final tables, a summary, and the weight that each counted vote has in them."""

    subjects: pd.DataFrame
    volunteers: pd.DataFrame
    summary: dict[str, Any]
    weights: Floats


def decisions(vote: Ints, subject_ids: Ids, status: Statuses) -> dict[str, NDArray[Any]]:
    """Plain columns: a DataFrame would cost more than scoring a small batch does."""
    action, reason = _ACTIONS[status], REASONS[status]
    return {"vote": vote, "subject_id": subject_ids, "action": action, "reason": reason}


def votes(roster: Roster, log: Records) -> pd.DataFrame:
    columns = {
        "subject_id": roster.subjects[log["subject"]],
        "volunteer_id": roster.volunteers[log["volunteer"]],
        "vote": log["yes"].astype(np.int8),
    }
    return pd.DataFrame(columns, copy=False)


def subjects(
    roster: Roster, records: Records, status: Statuses, retired_at: Ints, detect_above: float
) -> pd.DataFrame:
    """A row for each subject that has a prior or a counted vote."""
    rows = np.flatnonzero((records["n_votes"] > 0) | (np.arange(records.size) < roster.n_listed))
    records, status, unlisted = records.take(rows), status[rows], (0, rows.size - roster.n_listed)
    log_odds, doubt = records["prior"] + records["evidence"], margin(records)
    score, is_test = expit(log_odds), records["kind"] == TEST
    columns = {
        "subject_id": roster.subjects[rows],
        "score": score,
        "log_odds": log_odds,
        "evidence": records["evidence"].copy(),
        "n_votes": records["n_votes"].astype(np.int64),
        "n_yes": records["n_yes"].astype(np.int64),
        "gold": np.where(is_test, np.nan, records["kind"] != DUD),
        "retired_as": _REASONS.take(status),
        "retired_at": pd.arrays.IntegerArray(retired_at[rows], status <= OPEN),
        "prior": expit(records["prior"]),
        "score_low": expit(log_odds - doubt),
        "score_high": expit(log_odds + doubt),
        "detected": score > detect_above,
        "random": np.pad(roster.random, unlisted) & is_test,
        "inclusion_prob": np.pad(roster.inclusion, unlisted),
    }
    return pd.DataFrame(columns, copy=False)


def volunteers(roster: Roster, records: Records, skills: Floats) -> pd.DataFrame:
    experience = records["n_sims"] + records["n_duds"]
    columns = {
        "volunteer_id": roster.volunteers[:],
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


def yields(roster: Roster, records: Records, status: Statuses, shift: float) -> dict[str, Any]:
    """How many subjects, and how many expected lenses, are found, lost and yet unseen."""
    prob = expit(records["prior"] + shift + records["evidence"])
    waiting = (status == WAITING) & (np.arange(status.size) < roster.n_listed)
    found = (status >= OPEN) & (status != REJECTED) & (prob >= CANDIDATE)
    return {
        "prior_shift": shift,
        "subjects_voted": int(np.count_nonzero(records["n_votes"])),
        "subjects_retired": int(np.count_nonzero(status > OPEN)),
        "subjects_waiting": int(waiting.sum()),
        "candidates": int(found.sum()),
        "expected_lenses_found": float(prob[found].sum()),
        "expected_lenses_lost": float(prob[(status > OPEN) & ~found].sum()),
        "expected_lenses_unseen": float(prob[waiting].sum()),
    }
