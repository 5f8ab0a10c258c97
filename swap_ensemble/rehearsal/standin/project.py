"""What the stand-in knows: one project with one workflow."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

PROJECT, WORKFLOW = 10, 20
QUEUE_SET, TRAINING_SET, POOL_SET, CANDIDATE_SET = 30, 31, 32, 33
REDUCER = "swap"
RETIREMENTS_PER_RELOAD = 50
START = datetime(2025, 3, 1, tzinfo=UTC)

Resource = dict[str, Any]


def _workflow() -> Resource:
    return {
        "id": str(WORKFLOW),
        "version": "1.1",
        "active": True,
        "prioritized": False,
        "grouped": False,
        "finished_at": None,
        "classifications_count": 0,
        "configuration": {},
        "retirement": {"criteria": "never_retire", "options": {}},
        "tasks": {"T0": {"type": "drawing", "instruction": "Mark any lensed feature."}},
        "links": {"project": str(PROJECT), "subject_sets": [str(QUEUE_SET), str(TRAINING_SET)]},
    }


def untouched_workflow() -> Resource:
    """As the Project Builder leaves it: retirement by count, and no subject sets."""
    links = {"project": str(PROJECT), "subject_sets": []}
    retirement = {"criteria": "classification_count", "options": {"count": 15}}
    return {**_workflow(), "retirement": retirement, "links": links}


@dataclass
class Project:
    """Hold ``lock`` to touch this while it is being served."""

    workflow: Resource = field(default_factory=_workflow)
    subjects: dict[int, Resource] = field(default_factory=dict)
    sets: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    classifications: list[Resource] = field(default_factory=list)
    retired: dict[int, str] = field(default_factory=dict)
    reductions: dict[int, Resource] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    uncommitted: set[str] = field(default_factory=set)
    jobs: list[Callable[[], object]] = field(default_factory=list)
    lock: threading.RLock = field(default_factory=threading.RLock)
    set_names: dict[int, str] = field(default_factory=dict)
    counts: Counter[int] = field(default_factory=Counter)
    """Classifications by subject. Caesar knows only the subjects that have one."""
    role: str = "owner"
    """The login's. A scientist or a tester reads the workflow, and nothing else of use."""
    reloads: int = 0
    """How often Designator has been told to reload."""
    retired_since_reload: int = 0

    @property
    def linked(self) -> list[int]:
        return [int(subject_set) for subject_set in self.workflow["links"]["subject_sets"]]

    def counted(self) -> set[int]:
        """The subjects behind the public figures: those now in linked, non-training sets."""
        training = self.workflow["configuration"].get("training_set_ids", [])
        return set().union(*(self.sets[each] for each in self.linked if each not in training))

    def completeness(self) -> float:
        counted = self.counted()
        return len(counted & self.retired.keys()) / max(len(counted), 1)

    def reload(self) -> None:
        self.reloads += 1
        self.retired_since_reload = 0

    def retire(self, subject_ids: Iterable[int], reason: str) -> None:
        """The first reason sticks. A workflow with nothing left is marked as finished."""
        new = [each for each in subject_ids if each in self.subjects and each not in self.retired]
        self.retired |= dict.fromkeys(new, reason)
        self.retired_since_reload += len(new)
        if self.retired_since_reload > RETIREMENTS_PER_RELOAD:
            self.reload()
        if new and self.completeness() == 1:
            self.workflow["finished_at"] = _timestamp(len(self.classifications))

    def unretire(self, subject_ids: Iterable[int]) -> None:
        for subject_id in subject_ids:
            self.retired.pop(subject_id, None)
        self.workflow["finished_at"] = None
        self.reload()

    def add_subject(self, metadata: Mapping[str, Any], *sets: int, id: int | None = None) -> int:
        """Create a subject in ``sets``, and return its id."""
        with self.lock:
            subject_id = id or 501 + len(self.subjects)
            self.subjects[subject_id] = {
                "id": str(subject_id),
                "metadata": dict(metadata),
                "locations": [],
                "updated_at": _timestamp(0),
                "links": {"project": str(PROJECT)},
            }
            for subject_set in sets:
                self.sets[subject_set].add(subject_id)
            return subject_id

    def classify(
        self, subject_id: int, value: object, *, user: int | None, session: str, late: bool = False
    ) -> Resource:
        """Record a classification, and return it as Caesar would send it.

        The API hides a ``late`` one until ``settle``, as it does when a lower id commits late.
        """
        with self.lock:
            number = len(self.classifications) + 1
            annotation = {"task": "T0", "value": value}
            common = {
                "created_at": _timestamp(number),
                "metadata": {"session": session, "workflow_version": self.workflow["version"]},
            }
            links = {
                "project": str(PROJECT),
                "workflow": str(WORKFLOW),
                "user": user and str(user),
                "subjects": [str(subject_id)],
            }
            self.classifications.append(
                {"id": str(number), "annotations": [annotation], "links": links, **common}
            )
            if late:
                self.uncommitted.add(str(number))
            self._count(subject_id)
            subject = {key: self.subjects[subject_id][key] for key in ("metadata", "updated_at")}
            return {
                "id": number,
                "project_id": PROJECT,
                "workflow_id": WORKFLOW,
                "workflow_version": self.workflow["version"],
                "subject_id": subject_id,
                "user_id": user,
                "annotations": {"T0": [annotation]},
                "subject": {"id": subject_id, **subject},
                **common,
            }

    def settle(self) -> None:
        """Run the background jobs: until now, retirement has only been promised."""
        with self.lock:
            for job in self.jobs:
                job()
            self.jobs.clear()
            self.uncommitted.clear()
            self.workflow["classifications_count"] = len(self.classifications)

    def _count(self, subject_id: int) -> None:
        """The count rule spares no subject, not even a gold."""
        self.counts[subject_id] += 1
        rule = self.workflow["retirement"]
        limit = rule.get("options", {}).get("count", 15)
        if rule.get("criteria") != "never_retire" and self.counts[subject_id] >= limit:
            self.jobs.append(lambda: self.retire([subject_id], "classification_count"))


def _timestamp(seconds: int) -> str:
    return f"{START + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.000Z"
