"""After a rehearsal: was every promise kept?"""

from collections.abc import Collection
from typing import Any

import pandas as pd

from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.live.review import fingerprint
from swap_ensemble.live.store.file import Store
from swap_ensemble.rehearsal.stage import Stage
from swap_ensemble.rehearsal.standin.project import CANDIDATE_SET, QUEUE_SET, Project


def missing(store: Store, acknowledged: Collection[int]) -> int:
    """How many of the ``acknowledged`` classifications are not in the log."""
    return len(set(acknowledged) - {key for (key,) in store.rows("SELECT id FROM classifications")})


def audit(
    store: Store, stage: Stage, project: Project, config: Config, budget: int
) -> dict[str, Any]:
    """Compare the service and the platform with a replay of what the crowd really did.

    The replay takes only its order from the log. ``faults`` should all be 0.
    """
    order = [key for (key,) in store.rows("SELECT id FROM classifications ORDER BY position")]
    votes = [stage.cast[key - 1] for key in order]
    golds, hard = stage.sky.golds["gold"], stage.sky.hard_sims
    replay = Campaign(config, priors=stage.priors, golds=golds, hard=hard, budget=budget)
    replay.observe(pd.DataFrame(votes, columns=["subject_id", "volunteer_id", "vote"]))
    subjects, review = replay.subjects(), store.note("review")
    tests = subjects[subjects["gold"].isna() & (subjects["n_yes"] > 0)]
    candidates = set(tests["subject_id"][tests["score"] > config.zooniverse.candidate_score])
    applied = review["spent"] + review["repeat_views"]
    return {
        "classifications": len(stage.cast),
        "retired": len(project.retired),
        "candidates": len(project.sets[CANDIDATE_SET]),
        "lenses_among_candidates": int(stage.sky.truth[list(project.sets[CANDIDATE_SET])].sum()),
        "lenses_uploaded": int(stage.sky.truth[stage.priors.index].sum()),
        "faults": {
            "classifications never stored": len(stage.cast) - len(set(order)),
            "classifications counted twice": max(applied - len(set(order)), 0),
            "scores unlike the replay's": int(review["fingerprint"] != fingerprint(subjects)),
            "retirements unlike the replay's": len(project.retired.keys() ^ replay.retired().index),
            "queued subjects unlike the replay's": len(
                project.sets[QUEUE_SET] ^ set(replay.queue())
            ),
            "candidates not passed on": len(candidates - project.sets[CANDIDATE_SET]),
        },
    }
