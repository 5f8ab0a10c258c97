"""Do 7,000 experts' looks confirm as many lenses, as purely, as the Q1 procedure's ten each?

Both sides meet the same simulated Q1 sky and panel of experts. Ours starts from raw scores, with
both stages in closed loop. The Q1 procedure is that of realism.py: its queue is ordered by an
ensemble fitted on the truth, it runs until that is empty, and confirms by the mean of ten grades.
Finished campaigns are kept under --dir, so empty it when the code changes.
"""

import argparse
import json
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from realism import PRIMARY, Q1, search

from swap_ensemble import Config
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.grading import consensus
from swap_ensemble.report.stages import stages_figure
from swap_ensemble.report.style import svg
from swap_ensemble.simulate.experts import Experts, mean_grades
from swap_ensemble.simulate.judge import network_priors
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.sky import Sky
from swap_ensemble.simulate.trial import Trial

LOOKS, STEP = 7000, 250
Row = dict[str, Any]


def judged(sky: Sky, confirmed: pd.Index | pd.Series) -> Row:
    return {"lenses": int(sky.truth[confirmed].sum()), "confirmed": len(confirmed)}


def q1_procedure(trial: Trial) -> list[Row]:
    sky = trial.sky
    campaign, _ = search(sky, network_priors(sky, Q1), trial.seed)
    passed = campaign.subjects().query("n_votes > 0 and gold.isna() and score > 1e-5")["subject_id"]
    tops = [sky.scores[name].nlargest(1000).index for name in PRIMARY]
    sent = pd.Index(np.unique(np.concatenate([passed, *tops])))
    looks = Experts(sky.galaxies["grade"], trial.experts, seed=trial.seed).look(sent.repeat(10))
    spent = {"votes": campaign.summary()["votes"], "looks": len(looks), "last": True}
    weighed = consensus(looks).subjects.set_index("subject_id")["grade"]
    return [
        {"label": label, **spent, **judged(sky, grades.index[grades.isin(["A", "B"])])}
        for label, grades in (("Q1, mean of ten", mean_grades(looks)), ("Q1, weighed", weighed))
    ]


def both_stages(trial: Trial, votes: int, looks: int, refinement: int) -> list[Row]:
    """Any votes of ``refinement`` are taken from the crowd's."""
    label = f"Ours, {votes:,} votes" + f", {refinement:,} to refine" * bool(refinement)
    rows, ours, sky = {}, {"label": label, "votes": votes}, trial.sky

    def watch(stage: ExpertStage) -> None:
        spent = -(-stage.spent // STEP) * STEP
        rows[spent] = {**ours, "looks": spent, "last": False, **judged(sky, stage.confirmed())}

    stage, _, _ = trial.play_both(
        Config(), None, votes - refinement, looks, refinement=refinement or None, watch=watch
    )
    confirmed, funnel = stage.catalogue().subjects.query("confirmed")["subject_id"], stage.funnel()
    end = {**ours, "looks": stage.spent, "last": True, **judged(sky, confirmed)}
    end["missed"] = int(sky.truth.sum()) - end["lenses"]
    for true, key in (("lenses", "confirmed"), ("missed", "missed")):
        low, end[f"stated_{true}"], high = funnel[f"expected_lenses_{key}"]
        end[f"held_{true}"] = int(low <= end[true] <= high)
    return [*rows.values(), end]


def outcomes_of(options: argparse.Namespace, seed: int) -> list[Row]:
    experts = {"shared": options.shared, "insight": options.insight}
    trial = cache(lambda: Trial.of(World().updated(experts=experts), seed=seed))
    runs = {"Q1": lambda: q1_procedure(trial())} if options.baseline else {}
    for votes, refinement in product(options.votes, options.refinement):
        name = f"{votes} {options.looks}" + f" {refinement} {options.insight}" * bool(refinement)
        runs[name] = lambda v=votes, r=refinement: both_stages(trial(), v, options.looks, r)
    rows = []
    for name, run in runs.items():
        if not (path := options.dir / f"{seed} {options.shared} {name}.json").exists():
            path.write_text(json.dumps(run()))
        rows += [{"seed": seed, **row} for row in json.loads(path.read_text())]
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for the campaigns and the plot")
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(2000, 2005)))
    parser.add_argument("--votes", type=int, nargs="+", default=[80_000, 800_000])
    parser.add_argument("--shared", type=float, default=0.3, help="the experts' true shared error")
    parser.add_argument("--looks", type=int, default=LOOKS)
    parser.add_argument("--refinement", type=int, nargs="+", default=[0], help="of those votes")
    parser.add_argument("--insight", type=float, default=0.5, help="of those who refine")
    parser.add_argument("--baseline", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(row for seed in options.seeds for row in outcomes_of(options, seed))
    table["purity"] = 100 * table["lenses"] / table["confirmed"]
    ends = table[table.pop("last")]
    means = ends.drop(columns="seed").groupby("label", sort=False).mean()
    print("Simulated; means over seeds", means.round(1).to_string(), sep="\n")
    print(
        ends.pivot(index="label", columns="seed", values=["lenses", "purity"]).round(1).to_string()
    )

    on_the_way = table.drop(ends.index).groupby(["label", "looks"], sort=False)
    shared = on_the_way.mean()[on_the_way.size() == len(options.seeds)].reset_index()
    shared = shared[shared["looks"] < shared["label"].map(means["looks"])]
    print(shared.query("looks % 500 == 0")[["label", "looks", "lenses", "purity"]].round(1))
    figure = stages_figure(pd.concat([shared, means.reset_index()]))
    (options.dir / "experts.svg").write_text(svg(figure), encoding="utf-8")
