"""The workflows and tasks that an export holds, and the choice of the one to score."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from swap_ensemble.arrays import Bools
from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import (
    UNKNOWN_LABEL,
    Answer,
    NoVote,
    VoteRule,
    label_key,
    plain_label,
    yes_or_no,
)
from swap_ensemble.inputs.exports.classifications import Classifications

MARKER, YES_NO = "marker", "Yes/No question"
_SHOWN = 12


@dataclass
class Task:
    """How one task of a workflow was answered."""

    key: str
    kinds: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    """The answers, or the drawing tools, as they were spelt."""
    by_version: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """The same by ``label_key``, in each workflow version."""

    def add(self, answer: Answer | None, version: str, count: int) -> None:
        self.kinds[answer.kind if answer else "unanswered"] += count
        for label in map(str, answer.choices if answer else ()):
            if label != UNKNOWN_LABEL:
                self.labels[label] += count
                self.by_version[version][label_key(label)] += count

    @property
    def kind(self) -> str:
        kinds = set(self.kinds) - {"unanswered"}
        if kinds and kinds <= {"marks", "empty"}:
            return MARKER
        if kinds == {"single"}:
            plain = self.labels and all(yes_or_no(label) is not None for label in self.labels)
            return YES_NO if plain else "single choice"
        if "multiple" in kinds and "marks" not in kinds:
            return "multiple choice"
        return "mixed" if len(kinds) > 1 else "other" if kinds else "never answered"

    @property
    def keys(self) -> set[str]:
        return set(map(label_key, self.labels))

    def answers(self) -> Counter[str]:
        """Counts for people to read."""
        counts = Counter({"marks": self.kinds["marks"], "(nothing)": self.kinds["empty"]})
        tool = "with the tool " if self.kind == MARKER else ""
        for label, count in self.labels.items():
            counts[tool + plain_label(label)[:80]] += count
        return +counts + Counter({"(unanswered)": self.kinds["unanswered"]})

    def flags(self) -> str:
        """What to add to the command line to score this task."""
        choice = "" if self.kind in (MARKER, YES_NO) else " --yes LABEL [--no LABEL]"
        return f"--task {shlex.quote(plain_label(self.key)[:40])}{choice}"

    def tally(self) -> list[str]:
        answers = self.answers().most_common()
        shown = [f"{label}: {count:,}" for label, count in answers[:_SHOWN]]
        return shown + ["..."] * (len(answers) > _SHOWN)

    def __str__(self) -> str:
        return f"{self.kind}; {'; '.join(self.tally())}"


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


def survey(export: Classifications) -> dict[str, Workflow]:
    """The workflows among the rows still in use, by id."""
    rows = np.flatnonzero(export.sieve.kept)
    combined = export.workflow.codes[rows].astype(np.int64) + 1
    combined = combined * (len(export.version.values) + 1) + export.version.codes[rows] + 1
    groups = pd.Series(pd.factorize(combined * len(export.answers) + export.answer_codes[rows])[0])
    first = rows[groups.drop_duplicates().index]
    texts = (export.workflow, export.workflow_name, export.version)
    columns = [column.text(first).fill_null("").to_pylist() for column in texts]
    workflows: dict[str, Workflow] = {}
    for key, name, version, code, count in zip(
        *columns, export.answer_codes[first], np.bincount(groups).tolist(), strict=True
    ):
        workflow = workflows.setdefault(key, Workflow(key, name))
        workflow.versions[version] += count
        if not isinstance(answers := export.answers[code], str):
            for task, answer in answers.items():
                workflow.tasks.setdefault(task, Task(task)).add(answer, version, count)
    return workflows


def choose_workflow(export: Classifications, settings: VotesConfig) -> Workflow:
    """Leave out the rows that the settings exclude, and describe the workflow that remains."""
    sieve = export.sieve
    named = export.workflow.values
    if len(named):
        sieve.skip(export.workflow.codes < 0, "there is no workflow id")
    if len(named) and settings.workflow is not None:
        wanted = export.workflow.where(pc.equal(named, str(settings.workflow)))
        if not (wanted & sieve.kept).any():
            raise _workflow_choices(f"There is no workflow {settings.workflow}", survey(export))
        sieve.leave_out(~wanted, "another workflow")
    sieve.leave_out(_outside_versions(export, VoteRule(settings)), "another workflow version")
    if not settings.count_gold_mode:
        sieve.leave_out(export.gold_mode, "an expert's gold mode")
    sieve.require_some()
    workflows = survey(export)
    if len(workflows) > 1:
        raise _workflow_choices("There are several workflows", workflows)
    return workflows.popitem()[1]


def choose_task(workflow: Workflow, settings: VotesConfig, *, binary: bool = True) -> Task:
    """The task that the settings name, or the only one that fits them.

    Unless it must give a ``binary`` vote, any single-choice question fits.
    """
    tasks = workflow.tasks
    if settings.task is not None:
        if settings.task not in tasks:
            raise _task_choices(f"There is no task {settings.task}", tasks.values())
        return tasks[settings.task]
    listed = set(map(label_key, settings.yes or settings.no))
    kinds = (MARKER, YES_NO) if binary else (YES_NO, "single choice")
    fitting = [t for t in tasks.values() if (t.keys & listed if listed else t.kind in kinds)]
    if len(fitting or tasks) == 1:
        return (fitting or list(tasks.values()))[0]
    problem = "Several tasks could hold the vote" if fitting else "No task plainly holds the vote"
    raise _task_choices(problem, tasks.values())


def choice_error(problem: str, choices: Sequence[str]) -> InputError:
    if not choices:
        return InputError(f"{problem}: no classification has an answer. Check the export.")
    more = ["... `swap-ensemble inspect FILE` lists them all"] if len(choices) > 30 else []
    return InputError("\n  ".join([f"{problem}. Add one of:", *choices[:30], *more]))


def _outside_versions(export: Classifications, rule: VoteRule) -> Bools:
    outside = []
    for version in [*export.version.values.to_pylist(), ""]:
        try:
            rule.check_version(version)
            outside.append(False)
        except NoVote:
            outside.append(True)
    return np.array(outside)[export.version.codes]


def _workflow_choices(problem: str, workflows: Mapping[str, Workflow]) -> InputError:
    lines = [f"--workflow {plain_label(key)[:40]}  ({found})" for key, found in workflows.items()]
    return choice_error(problem, lines)


def _task_choices(problem: str, tasks: Iterable[Task]) -> InputError:
    return choice_error(problem, [f"{task.flags()}  ({task})" for task in tasks])
