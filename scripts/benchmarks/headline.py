"""Does the default find the published method's lenses with a tenth of the votes?

The baseline is `euclid-q1` with subjects in network order, ranked by Equation 1 on its best subset.
Both sides meet the same simulated Q1 sky and crowd, decide at least 500 votes late and pay for
golds. Each ranks by its own ensemble of the networks and `evidence`, cross-fitted on halves.
Finished campaigns are kept under --dir until the code that made them changes.
"""

import argparse
import hashlib
import json
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import swap_ensemble
from swap_ensemble import Config
from swap_ensemble.arrays import expit, logit
from swap_ensemble.metrics import Curve
from swap_ensemble.report.strategies import strategies_figure
from swap_ensemble.report.style import svg
from swap_ensemble.simulate.judge import final_ranking, network_priors
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial

TENTH, FULL, TOP = 80_000, 800_000, 1000
BUDGETS = (10_000, 30_000, TENTH, 250_000, FULL)
DEFAULT, BASELINE = "default", "euclid-q1"
ALONE, CEILING = "networks alone", "noiseless crowd"
PUBLISHED = Config.load(BASELINE).model_dump()

WORLDS = {
    "usual": {},
    "worse crowd": {"crowd": {"noise": 1.5 * World().crowd.noise, "careless": 0.25}},
    "a tenth hostile": {"crowd": {"hostile": 0.1}},
}
PIVOT = float(logit(0.005))  # about the share of lenses in the networks' top 100,000
PRIORS = {  # slope and shift of the log-odds about the pivot; the order never changes
    "odds 10 times too high": (1, np.log(10)),
    "odds 10 times too low": (1, -np.log(10)),
    "overconfident priors": (1.5, 0),
    "calibrated": (1, 0),
    "flat": (1e-3, 0),
}


@dataclass(frozen=True)
class Case:
    """One campaign: a preset with ``changes``, or one of the two bounds that need none."""

    strategy: str
    budget: int = TENTH
    changes: dict[str, Any] = field(default_factory=dict)
    world: str = "usual"
    priors: str = "calibrated"
    refit: bool = True


WITHOUT = {
    "Network priors as the starting point": Case(DEFAULT, priors="flat"),
    "Retirement by the worth of a vote": Case(
        DEFAULT, changes={"retirement": PUBLISHED["retirement"]}
    ),
    "The whole crowd model": Case(DEFAULT, changes={"crowd": {"model": "online"}}),
    "Newcomers start from the crowd's skill": Case(
        DEFAULT, changes={"crowd": {"learn_newcomers": False}}
    ),
    "Test subjects teach": Case(DEFAULT, changes={"crowd": {"learn_from_tests": False}}),
    "Correlated votes and easy sims": Case(DEFAULT, changes={"crowd": {"correlated_votes": False}}),
    "Drifting skill": Case(DEFAULT, changes={"crowd": {"memory": 10**9}}),
    "Golds by what they teach": Case(DEFAULT, changes={"training": PUBLISHED["training"]}),
    "The random share": Case(DEFAULT, changes={"queue": {"random_share": 0.0}}),
    "The final refit": Case(DEFAULT, refit=False),
    "The stack, for priors and ranking": Case(DEFAULT, changes={"ensemble": PUBLISHED["ensemble"]}),
}
STACKED = Case(BASELINE, FULL, {"ensemble": Config().ensemble.model_dump()})


def sides(budgets: tuple[int, ...], world: str = "usual") -> dict[str, Case]:
    return {
        f"{strategy}, {budget:,} votes": Case(strategy, budget, world=world)
        for strategy in (DEFAULT, BASELINE)
        for budget in budgets
    }


BOUNDS = {name: Case(name, 0) for name in (ALONE, CEILING)}
PARTS = {
    "targets": sides((TENTH, FULL)) | BOUNDS,
    "curve": sides(BUDGETS) | BOUNDS,
    "ideas": {"default": Case(DEFAULT)}
    | {f"Without: {idea}": case for idea, case in WITHOUT.items()}
    | {f"{BASELINE} with the stack, {FULL:,} votes": STACKED},
    "worlds": {
        f"{world}: {name}": case
        for world in WORLDS
        for name, case in sides((TENTH, FULL), world).items()
        if (case.strategy, case.budget) != (DEFAULT, FULL)
    }
    | {f"{name}: default, {TENTH:,} votes": Case(DEFAULT, priors=name) for name in [*PRIORS][:3]},
}


@cache
def source_digest(*packages: str) -> str:
    root = Path(swap_ensemble.__file__).parent
    files = [path for name in packages for path in sorted((root / name).rglob("*.*"))]
    sources = [path.read_text() for path in files if path.suffix in (".py", ".toml")]
    return hashlib.sha256("".join(sources).encode()).hexdigest()


def cached(folder: Path, ending: str, *key: object) -> Path:
    return folder / "cache" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.{ending}"


@lru_cache(maxsize=2)
def trial_for(world: str, seed: int) -> Trial:
    return Trial.of(World().updated(**WORLDS[world]), seed=seed)


def priors_for(folder: Path, seed: int, config: Config) -> pd.Series:
    sky = trial_for("usual", seed).sky
    path = cached(folder, "npy", seed, config.ensemble, source_digest("simulate", "ensemble"))
    if not path.exists():
        np.save(path, network_priors(sky, config))
    return pd.Series(np.load(path), sky.scores.index)


def run_case(folder: Path, seed: int, case: Case) -> dict[str, float]:
    trial = trial_for(case.world, seed)
    config = Config.load(BASELINE if case.strategy == BASELINE else None).updated(**case.changes)
    priors = priors_for(folder, seed, config)
    if case.strategy in BOUNDS:
        # With no noise, endless votes on every galaxy would measure its appearance exactly.
        sky = trial.sky
        alone = case.strategy == ALONE
        curve = Curve.of(sky.truth, priors) if alone else final_ranking(sky, sky.appearance, config)
        found, false_positives = curve.lenses_in_top(TOP), curve.false_positives_at(0.5)
        return {"lenses_found": found, "false_positives": false_positives}
    if case.priors != "calibrated":
        slope, shift = PRIORS[case.priors]
        priors[:] = expit(PIVOT + slope * (logit(priors.to_numpy()) - PIVOT) + shift)
    start = time.perf_counter()
    campaign, run = trial.play(config, priors, case.budget)
    seconds = time.perf_counter() - start
    return trial.judge(campaign, run, top=TOP, refit=case.refit)._asdict() | {"seconds": seconds}


def outcome(folder: Path, seed: int, case: Case) -> dict[str, Any]:
    code = source_digest(
        "simulate", "ensemble", "metrics", "config", "campaign", "swap", "strategy"
    )
    path = cached(folder, "json", seed, case, WORLDS[case.world], PRIORS[case.priors], code)
    if not path.exists():
        path.write_text(json.dumps(run_case(folder, seed, case)))
    return {"seed": seed, "case": repr(case), **vars(case), **json.loads(path.read_text())}


def run_all(folder: Path, seeds: list[int], cases: list[Case], jobs: int) -> pd.DataFrame:
    (folder / "cache").mkdir(parents=True, exist_ok=True)
    distinct = sorted({repr(case): case for case in cases}.values(), key=lambda case: case.world)
    fusions = [(seed, Config.load(preset)) for seed in seeds for preset in (None, BASELINE)]
    tasks = [(seed, case) for seed in seeds for case in distinct]
    with ProcessPoolExecutor(jobs) as pool:
        list(pool.map(partial(priors_for, folder), *zip(*fusions, strict=True)))
        return pd.DataFrame(pool.map(partial(outcome, folder), *zip(*tasks, strict=True)))


def rows_of(outcomes: pd.DataFrame, case: Case) -> pd.DataFrame:
    return outcomes[outcomes["case"] == repr(case)].set_index("seed")


def print_part(part: str, outcomes: pd.DataFrame) -> None:
    print(f"\n## {part.title()} (simulated; mean over seeds, and range)\n")
    print(
        "| | Lenses in the top 1,000 | False positives at 50% | Lost | Predicted | Seen | Golds |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, case in PARTS[part].items():
        rows = rows_of(outcomes, case)
        cells = [
            f"{values.mean():,.0f} ({values.min():,.0f}-{values.max():,.0f})"
            for values in (rows["lenses_found"], rows["false_positives"])
        ]
        for column in ("lenses_lost", "predicted_lost", "subjects_seen", "votes_on_golds"):
            cells.append("" if case.strategy in BOUNDS else f"{rows[column].mean():,.0f}")
        print(f"| {name} | {' | '.join(cells)} |")


def print_verdicts(outcomes: pd.DataFrame) -> None:
    """Each target whose campaigns were run."""
    numbers = outcomes.drop(columns=["seed", "budget"]).groupby("case").mean(numeric_only=True)

    def mean(case: Case, column: str = "lenses_found") -> float:
        return numbers[column].get(repr(case), np.nan)

    def lead(case: Case) -> float:
        return mean(case) - mean(Case(BASELINE, world=case.world))

    tenth, full, baseline = Case(DEFAULT), Case(DEFAULT, FULL), Case(BASELINE, FULL)
    harder = {name: Case(DEFAULT, world=name) for name in [*WORLDS][1:]}
    harder |= {name: Case(DEFAULT, priors=name) for name in [*PRIORS][:3]}
    figures = {
        "Lenses with a tenth of the votes, less the baseline's (at least 0)": (
            mean(tenth) - mean(baseline)
        ),
        "Times fewer false positives with equal votes (at least 1.7)": (
            mean(baseline, "false_positives") / mean(full, "false_positives")
        ),
        "The same for a noiseless crowd": (
            mean(baseline, "false_positives") / mean(BOUNDS[CEILING], "false_positives")
        ),
        "Seconds for a closed loop of 800,000 votes (at most 10)": mean(full, "seconds"),
    }
    for name, case in harder.items():
        rival = Case(BASELINE, FULL, world=case.world)
        figures[f"Lenses with a tenth, less the baseline's, {name}"] = mean(case) - mean(rival)
        figures[f"Share kept of the lead at 80,000 votes, {name} (most)"] = lead(case) / lead(tenth)
    for name, case in ({"80,000 votes": tenth, "800,000 votes": full} | harder).items():
        figures[f"Predicted over true loss, {name} (0.67 to 1.5)"] = mean(
            case, "predicted_lost"
        ) / mean(case, "lenses_lost")
    print("\n## Against the targets (simulated)\n")
    for name, value in figures.items():
        if not np.isnan(value):
            print(f"- {name}: {value:.2f}")


def plot_curve(outcomes: pd.DataFrame, path: Path) -> None:
    curves = pd.concat(rows_of(outcomes, case) for case in sides(BUDGETS).values())
    levels = {name: rows_of(outcomes, case)["lenses_found"].mean() for name, case in BOUNDS.items()}
    path.write_text(svg(strategies_figure(curves, top=TOP, levels=levels)), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for the cache, table and plot")
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(1000, 1005)))
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    cases = [case for part in options.parts for case in PARTS[part].values()]
    outcomes = run_all(options.dir, options.seeds, cases, options.jobs)
    outcomes.drop(columns="case").to_csv(options.dir / "headline.csv", index=False)
    for part in options.parts:
        print_part(part, outcomes)
    print_verdicts(outcomes)
    if "curve" in options.parts:
        plot_curve(outcomes, options.dir / "headline.svg")


if __name__ == "__main__":
    main()
