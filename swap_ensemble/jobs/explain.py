"""Why one subject has its score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.jobs.score import load_campaign
from swap_ensemble.tables.cells import look_up


class Explanation(NamedTuple):
    """A subject's row of subjects.csv, its votes in order, and both in words."""

    subject: pd.Series
    votes: pd.DataFrame
    weighing: str
    retirement: str


def explain(
    subject: str, files: Sequence[Path], config: Config | None = None, **sources: Any
) -> Explanation:
    """Explain ``subject``, a subject id or an object id. ``sources`` go to ``load_campaign``."""
    campaign, reading = load_campaign(files, config, **sources)
    results = campaign.results()
    subjects = results.subjects
    wanted = subjects["subject_id"].astype(str) == subject.strip()
    if not wanted.any():
        objects = pd.Series(look_up(reading.subjects["object_id"], subjects["subject_id"]))
        wanted = objects.astype(str) == subject.strip()
    if not wanted.any():
        raise InputError(
            f"No counted vote is on subject {subject!r}. Give a subject id, such as "
            f"{subjects['subject_id'].iloc[0]}, or an object id from the subjects' metadata."
        )
    row = subjects[wanted].iloc[0]
    volunteers = results.volunteers[["volunteer_id", "p_lens", "p_dud", "flag"]]
    votes = campaign.history([row["subject_id"]], results).merge(volunteers, how="left")
    return Explanation(row, votes, results.summary["weighing"], _retirement(row, campaign.config))


def _retirement(subject: pd.Series, config: Config) -> str:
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
        "vote_limit": f"it reached the limit of {rules.max_votes} votes",
    }[subject["retired_as"]]
    return f"Retired as {subject['retired_as']} at position {subject['retired_at']}: {cause}."
