"""From files of votes to tables of subjects and volunteers."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from swap_ensemble.campaign import Campaign, Results
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.subjects import keys_beside
from swap_ensemble.inputs.votes import Reading
from swap_ensemble.jobs.experts import (
    Grading,
    check_workflows,
    leave_out_twins,
    read_stage,
    stage_tables,
)
from swap_ensemble.jobs.load import Files, as_paths, is_state, load_campaign, state_stage
from swap_ensemble.jobs.score_tables import best_first, described, holes, summarised
from swap_ensemble.output import output_folder, read_summary, write_summary
from swap_ensemble.tables import write_table

if TYPE_CHECKING:
    from swap_ensemble.campaign.experts import ExpertStage

__all__ = ["Search", "load_campaign", "score", "search"]


@dataclass(frozen=True, repr=False)
class Search:
    """What ``score`` found, and the campaign and experts' stage that it was found with."""

    tables: dict[str, pd.DataFrame]
    """By the names of the command's files."""
    summary: dict[str, Any]
    campaign: Campaign
    stage: "ExpertStage | None"
    reading: Reading
    """Without its votes."""

    @property
    def subjects(self) -> pd.DataFrame:
        return self.tables["subjects"]

    @property
    def volunteers(self) -> pd.DataFrame:
        return self.tables["volunteers"]

    def __repr__(self) -> str:
        return f"Search({self.summary['votes']:,} votes; tables: {', '.join(self.tables)})"


def score(
    files: Files, out: Path | str, config: Config | None = None, **options: Any
) -> dict[str, Any]:
    """Write the tables to ``out`` and return its summary. ``options`` go to ``search``."""
    return search(files, config, out=out, **options).summary


def search(
    files: Files,
    config: Config | None = None,
    *,
    out: Path | str | None = None,
    report: bool = False,
    names: bool = False,
    image: str | None = None,
    experts: Grading | None = None,
    refiners: Grading | None = None,
    progress: Callable[[str], None] = lambda step: None,
    **sources: Any,
) -> Search:
    """Score ``files``, and write the folder ``out`` if any. ``sources`` go to ``load_campaign``."""
    named = (each and each.workflow and not each.files for each in (experts, refiners))
    if any(named) and is_state(as_paths(files)):
        raise InputError("A state file knows the workflows in which people grade. Drop that flag.")
    check_workflows(config or Config(), experts, refiners)
    with output_folder(out, "volunteers.csv") if out else nullcontext() as folder:
        campaign, reading = load_campaign(files, config, progress=progress, **sources)
        reading.ledger.notes += holes(read_summary(Path(out)), reading) if out else []
        second_stage: dict[str, Any] = {}
        tables = {}
        stage = state_stage(as_paths(files), campaign, reading, experts, refiners)
        if stage or experts or refiners:
            progress("Weighing the experts")
            keys = [*as_paths(sources.get("keys")), *keys_beside(as_paths(sources.get("scores")))]
            stage = stage or read_stage(campaign, reading, experts, refiners, as_paths(files), keys)
            second_stage["twins_sought"] = leave_out_twins(
                stage, reading, as_paths(sources.get("scores")), campaign.config.ensemble.radius
            )
            refines = bool(refiners or stage.refinement_spent or stage.refinement_budget)
            second_stage["funnel"] = stage.funnel()
            tables = stage_tables(stage, reading, refines=refines)
        del reading.votes  # The campaign has its own, and the refit needs the memory.
        pa.default_memory_pool().release_unused()
        results = described(campaign.results(), reading, names=names)
        if not results.summary["votes"]:
            raise InputError("Every vote is from a banned volunteer. Lift a ban.")
        skipped = reading.ledger.skipped()
        summary = summarised(results, reading, skipped) | second_stage
        tables = {
            "subjects": best_first(results.subjects.astype({"gold": "Int8"}), "log_odds"),
            "volunteers": best_first(results.volunteers, "contribution"),
            "skipped": skipped,
        } | tables
        tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
        found = Search(tables, summary, campaign, stage, reading)
        if not folder:
            return found
        progress("Writing the tables")
        for name, table in tables.items():
            write_table(table, folder / f"{name}.csv")
        if report:
            progress("Drawing the report")
            _write_report(found, results, folder, names, image, [*map(Path, as_paths(files))])
        given = [each for name, each in sources.items() if name not in ("budget", "banned")]
        given += [graders.files for graders in (experts, refiners) if graders]
        inputs = [Path(path) for each in (files, *given) for path in as_paths(each)]
        if sources.get("scores") or sources.get("features") or is_state(as_paths(files)):
            summary["model"] = _write_ranker(campaign, folder / "model.json", inputs)
        write_summary(folder, config=campaign.config, inputs=inputs, **summary)
    return found


def _write_report(
    found: Search,
    results: Results,
    folder: Path,
    names: bool,
    pattern: str | None,
    files: list[Path],
) -> None:
    from swap_ensemble.report.crowd import write_crowd_report
    from swap_ensemble.report.thumbnails import ID_FIELD, thumbnail

    def image_of(name: object, location: object) -> str | None:
        location = pattern.replace(ID_FIELD, str(name)) if pattern else location
        return thumbnail(location, [*(file.parent for file in files), Path()])

    path, grades = folder / "report.html", found.tables.get("grades")
    write_crowd_report(
        found.campaign, results, path, show_names=names, grades=grades, image_of=image_of
    )


def _write_ranker(campaign: Campaign, path: Path, inputs: list[Path]) -> bool:
    """Whether there was a ranker to write: a state file may hold no scores or features."""
    from swap_ensemble.inputs.models import write_model

    if not campaign.has_ranker:
        return False
    write_model(campaign.ranker(), path, inputs=inputs)
    return True
