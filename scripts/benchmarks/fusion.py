"""The default fusion against Equation 1, on held-out rows: simulated, real, and for speed."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from measure import SWAP_ENSEMBLE, measure
from realism import Q1

from swap_ensemble import Config, Ensemble
from swap_ensemble.arrays import expit, logit
from swap_ensemble.ensemble.product import calibrate
from swap_ensemble.metrics import Curve, log_loss
from swap_ensemble.simulate.judge import cross_fit
from swap_ensemble.simulate.settings import SkySettings
from swap_ensemble.simulate.sky import simulate_sky


def simulated(seed: int) -> dict[str, float]:
    sky = simulate_sky(seed=seed)
    stack, product = (cross_fit(sky.scores, sky.truth, config) for config in (Config(), Q1))
    ours, theirs = (Curve.of(sky.truth, each).false_positives_at(0.5) for each in (stack, product))
    return {
        "False positives at 50% completeness, Equation 1's best subset": theirs,
        "The same, stack": ours,
        "Their ratio": theirs / ours,
        "Probabilities over lenses, all graded": expit(stack).sum() / sky.truth.sum(),
    }


def with_vetoes(known: pd.DataFrame, truth: pd.Series, new: pd.DataFrame) -> np.ndarray:
    """Equation 1 to the letter, where a 0 or a 1 is final. Where both occur, it gives the prior."""
    prior = logit(truth.mean())
    maps = {name: calibrate(known[name].to_numpy(), truth.to_numpy()) for name in known}
    with np.errstate(invalid="ignore"):
        total = np.nansum([logit(maps[name](new[name].to_numpy())) - prior for name in new], axis=0)
    return prior + np.nan_to_num(total, posinf=1e3, neginf=-1e3)


def real(path: Path, seeds: range) -> pd.DataFrame:
    """The losses of each method, fitted on one random half and judged on the other."""
    scores = pd.read_csv(path, index_col="subject_id")
    truth = scores.pop("truth")
    trials = []
    for seed in seeds:
        held = np.random.default_rng(seed).permutation(len(scores)) % 2 == 0
        known, new = (scores[~held], truth[~held]), scores[held]
        for method, log_odds in {
            "stack": Ensemble().fit(*known).decision_function(new),
            "euclid-q1": Ensemble(Q1).fit(*known).decision_function(new),
            "with vetoes": with_vetoes(*known, new),
        }.items():
            missed = 1 - Curve.of(truth[held], log_odds).average_precision
            trials.append((path.stem, method, missed, log_loss(truth[held], expit(log_odds))))
    return pd.DataFrame(trials, columns=["table", "method", "1 - AP", "log loss"])


def compare_real(folder: Path) -> None:
    trials = pd.concat(real(path, range(1000, 1060)) for path in sorted(folder.glob("*.csv")))
    for loss in ("1 - AP", "log loss"):
        means = trials.pivot_table(loss, "table", "method", margins=True).drop(columns="All")
        ratios = means.drop(columns="stack").div(means["stack"], axis=0).add_suffix(" / stack")
        print(f"{loss}\n{means.round(5).join(ratios.round(2)).to_string()}\n")


def write_survey(folder: Path) -> None:
    """543,000 rows by 9 classifiers, with the truth of all and of the 7,700 likeliest."""
    sky = simulate_sky(SkySettings(galaxies=543_000), seed=1000)
    crowd = sky.galaxies["appearance"][sky.scores["model_4"].nlargest(57_000).index]
    folder.mkdir(parents=True, exist_ok=True)
    sky.scores.assign(crowd=crowd).to_csv(folder / "scores.csv")
    sky.truth.to_csv(folder / "all.csv")
    sky.truth[crowd.nlargest(7700).index].to_csv(folder / "few.csv")


def speed(folder: Path) -> None:
    if not (folder / "few.csv").exists():
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_survey, folder).result()
    fit = (*SWAP_ENSEMBLE, "ensemble", "fit", folder / "scores.csv", "--out", folder / "model.json")
    for name, options in {
        "all graded": ("--truth", folder / "all.csv"),
        "7,700 graded": ("--truth", folder / "few.csv"),
        "euclid-q1": ("--truth", folder / "all.csv", "--config", "euclid-q1"),
    }.items():
        print(f"fit on 543,000 by 9, {name}: {measure(*fit, *options)} (target: 10 s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, help="time `fit`, on inputs made in this folder")
    parser.add_argument("--real", type=Path, help="compare on the CIFAR-10H tables in this folder")
    parser.add_argument("--seeds", type=int, nargs="+", help="compare on these simulated skies")
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    options = parser.parse_args()
    if not (options.dir or options.real or options.seeds):
        parser.error("give --dir, --real or --seeds")
    if options.dir:
        speed(options.dir)
    if options.real:
        compare_real(options.real)
    if options.seeds:
        with ProcessPoolExecutor(options.jobs) as pool:
            skies = pd.DataFrame(pool.map(simulated, options.seeds), index=options.seeds)
        print(skies.T.assign(mean=skies.mean()).round(2).to_string())


if __name__ == "__main__":
    main()
