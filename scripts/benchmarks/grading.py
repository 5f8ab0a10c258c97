"""Simulated graders: `grade`, asking only for the looks it needs, against the mean of 10 votes."""

import argparse

import numpy as np
import pandas as pd

from swap_ensemble.grading import consensus
from swap_ensemble.grading.scale import GRADES
from swap_ensemble.simulate.experts import mean_grades, simulate_experts
from swap_ensemble.simulate.settings import ExpertSettings

Q1_SHARES = np.array([6700, 500, 250, 250]) / 7700
PANELS = {
    "Q1-like list": (Q1_SHARES, ExpertSettings()),
    "Grades equally common": (np.full(4, 0.25), ExpertSettings()),
    "Noisier graders": (np.full(4, 0.25), ExpertSettings(noise=0.9)),
    "No shared error": (np.full(4, 0.25), ExpertSettings(shared=0)),
    "Graders all alike": (np.full(4, 0.25), ExpertSettings(noise_spread=0, bias=0)),
}


def in_rounds(offered: pd.DataFrame) -> pd.DataFrame:
    """Two votes each, then one more a round for every subject that needs another look."""
    turn = offered.groupby("subject_id").cumcount()
    allowed = pd.Series(2, index=offered["subject_id"].unique())
    while True:
        used = offered[turn < offered["subject_id"].map(allowed)]
        subjects = consensus(used).subjects.set_index("subject_id")
        if subjects["another_look"].mean() < 0.005:
            return subjects
        allowed += subjects["another_look"]


def trial(shares: np.ndarray, settings: ExpertSettings, size: int, seed: int) -> list[float]:
    truth = pd.Series(np.random.default_rng(seed).choice(GRADES, size, p=shares))
    offered = simulate_experts(truth, settings, seed=seed)
    five = offered.groupby("subject_id").head(5)
    asked = in_rounds(offered)
    grades = [mean_grades(offered), consensus(five).subjects["grade"], asked["grade"]]
    return [
        *((given == truth).mean() for given in grades),
        *((given.isin(["A", "B"]) == truth.isin(["A", "B"])).mean() for given in grades),
        asked["n_votes"].mean(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1000, 1005)))
    parser.add_argument("--subjects", type=int, default=3000)
    options = parser.parse_args()
    print("Share of right letters (and of right lens or non-lens calls)\n")
    print("| Panel | Mean of 10 | `grade`, 5 each | `grade`, in rounds | Votes a subject |")
    print("|---|--:|--:|--:|--:|")
    for name, panel in PANELS.items():
        mean = np.mean([trial(*panel, options.subjects, seed) for seed in options.seeds], axis=0)
        cells = " | ".join(f"{mean[n]:.1%} ({mean[n + 3]:.1%})" for n in range(3))
        print(f"| {name} | {cells} | {mean[-1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
