"""One workflow of the stand-in. Workflows may share subject sets, but each retires for itself."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

RETIREMENTS_PER_RELOAD = 50
FINISHED_AT = "2025-03-05T10:00:00.000Z"

Resource = dict[str, Any]


@dataclass
class Workflow:
    resource: Resource
    sets: Mapping[int, set[int]]
    """All of the project's subject sets."""
    retired: dict[int, str] = field(default_factory=dict)
    counts: Counter[int] = field(default_factory=Counter)
    """Classifications by subject. Caesar knows only the subjects that have one."""
    reloads: int = 0
    """How often Designator has been told to reload."""
    retired_since_reload: int = 0

    @property
    def linked(self) -> list[int]:
        return [int(subject_set) for subject_set in self.resource["links"]["subject_sets"]]

    def link(self, subject_sets: Iterable[int]) -> None:
        linked = sorted({*self.linked, *subject_sets})
        self.resource["links"]["subject_sets"] = [str(number) for number in linked]
        self.reload()

    def counted(self) -> set[int]:
        """The subjects behind the public figures: those now in linked, non-training sets."""
        training = self.resource["configuration"].get("training_set_ids", [])
        return set().union(*(self.sets[each] for each in self.linked if each not in training))

    def completeness(self) -> float:
        counted = self.counted()
        return len(counted & self.retired.keys()) / max(len(counted), 1)

    def reload(self) -> None:
        self.reloads += 1
        self.retired_since_reload = 0

    def retire(self, subject_ids: Iterable[int], reason: str) -> None:
        """The first reason sticks. A workflow with nothing left is marked as finished."""
        new = [each for each in subject_ids if each not in self.retired]
        self.retired |= dict.fromkeys(new, reason)
        self.retired_since_reload += len(new)
        if self.retired_since_reload > RETIREMENTS_PER_RELOAD:
            self.reload()
        if new and self.completeness() == 1:
            self.resource["finished_at"] = FINISHED_AT

    def unretire(self, subject_ids: Iterable[int]) -> None:
        for subject_id in subject_ids:
            self.retired.pop(subject_id, None)
        self.resource["finished_at"] = None
        self.reload()

    def count(self, subject_id: int) -> bool:
        """Count a classification. True where the count rule, which spares no gold, is met."""
        self.counts[subject_id] += 1
        rule = self.resource["retirement"]
        limit = rule.get("options", {}).get("count", 15)
        return rule.get("criteria") != "never_retire" and self.counts[subject_id] >= limit
