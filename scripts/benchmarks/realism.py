"""Repeat the Euclid Q1 search in the simulator, and table its figures beside the paper's.

Volunteers see the networks' top 80,000 and 40,000 random galaxies under `euclid-q1`. Every ensemble
is Equation 1, cross-fitted on halves.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from swap_ensemble import Campaign, Config
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.judge import cross_fit, crowd_evidence, network_priors
from swap_ensemble.simulate.platform import run_campaign
from swap_ensemble.simulate.settings import CrowdSettings
from swap_ensemble.simulate.sky import NETWORKS, Sky, simulate_sky

Q1 = Config.load("euclid-q1")
TABLE_1 = (2.1, 0.36, 0.34, 0.14, 0.08, 0.07, 7.3, 0.15)
PRIMARY = ["model_1", "model_2a", "model_3a", "model_4", "model_5"]
DR1 = 36  # times the area of Q1

Figures = dict[str, tuple[float, float]]
"""The published and the simulated value of each figure."""


def network_figures(sky: Sky, priors: pd.Series) -> Figures:
    pair = sky.scores[["model_1", "model_4"]]
    curve = Curve.of(sky.truth, priors)
    return {
        **{
            f"P50 of {name}, %": (p50, 100 * Curve.of(sky.truth, sky.scores[name]).p50)
            for name, p50 in zip(NETWORKS, TABLE_1, strict=True)
        },
        "Rank correlation of models 1 and 4": (0.56, pair.corr("spearman").iat[0, 1]),
        "The same among lenses": (0.25, pair[sky.truth == 1].corr("spearman").iat[0, 1]),
        "Networks: completeness at 50% purity, %": (25, 100 * curve.completeness_at(0.5)),
        "Networks: completeness at 10% purity, %": (56, 100 * curve.completeness_at(0.1)),
        "Networks: share of lenses in DR1's top 100,000, %": (
            61,
            100 * curve.lenses_in_top(100_000 / DR1) / curve.n_lenses,
        ),
    }


def ensemble_figures(sky: Sky, evidence: pd.Series, random: pd.Index) -> Figures:
    scores = sky.scores.assign(crowd=evidence)
    log_odds = cross_fit(scores, sky.truth, Q1, best_subset=False)
    curve = Curve.of(sky.truth, log_odds)
    not_c = sky.galaxies["grade"] != "C"
    without_c = Curve.of(sky.truth[not_c], log_odds[not_c])
    return {
        "Crowd: P50 on the random subset, %": (
            68,
            100 * Curve.of(sky.truth[random], scores["crowd"][random]).p50,
        ),
        "Crowd: P50 on all that it saw, %": (
            np.nan,
            100 * Curve.of(sky.truth, scores["crowd"]).p50,
        ),
        "All nine: completeness at 50% purity, %": (52, 100 * curve.completeness_at(0.5)),
        "All nine: completeness at 10% purity, %": (91, 100 * curve.completeness_at(0.1)),
        "All nine: at 50% purity without grade C, %": (61, 100 * without_c.completeness_at(0.5)),
        "All nine: purity of DR1's top 5,000, %": (
            78,
            100 * curve.lenses_in_top(5000 / DR1) / (5000 / DR1),
        ),
    }


def crowd_figures(sky: Sky, campaign: Campaign) -> Figures:
    subjects = campaign.subjects().query("n_votes > 0").set_index("subject_id")
    tests, volunteers = subjects[subjects["gold"].isna()], campaign.volunteers()
    passed = tests.index[tests["score"] > 1e-5]
    graded = passed.union(np.unique([sky.scores[name].nlargest(1000).index for name in PRIMARY]))
    contribution = volunteers["contribution"]
    keenest = contribution.nlargest(len(volunteers) // 100)
    return {
        "Votes per test subject": (7.2, tests["n_votes"].mean()),
        "Subjects that end above 1e-5": (2700, passed.size),
        "Subjects sent to experts": (7700, graded.size),
        "Lenses among those, %": (6.8, 100 * sky.truth[graded].mean()),
        "Golds seen by the median volunteer": (
            12,
            volunteers.query("volunteer_id > 0")["experience"].median(),
        ),
        "2016: sims that end above 0.95, %": (
            94,
            100 * (subjects.query("gold == 1")["score"] > 0.95).mean(),
        ),
        "2016: real lenses that do, %": (
            np.nan,
            100 * (tests["score"][sky.truth[tests.index] == 1] > 0.95).mean(),
        ),
        "2016: contribution of the top 1% of volunteers, %": (
            90,
            100 * keenest.sum() / contribution.sum(),
        ),
    }


def search(sky: Sky, priors: pd.Series, seed: int) -> tuple[Campaign, pd.Index]:
    """The finished campaign, and its random subset."""
    random = priors.sample(40_000, random_state=seed).index
    shown = priors[priors.nlargest(80_000).index.union(random)]
    campaign = Campaign(Q1, priors=shown, golds=sky.golds["gold"], hard=sky.hard_sims)
    # The paper's 7.2 votes on each of 115,000 subjects leave none of its 800,000 for golds.
    crowd = simulate_crowd(CrowdSettings(votes=1_000_000), seed=seed)
    run_campaign(campaign, sky, crowd, seed=seed)
    return campaign, random


def figures(seed: int) -> Figures:
    sky = simulate_sky(seed=seed)
    priors = network_priors(sky, Q1)
    campaign, random = search(sky, priors, seed)
    return (
        network_figures(sky, priors)
        | ensemble_figures(sky, crowd_evidence(campaign.subjects()), random)
        | crowd_figures(sky, campaign)
    )


def show(value: float) -> str:
    return "" if np.isnan(value) else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1000, 1008)))
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        skies = list(pool.map(figures, options.seeds))
    print("| Figure | Published | Simulated, mean | Range |\n|---|--:|--:|--:|")
    for name, (published, _) in skies[0].items():
        values = [sky[name][1] for sky in skies]
        reach = f"{show(min(values))} to {show(max(values))}"
        print(f"| {name} | {show(published)} | {show(np.mean(values))} | {reach} |")


if __name__ == "__main__":
    main()
