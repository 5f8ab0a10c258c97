"""From classifications to votes, or to the plain answers of one task."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.config.reading import VotesConfig, WorkflowConfig
from swap_ensemble.errors import InputError
from swap_ensemble.ids import look_up
from swap_ensemble.inputs.answers import (
    UNKNOWN_LABEL,
    Answers,
    NoVote,
    VoteRule,
    label_key,
    plain_label,
)
from swap_ensemble.inputs.exports.classifications import Export, as_ids
from swap_ensemble.inputs.exports.grids import split_grids
from swap_ensemble.inputs.exports.order import id_counts
from swap_ensemble.inputs.exports.scan import read_export
from swap_ensemble.inputs.exports.tasks import Task, choose_task, shortcuts
from swap_ensemble.inputs.exports.wording import check_wording, reworded
from swap_ensemble.inputs.exports.workflows import Workflow, choose_workflows
from swap_ensemble.inputs.subjects import describe_subjects, require_keys
from swap_ensemble.tables.ledger import Ledger


def export_votes(
    export: Export, settings: VotesConfig, subjects: pd.DataFrame, *, details: bool = False
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The votes in order, and facts about the tasks that gave them."""
    rules, grids, facts = {}, {}, {}
    for workflow, task, rule in _chosen(
        export, _present(export, settings) if details else settings, binary=True
    ):
        if task.holds == "grid":
            grids[workflow.id], rule = task.key, VoteRule(WorkflowConfig(task=task.key))
        rules[workflow.id] = rule
        facts[workflow.id] = {
            "workflow": workflow.number,
            "workflow_versions": dict(workflow.versions),
            "task": task.key,
            "task_kind": task.kind,
            "answers": dict(task.answers().most_common(50)),
            "reworded_answers": reworded(task, rule),
        }
    if grids and details:
        raise InputError("The live service cannot follow a grid of subjects. Use `score`.")
    if grids:
        split_grids(export, grids)
    _skip_several_subjects(export)
    votes = export.interpret(lambda workflow, answers: rules[workflow].vote(answers))
    table = _table(export, vote=votes.astype(np.int8))
    if (targets := subjects["targets"].dropna()).size:
        _undo_misses(export, table, rules, targets)
    table["classification_id"] = ids = export.rows["classification_id"].to_numpy()
    if details:
        for name in ("user_id", "workflow_id"):
            table[name] = as_ids(export.rows[name].array)
        for name in ("session", "created_at"):
            table[name] = export.rows[name].astype("string").array
    several = {"workflow": [each["workflow"] for each in facts.values()], "workflows": facts}
    summary = several if len(facts) > 1 else facts[workflow.id]
    return table, summary | {"classification_ids": id_counts(ids)}


def read_answers(
    paths: Sequence[Path], config: Config, keys: Sequence[Path] = ()
) -> tuple[pd.DataFrame, Ledger]:
    """``subject_id, volunteer_id, answer`` for one question, in order, repeat views included.

    An answer is its label without Markdown, in the commonest of its spellings. ``object_id``,
    ``inclusion_prob`` and ``reason`` are added where the metadata or the ``keys`` have any.
    """
    export = read_export(paths, config, ledger := Ledger())
    tasks = {each.id: task for each, task, _ in _chosen(export, config.votes, binary=False)}
    labels = [label for task in tasks.values() for label, _ in task.labels.most_common()]
    spelling = {label_key(label): plain_label(label) for label in reversed(labels)}

    def label_of(workflow: str, answers: Answers) -> str:
        answer = answers.get(task := tasks[workflow].key)
        if answer is None or answer.kind == "empty":
            raise NoVote(f"task {task} was not answered")
        key = label_key(str(answer.choices[0])) if len(answer.choices) == 1 else UNKNOWN_LABEL
        if answer.kind not in ("single", "multiple") or key not in spelling:
            raise NoVote(f"task {task} does not hold one known answer")
        return spelling[key]

    _skip_several_subjects(export)
    coded = _table(export, answer=export.interpret(label_of))
    table = pd.DataFrame({name: np.asarray(column) for name, column in coded.items()})
    known = describe_subjects(
        [export.metadata], config.golds, Ledger(notes=ledger.notes), keys=keys
    )
    require_keys(known, table["subject_id"].unique())
    for name in ("object_id", "inclusion_prob", "reason"):
        if known[name].notna().any():
            table[name] = look_up(known[name], table["subject_id"])
    return table, ledger


def _present(export: Export, settings: VotesConfig) -> VotesConfig:
    """Without the workflows that the export lacks, as one that has only just opened."""
    found = {*export.rows["workflow_id"].unique()}
    present = [each for each in settings.workflow_ids if str(each) in found]
    return settings.updated(workflow=present) if present else settings


def _chosen(
    export: Export, settings: VotesConfig, *, binary: bool
) -> Iterator[tuple[Workflow, Task, VoteRule]]:
    """Each workflow that the settings want, with its task and the rule for that."""
    for workflow in (workflows := choose_workflows(export, settings)):
        own = settings.of(workflow.id)
        try:
            task = choose_task(workflow.tasks, own, binary=binary)
            rule = VoteRule(own.model_copy(update={"task": task.key}), kind=task.holds)
            if binary and task.holds != "grid":
                check_wording(task, rule, shortcuts(workflow.tasks), export.ledger.notes)
        except InputError as error:
            if len(workflows) == 1:
                raise
            raise InputError(
                f"Workflow {workflow.id}: {error}\nFlags apply to every workflow. Give this one "
                f"its own task, yes and no under [votes.workflows.{workflow.id}] in a config."
            ) from None
        yield workflow, task, rule


def _skip_several_subjects(export: Export) -> None:
    subjects = export.rows["subject_id"].cat
    several = subjects.categories.str.contains(";") | subjects.categories.isin(export.grids)
    export.skip(np.asarray(several)[subjects.codes], "the classification has several subjects")


def _table(export: Export, **columns: Any) -> pd.DataFrame:
    export.ledger.counts["gold_mode_rows"] += int(export.rows["gold_mode"].sum())
    ids = {"subject_id": as_ids(export.rows["subject_id"].array)}
    return pd.DataFrame(ids | {"volunteer_id": export.volunteers()} | columns, copy=False)


def _undo_misses(
    export: Export, table: pd.DataFrame, rules: dict[str, VoteRule], targets: pd.Series
) -> None:
    """Turn into a no each yes whose marks all miss the sim, and count them."""
    places = dict(zip(targets.index.astype(str), targets, strict=True))
    marked = export.rows["subject_id"].isin(places).to_numpy() & (table["vote"] == 1)
    rows = export.rows.loc[marked.to_numpy(), ["workflow_id", "answers", "subject_id"]].to_numpy()
    votes = [rules[key].vote(export.answers[code], places[sim]) for key, code, sim in rows]
    table.loc[marked, "vote"] = np.array(votes, np.int8)
    export.ledger.counts["marks_that_missed_a_sim"] += votes.count(0)
