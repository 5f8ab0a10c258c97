"""A simulated search as the files that a real one leaves.

As in a real search, tables know a galaxy by its catalogue id, and Zooniverse by an id of its own.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.campaign.panel import LOOK_COLUMNS
from swap_ensemble.simulate.experts import mean_grades, simulate_experts
from swap_ensemble.simulate.records import (
    append_expert_classifications,
    subject_export,
    write_classification_export,
)
from swap_ensemble.simulate.settings import ExpertSettings
from swap_ensemble.simulate.sky import Sky
from swap_ensemble.tables import write_table


def write_sky(folder: Path, sky: Sky) -> None:
    """Write networks.csv, and truth.csv, which no real search has."""
    galaxies = sky.galaxies.rename(columns={"object_id": "subject_id"})
    networks = galaxies[["subject_id", "ra", "dec"]].join(sky.scores.astype(np.float32))
    write_table(networks, folder / "networks.csv")
    write_table(galaxies[["subject_id", "truth"]], folder / "truth.csv")


def write_exports(
    folder: Path, sky: Sky, votes: pd.DataFrame, looks: pd.DataFrame | None = None
) -> None:
    """Write classifications.csv and subjects.csv, as Zooniverse exports them.

    Any graders' ``looks`` are further workflows of the same export.
    """
    with (folder / "classifications.csv").open("w", encoding="utf-8", newline="") as stream:
        write_classification_export(stream, sky, votes)
        if looks is not None:
            append_expert_classifications(stream, sky, looks, votes)
    write_table(subject_export(sky, votes), folder / "subjects.csv")


def write_looks(folder: Path, sky: Sky, looks: pd.DataFrame, stage: ExpertStage) -> None:
    """Write expert-votes.csv, any refinement-votes.csv, and the catalogue as grades.csv."""
    tables = {"grades": stage.catalogue().subjects}
    for refinement, votes in looks.groupby("refinement")[list(LOOK_COLUMNS)]:
        tables["refinement-votes" if refinement else "expert-votes"] = votes
    for name, table in tables.items():
        objects = sky.galaxies["object_id"][table["subject_id"]].to_numpy()
        write_table(table.assign(subject_id=objects), folder / f"{name}.csv")


def write_grades(
    folder: Path, sky: Sky, subject_ids: pd.Index, settings: ExpertSettings, *, seed: int
) -> None:
    """Have experts grade those subjects. Write expert-votes.csv, and their means as grades.csv."""
    graded = sky.galaxies.loc[subject_ids].set_index("object_id")["grade"]
    votes = simulate_experts(graded, settings, seed=seed)
    write_table(votes, folder / "expert-votes.csv")
    write_table(mean_grades(votes).reset_index(), folder / "grades.csv")
