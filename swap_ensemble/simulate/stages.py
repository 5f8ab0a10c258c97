"""Volunteers and experts at work on one campaign.

The experts sit a few times while the volunteers vote, and make most of their looks afterwards.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from swap_ensemble.arrays import Ints
from swap_ensemble.campaign.experts import LOOK_COLUMNS, ExpertStage
from swap_ensemble.simulate.experts import Experts

SITTINGS, EARLY_SHARE = 3, 0.25  # assumed: during the vote, and their share of the looks in all
ROUND = 50  # looks that are made before the experts' queue is asked for again


class BothStages:
    """Stands between the platform and a campaign, and calls the experts in as the votes arrive.

    ``watch`` is called after each round of looks.
    """

    def __init__(
        self,
        stage: ExpertStage,
        experts: Experts,
        n_votes: int,
        watch: Callable[[ExpertStage], None] = lambda stage: None,
    ) -> None:
        self.stage, self._experts, self._watch = stage, experts, watch
        self._n_votes, self._heard, self._sittings = n_votes, 0, 0
        self._looks: list[pd.DataFrame] = []

    def observe(self, votes: pd.DataFrame) -> None:
        self.stage.campaign.observe(votes)
        self._heard += len(votes)
        due = min(self._heard * (SITTINGS + 1) // self._n_votes, SITTINGS)
        if due > self._sittings:
            self._sittings = due
            self._sit(int(EARLY_SHARE * (self.stage.budget or 0) * due / SITTINGS))

    def queue(self) -> Any:
        return self.stage.campaign.queue()

    def training_chance(self, n_seen: Ints) -> Any:
        return self.stage.campaign.training_chance(n_seen)

    def finish(self) -> pd.DataFrame:
        """Spend the other looks, and return all, each with the ``votes_before`` it."""
        self._sit(self.stage.budget or 0)
        self.stage.review()
        if not self._looks:
            return pd.DataFrame(columns=[*LOOK_COLUMNS, "votes_before"])
        return pd.concat(self._looks, ignore_index=True)

    def _sit(self, until: int) -> None:
        stage = self.stage
        stage.refresh()
        while (left := until - stage.spent) > 0:
            looks = self._experts.look(stage.queue(min(ROUND, left))["subject_id"])
            if looks.empty:
                break
            stage.observe(looks)
            self._looks.append(looks.assign(votes_before=self._heard))
            self._watch(stage)
