"""Do the funnel's ranges hold? Each is set beside the truth at several points of a campaign.

The worlds differ in their lenses, mimics, crowd and experts. Finished campaigns are kept under
--dir, so empty it when the code changes.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

from swap_ensemble import Campaign, Config
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.campaign.funnel import MORE_LOOKS, MORE_VOTES
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial

VOTES, LOOKS, CHECKED = 20_000, 1500, (100, 250, 500, 900, 1300)
SMALL = World().updated(
    sky={"galaxies": 100_000, "lens_share": 0.002, "golds": 600},
    crowd={"volunteers": 200, "votes": VOTES},
)
WORLDS = {
    "usual": (SMALL, None),
    "experts share 0.5": (SMALL.updated(experts={"shared": 0.5}), None),
    "many mimics, experts share 0.1": (
        SMALL.updated(sky={"mimic_share": 0.06}, experts={"shared": 0.1, "noise": 0.8}),
        None,
    ),
    "weak networks and crowd": (
        SMALL.updated(sky={"network_strength": 0.7}, crowd={"noise": 1.6}),
        None,
    ),
    "refinement": (SMALL, 3000),
}


def claims(world: World, refinement: int | None, seed: int) -> pd.DataFrame:
    trial = Trial.of(world, seed=seed)
    sky, truth, funnels, found = trial.sky, trial.sky.truth, {}, {0: 0}

    def watch(stage: ExpertStage) -> None:
        found[stage.spent] = truth[stage.confirmed()].sum()
        if any(0 <= stage.spent - looks < 50 for looks in CHECKED):
            funnels[stage.spent] = stage.funnel()

    stage, run, grades = trial.play_both(
        Config(), None, VOTES, LOOKS, refinement=refinement, watch=watch
    )
    found[stage.spent], funnels[stage.spent] = truth[stage.confirmed()].sum(), stage.funnel()
    heard = grades.query("~refinement")["votes_before"].to_numpy()
    early = Campaign(scores=sky.scores, golds=sky.golds["gold"], hard=sky.hard_sims, budget=VOTES)
    early.observe(run.votes[: heard[0]])
    funnels[0] = ExpertStage(early).funnel()

    rows, first_views = [], ~run.votes["subject_id"].duplicated().to_numpy()
    for looks, funnel in funnels.items():
        true = {"expected_lenses_missed": truth.sum() - found[looks]}
        if looks:
            true["expected_lenses_confirmed"] = found[looks]
        place = heard[max(looks - 1, 0)]
        if looks + MORE_LOOKS in found and heard[looks + MORE_LOOKS - 1] == place:
            true["lenses_confirmed_by_100_looks"] = found[looks + MORE_LOOKS] - found[looks]
        if place + MORE_VOTES <= len(run.votes):
            more = slice(place, place + MORE_VOTES)
            shown = run.votes["subject_id"].iloc[more][first_views[more]]
            true["lenses_shown_by_1000_votes"] = truth.reindex(shown).sum()
        rows += [
            [name, looks, value, *funnel[name]] for name, value in true.items() if funnel[name]
        ]
    return pd.DataFrame(rows, columns=["figure", "looks", "true", "low", "best", "high"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1000, 1004)))
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    tables = []
    for (number, name), seed in product(enumerate(WORLDS), options.seeds):
        if not (path := options.dir / f"{name} {seed}.csv").exists():
            claims(*WORLDS[name], seed + 100 * number).to_csv(path, index=False)
        tables.append(pd.read_csv(path).assign(world=name))
    table = pd.concat(tables)
    table["held"] = table["true"].between(table["low"], table["high"])
    table["when"] = pd.cut(table["looks"], [-1, 0, 400, LOOKS], labels=["no look", "early", "late"])
    means = {name: (name, "mean") for name in ("true", "low", "best", "high", "held")}
    print("Simulated; means, and how often the 90% range held")
    for by in (["figure"], ["figure", "when"], ["figure", "world"]):
        print(table.groupby(by).agg(cases=("held", "size"), **means).round(2).to_string(), "\n")
