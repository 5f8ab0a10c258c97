"""Time `ensemble evaluate` on a simulated Euclid Q1, and on a small sample.

python scripts/benchmarks/evaluate.py [--dir DIR]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import SWAP_ENSEMBLE, measure

SKIES = {"small": (10_000, 0.01), "q1": (1_090_000, 497 / 1_090_000)}
GRADED = 7700


def make_inputs(folder: Path, galaxies: int, lens_share: float) -> None:
    """Eight networks and a crowd in one CSV file, with every grade and with the best few."""
    from swap_ensemble import Config
    from swap_ensemble.forecast.simulated import simulate_pilot
    from swap_ensemble.simulate.settings import SkySettings, World

    world = World(sky=SkySettings(galaxies=galaxies, lens_share=lens_share))
    predictions, sky = simulate_pilot(world, Config(), seed=1000)
    grades = sky.galaxies["grade"]
    folder.mkdir(parents=True, exist_ok=True)
    grades.to_csv(folder / "all-grades.csv")
    grades[predictions["log_odds"].nlargest(GRADED).index].to_csv(folder / "top-grades.csv")
    scores = sky.scores.assign(crowd=predictions["crowd_score"], ra=sky.galaxies["ra"])
    scores.to_csv(folder / "scores.csv", float_format="%.8g")


def run(folder: Path, grades: str, *options: str) -> str:
    inputs = [folder / "scores.csv", "--truth", folder / grades, "--properties", "ra"]
    command = [*SWAP_ENSEMBLE, "ensemble", "evaluate", *inputs, "--bootstraps", 50, *options]
    return str(measure(*command, "--out", folder / "evaluation"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path("benchmark-data/evaluate"))
    root = parser.parse_args().dir
    with ProcessPoolExecutor(1) as pool:
        for name, sky in SKIES.items():
            if not (root / name / "scores.csv").exists():
                pool.submit(make_inputs, root / name, *sky).result()
    print(f"10,000 rows, all graded: {run(root / 'small', 'all-grades.csv')}")
    q1 = root / "q1"
    print(f"1.09 million rows, all graded: {run(q1, 'all-grades.csv')}")
    print(f"1.09 million rows, 7,700 graded: {run(q1, 'top-grades.csv')}")
    paper = run(q1, "top-grades.csv", "--config", "euclid-q1")
    print(f"1.09 million rows, euclid-q1: {paper}")
