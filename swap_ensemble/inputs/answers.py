"""The one rule that turns a classification's annotations into a vote, in exports and live."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.errors import InputError

UNKNOWN_LABEL = "unknown answer label"
"""What Panoptes exports for an answer that the workflow no longer has."""

_IMAGE = re.compile(r"!\[([^\[\]]*)\]\([^()]*\)")
_YES_OR_NO = re.compile(r"(yes|no)($| ?[,.:;!(]| [-\N{EN DASH}\N{EM DASH}])")


class NoVote(Exception):
    """Why a classification gives no vote."""


class Answer(NamedTuple):
    """What a volunteer did in one task."""

    kind: Literal["marks", "empty", "single", "multiple", "other"]
    """An empty list may be a marker task without marks, or a question with nothing ticked."""
    choices: tuple[str | int, ...] = ()
    """The answers chosen or the tools used: labels in an export, indices in the live stream."""
    points: tuple[tuple[float, float], ...] = ()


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
    ``marker`` says that the task is known to be a marker task.
    """

    def __init__(
        self,
        settings: VotesConfig,
        labels: Mapping[str, Sequence[str]] | None = None,
        *,
        marker: bool = False,
    ) -> None:
        self.settings = settings
        self.labels = labels or {}
        self.marker = marker
        self.yes = frozenset(map(label_key, settings.yes))
        self.no = frozenset(map(label_key, settings.no))
        if both := self.yes & self.no:
            raise InputError(f"The answer {min(both)!r} is listed as both yes and no. Keep one.")

    def vote(self, answers: Answers, targets: Sequence[Target] = ()) -> int:
        """1 or 0, or raise ``NoVote``. Given ``targets``, a mark must hit one of them."""
        task = self.settings.task or _lone_task(answers)
        if (answer := answers.get(task)) is None:
            raise NoVote(f"task {task} was not answered")
        if answer.kind == "other":
            raise NoVote(f"task {task} holds neither marks nor answers")
        if answer.kind == "empty":
            if self.no and not self.marker:
                raise NoVote(f"task {task} was not answered")
            return 0
        if answer.kind != "marks":
            return self._side(task, answer.choices)
        chosen = self._side(task, answer.choices) if self.yes or self.no else 1
        return int(chosen and (not targets or _hits(answer.points, targets)))

    def check_version(self, version: str) -> None:
        """Raise ``NoVote`` for a workflow version that the settings leave out."""
        first, last = self.settings.min_version, self.settings.max_version
        if first or last:
            found = version_key(version)
            early = first and found < version_key(first)
            late = last and found[: len(version_key(last))] > version_key(last)
            if early or late or not found:
                raise NoVote("another workflow version")

    def _side(self, task: str, choices: Sequence[str | int]) -> int:
        labels = [self._label(task, choice) for choice in choices]
        keys = set(map(label_key, labels))
        if keys & self.yes:
            return 1
        if UNKNOWN_LABEL in keys:
            raise NoVote("the export has 'unknown answer label' for the answer")
        if keys & self.no:
            return 0
        if bool(self.yes) != bool(self.no):
            return int(bool(self.no))
        if not self.yes and len(labels) == 1 and (side := yes_or_no(labels[0])) is not None:
            return side
        shown = " + ".join(plain_label(label)[:60] for label in labels)
        raise NoVote(f"the answer '{shown}' is neither a yes nor a no")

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
    for task, value in _tasks(annotations):
        if answers.get(task) is None:
            answers[task] = _answer(value)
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


def _tasks(annotations: list[Any]) -> Iterator[tuple[str, Any]]:
    for annotation in annotations:
        if not isinstance(annotation, dict) or not isinstance(annotation.get("task"), str):
            continue
        value = annotation.get("value")
        if isinstance(value, list) and value and isinstance(value[0], dict) and "task" in value[0]:
            yield from _tasks(value)  # A combo task.
        elif "markIndex" not in annotation:  # The newer classifier's question about one mark.
            yield annotation["task"], value


def _answer(value: Any) -> Answer | None:
    if value is None or value == "":
        return None
    if not isinstance(value, list):
        choice = _choice(value)
        return Answer("other") if choice is None else Answer("single", (choice,))
    if not value:
        return Answer("empty")
    if all(isinstance(item, dict) and "value" not in item for item in value):
        tools = dict.fromkeys(map(_tool, value))
        return Answer("marks", tuple(tools), tuple(filter(None, map(_point, value))))
    choices = tuple(choice for item in value if (choice := _choice(item)) is not None)
    return Answer("multiple", choices) if choices else None


def _choice(value: Any) -> str | int | None:
    if isinstance(value, dict):  # An option of a dropdown task.
        value = value.get("label") or value.get("value")
    return value if type(value) in (str, int) else None


def _tool(mark: dict[str, Any]) -> str | int:
    names = (_choice(mark.get(key)) for key in ("tool_label", "choice", "tool", "toolIndex"))
    return next((name for name in names if name is not None), 0)


def _point(mark: dict[str, Any]) -> tuple[float, float] | None:
    try:
        x, y = (float(mark[axis if axis in mark else f"{axis}_center"]) for axis in "xy")
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return x, y


def _hits(points: Sequence[tuple[float, float]], targets: Sequence[Target]) -> bool:
    """The platform's radial feedback rule. A shape without a centre cannot be said to miss."""
    return not points or any(
        math.dist(point, (x, y)) < tolerance for point in points for x, y, tolerance in targets
    )


def _lone_task(answers: Answers) -> str:
    if len(answers) == 1:
        return next(iter(answers))
    if not answers:
        raise NoVote("no task was answered")
    raise NoVote(f"there are several tasks ({', '.join(sorted(answers))[:80]}): set votes.task")
