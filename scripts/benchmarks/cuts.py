"""How pure and complete the samples of ``publish`` really are, on the demo's simulated searches.

A lens is what the simulated experts grade A or B, were they to grade the whole survey.
"""

import argparse
import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from swap_ensemble.cli.app import app
from swap_ensemble.jobs.demo import WORLD, demo
from swap_ensemble.jobs.publish import Choices, Sources, publish
from swap_ensemble.jobs.score import score
from swap_ensemble.simulate.experts import mean_grades, simulate_experts
from swap_ensemble.simulate.trial import Trial
from swap_ensemble.tables import read_table

PURITY = 0.8


def run(command: str) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(command.split(), standalone_mode=False)


def trial(folder: Path, seed: int) -> list[dict[str, object]]:
    demo(folder, run, seed=seed)
    grades, crowd = folder / "grades.csv", folder / "graded"
    score(folder / "classifications.csv", crowd, grades=grades, scores=folder / "networks.csv")
    galaxies = Trial.of(WORLD, seed=seed).sky.galaxies.set_index("object_id")
    graded = mean_grades(simulate_experts(galaxies["grade"], WORLD.experts, seed=seed))
    graded = read_table(grades).set_index("subject_id")["grade"].combine_first(graded)
    is_lens = graded.isin(["A", "B"])
    ranking = Sources([folder / "catalogue.csv"], grades=grades, model=folder / "model.json")
    routes = {"ranking": ranking, "campaign": Sources([crowd], grades=grades)}
    rows = []
    for route, sources in routes.items():
        cut = publish(sources, folder / route, Choices(purity=PURITY, format="csv"))["cut"]
        table = read_table(folder / route / "catalogue.csv")
        sample = is_lens[table["object_id"][: cut["n_objects"]]]
        for name, true in (
            ("purity", sample.mean()),
            ("completeness", sample.sum() / is_lens.sum()),
        ):
            if not cut[name]:
                continue
            best, low, high = cut[name].values()
            covered = float(low <= true <= high) if low is not None else None
            rows.append(
                {"route": route, "figure": name, "stated": best, "true": true, "covered": covered}
            )
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    with TemporaryDirectory() as scratch:
        seeds = range(1, parser.parse_args().seeds + 1)
        results = pd.DataFrame(row for n in seeds for row in trial(Path(scratch, str(n)), n))
    results["error"] = results["stated"] - results["true"]
    groups = results.groupby(["route", "figure"])
    print(groups.mean().assign(scatter=groups["error"].std()).round(3).to_string())
