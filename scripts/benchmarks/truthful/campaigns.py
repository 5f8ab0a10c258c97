"""What `forecast` prints of votes, the adaptive queue and the experts, against whole campaigns.

Each seed gives a pilot, and a campaign on another sky. Every forecast meets every campaign.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from claims import Claim

from swap_ensemble import Config
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.forecast import Pilot, Scenario, forecast, strategies
from swap_ensemble.forecast.adaptive import AdaptiveQueue, borrow_appearance
from swap_ensemble.forecast.pilot import GOLD_OVERHEAD
from swap_ensemble.forecast.simulated import inspect_as_in_q1, simulate_pilot
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.experts import Experts
from swap_ensemble.simulate.judge import cross_fit
from swap_ensemble.simulate.settings import CrowdSettings, SkySettings, World
from swap_ensemble.simulate.sky import Sky, simulate_sky
from swap_ensemble.simulate.stages import BothStages
from swap_ensemble.simulate.trial import Trial

GALAXIES, LENSES = 50_000, 100  # In a small pilot.
CAMPAIGN = Scenario(scale=3, votes=20_000, grades=250, looks=1000)


def small_world(scale: float, seed: int) -> World:
    """A patch of sky. As in nature, the number of lenses in it is a Poisson draw."""
    galaxies, lenses = int(scale * GALAXIES), np.random.default_rng(seed).poisson(scale * LENSES)
    return World(sky=SkySettings(galaxies=galaxies, lens_share=lenses / galaxies))


def outcome(seed: int) -> pd.DataFrame:
    """Run every strategy on a survey that no forecast has seen, and count its lenses."""
    config, grades, world = Config(), CAMPAIGN.grades, small_world(CAMPAIGN.scale, seed)
    sky = simulate_sky(world.sky, seed=seed)
    networks = cross_fit(sky.scores, sky.truth, config).sort_values(ascending=False)
    crowd = inspect_as_in_q1(sky, networks[: CAMPAIGN.votes // 6], world, config, seed)
    spent = GOLD_OVERHEAD * crowd["n_votes"].reindex(networks.index).dropna().cumsum()
    evidence = crowd["evidence"][spent.index[spent <= CAMPAIGN.votes]]
    full = cross_fit(sky.scores.assign(crowd=evidence), sky.truth, config)[evidence.index]
    adaptive, confirmed = steer(sky, seed)

    def top(score: pd.Series, count: int) -> float:
        return Curve.of(sky.truth[score.index], score).lenses_in_top(count)

    best = max(sky.scores, key=lambda name: Curve.of(sky.truth, sky.scores[name]).average_precision)
    counts = {
        (strategies.ONE_NETWORK, "inspected"): top(sky.scores[best], evidence.size),
        (strategies.NETWORKS, "inspected"): top(networks, evidence.size),
        (strategies.ADAPTIVE, "inspected"): sky.truth[adaptive.index].sum(),
        (strategies.ONE_NETWORK, "delivered"): top(sky.scores[best], grades),
        (strategies.NETWORKS, "delivered"): top(networks, grades),
        (strategies.CROWD_CUT, "delivered"): top(evidence, grades),
        (strategies.FULL, "delivered"): top(full, grades),
        (strategies.ADAPTIVE, "delivered"): top(adaptive, grades),
        (strategies.ADAPTIVE, "confirmed"): sky.truth[confirmed].sum(),
    }
    return pd.Series(counts, name="outcome").rename_axis(["strategy", "stage"]).reset_index()


def steer(sky: Sky, seed: int) -> tuple[pd.Series, pd.Index]:
    """From raw scores: the log-odds of what gets votes, and what the experts then confirm."""
    trial = Trial(sky, simulate_crowd(CrowdSettings(votes=CAMPAIGN.votes), seed=seed), 500, seed)
    campaign, _ = trial.play(Config(), None, CAMPAIGN.votes)
    subjects = campaign.subjects(voted=True).set_index("subject_id")
    stage = ExpertStage(campaign, CAMPAIGN.looks)
    BothStages(stage, Experts(sky.galaxies["grade"], seed=seed), 1).finish()
    return subjects["log_odds"][subjects["gold"].isna()], stage.confirmed()


def intervals(seed: int) -> pd.DataFrame:
    """The forecast from one small pilot, a row for each strategy and stage."""
    world = small_world(1, seed)
    pilot = Pilot.of(simulate_pilot(world, Config(), seed)[0])
    looks = borrow_appearance(pilot, world, seed)  # A real pilot does not tell them.
    outlook = forecast(pilot, CAMPAIGN, AdaptiveQueue(pilot, *looks, world, CAMPAIGN.scale, seed))
    stages = outlook.tables["stages"]
    rows = [
        [row["strategy"], stage, *(row[f"lenses_{stage}{end}"] for end in ("", "_low", "_high"))]
        for row, stage in product(stages.to_dict("records"), ("inspected", "delivered"))
    ]
    both = outlook.facts["confirmed"]
    ends = [both[f"lenses_confirmed{end}"] for end in ("", "_low", "_high")]
    rows.append([strategies.ADAPTIVE, "confirmed", *ends])
    return pd.DataFrame(rows, columns=["strategy", "stage", "forecast", "low", "high"])


def claims(options) -> Iterator[Claim]:
    pilots = pd.concat(map(intervals, options.seeds))
    campaigns = pd.concat(outcome(seed + 1000) for seed in options.seeds)
    for strategy, stage, *numbers in campaigns.merge(pilots).itertuples(index=False):
        yield Claim(f"forecast, {stage}", strategy, "q1", *numbers, CAMPAIGN.level)
