"""Does the default, from raw scores, find the published method's lenses with fewer votes?

Both sides meet the same simulated Q1 sky and crowd, decide at least 500 votes late and pay for
golds. The default gets no grade, and is ranked by its own log-odds. The published rules get every
true grade: they order the queue and fuse by an ensemble that is cross-fitted on halves.
Finished campaigns are kept under --dir, so empty it when the code changes.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from swap_ensemble import Config
from swap_ensemble.report.strategies import strategies_figure
from swap_ensemble.report.style import svg
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial

TENTH, FULL, TOP = 80_000, 800_000, 1000
PUBLISHED = Config.load("euclid-q1")
STRATEGIES = {
    "default": Config(),
    "euclid-q1": PUBLISHED,
    "euclid-q1 with our stack": PUBLISHED.updated(ensemble=Config().ensemble.model_dump()),
}
WORLDS = {
    "usual": {},
    "worse crowd": {"crowd": {"noise": 1.5 * World().crowd.noise, "careless": 0.25}},
    "a tenth hostile": {"crowd": {"hostile": 0.1}},
}


class Case(NamedTuple):
    world: str
    strategy: str
    budget: int


PARTS = {
    "curve": [
        *(Case("usual", "default", votes) for votes in (30_000, 50_000, TENTH, 160_000, FULL)),
        *(Case("usual", name, votes) for name in [*STRATEGIES][1:] for votes in (TENTH, FULL)),
        Case("usual", "euclid-q1 with our stack", 160_000),
    ],
    "worlds": [
        Case(world, *side)
        for world in [*WORLDS][1:]
        for side in (("default", TENTH), ("euclid-q1", FULL))
    ],
}


@lru_cache(maxsize=1)
def trial_for(world: str, seed: int) -> Trial:
    return Trial.of(World().updated(**WORLDS[world]), seed=seed)


@lru_cache(maxsize=2)
def priors_for(strategy: str, seed: int) -> pd.Series | None:
    return Trial.of(seed=seed).priors(STRATEGIES[strategy])


def outcomes_of(folder: Path, cases: list[Case], seed: int) -> list[dict[str, Any]]:
    rows = []
    for case in cases:
        path = folder / f"{seed} {' '.join(map(str, case))}.json"
        if not path.exists():
            trial, priors = trial_for(case.world, seed), priors_for(case.strategy, seed)
            campaign, run = trial.play(STRATEGIES[case.strategy], priors, case.budget)
            outcome = trial.judge(campaign, run, top=TOP, fuse=priors is not None)
            path.write_text(json.dumps(outcome._asdict()))
        rows.append({"seed": seed, **case._asdict(), **json.loads(path.read_text())})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for the campaigns and the plot")
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1000, 1005)))
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    cases = [c for part in options.parts for c in PARTS[part] if c.strategy in options.strategies]
    with ProcessPoolExecutor(options.jobs) as pool:
        by_seed = pool.map(partial(outcomes_of, options.dir, cases), options.seeds)
        outcomes = pd.DataFrame(row for rows in by_seed for row in rows)
    groups = outcomes.groupby(list(Case._fields), sort=False)
    means = groups[["lenses_found", "false_positives", "subjects_seen", "votes_on_golds"]].mean()
    print("Simulated; means over seeds")
    print(means.assign(scatter=groups["lenses_found"].std()).round(1).to_string())
    if "curve" in options.parts:
        figure = strategies_figure(outcomes[outcomes["world"] == "usual"], top=TOP, levels={})
        (options.dir / "headline.svg").write_text(svg(figure), encoding="utf-8")
