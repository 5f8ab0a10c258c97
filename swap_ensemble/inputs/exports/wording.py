"""Checks that the answers listed as yes and no fit the task, in every version of its wording."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import VoteRule, label_key, plain_label, yes_or_no
from swap_ensemble.inputs.exports.tasks import MARKER, Task, choice_error

_UNLIKELY = 0.05


def check_wording(task: Task, rule: VoteRule, shortcuts: set[str], notes: list[str]) -> None:
    """Refuse settings that would misread the task, and note those that may."""
    yes, no = rule.yes, rule.no - (shortcuts - task.keys)
    if not yes and not no:
        named = rule.settings.labels and all(key.isdigit() for key in task.keys)
        if not task.is_plain and task.kind != "never answered" and not named:
            problem = f"Task {task.key} is neither a marker nor a Yes/No task"
            raise choice_error(problem, [f"{task.flags()}  ({task})"])
        return
    others = task.keys - yes - no
    if others and not (yes or no) & task.keys and not all(key.isdigit() for key in others):
        problem = f"No answer to task {task.key} is {' or '.join(map(repr, sorted(yes or no)))}"
        raise choice_error(problem, [f"--yes LABEL [--no LABEL]  ({task})"])
    if unseen := sorted((yes | no) - task.keys):
        notes.append(f"No answer to task {task.key} is {' or '.join(map(repr, unseen))}.")
    for side in filter(None, (yes, no)):
        _check_rewording(task, rule, side, others, notes)


def reworded(task: Task, rule: VoteRule) -> dict[str, list[str]]:
    """The spellings that were taken as one answer, where there is more than one."""
    spellings: dict[str, list[str]] = {"yes": [], "no": []}
    for label in task.labels if task.kind != MARKER else ():
        key = label_key(label)
        listed = 1 if key in rule.yes else 0 if key in rule.no else None
        if (side := listed if rule.yes or rule.no else yes_or_no(label)) is not None:
            spellings["yes" if side else "no"].append(label)
    return {side: sorted(labels) for side, labels in spellings.items() if len(labels) > 1}


def _check_rewording(
    task: Task, rule: VoteRule, side: frozenset[str], others: set[str], notes: list[str]
) -> None:
    """Look for an unlisted answer that is given only in versions where ``side`` never is."""
    given = [(label_key(label), v, n) for (_, label, v), n in task.chosen.items()]
    versions = {version for key, version, _ in given if key in side}
    present, absent = Counter[str](), Counter[str]()
    for key, version, count in given:
        (present if version in versions else absent)[key] += count
    successors = sorted((absent.keys() - present.keys()) & others)
    if not successors or not present:
        return
    labels = sorted({plain_label(label) for label in task.labels if label_key(label) in successors})
    message = (
        f"Task {task.key} may have been reworded: {', '.join(map(repr, labels[:5]))} occurs only "
        f"in workflow versions that never have {' or '.join(map(repr, sorted(side)))}. List each "
        "wording with --yes or --no, or choose versions with --min-version and --max-version."
    )
    total = present.total() + absent.total()
    chance = max(_by_chance(side, present, total), _by_chance(successors, absent, total))
    alike = any(_words(key) <= _words(successor) for key in side for successor in successors)
    # With both sides listed, the new wording is skipped; with one, it would count for the other.
    if not (rule.yes and rule.no) and (chance < _UNLIKELY or alike):
        raise InputError(message)
    notes.append(message)


def _by_chance(labels: Iterable[str], within: Counter[str], total: int) -> float:
    """The chance that every one of these answers would fall ``within``, were nothing reworded."""
    size, count = within.total(), sum(within[label] for label in labels)
    return math.prod((size - drawn) / (total - drawn) for drawn in range(count))


def _words(label: str) -> set[str]:
    return set(re.findall(r"\w+", label))
