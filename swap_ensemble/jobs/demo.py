"""The whole path on a small simulated search, through the commands that a user would type."""

import shutil
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.jobs.simulated_files import write_exports, write_looks, write_sky
from swap_ensemble.output import output_folder, read_summary, write_summary
from swap_ensemble.simulate.settings import CrowdSettings, SkySettings, World
from swap_ensemble.simulate.trial import Trial

# Ten times richer in lenses than the real sky, so that a small survey has enough to count.
WORLD = World(
    sky=SkySettings(galaxies=40_000, lens_share=0.005, mimic_share=0.04, golds=600),
    crowd=CrowdSettings(volunteers=200, votes=20_000),
)
LOOKS = 1500

SCORE = (
    "score classifications.csv --subjects subjects.csv --scores networks.csv "
    f"--expert-votes expert-votes.csv --looks {LOOKS} --out scores"
)
RANK = (
    "ensemble apply network-model.json networks.csv --out ranked.csv --keep ra,dec",
    "ensemble fit networks.csv scores --truth grades.csv --out model.json",
    "ensemble apply model.json networks.csv scores --out catalogue.csv --keep ra,dec",
)


def demo(
    out: Path,
    run_command: Callable[[str], None],
    *,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Leave the files in ``out``, and return the funnel and how it compares with the truth.

    ``run_command`` runs one ``swap-ensemble`` command line in the current folder.
    """
    with output_folder(out.absolute(), "network-model.json") as folder, chdir(folder):
        progress("Simulating a survey, and its search by volunteers and experts from raw scores")
        trial = Trial.of(WORLD, seed=seed)
        stage, run, looks = trial.play_both(Config(), None, WORLD.crowd.votes, LOOKS)
        write_sky(folder, trial.sky)
        write_exports(folder, trial.sky, run.votes)
        write_looks(folder, trial.sky, looks, stage)
        run_command(SCORE)
        shutil.copy(folder / "scores/model.json", folder / "network-model.json")
        for command in RANK:
            run_command(command)

        truth = trial.sky.galaxies.set_index("object_id")["truth"]
        confirmed = pd.read_csv(folder / "scores/grades.csv").query("confirmed")["object_id"]
        figures = {
            "funnel": read_summary(folder / "scores")["funnel"],
            "lenses": int(truth.sum()),
            "lenses_confirmed": int(truth[confirmed].sum()),
        }
        write_summary(
            folder,
            config=Config(),
            simulated=True,
            seed=seed,
            world=WORLD.model_dump(),
            commands=[SCORE, *RANK],
            **figures,
        )
    return figures
