"""What each part of the default method earns: the change in average precision without it.

SHARED holds replay.py and the real data. Real votes are scored in one batch, real searches are
replayed in closed loop, and the skies are simulated, with a noisy crowd, a tenth of it hostile.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

from swap_ensemble import Campaign, Config
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial

SETTINGS = {
    "everything": {},
    "correlated votes": {"correlated_votes": False},
    "learning from test subjects": {"learn_from_tests": False},
    "learning the crowd's mean skill": {"learn_newcomers": False},
    "a limit on a vote's weight": {"skill_limit": 1.0},
    "a limit on memory": {"memory": 10**9},
}
PATCHES = {
    "votes spent on teaching the ranker": {
        "strategy.worth.TEACHING": 0.0,
        "strategy.adaptive.TEACHING": 0.0,
    },
    "golds by the crowd's quality": {"campaign.methods.need_of_golds": lambda quality: 1.0},
    "leaving a subject out of its prior": {"campaign.priors.leave_out": lambda *given: given[:2]},
    "learning the priors": {"campaign.priors.SLOPE_SD": 1e-3, "campaign.priors.BEND_SD": 1e-3},
}
WORLD = World().updated(
    sky={"galaxies": 150_000, "lens_share": 0.002}, crowd={"noise": 1.5, "hostile": 0.1}
)
SKY_VOTES, SEARCH_VOTES = 30_000, {"cat": 2000, "treat": 1000}


def cases(shared: Path, seeds: list[int]) -> Iterator[tuple[str, Callable[[Config], float]]]:
    sys.path.insert(0, str(shared))
    replay = import_module("replay")
    for folder in sorted((shared / "data" / "votes").iterdir()):
        yield "real votes", partial(scored, folder)
    for name in SEARCH_VOTES:
        search = replay.Search.read(shared / "data" / "searches" / name)
        for seed in seeds:
            yield name, partial(replayed, replay, search, SEARCH_VOTES[name], seed)
    for seed in seeds:
        yield "simulated", partial(simulated, Trial.of(WORLD, seed=seed))


def scored(folder: Path, config: Config) -> float:
    golds, truth = (
        pd.read_csv(folder / f"{n}.csv", index_col=0).iloc[:, 0] for n in ("golds", "truth")
    )
    campaign = Campaign(config, golds=golds)
    campaign.observe(pd.read_csv(folder / "votes.csv"))
    return precision(truth, campaign.results().subjects)


def replayed(replay: Any, search: Any, budget: int, seed: int, config: Config) -> float:
    known = {"scores": search.scores, "features": search.features, "golds": search.golds}
    return float(replay.judge(Campaign(config, budget=budget, **known), search, budget, seed))


def simulated(trial: Trial, config: Config) -> float:
    return precision(trial.sky.truth, trial.play(config, None, SKY_VOTES)[0].subjects())


def precision(truth: pd.Series, subjects: pd.DataFrame) -> float:
    log_odds = subjects.set_index("subject_id")["log_odds"]
    return Curve.of(truth, log_odds[truth.index]).average_precision


def without(part: str, case: Callable[[Config], float]) -> float:
    with ExitStack() as stack:
        for name, value in PATCHES.get(part, {}).items():
            stack.enter_context(patch(f"swap_ensemble.{name}", value))
        return case(Config().updated(crowd=SETTINGS.get(part, {})))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(10, 16)))
    options = parser.parse_args()
    table = pd.DataFrame(
        {"data": name, **{part: without(part, case) for part in [*SETTINGS, *PATCHES]}}
        for name, case in cases(options.shared, options.seeds)
    ).set_index("data")
    whole = table.pop("everything")
    changes = table.sub(whole, axis=0).groupby("data", sort=False)
    print(whole.groupby("data", sort=False).mean().round(3).to_string(), end="\n\n")
    print(
        pd.concat({"change": changes.mean().T, "error": changes.sem().T}, axis=1)
        .round(3)
        .to_string()
    )
