"""Check `forecast` against the paper's DR1 figures, and its intervals against fresh campaigns.

python scripts/benchmarks/forecast.py dr1
python scripts/benchmarks/forecast.py coverage [--seeds 30] [--dir DIR]
"""

import argparse
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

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

USUAL = Scenario(votes=770_000, votes_each=7)  # 100,000 inspected
OPTIMISTIC = Scenario(votes=7_700_000, votes_each=7, grades=15_000)
# The top of the ranking costs more than 7 votes a subject. These charge the votes as they fell.
USUAL_VOTES, OPTIMISTIC_VOTES = Scenario(votes=770_000), Scenario(votes=7_700_000, grades=15_000)
PAPER = {
    "Lenses in the survey": (15_000, None),
    "Top 100,000, one network": (7300, (USUAL, strategies.ONE_NETWORK, "inspected")),
    "Top 100,000, network ensemble": (9100, (USUAL, strategies.NETWORKS, "inspected")),
    "Final 5,000, cut on the crowd": (3500, (USUAL, strategies.CROWD_CUT, "delivered")),
    "Final 5,000, full ensemble": (3900, (USUAL, strategies.FULL, "delivered")),
    "Final 15,000, full ensemble": (7600, (OPTIMISTIC, strategies.FULL, "delivered")),
    "770,000 votes, full ensemble": (None, (USUAL_VOTES, strategies.FULL, "delivered")),
    "770,000 votes, adaptive queue": (None, (USUAL_VOTES, strategies.ADAPTIVE, "delivered")),
    "7.7 million, full ensemble": (None, (OPTIMISTIC_VOTES, strategies.FULL, "delivered")),
    "7.7 million, adaptive queue": (None, (OPTIMISTIC_VOTES, strategies.ADAPTIVE, "delivered")),
}
GALAXIES, LENSES = 50_000, 100  # In a small pilot.
CAMPAIGN = Scenario(scale=3, votes=20_000, grades=250, looks=1000)


def small_world(scale: float, seed: int) -> World:
    """A patch of sky. As in nature, the number of lenses in it is a Poisson draw."""
    galaxies, lenses = int(scale * GALAXIES), np.random.default_rng(seed).poisson(scale * LENSES)
    return World(sky=SkySettings(galaxies=galaxies, lens_share=lenses / galaxies))


def forecasts(
    world: World, config: Config, scenarios: list[Scenario], seed: int, as_real: bool = False
) -> dict:
    """What the command gives for each scenario, from one simulated pilot.

    Taken ``as_real``, the pilot does not say how its subjects look to volunteers.
    """
    predictions, sky = simulate_pilot(world, config, seed)
    pilot = Pilot.of(predictions)
    looks = sky.appearance[pilot.subjects].to_numpy(), sky.golds
    looks = borrow_appearance(pilot, world, seed) if as_real else looks
    queue = AdaptiveQueue(pilot, *looks, world, scenarios[0].scale, seed)
    return {each: forecast(pilot, each, None if each.votes_each else queue) for each in scenarios}


def dr1(seed: int) -> None:
    table = pd.DataFrame({"paper": {row: paper or "" for row, (paper, _) in PAPER.items()}})
    for name, config in {"euclid-q1": Config.load("euclid-q1"), "default": Config()}.items():
        results = forecasts(
            World(), config, [USUAL, OPTIMISTIC, USUAL_VOTES, OPTIMISTIC_VOTES], seed
        )
        for row, (_, where) in PAPER.items():
            found, key = results[USUAL].facts, "n_lenses"
            if where:
                stages = results[where[0]].tables["stages"].set_index("strategy")
                found, key = stages.loc[where[1]], f"lenses_{where[2]}"
            value, low, high = (round(found[key + end], -2) for end in ("", "_low", "_high"))
            table.loc[row, name] = f"{value:,.0f} ({low:,.0f} to {high:,.0f})"
    print(f"Simulated, 36 times Q1, seed {seed}, with 90% intervals\n{table.to_string()}")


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
    results = forecasts(small_world(1, seed), Config(), [CAMPAIGN], seed, as_real=True)
    stages = results[CAMPAIGN].tables["stages"]
    rows = [
        [row["strategy"], stage, *(row[f"lenses_{stage}{end}"] for end in ("", "_low", "_high"))]
        for row, stage in product(stages.to_dict("records"), ("inspected", "delivered"))
    ]
    both = results[CAMPAIGN].facts["confirmed"]
    ends = [both[f"lenses_confirmed{end}"] for end in ("", "_low", "_high")]
    rows.append([strategies.ADAPTIVE, "confirmed", *ends])
    return pd.DataFrame(rows, columns=["strategy", "stage", "forecast", "low", "high"])


def saved(make: Callable[[int], pd.DataFrame], seed: int, folder: Path) -> pd.DataFrame:
    path = folder / f"{make.__name__}-{seed}.csv"
    if not path.exists():
        make(seed).to_csv(path, index=False)
    return pd.read_csv(path)


def coverage(seeds: range, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pilots = pd.concat([saved(intervals, seed, folder) for seed in seeds])
    campaigns = pd.concat([saved(outcome, seed + 1000, folder) for seed in seeds])
    pairs = campaigns.merge(pilots)
    pairs["covered"] = pairs["outcome"].between(pairs["low"], pairs["high"])
    print(f"90% intervals: each of {len(seeds)} simulated pilots against as many campaigns")
    print(pairs.groupby(["stage", "strategy"], sort=False).mean().round(2).to_string())
    print(f"Covered in all: {pairs['covered'].mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["dr1", "coverage"])
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--dir", type=Path, default=Path("benchmark-data/forecast"))
    options = parser.parse_args()
    if options.check == "dr1":
        dr1(options.first_seed)
    else:
        coverage(range(options.first_seed, options.first_seed + options.seeds), options.dir)
