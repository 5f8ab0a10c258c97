"""Rehearse a campaign."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.knowledge import read_knowledge
from swap_ensemble.inputs.uploads import Material, read_material
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.rehearsal.run import Conditions, Rehearsal
from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.rehearsal.standin.server import StandIn
from swap_ensemble.rehearsal.survey import Survey, own_survey, simulated_survey

GALAXIES_PER_VOTE = 2
VOTES_PER_SUBJECT = 2
"""A list is cut to the budget over this, since fewer votes than that settle no subject."""


def rehearse(
    out: Path | None,
    config: Config,
    conditions: Conditions,
    material: Material | None = None,
    scores: Sequence[Path] = (),
    progress: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Run it, and return what happened. ``out`` keeps the state file, the logs and the inputs."""
    progress("Simulating the truth")
    if material:
        survey, notes = _own(material, scores, config, conditions)
    else:
        galaxies = GALAXIES_PER_VOTE * conditions.votes
        survey, notes = simulated_survey(galaxies=galaxies, seed=conditions.seed), []
    with ExitStack() as stack:
        out = out or Path(stack.enter_context(TemporaryDirectory()))
        folder = stack.enter_context(output_folder(out, "campaign.db"))
        site = stack.enter_context(StandIn(Project(launched=False)))
        report = Rehearsal(folder, site, survey, config, conditions).run(progress)
        report["notes"] = notes
        write_summary(folder, config=config, simulated=True, seed=conditions.seed, **report)
    return report


def _own(
    material: Material, scores: Sequence[Path], config: Config, conditions: Conditions
) -> tuple[Survey, list[str]]:
    listed, notes = read_material(material, config.golds, pictured=False), []
    tests, most = listed[listed["gold"].isna()], conditions.votes // VOTES_PER_SUBJECT
    if tests.empty:
        raise InputError(f"{material.table} holds only golds. Give them as --golds, with a list.")
    if len(tests) == len(listed):
        notes.append("You gave no golds, so simulated ones were used. A real launch needs --golds.")
    if len(tests) > most:
        ranked = tests.sort_values("prob", ascending=False) if "prob" in tests else tests
        listed = listed.drop(ranked.index[most:])
        notes.append(
            f"For this budget, only the best {most:,} of {len(tests):,} subjects were used."
        )
    table = read_knowledge(config, scores=scores).scores
    if table is not None:
        table = table[table.index.astype(str).isin(listed["subject_id"].astype(str))]
        if table.empty:
            raise InputError(f"No subject of {material.table} is in --scores. Check their ids.")
    return own_survey(listed, table, seed=conditions.seed), notes
