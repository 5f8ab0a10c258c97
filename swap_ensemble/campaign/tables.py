"""A campaign's records as the tables that users read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.campaign.roster import Roster
from swap_ensemble.ids import Ids
from swap_ensemble.strategy.policy import OPEN, REASONS, Statuses
from swap_ensemble.swap.crowd import Crowd
from swap_ensemble.swap.flags import flags
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import EMPTY, LENSED, Records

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
    records, skills = crowd.volunteers, crowd.stated_skills()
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
