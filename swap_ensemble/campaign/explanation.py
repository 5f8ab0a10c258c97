"""Why one subject has its score."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from swap_ensemble.arrays import expit
from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError


class Explanation(NamedTuple):
    """A subject's row of the results, its votes in order, and both in words."""

    subject: pd.Series
    votes: pd.DataFrame
    weighing: str
    retirement: str
    summary: dict[str, Any]
    """The campaign's, in which ``score_counts`` says what the score is the chance of."""


def explain(campaign: Campaign, subject_id: object) -> Explanation:
    """The subject's prior, the final weight of each vote on it, and what retired it."""
    results = campaign.results()
    ids = results.subjects["subject_id"]
    found = results.subjects[ids.astype(str) == str(subject_id)]
    if found.empty:
        example = f", such as {ids.iloc[0]}," if len(ids) else ""
        raise InputError(
            f"No counted vote is on subject {str(subject_id)!r}. Give a subject id{example} or an "
            "object id from the subjects' metadata."
        )
    subject = found.iloc[0]
    volunteers = results.volunteers[["volunteer_id", "p_lens", "p_dud", "flag"]]
    votes = campaign.history([subject["subject_id"]], results).merge(volunteers, how="left")
    fate = retirement(subject, campaign.config)
    return Explanation(subject, votes, results.summary["weighing"], fate, results.summary)


def last_step(subject: Mapping[str, Any] | pd.Series, votes: pd.DataFrame) -> str:
    """What leads from the log-odds after the last vote to the score; empty if they agree."""
    if math.isclose(subject["lens_like"], subject["score"], rel_tol=1e-6):
        return ""
    graded = str(subject["retired_as"]) == "graded"
    cause = "The experts' grade" if graded else "Allowing for look-alikes"
    end = subject["lens_like"]
    start = expit(votes["log_odds"].iloc[0] - votes["weight"].iloc[0]) if len(votes) else end
    return (
        f"The votes take the chance of a lens or a look-alike from {start:.3g} to {end:.3g}. "
        f"{cause} gives the score, {subject['score']:.3g}."
    )


def retirement(subject: Mapping[str, Any] | pd.Series, config: Config) -> str:
    """Whether this row of a table of subjects is retired, and why."""
    if pd.notna(subject["gold"]):
        return f"A {'sim' if subject['gold'] else 'dud'}: golds are never retired."
    if pd.isna(subject["retired_as"]):
        return "Not retired."
    rules = config.retirement
    if rules.reject_below is not None and rules.rule == "thresholds":
        rejected = f"its score fell below {rules.reject_below:g}, with {rules.min_votes}+ votes"
    else:
        rejected = "it is too unlikely a lens to be worth another vote"
    cause = {
        "rejected": rejected,
        "candidate": "another vote would tell too little, so it is ready for the experts",
        "detected": f"its score rose above {rules.detect_above:g}",
        "graded": "the experts have graded it",
        "vote_limit": f"it reached the limit of {rules.max_votes} votes",
    }[subject["retired_as"]]
    return f"Retired as {subject['retired_as']} at position {subject['retired_at']}: {cause}."
