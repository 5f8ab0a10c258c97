"""How a task was answered, what kind of task that makes it, and the choice of one to score."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from swap_ensemble.config.reading import WorkflowConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import (
    FITTING,
    UNKNOWN_LABEL,
    Answer,
    Kind,
    label_key,
    plain_label,
    yes_or_no,
)

MARKER, YES_NO, GRID = "marker", "Yes/No question", "grid of subjects"
STRAY_SHARE = 0.01
"""A kind of answer or a label that is this rare, or occurs once, belongs to another task."""
MIN_ANSWERS_FOR_STRAYS = 6
"""Among fewer answers than this, one that differs may as well be typical."""
_NAMES = {"marks": MARKER, "single": "single choice", "multiple": "multiple choice", "grid": GRID}
_COUNTED: dict[Kind | None, str] = {"marks": "marks", "empty": "(nothing)", None: "(unanswered)"}
_SHOWN = 12

Key = TypeVar("Key")


@dataclass
class Task:
    """How one task of a workflow was answered. Its properties hold once all answers are added."""

    key: str
    kinds: Counter[Kind | None] = field(default_factory=Counter)
    """None counts those who left it unanswered."""
    chosen: Counter[tuple[Kind, str, str]] = field(default_factory=Counter)
    """By kind of answer, label and workflow version."""
    answered_alone: bool = True
    """Whether no other task was ever answered along with it, as with a shortcut."""

    def add(self, answer: Answer | None, version: str, count: int) -> None:
        self.kinds[answer.kind if answer else None] += count
        if answer and answer.kind != "grid":
            labels = (label for label in map(str, answer.choices) if label != UNKNOWN_LABEL)
            self.chosen.update({(answer.kind, label, version): count for label in labels})

    @cached_property
    def holds(self) -> Kind | None:
        """The kind of answer that it takes, strays aside; None if that is unclear."""
        counts = Counter({kind: count for kind, count in self.kinds.items() if kind})
        lists: tuple[Kind, ...] = ("marks", "multiple", "grid")
        counts[max(lists, key=counts.__getitem__)] += counts.pop("empty", 0)
        usual = without_strays(+counts)
        usual = ["multiple"] if {*usual} == {"single", "multiple"} else usual
        return usual[0] if len(usual) == 1 else None

    @cached_property
    def labels(self) -> Counter[str]:
        """The answers, or the drawing tools, as they were spelt."""
        labels: Counter[str] = Counter()
        for (kind, label, _), count in self.chosen.items():
            labels[label] += count * (kind in FITTING.get(self.holds, {kind}))
        return +labels

    @cached_property
    def keys(self) -> set[str]:
        return set(map(label_key, self.labels))

    @cached_property
    def kind(self) -> str:
        """Its name for people."""
        sides = {label: yes_or_no(label) for label in self.labels}
        usual = without_strays(self.labels) if {0, 1} <= {*sides.values()} else sides
        if self.holds == "single" and sides and all(sides[label] is not None for label in usual):
            return YES_NO
        unclear = "mixed" if self.kinds.keys() - {None} else "never answered"
        return _NAMES.get(self.holds, "other") if self.holds else unclear

    @property
    def is_plain(self) -> bool:
        """Whether it gives votes without being told which answers mean lens."""
        return self.kind in (MARKER, YES_NO, GRID)

    def answers(self) -> Counter[str]:
        """Counts for people to read."""
        counts = Counter({name: self.kinds[kind] for kind, name in _COUNTED.items()})
        tool = "with the tool " if self.kind == MARKER else ""
        for label, count in self.labels.items():
            counts[tool + plain_label(label)[:80]] += count
        return +counts

    def flags(self) -> str:
        """What to add to the command line to score this task."""
        choice = "" if self.is_plain else " --yes LABEL [--no LABEL]"
        return f"--task {shlex.quote(plain_label(self.key)[:40])}{choice}"

    def tally(self) -> list[str]:
        answers = self.answers().most_common()
        shown = [f"{label}: {count:,}" for label, count in answers[:_SHOWN]]
        return shown + ["..."] * (len(answers) > _SHOWN)

    def __str__(self) -> str:
        return f"{self.kind}; {'; '.join(self.tally())}"


def without_strays(counts: Mapping[Key, int], share: float = STRAY_SHARE) -> list[Key]:
    """The keys that are not strays, or all if none is common."""
    total = sum(counts.values())
    most = max(1, share * total) if total >= MIN_ANSWERS_FOR_STRAYS else 0
    return [key for key, count in counts.items() if count > most] or list(counts)


def shortcuts(tasks: Mapping[str, Task]) -> set[str]:
    """The ``label_key`` of each box that is ticked in place of answering another task."""
    boxes = (task for task in tasks.values() if task.holds == "multiple" and task.answered_alone)
    return {key for task in boxes for key in task.keys} if len(tasks) > 1 else set()


def choose_task(
    tasks: Mapping[str, Task], settings: WorkflowConfig, *, binary: bool = True
) -> Task:
    """The task that the settings name, or the only one that fits them.

    Unless it must give a ``binary`` vote, any single-choice question fits.
    """
    if settings.task is not None:
        if settings.task not in tasks:
            raise _task_choices(f"There is no task {settings.task}", tasks.values())
        return tasks[settings.task]
    listed = {*map(label_key, settings.yes)} or {*map(label_key, settings.no)} - shortcuts(tasks)
    counts = {key: task.kinds.total() for key, task in tasks.items()}
    usual = [tasks[key] for key in without_strays(counts, 0)]  # A follow-up question may be rare.
    if listed:
        fitting = [task for task in tasks.values() if task.keys & listed]
    else:
        fitting = [task for task in usual if (task.is_plain if binary else task.holds == "single")]
    if len(fitting or usual) == 1:
        return (fitting or usual)[0]
    problem = "Several tasks could hold the vote" if fitting else "No task plainly holds the vote"
    raise _task_choices(problem, tasks.values())


def choice_error(problem: str, choices: Sequence[str]) -> InputError:
    if not choices:
        return InputError(f"{problem}: no classification has an answer. Check the export.")
    more = ["... `swap-ensemble inspect FILE` lists them all"] if len(choices) > 30 else []
    return InputError("\n  ".join([f"{problem}. Add one of:", *choices[:30], *more]))


def _task_choices(problem: str, tasks: Iterable[Task]) -> InputError:
    return choice_error(problem, [f"{task.flags()}  ({task})" for task in tasks])
