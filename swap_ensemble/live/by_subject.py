"""The service's own campaign, with results that name each object by its lowest subject id."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.campaign import Campaign, Results
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.grading import Consensus
from swap_ensemble.live.objects import Objects
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.store.file import Store


class CampaignBySubject(Campaign):
    objects: Objects
    stage: ExpertStage | None

    def results(self) -> Results:
        results = super().results()
        return results._replace(subjects=self.objects.named(results.subjects))

    def history(
        self, subject_ids: Iterable[Any] | None = None, results: Results | None = None
    ) -> pd.DataFrame:
        keys = None if subject_ids is None else self.objects.keys(np.array([*subject_ids], "i8"))
        return self.objects.named(super().history(keys, results))


class _StageBySubject(ExpertStage):
    campaign: CampaignBySubject

    def queue(self, size: int | None = None) -> pd.DataFrame:
        return self.campaign.objects.named(super().queue(size))

    def refinement_queue(self, size: int | None = None) -> pd.DataFrame:
        return self.campaign.objects.named(super().refinement_queue(size))

    def catalogue(self) -> Consensus:
        found = super().catalogue()
        return Consensus(self.campaign.objects.named(found.subjects), found.graders)


class _ReplayBySubject(Replay):
    campaign_type, stage_type = CampaignBySubject, _StageBySubject
    campaign: CampaignBySubject


def replayed_by_subject(store: Store) -> CampaignBySubject:
    replay = _ReplayBySubject(store)
    replay.campaign.objects, replay.campaign.stage = replay.objects, replay.stage
    return replay.campaign
