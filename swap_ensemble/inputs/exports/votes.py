"""From classifications to votes, or to the plain answers of one task."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.arrays import Ints
from swap_ensemble.config import Config
from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.inputs.answers import (
    UNKNOWN_LABEL,
    Answers,
    NoVote,
    Target,
    VoteRule,
    label_key,
    plain_label,
)
from swap_ensemble.inputs.exports.classifications import Classifications
from swap_ensemble.inputs.exports.order import id_counts
from swap_ensemble.inputs.exports.subjects import combine
from swap_ensemble.inputs.exports.tasks import MARKER, choose_task, choose_workflow
from swap_ensemble.inputs.exports.wording import check_wording, reworded
from swap_ensemble.tables.cells import look_up
from swap_ensemble.tables.ledger import Ledger


def export_votes(
    export: Classifications,
    settings: VotesConfig,
    targets: Mapping[str, Sequence[Target]],
    *,
    details: bool = False,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The votes in order, and facts about the task that gave them."""
    workflow = choose_workflow(export, settings)
    task = choose_task(workflow, settings)
    rule = VoteRule(settings.updated(task=task.key), marker=task.kind == MARKER)
    ledger = export.sieve.ledger
    check_wording(task, rule, ledger.notes)
    rows = export.in_order()
    votes, rows, volunteers = _read_rows(export, rows, rule.vote)
    votes = np.array([vote or 0 for vote in votes], np.int8)[export.answer_codes[rows]]
    if targets:
        ledger.counts["marks_that_missed_a_sim"] += _undo_misses(export, rows, votes, rule, targets)
    table = {"subject_id": export.subject.ids(rows), "volunteer_id": volunteers, "vote": votes}
    table["classification_id"] = export.ids[rows]
    if details and export.times is not None:
        table |= {
            "user_id": export.account.ids(rows),
            "session": export.session.text(rows).to_pandas(),
            "created_at": export.times.text(rows).to_pandas(),
        }
    facts = {
        "workflow": workflow.number,
        "workflow_versions": dict(workflow.versions),
        "task": task.key,
        "task_kind": task.kind,
        "answers": dict(task.answers().most_common(50)),
        "reworded_answers": reworded(task, rule),
        "classification_ids": id_counts(export.ids[rows]),
    }
    return pd.DataFrame(table, copy=False), facts


def read_answers(paths: Sequence[Path], config: Config) -> tuple[pd.DataFrame, Ledger]:
    """``subject_id, volunteer_id, answer`` for one question, in order, repeat views included.

    An answer is its label without Markdown, in the commonest of its spellings. ``object_id``
    is added where the metadata has any.
    """
    ledger = Ledger()
    export = Classifications(paths, config.golds, ledger)
    task = choose_task(choose_workflow(export, config.votes), config.votes, binary=False)
    spelling = {
        label_key(label): plain_label(label) for label, _ in task.labels.most_common()[::-1]
    }

    def label_of(answers: Answers) -> str:
        answer = answers.get(task.key)
        if answer is None or answer.kind == "empty":
            raise NoVote(f"task {task.key} was not answered")
        if answer.kind == "marks" or len(answer.choices) != 1 or UNKNOWN_LABEL in answer.choices:
            raise NoVote(f"task {task.key} does not hold one known answer")
        return spelling.get(label_key(str(answer.choices[0])), "")

    labels, rows, volunteers = _read_rows(export, export.in_order(), label_of)
    table = {
        "subject_id": np.asarray(export.subject.ids(rows)),
        "volunteer_id": np.asarray(volunteers),
        "answer": np.array(labels, object)[export.answer_codes[rows]],
    }
    objects = combine([export.metadata], None, ledger.notes)["object_id"]
    if objects.notna().any():
        table["object_id"] = look_up(objects, pd.Index(table["subject_id"]))
    return pd.DataFrame(table), ledger


def _read_rows(
    export: Classifications, rows: Ints, read: Callable[[Answers], Any]
) -> tuple[list[Any], Ints, pd.Categorical]:
    """What ``read`` makes of each distinct answer; the rows that it can use; their volunteers."""
    values: list[Any] = [None] * len(export.answers)
    reasons: list[str | None] = [None] * len(export.answers)
    for code, answers in enumerate(export.answers):
        try:
            values[code] = None if isinstance(answers, str) else read(answers)
        except NoVote as reason:
            reasons[code] = str(reason)
    export.sieve.skip_by(export.answer_codes, reasons)
    export.sieve.require_some()
    rows = rows[export.sieve.kept[rows]]
    export.sieve.ledger.counts["gold_mode_rows"] += int(export.gold_mode[rows].sum())
    return values, rows, export.volunteers(rows)


def _undo_misses(
    export: Classifications,
    rows: Ints,
    votes: Any,
    rule: VoteRule,
    targets: Mapping[str, Sequence[Target]],
) -> int:
    """Turn into a no each yes whose marks all miss the sim, and count them."""
    sims = export.subject.where(pc.is_in(export.subject.values, pa.array(list(targets))))
    marked = np.flatnonzero(sims[rows] & (votes == 1))
    subjects = export.subject.text(rows[marked]).to_pylist()
    for at, subject in zip(marked, subjects, strict=True):
        votes[at] = rule.vote(export.answers[export.answer_codes[rows[at]]], targets[subject])
    return int(np.count_nonzero(votes[marked] == 0))
