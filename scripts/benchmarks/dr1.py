"""Both stages against the Q1 procedure at the size of Euclid DR1: 36 simulated Q1 skies.

The skies are drawn one at a time, and only what either side would list is kept. Ours lists the top
3 million by raw scores, as `select volunteers` does, and knows no truth. The Q1 procedure is as its
paper plans it (Sect. 4.3.1): volunteers see the top of an ensemble that was fitted on the truth of
another sky, and experts give ten grades each to the top of the networks and the crowd together,
which is fitted on the truth too. Our experts start after the last vote, so that every point of the
curve is a whole search. Finished runs are kept under --dir.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from experts import Row, judged
from realism import DR1, Q1

from swap_ensemble import Campaign, Config, Ensemble
from swap_ensemble.arrays import expit
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.ensemble import forward_selection
from swap_ensemble.report.stages import stages_figure
from swap_ensemble.report.style import svg
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.experts import Experts, mean_grades
from swap_ensemble.simulate.judge import cross_fit, crowd_evidence
from swap_ensemble.simulate.platform import run_campaign
from swap_ensemble.simulate.settings import CrowdSettings
from swap_ensemble.simulate.sky import FIRST_SUBJECT_ID, Sky, simulate_sky
from swap_ensemble.simulate.stages import BothStages
from swap_ensemble.strategy.consensus import Consensus

LISTED, LISTED_BY_Q1 = 3_000_000, 500_000
CROWDS = {800_000: 1000, 2_500_000: 10_000}  # votes and volunteers: of Q1, and of the HSC search
LOOKS, MOST_GRADED = 70_000, 15_000  # Q1's looks, and the paper's optimistic number of subjects


def survey(folder: Path, seed: int) -> Sky:
    """Its galaxies also have ``ours``, if we list them, and ``prior``, if the Q1 procedure does."""
    earlier = simulate_sky(seed=seed)
    if not (path := folder / f"{seed} survey.parquet").exists():
        steps = forward_selection(earlier.scores, earlier.truth.to_numpy(), Q1)
        chosen = steps["classifier"][steps["chosen"]]
        ensemble = Ensemble(Q1).fit(earlier.scores[chosen], earlier.truth.to_numpy())
        raw, parts = Consensus.of(earlier.scores, np.ones(len(earlier.scores))), []
        for tile in range(DR1):
            sky = simulate_sky(seed=100 * seed + tile)
            table = sky.galaxies[["grade", "truth", "appearance"]].join(sky.scores.astype("f4"))
            merit, log_odds = raw.merit(sky.scores), ensemble.decision_function(sky.scores[chosen])
            table["ours"] = top(merit, LISTED)
            table["prior"] = np.where(top(log_odds, LISTED_BY_Q1), expit(log_odds), np.nan)
            parts.append(table.query("ours or prior.notna()"))
        pd.concat(parts, ignore_index=True).to_parquet(path)
    table = pd.read_parquet(path)
    table.index = pd.RangeIndex(FIRST_SUBJECT_ID, FIRST_SUBJECT_ID + len(table), name="subject_id")
    golds = earlier.golds.set_axis(table.index.stop + np.arange(len(earlier.golds)))
    return Sky(table.drop(columns=list(earlier.scores)), table[list(earlier.scores)], golds)


def top(score: np.ndarray, in_survey: int) -> np.ndarray:
    """The skies are alike, so each has its share of the survey's top."""
    return score >= np.partition(score, -in_survey // DR1)[-in_survey // DR1]


def voted(sky: Sky, config: Config, votes: int, seed: int, **listing: pd.DataFrame) -> Campaign:
    golds = {"golds": sky.golds["gold"], "hard": sky.hard_sims}
    campaign = Campaign(config, budget=votes, **golds, **listing)
    crowd = simulate_crowd(CrowdSettings(votes=votes, volunteers=CROWDS[votes]), seed=seed)
    run_campaign(campaign, sky, crowd, seed=seed)
    return campaign


def q1_procedure(sky: Sky, votes: int, seed: int) -> list[Row]:
    priors = sky.galaxies["prior"].dropna()
    evidence = crowd_evidence(voted(sky, Q1, votes, seed, priors=priors).subjects(voted=True))
    table = sky.scores.loc[priors.index].assign(crowd=evidence)
    sent = cross_fit(table, sky.truth[priors.index], Q1).nlargest(MOST_GRADED).index
    grades = mean_grades(Experts(sky.galaxies["grade"], seed=seed).look(sent.repeat(10)))
    passed = grades.isin(["A", "B"])
    return [
        {"looks": 10 * size, **judged(sky, sent[:size][passed[:size]])}
        for size in range(100, MOST_GRADED + 1, 100)
    ]


def both_stages(sky: Sky, votes: int, seed: int) -> list[Row]:
    campaign = voted(sky, Config(), votes, seed, scores=sky.scores[sky.galaxies["ours"]])
    stage, rows = ExpertStage(campaign, LOOKS), []

    def watch(stage: ExpertStage) -> None:
        rows.append({"looks": stage.spent, **judged(sky, stage.confirmed())})

    BothStages(stage, Experts(sky.galaxies["grade"], seed=seed), votes, watch).finish()
    funnel, missed = stage.funnel(), sky.truth[sky.galaxies["ours"]].sum() - rows[-1]["lenses"]
    print(f"{votes:,} votes: {rows[-1]['lenses']} true of", funnel["expected_lenses_confirmed"])
    print(f"  and of those listed, {missed} missed of", funnel["expected_lenses_missed"])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for the runs and the plot")
    parser.add_argument("--seed", type=int, default=2000)
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    sky, curves = survey(options.dir, options.seed), []
    print(f"Simulated. Our list holds {sky.truth[sky.galaxies['ours']].sum():,} lenses.")
    for name, side in (("Ours", both_stages), ("Q1", q1_procedure)):
        for votes in CROWDS:
            if not (path := options.dir / f"{options.seed} {name} {votes}.json").exists():
                path.write_text(json.dumps(side(sky, votes, options.seed)))
            curve = pd.DataFrame(json.loads(path.read_text()))
            curves.append(curve.assign(label=f"{name}, {votes:,} votes", votes=votes))
    table = pd.concat(curves, ignore_index=True).eval("purity = 100 * lenses / confirmed")
    for looks in (7000, 15_000, 20_000, 30_000, LOOKS, 10 * MOST_GRADED):
        within = table[table["looks"] <= looks].groupby("label", sort=False).last()
        print(within[["looks", "lenses", "purity"]].round(1).to_string(), "\n")
    figure = stages_figure(table[table["looks"].between(1000, LOOKS)])
    (options.dir / "experts-dr1.svg").write_text(svg(figure), encoding="utf-8")
