"""The periodic look at the whole campaign, which costs time in proportion to its subjects."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.live.scorer import Scorer

SHOWN = 12
SCHEDULE_LENGTH = 1000


class Plan(NamedTuple):
    """What the platform should look like."""

    pool: pd.Index
    """The uploaded test subjects that the plan knows of."""
    queue: frozenset[int]
    training_chances: list[float]
    """By the number of subjects seen. The last one holds from there on."""
    scores: pd.DataFrame
    """``score``, ``log_odds`` and ``n_votes`` of each test subject that has votes."""
    shown: list[int]
    """The subjects on the dashboard."""
    fingerprint: str


def review(scorer: Scorer, config: Config) -> tuple[Plan, dict[str, Any]]:
    """Promote candidates, and return the plan with a digest for `status` and the dashboard."""
    with scorer.lock:
        scorer.refresh()
        campaign, pool = scorer.campaign, scorer.pool
        subjects, volunteers = campaign.subjects(), campaign.volunteers()
        summary, queue = campaign.summary(), campaign.queue().tolist()
        subjects = subjects[["subject_id", "gold", "score", "log_odds", "n_votes", "n_yes"]]
        voted = subjects[subjects["n_votes"] > 0].set_index("subject_id")
        tests = voted[voted["gold"].isna()]
        if config.zooniverse.candidate_set:
            likely = (tests["score"] > config.zooniverse.candidate_score) & (tests["n_yes"] > 0)
            scorer.promote(tests.index[likely].tolist())
        chances = campaign.training_chance(np.arange(SCHEDULE_LENGTH)).round(3).tolist()
        with_priors, banned = scorer.with_priors, scorer.banned
    n_priors = None if with_priors is None else len(with_priors)
    spent = summary["votes"] + summary["votes_banned"]
    if not n_priors and spent < (summary["budget"] or np.inf):
        # Without priors the campaign has no waiting list, so the pool is taken in order of upload.
        queue += pool.difference(voted.index)[: max(config.queue.size - len(queue), 0)].tolist()
    top = tests.nlargest(SHOWN, "log_odds")
    flagged = volunteers[volunteers["flag"].notna()]
    digest = {
        **summary,
        "spent": spent,
        "queue": len(queue),
        "priors": n_priors,
        "priors_unmatched": with_priors is not None and _none_of(tests.index, with_priors),
        "bans_unmatched": sorted(banned.difference(flagged["volunteer_id"].astype(str))),
        "fingerprint": fingerprint(subjects),
        "top": _records(top.reset_index()),
        "skills": np.histogram(volunteers["skill_bits"], bins=10, range=(0, 1))[0].tolist(),
        "leading": _records(volunteers.nlargest(SHOWN, "contribution")),
        "n_flagged": len(flagged),
        "flagged": _records(flagged.nlargest(4 * SHOWN, "n_votes")),
    }
    scores = tests[["score", "log_odds", "n_votes"]]
    shown = top.index.tolist()
    return Plan(
        pool,
        frozenset(pool.intersection(queue).tolist()),
        chances,
        scores,
        shown,
        digest["fingerprint"],
    ), digest


def fingerprint(subjects: pd.DataFrame) -> str:
    """A hash of every voted subject's online score, to compare one run with another.

    Log-odds are rounded, since their last bit can depend on how the votes were batched.
    """
    voted = subjects.loc[subjects["n_votes"] > 0, ["subject_id", "n_votes", "log_odds"]]
    voted = voted.assign(log_odds=voted["log_odds"].round(6) + 0.0)  # Adding turns -0.0 into 0.0.
    rows = pd.util.hash_pandas_object(voted.astype({"subject_id": np.int64}), index=False)
    return f"{rows.to_numpy().sum():016x}"


def _none_of(voted: pd.Index, with_priors: pd.Index) -> bool:
    return with_priors.empty or (
        not voted.empty and bool((with_priors.get_indexer(voted) < 0).all())
    )


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records", double_precision=15))
