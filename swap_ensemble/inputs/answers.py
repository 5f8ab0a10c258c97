"""The one rule that turns a classification's annotations into a vote, in exports and live."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

from swap_ensemble.config.reading import WorkflowConfig
from swap_ensemble.errors import InputError

UNKNOWN_LABEL = "unknown answer label"
"""What Panoptes exports for an answer that the workflow no longer has."""

NOTHING_HERE = "nothing here"
"""The usual shortcut: a box beside a task, which ends the classification unanswered."""

Kind = Literal["marks", "single", "multiple", "grid", "empty", "other"]
KIND_OF_TASK: dict[str, Kind] = {
    "drawing": "marks",
    "single": "single",
    "multiple": "multiple",
    "survey": "multiple",
    "subjectGroupComparison": "grid",
}
"""By the platform's name for a type of task."""
FITTING: dict[Kind | None, set[Kind]] = {
    "marks": {"marks", "empty"},
    "single": {"single", "multiple"},
    "multiple": {"single", "multiple", "empty"},
    "grid": {"grid", "empty"},
}
"""The kinds of answer that each kind of task takes."""
_IMAGE = re.compile(r"!\[([^\[\]]*)\]\([^()]*\)")
_YES_OR_NO = re.compile(r"(yes|no)($| ?[,.:;!(]| [-\N{EN DASH}\N{EM DASH}])")


class NoVote(Exception):
    """Why a classification gives no vote."""


class Mark(NamedTuple):
    """The centre of a mark and, if it is a box, its size."""

    x: float
    y: float
    width: float = 0.0
    height: float = 0.0
    tool: str | int = 0


class Answer(NamedTuple):
    """What a volunteer did in one task."""

    kind: Kind
    """An empty list may be a marker task without marks, or a question with nothing ticked."""
    choices: tuple[str | int, ...] = ()
    """The answers, tools or a grid's subjects chosen. The live stream gives indices for labels."""
    marks: tuple[Mark, ...] = ()


class Target(NamedTuple):
    """Where a sim is in its image."""

    x: float
    y: float
    tolerance: float


Answers = Mapping[str, Answer | None]
"""By task key. None where the task was shown and left unanswered."""


class VoteRule:
    """What counts as a yes.

    ``labels`` gives each question's answers in order, to name the indices of the live stream.
    ``kind`` is what the task holds, where that is known: an answer of another kind is no vote.
    """

    def __init__(
        self,
        settings: WorkflowConfig,
        labels: Mapping[str, Sequence[str]] | None = None,
        kind: Kind | None = None,
    ) -> None:
        self.settings, self.labels, self.kind = settings, labels or {}, kind
        self.yes = frozenset(map(label_key, settings.yes))
        self.no = frozenset(map(label_key, settings.no))
        if both := self.yes & self.no:
            raise InputError(f"The answer {min(both)!r} is listed as both yes and no. Keep one.")

    @classmethod
    def of_workflow(cls, settings: WorkflowConfig, tasks: Mapping[str, Mapping[str, Any]]) -> Self:
        """The rule for the live stream, given a workflow's ``tasks`` as the API has them."""
        labels = {
            key: [each.get("label", "") for each in task.get("answers") or task.get("tools", [])]
            for key, task in tasks.items()
        }
        proper = [key for key, task in tasks.items() if task.get("type") != "shortcut"]
        key = settings.task or (proper[0] if len(proper) == 1 else None)
        kind = KIND_OF_TASK.get(tasks.get(key or "", {}).get("type", ""))
        return cls(settings.model_copy(update={"task": key}), labels, kind)

    def vote(self, answers: Answers, targets: Sequence[Target] = ()) -> int:
        """1 or 0, or raise ``NoVote``. Given ``targets``, a mark must hit one of them."""
        task = self.settings.task or _lone_task(answers)
        answer = answers.get(task)
        needs_a_choice = self.kind == "single" or (self.no and self.kind != "marks")
        if answer is None or (answer.kind == "empty" and needs_a_choice):
            return self._shortcut(task, answers)
        if answer.kind == "other":
            raise NoVote(f"task {task} holds neither marks nor answers")
        if answer.kind not in FITTING.get(self.kind, {answer.kind}):
            raise NoVote(f"task {task} holds another task's kind of answer")
        if "grid" in (answer.kind, self.kind):
            raise NoVote(f"task {task} is a grid of subjects, which only `score` reads")
        if answer.kind == "empty":
            return 0
        if answer.kind == "marks" and not self.yes and not self.no:
            chosen = 1
        else:
            chosen = self.side([self._label(task, choice) for choice in answer.choices])
        return int(chosen and (not targets or _hits(answer.marks, targets)))

    def side(self, labels: Sequence[str]) -> int:
        """The vote of someone who chose these answers or tools."""
        keys = set(map(label_key, labels))
        if keys & self.yes:
            return 1
        if UNKNOWN_LABEL in keys:
            raise NoVote("the export has 'unknown answer label' for the answer")
        if keys & self.no or (self.yes and not self.no):
            return 0
        # A plain Yes or No speaks for itself, also where only a shortcut is listed.
        unlisted = not self.yes and all(yes_or_no(key) is None for key in self.no)
        if unlisted and len(labels) == 1 and (side := yes_or_no(labels[0])) is not None:
            return side
        if self.no and not self.yes:
            return 1
        shown = " + ".join(plain_label(label)[:60] for label in labels)
        raise NoVote(f"the answer '{shown}' is neither a yes nor a no")

    def marks_of_a_yes(self, task: str, answer: Answer) -> list[Mark]:
        """Without those of a tool that would be no yes by itself."""
        tools = set()
        for tool in answer.choices:
            with suppress(NoVote):
                if not (self.yes or self.no) or self.side([self._label(task, tool)]):
                    tools.add(tool)
        return [mark for mark in answer.marks if mark.tool in tools]

    def check_version(self, version: str) -> None:
        """Raise ``NoVote`` for a workflow version that the settings leave out."""
        if not counts_version(self.settings, version_key(version)):
            raise NoVote("another workflow version")

    def _shortcut(self, task: str, answers: Answers) -> int:
        """A no, if a box that says so was ticked in place of answering the task."""
        ticked = []
        for other, answer in answers.items():
            names = dict(enumerate(self.labels.get(other, ())))
            for choice in answer.choices if answer and answer.kind == "multiple" else ():
                ticked.append(choice if isinstance(choice, str) else names.get(choice, ""))
        if set(map(label_key, ticked)) & (self.no or {NOTHING_HERE} - self.yes):
            return 0
        instead = f"; '{plain_label(ticked[0])[:60]}' was ticked" if ticked and ticked[0] else ""
        raise NoVote(f"task {task} was not answered{instead}")

    def _label(self, task: str, choice: str | int) -> str:
        if isinstance(choice, str):
            return choice
        labels = self.settings.labels or self.labels.get(task, ())
        listed = (self.yes | self.no).difference(map(label_key, labels))
        if any(key.isdigit() for key in listed) and (str(choice) in listed or not labels):
            return str(choice)
        if 0 <= choice < len(labels):
            return labels[choice]
        raise NoVote(f"the answer is the index {choice}, which votes.labels does not name")


def answers_in(annotations: Any) -> dict[str, Answer | None]:
    """The answers in an export's or the API's list, or in Caesar's object of lists."""
    if isinstance(annotations, dict):
        groups = annotations.values()
        annotations = [item for group in groups if isinstance(group, list) for item in group]
    if not isinstance(annotations, list):
        raise NoVote("annotations is not a list of tasks")
    answers: dict[str, Answer | None] = {}
    for annotation in _flattened(annotations):
        earlier = answers.get(annotation["task"])
        if earlier is None or not earlier.choices:  # A task may come twice, once as its default.
            answers[annotation["task"]] = _answer(annotation) or earlier
    return answers


def plain_label(label: str) -> str:
    r"""A label as volunteers read it: no Markdown, no line breaks.

    >>> plain_label("![tick](https://example.org/tick.png) **Yes**\n")
    'Yes'
    """
    text = _IMAGE.sub(" ", label).strip() or _IMAGE.sub(r"\1", label)
    text = re.sub(r"(?<!\S)([*_`]+)([^*_`]+)\1|^#+ ", r"\2", unicodedata.normalize("NFKC", text))
    return " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """What stays the same when only a label's styling, case or final stop changes."""
    text = plain_label(label).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return text.rstrip(".! ") or text


def yes_or_no(label: str) -> int | None:
    """1 or 0 for a label that says so outright.

    >>> [yes_or_no(label) for label in ("**Yes**, a lens", "no", "No idea")]
    [1, 0, None]
    """
    match = _YES_OR_NO.match(label_key(label))
    return int(match[1] == "yes") if match else None


def version_key(version: str) -> tuple[int, ...]:
    """A workflow version as integers, since 1.10 is not 1.1."""
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version)[:2]))


def counts_version(settings: WorkflowConfig, version: tuple[int, ...]) -> bool:
    """Whether a ``version_key`` is within the settings' range."""
    first, last = (version_key(v or "") for v in (settings.min_version, settings.max_version))
    within = bool(version) and first <= version and version[: len(last)] <= last
    return within or not (first or last)


def _flattened(annotations: list[Any]) -> Iterator[dict[str, Any]]:
    for annotation in annotations:
        if not isinstance(annotation, dict) or not isinstance(annotation.get("task"), str):
            continue
        value = annotation.get("value")
        if isinstance(value, list) and value and isinstance(value[0], dict) and "task" in value[0]:
            yield from _flattened(value)  # A combo task.
        elif "markIndex" not in annotation:  # The newer classifier's question about one mark.
            yield annotation


def _answer(annotation: dict[str, Any]) -> Answer | None:
    value = annotation.get("value")
    if value is None or value == "":
        return None
    if not isinstance(value, list):
        choice = _choice(value)
        return Answer("other") if choice is None else Answer("single", (choice,))
    if not value:
        return Answer("grid" if annotation.get("taskType") == "subjectGroupComparison" else "empty")
    if all(isinstance(item, dict) and "subject" in item for item in value):
        return Answer("grid", tuple(str(item["subject"]) for item in value))
    if all(isinstance(item, dict) and not item.keys() & {"value", "choice"} for item in value):
        tools = dict.fromkeys(map(_tool, value))
        return Answer("marks", tuple(tools), tuple(filter(None, map(_mark, value))))
    choices = tuple(choice for item in value if (choice := _choice(item)) is not None)
    return Answer("multiple", choices) if choices else None


def _choice(value: Any) -> str | int | None:
    if isinstance(value, dict):  # An option of a dropdown task, or of a survey.
        value = value.get("label") or value.get("choice") or value.get("value")
    return value if type(value) in (str, int) else None


def _tool(mark: dict[str, Any]) -> str | int:
    names = (_choice(mark.get(key)) for key in ("tool_label", "tool", "toolIndex"))
    return next((name for name in names if name is not None), 0)


def _mark(mark: dict[str, Any]) -> Mark | None:
    """A box may be given by its corner, as ``x`` and ``y``, or by its centre."""
    try:
        width, height = float(mark.get("width", 0)), float(mark.get("height", 0))
        rest = width, height, _tool(mark)
        if "x_center" in mark:
            return Mark(float(mark["x_center"]), float(mark["y_center"]), *rest)
        return Mark(float(mark["x"]) + width / 2, float(mark["y"]) + height / 2, *rest)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _hits(marks: Sequence[Mark], targets: Sequence[Target]) -> bool:
    """The platform's radial rule, or a box round the sim. A shape with no centre cannot miss."""
    return not marks or any(
        math.hypot(x - mark.x, y - mark.y) < tolerance
        or (2 * abs(x - mark.x) < mark.width and 2 * abs(y - mark.y) < mark.height)
        for mark in marks
        for x, y, tolerance in targets
    )


def _lone_task(answers: Answers) -> str:
    if len(answers) == 1:
        return next(iter(answers))
    if not answers:
        raise NoVote("no task was answered")
    raise NoVote(f"there are several tasks ({', '.join(sorted(answers))[:80]}): set votes.task")
