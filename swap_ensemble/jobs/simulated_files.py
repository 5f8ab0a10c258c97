"""A simulated search as the files that a real one leaves.

As in a real search, tables know a galaxy by its catalogue id, and Zooniverse by an id of its own.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.simulate.experts import mean_grades, simulate_experts
from swap_ensemble.simulate.records import subject_export, write_classification_export
from swap_ensemble.simulate.settings import ExpertSettings
from swap_ensemble.simulate.sky import Sky
from swap_ensemble.tables import write_table


def write_sky(folder: Path, sky: Sky) -> None:
    """Write networks.csv, and truth.csv, which no real search has."""
    galaxies = sky.galaxies.rename(columns={"object_id": "subject_id"})
    networks = galaxies[["subject_id", "ra", "dec"]].join(sky.scores.astype(np.float32))
    write_table(networks, folder / "networks.csv")
    write_table(galaxies[["subject_id", "truth"]], folder / "truth.csv")


def write_exports(folder: Path, sky: Sky, votes: pd.DataFrame) -> None:
    """Write classifications.csv and subjects.csv, as Zooniverse exports them."""
    with (folder / "classifications.csv").open("w", encoding="utf-8", newline="") as stream:
        write_classification_export(stream, sky, votes)
    write_table(subject_export(sky, votes), folder / "subjects.csv")


def write_grades(
    folder: Path, sky: Sky, subject_ids: pd.Index, settings: ExpertSettings, *, seed: int
) -> None:
    """Have experts grade those subjects. Write expert-votes.csv, and their means as grades.csv."""
    graded = sky.galaxies.loc[subject_ids].set_index("object_id")["grade"]
    votes = simulate_experts(graded, settings, seed=seed)
    write_table(votes, folder / "expert-votes.csv")
    write_table(mean_grades(votes).reset_index(), folder / "grades.csv")
