"""What the stand-in knows: one project, with a workflow for each stage of a search."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from swap_ensemble.rehearsal.standin.workflow import Resource, Workflow

PROJECT = 10
WEB, MOBILE, REFINEMENT, EXPERTS = 20, 21, 22, 23
QUEUE_SET, TRAINING_SET, POOL_SET, CANDIDATE_SET, REFINEMENT_SET = 30, 31, 32, 33, 34
REDUCER = "swap"
START = datetime(2025, 3, 1, tzinfo=UTC)
SWIPES = ("Yes", "No")
GRADE_LABELS = ("**A**: a lens", "**B**: probably a lens", "**C**: possibly a lens", "Not a lens")


def _question(*labels: str) -> Resource:
    return {"type": "single", "answers": [{"label": label} for label in labels]}


def _workflow(number: int, *, launched: bool) -> Resource:
    task, subject_sets = {
        WEB: ({"T0": {"type": "drawing"}}, [QUEUE_SET, TRAINING_SET]),
        MOBILE: ({"T1": _question(*SWIPES)}, [QUEUE_SET, TRAINING_SET]),
        REFINEMENT: ({"T0": _question(*GRADE_LABELS)}, [REFINEMENT_SET]),
        EXPERTS: ({"T0": _question(*GRADE_LABELS)}, [CANDIDATE_SET]),
    }[number]
    by_count = {"criteria": "classification_count", "options": {"count": 15}}
    return {
        "id": str(number),
        "version": "1.1",
        "active": number != EXPERTS,
        "prioritized": False,
        "grouped": False,
        "finished_at": None,
        "classifications_count": 0,
        "configuration": {},
        "retirement": {"criteria": "never_retire", "options": {}} if launched else by_count,
        "tasks": task,
        "links": {"project": str(PROJECT), "subject_sets": [*map(str, subject_sets)] * launched},
    }


class Project:
    """Hold ``lock`` to touch this while it is being served.

    Unless ``launched``, the workflows are as the Project Builder leaves them: they retire by
    count, and have no subject sets.
    """

    def __init__(self, *, launched: bool = True) -> None:
        self.lock = threading.RLock()
        self.subjects: dict[int, Resource] = {}
        self.sets: defaultdict[int, set[int]] = defaultdict(set)
        self.set_names: dict[int, str] = {}
        self.workflows = {
            number: Workflow(_workflow(number, launched=launched), self.sets)
            for number in (WEB, MOBILE, REFINEMENT, EXPERTS)
        }
        self.web = self.workflows[WEB]
        self.classifications: list[Resource] = []
        self.uncommitted: set[str] = set()
        self.reductions: dict[int, Resource] = {}
        self.files: dict[str, bytes] = {}
        self.jobs: list[Callable[[], object]] = []
        self.user_settings: dict[int, Resource] = {}
        """What the project's owners have set in the preferences of each user who has any."""
        self.experimental_tools = ["workflow assignment"]
        self.role = "owner"
        """The login's. A scientist or a tester reads the workflow, and nothing else of use."""

    def showing(self, subject_set: int) -> list[Workflow]:
        return [workflow for workflow in self.workflows.values() if subject_set in workflow.linked]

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
        self,
        subject_id: int,
        value: object,
        *,
        user: int | None,
        session: str,
        late: bool = False,
        workflow: int = WEB,
    ) -> Resource:
        """Record a classification, and return it as Caesar would send it.

        The API hides a ``late`` one until ``settle``, as it does when a lower id commits late.
        """
        with self.lock:
            number, shown_in = len(self.classifications) + 1, self.workflows[workflow]
            version, task = shown_in.resource["version"], next(iter(shown_in.resource["tasks"]))
            annotation = {"task": task, "value": value}
            common = {
                "created_at": _timestamp(number),
                "metadata": {"session": session, "workflow_version": version},
            }
            links = {
                "project": str(PROJECT),
                "workflow": str(workflow),
                "user": user and str(user),
                "subjects": [str(subject_id)],
            }
            self.classifications.append(
                {"id": str(number), "annotations": [annotation], "links": links, **common}
            )
            if late:
                self.uncommitted.add(str(number))
            if user:
                self.user_settings.setdefault(user, {})
            if shown_in.count(subject_id):
                self.jobs.append(lambda: shown_in.retire([subject_id], "classification_count"))
            subject = {key: self.subjects[subject_id][key] for key in ("metadata", "updated_at")}
            return {
                "id": number,
                "project_id": PROJECT,
                "workflow_id": workflow,
                "workflow_version": version,
                "subject_id": subject_id,
                "user_id": user,
                "annotations": {task: [annotation]},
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
            for workflow in self.workflows.values():
                workflow.resource["classifications_count"] = workflow.counts.total()


def _timestamp(seconds: int) -> str:
    return f"{START + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.000Z"
