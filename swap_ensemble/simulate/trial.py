"""One strategy's campaign in one world, from the priors to the final ranking."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import pandas as pd

from swap_ensemble.campaign import Campaign
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.campaign.refinement import most_skilled
from swap_ensemble.config import Config
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.crowd import Crowd, simulate_crowd
from swap_ensemble.simulate.experts import Experts, Refiners
from swap_ensemble.simulate.judge import crowd_evidence, final_ranking, network_priors
from swap_ensemble.simulate.platform import Run, Steerable, run_campaign
from swap_ensemble.simulate.settings import ExpertSettings, World
from swap_ensemble.simulate.sky import Sky, simulate_sky
from swap_ensemble.simulate.stages import BothStages
from swap_ensemble.strategy.worth import CANDIDATE


class Outcome(NamedTuple):
    """What a campaign achieved, judged against the truth."""

    votes: int
    """Votes spent, those on golds included."""
    votes_on_golds: int
    subjects_seen: int
    starved: int
    lenses_seen: int
    lenses_found: float
    """Grade A and B lenses at the top of the final ranking."""
    false_positives: float
    """Non-lenses that come with half of the lenses."""
    lenses_lost: int
    """Lenses that were retired without becoming candidates."""
    predicted_lost: float
    """What the campaign itself expects that to be, or NaN where it cannot tell."""
    predicted_lost_low: float
    predicted_lost_high: float
    """Its 90% range, or NaN where it has none."""


@dataclass(frozen=True)
class Trial:
    """A sky and a crowd, in which any number of strategies can be tried on equal terms."""

    sky: Sky
    crowd: Crowd
    lag: int
    seed: int
    experts: ExpertSettings = field(default_factory=ExpertSettings)

    @classmethod
    def of(cls, world: World | None = None, *, seed: int = 0) -> Self:
        world = world or World()
        sky, crowd = simulate_sky(world.sky, seed=seed), simulate_crowd(world.crowd, seed=seed)
        return cls(sky, crowd, world.lag, seed, world.experts)

    def priors(self, config: Config) -> pd.Series | None:
        """None for a strategy that learns from raw scores. Others are calibrated on the truth."""
        return None if config.crowd.learns else network_priors(self.sky, config)

    def play(self, config: Config, priors: pd.Series | None, budget: int) -> tuple[Campaign, Run]:
        """Run a campaign in closed loop. It knows the golds, and the priors or else raw scores."""
        campaign = self._campaign(config, priors, budget)
        return campaign, self._run(campaign, budget)

    def play_both(
        self,
        config: Config,
        priors: pd.Series | None,
        budget: int,
        looks: int,
        *,
        refinement: int | None = None,
        watch: Callable[[ExpertStage], None] = lambda stage: None,
    ) -> tuple[ExpertStage, Run, pd.DataFrame]:
        """As ``play``, with up to so many experts' ``looks``, and votes of ``refinement``.

        Both kinds of grade are returned last, as by ``BothStages.finish``.
        """
        campaign, settings = self._campaign(config, priors, budget), self.experts
        stage = ExpertStage(campaign, looks, refinement_budget=refinement)
        experts = Experts(self.sky.galaxies["grade"], settings, seed=self.seed)

        def recruit() -> Refiners:
            ids = most_skilled(campaign.volunteers().query("volunteer_id > 0"), settings.refiners)
            people, appearance = self.crowd.volunteers.loc[ids], self.sky.galaxies["appearance"]
            return Refiners(people, appearance, experts, settings.insight, seed=self.seed)

        both = BothStages(stage, experts, budget, watch, recruit)
        return stage, self._run(both, budget), both.finish()

    def _run(self, campaign: Steerable, budget: int) -> Run:
        sky, crowd = self.sky, self.crowd
        return run_campaign(campaign, sky, crowd, budget=budget, lag=self.lag, seed=self.seed)

    def _campaign(self, config: Config, priors: pd.Series | None, budget: int) -> Campaign:
        sky = self.sky
        return Campaign(
            config,
            priors=priors,
            scores=sky.scores if priors is None else None,
            golds=sky.golds["gold"],
            hard=sky.hard_sims,
            budget=budget,
        )

    def judge(self, campaign: Campaign, run: Run, *, top: int = 1000, fuse: bool = True) -> Outcome:
        """Count the lenses at the top of the campaign's own log-odds.

        With ``fuse``, the ranking is its ensemble of networks and evidence, fitted on the truth.
        """
        results, truth = campaign.results(), self.sky.truth
        evidence = crowd_evidence(results.subjects)
        if fuse:
            curve = final_ranking(self.sky, evidence, campaign.config)
        else:
            curve = Curve.of(
                truth, campaign.subjects().set_index("subject_id")["log_odds"][truth.index]
            )
        summary = campaign.summary()
        predicted = summary["expected_lenses_lost"]
        low, high = summary["expected_lenses_lost_range"] or (math.nan, math.nan)
        seen = self.sky.truth[evidence.index.difference(self.sky.golds.index)]
        return Outcome(
            votes=run.spent,
            votes_on_golds=results.summary["votes_on_golds"],
            subjects_seen=len(seen),
            starved=run.starved,
            lenses_seen=int(seen.sum()),
            lenses_found=curve.lenses_in_top(top),
            false_positives=curve.false_positives_at(0.5),
            lenses_lost=int(self.sky.truth[lost_subjects(campaign.subjects())].sum()),
            predicted_lost=math.nan if predicted is None else predicted,
            predicted_lost_low=low,
            predicted_lost_high=high,
        )

    def judge_experts(self, stage: ExpertStage) -> dict[str, int]:
        """What was spent, and the true and false lenses among the confirmed."""
        truth = self.sky.truth[stage.confirmed()]
        true, false = int(truth.sum()), int((truth == 0).sum())
        spent = {"refinement_votes": stage.refinement_spent, "looks": stage.spent}
        return spent | {"lenses_confirmed": true, "wrongly_confirmed": false}


def lost_subjects(subjects: pd.DataFrame) -> pd.Series:
    """The ids that a campaign's ``expected_lenses_lost`` counts: retired, and not candidates."""
    timed_out = (subjects["retired_as"] == "vote_limit") & (subjects["lens_like"] < CANDIDATE)
    return subjects["subject_id"][(subjects["retired_as"] == "rejected") | timed_out]
