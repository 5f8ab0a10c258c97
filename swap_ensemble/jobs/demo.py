"""The whole path on a small simulated search, through the commands that a user would type."""

from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.jobs.simulated_files import write_exports, write_grades, write_sky
from swap_ensemble.metrics import Curve
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.simulate.settings import CrowdSettings, SkySettings, World
from swap_ensemble.simulate.sky import Sky
from swap_ensemble.simulate.trial import Trial
from swap_ensemble.tables import read_table

# Ten times richer in lenses than the real sky, so that a small survey has enough to count.
WORLD = World(
    sky=SkySettings(galaxies=40_000, lens_share=0.005, mimic_share=0.04, golds=600),
    crowd=CrowdSettings(volunteers=200, votes=20_000),
)
GRADED_TOP, GRADED_AT_RANDOM = 1000, 500

RANK_NETWORKS = (
    "ensemble fit networks.csv --truth grades.csv --out network-model.json",
    "ensemble apply network-model.json networks.csv --out ranked.csv --keep ra,dec",
)
RANK_ALL = (
    "score classifications.csv --subjects subjects.csv --out scores",
    "ensemble fit networks.csv scores --truth grades.csv --out model.json",
    "ensemble apply model.json networks.csv scores --out catalogue.csv --keep ra,dec",
)


def demo(
    out: Path,
    run_command: Callable[[str], None],
    *,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> pd.DataFrame:
    """Leave the files in ``out``, and return each ranking's figures on the held-out half.

    ``run_command`` runs one ``swap-ensemble`` command line in the current folder.
    """
    with output_folder(out.absolute()) as folder, chdir(folder):
        progress("Simulating a survey, its networks and the experts' grades")
        trial = Trial.of(WORLD, seed=seed)
        sky = trial.sky
        calibration, held_out = sky.scores.index[::2], sky.scores.index[1::2]
        write_sky(folder, sky)
        write_grades(folder, sky, _pilot_list(sky, calibration), WORLD.experts, seed=seed)
        for command in RANK_NETWORKS:
            run_command(command)

        progress("Simulating the volunteers, with the queue in the networks' order")
        networks = _read_ranking(folder / "ranked.csv", sky)
        _, run = trial.play(Config(), networks["prob"], WORLD.crowd.votes)
        write_exports(folder, sky, run.votes)
        for command in RANK_ALL:
            run_command(command)

        rankings = {
            "networks": networks["log_odds"],
            "crowd": read_table(folder / "scores/subjects.csv").set_index("subject_id")["evidence"],
            "ensemble": _read_ranking(folder / "catalogue.csv", sky)["log_odds"],
        }
        figures = pd.DataFrame(
            _figures(name, Curve.of(sky.truth[held_out], score.reindex(held_out)))
            for name, score in rankings.items()
        )
        write_summary(
            folder,
            config=Config(),
            simulated=True,
            seed=seed,
            world=WORLD.model_dump(),
            commands=[*RANK_NETWORKS, *RANK_ALL],
            held_out=figures.to_dict("records"),
        )
    return figures


def _pilot_list(sky: Sky, pool: pd.Index) -> pd.Index:
    """What experts grade before there is a model: the networks' favourites, and a random few."""
    best_rank = sky.scores.loc[pool].rank().max(axis=1)
    return best_rank.nlargest(GRADED_TOP).index.union(pool[:GRADED_AT_RANDOM])


def _read_ranking(path: Path, sky: Sky) -> pd.DataFrame:
    """A ranked catalogue, indexed by the platform's subject ids."""
    ranking = read_table(path).set_index("subject_id")
    return ranking.loc[sky.galaxies["object_id"]].set_axis(sky.galaxies.index)


def _figures(ranking: str, curve: Curve) -> dict[str, str | float]:
    return {
        "ranking": ranking,
        "lenses": curve.n_lenses,
        "p50": curve.p50,
        "completeness_at_50": curve.completeness_at(0.5),
        "completeness_at_10": curve.completeness_at(0.1),
    }
