"""A campaign's arrays as the tables that users read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.swap.crowd import margin
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import DUD, EMPTY, LENSED, TEST, Records

VOTES_TO_FLAG, SIMS_TO_FLAG = 20, 5


class Results(NamedTuple):
    """The final tables, a summary, and the weight that each counted vote has in them."""

    subjects: pd.DataFrame
    volunteers: pd.DataFrame
    summary: dict[str, Any]
    weights: Floats


def subject_columns(subjects: Records) -> dict[str, Any]:
    log_odds, doubt = subjects["prior"] + subjects["evidence"], margin(subjects)
    is_sim = (subjects["kind"] != DUD).astype(np.int8)
    return {
        "score": expit(log_odds),
        "log_odds": log_odds,
        "evidence": subjects["evidence"],
        "n_votes": subjects["n_votes"].astype(np.int64),
        "n_yes": subjects["n_yes"].astype(np.int64),
        "gold": np.where(subjects["kind"] == TEST, np.nan, is_sim),
        "prior": expit(subjects["prior"]),
        "score_low": expit(log_odds - doubt),
        "score_high": expit(log_odds + doubt),
    }


def volunteer_columns(volunteers: Records, skills: Floats) -> dict[str, Any]:
    experience = volunteers["n_sims"] + volunteers["n_duds"]
    return {
        "p_lens": skills[:, LENSED],
        "p_dud": skills[:, EMPTY],
        "skill_bits": information(skills[:, LENSED], skills[:, EMPTY]),
        "effort": volunteers["n_votes"] - experience,
        "experience": experience,
        "contribution": volunteers["contribution"],
        **{count: volunteers[count] for count in ("n_votes", "n_yes", "n_sims", "n_duds")},
        "flag": _flags(volunteers, skills),
    }


def _flags(volunteers: Records, skills: Floats) -> Any:
    """Name the ways of voting that a campaign lead may want to ban."""
    yes_share = volunteers["n_yes"] / np.maximum(volunteers["n_votes"], 1)
    busy = volunteers["n_votes"] >= VOTES_TO_FLAG
    tested = busy & (volunteers["n_sims"] >= SIMS_TO_FLAG)
    reach = skills.sum(axis=1) - 1
    flags = {
        "yes-to-all": busy & (yes_share >= 0.95),
        "no-to-all": tested & (volunteers["n_yes"] <= 0.05 * volunteers["n_sims"]),
        "turned": (volunteers["turned_at"] > 0) & (reach < 0.3),
        "contrary": tested & (reach < -0.25),
        "random": tested & (reach < 0.2),
    }
    return np.select(list(flags.values()), np.array(list(flags), object), None)  # type: ignore[arg-type]
