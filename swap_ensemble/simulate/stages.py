"""Volunteers and experts at work on one campaign.

The graders sit a few times while the volunteers vote, and do most of their work afterwards. At each
sitting, any refinement comes before the experts.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from swap_ensemble.arrays import Ints
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.campaign.panel import LOOK_COLUMNS
from swap_ensemble.simulate.experts import SimulatedGraders

SITTINGS, EARLY_SHARE = 3, 0.25  # assumed: during the vote, and their share of the looks in all
ROUND, ROUNDS = 50, 150  # A queue is asked for again after so many looks, or that share of all.


class BothStages:
    """Stands between the platform and a campaign, and calls the graders in as the votes arrive.

    ``watch`` is called after each round of looks, and ``recruit`` for those who refine.
    """

    def __init__(
        self,
        stage: ExpertStage,
        experts: SimulatedGraders,
        n_votes: int,
        watch: Callable[[ExpertStage], None] = lambda stage: None,
        recruit: Callable[[], SimulatedGraders] | None = None,
    ) -> None:
        self.stage, self._experts, self._watch = stage, experts, watch
        self._recruit = recruit
        self._refiners: SimulatedGraders | None = None
        self._n_votes, self._heard, self._sittings = n_votes, 0, 0
        self._grades: list[pd.DataFrame] = []

    def observe(self, votes: pd.DataFrame) -> None:
        self.stage.campaign.observe(votes)
        self._heard += len(votes)
        due = min(self._heard * (SITTINGS + 1) // self._n_votes, SITTINGS)
        if due > self._sittings:
            self._sittings = due
            self._sit(EARLY_SHARE * due / SITTINGS)

    def queue(self) -> Any:
        return self.stage.campaign.queue()

    def training_chance(self, n_seen: Ints) -> Any:
        return self.stage.campaign.training_chance(n_seen)

    def finish(self) -> pd.DataFrame:
        """Spend what is left, and return every grade in order.

        Each has the ``votes_before`` it, and whether it is a ``refinement`` vote or an expert's.
        """
        self._sit(1.0)
        self.stage.review()
        if not self._grades:
            return pd.DataFrame(columns=[*LOOK_COLUMNS, "votes_before", "refinement"])
        return pd.concat(self._grades, ignore_index=True)

    def _sit(self, share: float) -> None:
        """Grade until that ``share`` of each budget is spent."""
        stage = self.stage
        stage.refresh()
        if self._recruit and (budget := stage.refinement_budget):
            self._refiners = refiners = self._refiners or self._recruit()  # Until some are fit.
            while size := _round(budget, share, stage.refinement_spent):
                if (votes := refiners.look(stage.refinement_queue(size)["subject_id"])).empty:
                    break
                stage.observe_refinement(votes)
                self._grades.append(votes.assign(votes_before=self._heard, refinement=True))
        while size := _round(stage.budget or 0, share, stage.spent):
            if (looks := self._experts.look(stage.queue(size)["subject_id"])).empty:
                break
            stage.observe(looks)
            self._grades.append(looks.assign(votes_before=self._heard, refinement=False))
            self._watch(stage)


def _round(budget: int, share: float, spent: int) -> int:
    return max(min(max(ROUND, budget // ROUNDS), int(share * budget) - spent), 0)
