"""The experts' stage of ``score``: from their looks to a graded catalogue, and the next looks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import ids_like, look_up
from swap_ensemble.inputs.votes import Reading
from swap_ensemble.tables import write_table

ROUND, ROUNDS = 500, 10  # a list holds at most so many looks, and that share of the budget


class Experts(NamedTuple):
    """Where the experts' looks are, and how many they can make in all."""

    files: Sequence[Path] = ()
    workflow: int | None = None
    """Without ``files``, it is in the volunteers' exports."""
    budget: int | None = None

    def check(self, config: Config) -> None:
        volunteers = config.votes.workflow_ids
        if self.workflow is not None and not self.files and not volunteers:
            raise InputError("Name the volunteers' workflow too, with --workflow.")
        if self.workflow in volunteers:
            raise InputError(f"Workflow {self.workflow} is the experts'. Take it from --workflow.")


def write_expert_stage(
    folder: Path,
    campaign: Campaign,
    reading: Reading,
    experts: Experts,
    exports: Sequence[Path],
    keys: Sequence[Path],
) -> dict[str, Any]:
    """Write next-looks.csv and, after any look, grades.csv and graders.csv. Returns the funnel."""
    from swap_ensemble.campaign.experts import ExpertStage
    from swap_ensemble.inputs.looks import read_looks

    stage = ExpertStage(campaign, experts.budget)
    if experts.files or experts.workflow is not None:
        paths = experts.files or exports
        stage.observe(read_looks(paths, campaign.config, experts.workflow, keys, reading))
        stage.review()
        catalogue = stage.catalogue()
        graded = catalogue.subjects.sort_values("weighted_grade", ascending=False, kind="stable")
        write_table(_with_objects(graded, reading), folder / "grades.csv")
        write_table(catalogue.graders, folder / "graders.csv")
    size = min(ROUND, -(-experts.budget // ROUNDS)) if experts.budget else ROUND
    write_table(_with_objects(stage.queue(size), reading), folder / "next-looks.csv")
    return stage.funnel()


def _with_objects(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """An id that is no subject's is that of an object which the volunteers never saw."""
    objects, ids = reading.subjects["object_id"], pd.Index(table["subject_id"])
    table = table.astype({"subject_id": str}) if ids.dtype == object else table.copy()
    if objects.notna().any():
        is_subject = ids_like(ids, objects.index).isin(objects.index)
        known = pd.Series(look_up(objects.astype("string"), ids), table.index)
        table.insert(1, "object_id", known.where(is_subject, ids.astype(str).to_numpy()))
    return table
