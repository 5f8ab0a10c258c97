"""Do 7,000 experts' looks confirm as many lenses, as purely, as the Q1 procedure's ten each?

Both sides meet the same simulated Q1 sky and panel of experts. Ours starts from raw scores, with
both stages in closed loop. The Q1 procedure is that of realism.py: its queue is ordered by an
ensemble fitted on the truth, it runs until that is empty, and confirms by the mean of ten grades.
Finished campaigns are kept under --dir, so empty it when the code changes.
"""

import argparse
import json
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
from swap_ensemble.simulate.trial import Trial

LOOKS, STEP = 7000, 250
CHECKED = range(1800, 2600, 100)  # looks at which the forecast for the next hundred is kept
Row = dict[str, Any]


def judged(trial: Trial, confirmed: pd.Index | pd.Series) -> Row:
    return {"lenses": int(trial.sky.truth[confirmed].sum()), "confirmed": len(confirmed)}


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
        {"label": label, **spent, **judged(trial, grades.index[grades.isin(["A", "B"])])}
        for label, grades in (("Q1, mean of ten", mean_grades(looks)), ("Q1, weighed", weighed))
    ]


def both_stages(trial: Trial, votes: int) -> list[Row]:
    rows, ours = {}, {"label": f"Ours, {votes:,} votes", "votes": votes}
    forecasts, found = {}, {}

    def watch(stage: ExpertStage) -> None:
        looks = -(-stage.spent // STEP) * STEP
        rows[looks] = {**ours, "looks": looks, "last": False, **judged(trial, stage.confirmed())}
        hundred = stage.spent // 100 * 100
        found.setdefault(hundred, rows[looks]["lenses"])
        if hundred in CHECKED and hundred not in forecasts:
            forecasts[hundred] = stage.funnel()["lenses_confirmed_by_100_looks"]

    stage, _, _ = trial.play_both(Config(), None, votes, LOOKS, watch=watch)
    confirmed, funnel = stage.catalogue().subjects.query("confirmed")["subject_id"], stage.funnel()
    end = {**ours, "looks": stage.spent, "last": True, **judged(trial, confirmed)}
    end["missed"] = funnel["expected_lenses_missed"][1]
    end["forecast"] = sum(forecasts.values())
    end["came"] = found[CHECKED.stop] - found[CHECKED.start]
    end["expected"] = funnel["expected_lenses_confirmed"]
    return [*rows.values(), end | {"truly_missed": int(trial.sky.truth.sum()) - end["lenses"]}]


def outcomes_of(folder: Path, seed: int, budgets: list[int], shared: float) -> list[Row]:
    rows, trial = [], None
    for votes in (None, *budgets):
        if not (path := folder / f"{seed} {shared} {votes or 'Q1'}.json").exists():
            trial = trial or Trial.of(World().updated(experts={"shared": shared}), seed=seed)
            path.write_text(json.dumps(both_stages(trial, votes) if votes else q1_procedure(trial)))
        rows += [{"seed": seed, **row} for row in json.loads(path.read_text())]
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for the campaigns and the plot")
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1000, 1005)))
    parser.add_argument("--votes", type=int, nargs="+", default=[80_000, 800_000])
    parser.add_argument("--shared", type=float, default=0.3, help="the experts' true shared error")
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(
        row
        for seed in options.seeds
        for row in outcomes_of(options.dir, seed, options.votes, options.shared)
    )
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
    print(shared.query("looks % 1000 == 0")[["label", "looks", "lenses", "purity"]].round(1))
    figure = stages_figure(pd.concat([shared, means.reset_index()]))
    (options.dir / "experts.svg").write_text(svg(figure), encoding="utf-8")
