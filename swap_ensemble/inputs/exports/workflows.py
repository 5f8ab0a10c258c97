"""The workflows that an export holds, and which of their rows the settings keep."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import counts_version, plain_label, version_key
from swap_ensemble.inputs.exports.classifications import Export
from swap_ensemble.inputs.exports.order import put_in_order
from swap_ensemble.inputs.exports.tasks import Task, choice_error


@dataclass
class Workflow:
    """What an export holds of one workflow."""

    id: str
    name: str
    versions: Counter[str] = field(default_factory=Counter)
    tasks: dict[str, Task] = field(default_factory=dict)

    @property
    def number(self) -> int | None:
        return int(self.id) if self.id.isdecimal() and len(self.id) < 19 else None

    def __str__(self) -> str:
        return f"{plain_label(self.name)[:80]!r}, {self.versions.total():,} classifications"


def survey(export: Export) -> dict[str, Workflow]:
    """The workflows among the rows still in use, by id."""
    columns = ["workflow_id", "workflow_name", "workflow_version", "answers"]
    sizes = export.rows.groupby(columns, observed=True, sort=False).size()
    workflows: dict[str, Workflow] = {}
    for (key, name, version, code), count in zip(sizes.index, sizes.tolist(), strict=True):
        workflow = workflows.setdefault(key, Workflow(key, name))
        workflow.versions[version] += count
        answers = export.answers[code]
        answered = [task for task, answer in answers.items() if answer and answer.choices]
        for task, answer in answers.items():
            workflow.tasks.setdefault(task, Task(task)).add(answer, version, count)
            workflow.tasks[task].answered_alone &= task not in answered or len(answered) == 1
    return workflows


def choose_workflows(export: Export, settings: VotesConfig) -> list[Workflow]:
    """Keep the rows that the settings want, each once and in order, and describe them."""
    wanted, found = [*map(str, settings.workflow_ids)], {*export.rows["workflow_id"].unique()}
    if found != {""}:
        export.skip(export.rows["workflow_id"] == "", "there is no workflow id")
        if absent := [key for key in wanted if key not in found]:
            raise _workflow_choices(f"There is no workflow {absent[0]}", export)
        if wanted:
            export.leave_out(~export.rows["workflow_id"].isin(wanted), "another workflow")
    for key in sorted({*wanted} & found or found):
        own = settings.of(key)
        if own.min_version or own.max_version:
            rows = export.rows[export.rows["workflow_id"] == key]
            versions = _restored_versions(rows, export.ledger.notes).items()
            outside = [text for text, version in versions if not counts_version(own, version)]
            early = rows.index[rows["workflow_version"].isin(outside)]
            export.leave_out(export.rows.index.isin(early), "another workflow version")
        if not own.count_gold_mode:
            in_gold_mode = export.rows["gold_mode"] & (export.rows["workflow_id"] == key)
            export.leave_out(in_gold_mode, "an expert's gold mode")
    if not wanted and export.rows["workflow_id"].nunique() > 1:
        raise _workflow_choices("There are several workflows; --workflow may be repeated", export)
    put_in_order(export)
    return list(survey(export).values())


def _restored_versions(rows: pd.DataFrame, notes: list[str]) -> dict[str, tuple[int, ...]]:
    """Each of a workflow's versions as numbers, with the zeros that saving as a float has lost.

    The second number only ever rises, so a 9.1 that comes between 8.9 and 10.11 was 9.10.
    """
    when = rows["classification_id"].groupby(rows["workflow_version"], observed=True).median()
    versions = {text: version_key(text) for text in when.index}
    pairs = [text for text, version in versions.items() if len(version) == 2 and version[1]]
    if any(text.endswith("0") for text in pairs):
        return versions
    pairs.sort(key=lambda text: (versions[text][0], when[text]))
    floor = 0
    for place, text in enumerate(pairs):
        major, minor = versions[text]
        ceiling = max((versions[later][1] for later in pairs[place + 1 :]), default=np.inf)
        whole = next(minor * 10**n for n in range(10) if minor * 10**n >= floor)
        if minor < whole <= ceiling:
            versions[text] = major, whole
            notes.append(
                f"Workflow version {text[:20]!r} is taken to be {major}.{whole}, since it follows "
                f"one that ends in .{floor}. A program that saves it as a number drops the zero."
            )
        floor = max(floor, versions[text][1])
    return versions


def _workflow_choices(problem: str, export: Export) -> InputError:
    found = survey(export).values()
    return choice_error(problem, [f"--workflow {plain_label(w.id)[:40]}  ({w})" for w in found])
