"""A commented config, fitted to an export."""

import ast
import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import getsource
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from swap_ensemble.config import Config
from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.config.section import Section
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import plain_label
from swap_ensemble.inputs.exports.tasks import choose_task
from swap_ensemble.inputs.exports.workflows import Workflow
from swap_ensemble.jobs.inspect import inspect

_INTRODUCTION = (
    "Settings for swap-ensemble: give this file to any command with --config. A line that is "
    "commented out shows the default. To start from a published method, put a line such as "
    'preset = "euclid-q1" above the first section.'
)


def init(
    files: Sequence[Path], config: Config, progress: Callable[[str], None] = lambda step: None
) -> tuple[str, list[str]]:
    """The text of the config, and what in it the user should check."""
    if not files:
        return render(config), []
    found = inspect(files, config, progress)
    notes = list(found.ledger.notes)
    if found.workflows:
        config = config.updated(votes=_choose(found.workflows, config.votes, notes))
    if not found.subjects["gold"].count():
        notes.append(
            f"No subject is a gold under {config.golds.key}. See [golds], or give --golds."
        )
    choices = [
        f"workflow {workflow.id}, task {task.key}, {task}"
        for workflow in found.workflows.values()
        for task in workflow.tasks.values()
    ]
    remarks = {"votes": ["The export holds:", *choices] if choices else []}
    return render(config, [f"CHECK: {note}" for note in notes], remarks), notes


def render(
    config: Config, notes: Sequence[str] = (), remarks: Mapping[str, Sequence[str]] | None = None
) -> str:
    """TOML with every setting under its docstring. Those left at their default are comments."""
    lines = [line for text in (_INTRODUCTION, *notes) for line in _comment(text)]
    for name in Config.model_fields:
        lines += _section(name, getattr(config, name), (remarks or {}).get(name, ()))
    return "\n".join(lines) + "\n"


def _choose(
    workflows: Mapping[str, Workflow], votes: VotesConfig, notes: list[str]
) -> dict[str, Any]:
    """The settings' workflows and tasks, else the only ones, else the busiest."""
    wanted = [*map(str, votes.workflow_ids)]
    if absent := [key for key in wanted if key not in workflows]:
        raise InputError(f"There is no workflow {absent[0]}. Use {', '.join(workflows)}.")
    if votes.workflows:
        tasks = {key: _task(workflows[key], votes.of(key), notes) for key in wanted}
        return {"workflows": {key: {"task": task} for key, task in tasks.items()}}
    workflow = workflows.get(str(votes.workflow)) or max(
        workflows.values(),
        key=lambda each: (any(t.is_plain for t in each.tasks.values()), each.versions.total()),
    )
    if not wanted and len(workflows) > 1:
        notes.append(f"Workflow {workflow.id} was chosen from {len(workflows)}.")
    task = _task(workflow, votes, notes)
    return {"task": task} | ({"workflow": workflow.number} if workflow.number else {})


def _task(workflow: Workflow, votes: VotesConfig, notes: list[str]) -> str:
    try:
        task = choose_task(workflow.tasks, votes)
    except InputError:
        if votes.task or votes.yes or not workflow.tasks:
            raise
        task = max(workflow.tasks.values(), key=lambda task: (task.is_plain, task.kinds.total()))
        notes.append(f"Task {task.key} was chosen from {len(workflow.tasks)}.")
    if not task.is_plain and not votes.yes:
        answers = ", ".join(map(repr, dict.fromkeys(map(plain_label, list(task.labels)[:20]))))
        notes.append(f"For workflow {workflow.id}, set yes to what means lens, from: {answers}.")
    return task.key


def _section(name: str, section: Section, remarks: Sequence[str] = ()) -> Iterator[str]:
    yield from ("", f"[{name}]")
    for text in (type(section).__doc__ or "", *remarks):
        yield from _comment(text)
    docstrings = _docstrings(type(section))
    for key, field in type(section).model_fields.items():
        value = getattr(section, key)
        is_set = key in section.model_fields_set and value is not None
        yield from ("", *_comment(f"{docstrings.get(key, '')} {_options(field)}"))
        yield f"{'' if is_set else '# '}{key} = {_toml(value)}".rstrip()


def _docstrings(section: type[Section]) -> dict[str, str]:
    """The text below each field. pydantic would parse for it at the start of every command."""
    ours = (each for each in reversed(section.__mro__) if issubclass(each, Section))
    classes: Iterator[Any] = (ast.parse(getsource(each)).body[0] for each in ours)
    return {
        ast.unparse(field.target): ast.literal_eval(below.value)
        for each in classes
        for field, below in pairwise(each.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _options(field: FieldInfo) -> str:
    if get_origin(field.annotation) is not Literal:
        return ""
    return f"One of {', '.join(map(_toml, get_args(field.annotation)))}."


def _toml(value: Any) -> str:
    if isinstance(value, Section):
        return _toml(value.model_dump(exclude_unset=True, exclude_none=True))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(str(k))} = {_toml(v)}" for k, v in value.items()) + "}"
    text = "" if value is None else json.dumps(value, ensure_ascii=False)
    return text.replace("\x7f", "\\u007f")


def _comment(text: str) -> list[str]:
    printable = "".join(sign if sign.isprintable() else " " for sign in text.replace("``", "`"))
    return textwrap.wrap(
        " ".join(printable.split()), 100, initial_indent="# ", subsequent_indent="#   "
    )
