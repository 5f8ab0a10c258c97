"""What the stages of grading ask of the platform, and their funnel."""

import math
import time
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.campaign.refinement import most_skilled
from swap_ensemble.live.objects import Objects
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.store.subjects import SHARED_POOL

FEWEST_FRESH = 10  # subjects; a browser fetches so many at once
MOST_ROUNDS = 8  # chosen: the length, in rounds, past which a queue is not lengthened
FUNNEL_REVIEWS = 15  # chosen: the funnel costs several reviews, so it is worked out once in so many
FUNNEL_REST = 20  # chosen: and after so many times as long as it took, since scoring waits for it
SKILLED_SHARE = 0.2  # chosen: of those whose skill is known, so that the first are not all invited

Queues = dict[int, frozenset[int]]
"""The subjects to be graded now, by workflow."""


class Funnel:
    """The stage's funnel, worked out now and then."""

    def __init__(self, review_seconds: float) -> None:
        self._seconds = FUNNEL_REVIEWS * review_seconds
        self._figures: dict[str, Any] = {}
        self._progress: object = None
        self._due = -math.inf

    def update(self, replay: Replay, *, now: bool) -> bool:
        """Work it out again if the log has grown, and it is due or wanted ``now``."""
        start = time.monotonic()
        if not replay.stage or replay.progress == self._progress or (start < self._due and not now):
            return False
        self._figures, self._progress = replay.stage.funnel() | {"at": time.time()}, replay.progress
        self._due = start + max(self._seconds, FUNNEL_REST * (time.monotonic() - start))
        return True

    def figures(self, replay: Replay, *, votes: int, budget: int | None) -> dict[str, Any] | None:
        """The steps and the estimates are as of ``at``. What is spent is as of now."""
        if (stage := replay.stage) is None:
            return None
        return self._figures | {
            "votes": votes,
            "vote_budget": budget,
            "refinement_votes": stage.refinement_spent,
            "refinement_budget": stage.refinement_budget,
            "looks": stage.spent,
            "look_budget": stage.budget,
        }


def queues(replay: Replay, pool: pd.Series, removed: Collection[int]) -> Queues:
    """The ``removed`` subjects were taken out of a set by hand."""
    if (stage := replay.stage) is None:
        return {}
    stage.refresh()
    asks = {
        replay.workflows.refinement: stage.refinement_queue,
        replay.workflows.experts: stage.queue,
    }
    return {
        workflow: _with_fresh(ask, lambda table: _shown(table, replay.objects, pool, removed))
        for workflow, ask in asks.items()
        if workflow
    }


def skilled(volunteers: pd.DataFrame) -> list[int]:
    """The user ids of those who might be assigned the refinement workflow, best first."""
    logged_in = volunteers[volunteers["volunteer_id"].astype(str).str.fullmatch("[0-9]{1,18}")]
    ranked = most_skilled(logged_in, len(logged_in))
    return [*map(int, ranked[: round(SKILLED_SHARE * len(ranked))])]


def _with_fresh(
    ask: Callable[[int | None], pd.DataFrame], shown: Callable[[pd.DataFrame], pd.DataFrame]
) -> frozenset[int]:
    """A round, lengthened until someone who has seen all that is unsettled still has work."""
    size = one_round = len(table := ask(None))
    while True:
        found = shown(table)
        enough = (found["n_votes"] == 0).sum() >= min(FEWEST_FRESH, one_round / 2)
        if enough or len(table) < size or size >= MOST_ROUNDS * one_round:
            return frozenset(found["subject_id"].tolist())
        table = ask(size := 2 * size)


def _shown(
    table: pd.DataFrame, objects: Objects, pool: pd.Series, removed: Collection[int]
) -> pd.DataFrame:
    """One subject for each object that has any: the first in the shared pool, or else the first."""
    rows, ids = objects.subjects(table["subject_id"].to_numpy(np.int64))
    elsewhere = pool.reindex(ids, fill_value=0).to_numpy() & SHARED_POOL == 0
    found = table.iloc[rows].assign(row=rows, subject_id=ids, elsewhere=elsewhere)
    found = found[~found["row"].isin(rows[np.isin(ids, [*removed])])]
    return found.sort_values(["elsewhere", "subject_id"]).drop_duplicates("row")
