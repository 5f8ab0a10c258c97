"""What the stand-in knows: one project with one workflow."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

PROJECT, WORKFLOW = 10, 20
QUEUE_SET, TRAINING_SET, POOL_SET, CANDIDATE_SET = 30, 31, 32, 33
REDUCER = "swap"
START = datetime(2025, 3, 1, tzinfo=UTC)

Resource = dict[str, Any]


def _workflow() -> Resource:
    return {
        "id": str(WORKFLOW),
        "version": "1.1",
        "prioritized": False,
        "configuration": {},
        "retirement": {"criteria": "never_retire", "options": {}},
        "tasks": {"T0": {"type": "drawing", "instruction": "Mark any lensed feature."}},
        "links": {"project": str(PROJECT), "subject_sets": [str(QUEUE_SET), str(TRAINING_SET)]},
    }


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


def _timestamp(seconds: int) -> str:
    return f"{START + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.000Z"
