"""The stand-in's API: the routes of Panoptes and Caesar that a campaign uses."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from swap_ensemble.rehearsal.standin.project import PROJECT, REDUCER, REFINEMENT_SET, WEB, Project
from swap_ensemble.rehearsal.standin.workflow import Resource

REASONS = {"classification_count", "flagged", "nothing_here", "consensus", "other", "human"}
EDITORS = ("owner", "collaborator")
COUNTERS = ("classifications_count", "finished_at")
"""Background jobs write these past the record's version, and so leave its ETag alone."""


class Call(NamedTuple):
    query: Mapping[str, str]
    body: Any
    if_match: str | None
    address: str


class Answer(NamedTuple):
    status: int
    body: Resource | bytes = b""
    headers: Mapping[str, str] = {}


def refusal(status: int, message: str) -> Answer:
    return Answer(status, {"errors": [{"message": message}]})


def _etag(resource: Resource) -> str:
    edited = {name: value for name, value in resource.items() if name not in COUNTERS}
    return f'W/"{zlib.crc32(json.dumps(edited).encode())}"'


def _show(name: str, resource: Resource) -> Answer:
    return Answer(200, {name: [resource]}, {"ETag": _etag(resource)})


def _stale(call: Call, resource: Resource) -> Answer | None:
    if call.if_match is None:
        return refusal(428, "Request requires If-Match header to be present")
    return None if call.if_match == _etag(resource) else refusal(412, "Precondition failed")


def _page_size(call: Call) -> int:
    return min(int(call.query.get("page_size", 20)), 200)


def _page(call: Call, ids: Sequence[int]) -> Sequence[int]:
    start = (int(call.query.get("page", 1)) - 1) * _page_size(call)
    return ids[start : start + _page_size(call)]


def show_project(project: Project, call: Call) -> Answer:
    return _show("projects", {"id": str(PROJECT), "experimental_tools": project.experimental_tools})


def show_workflow(project: Project, call: Call, number: str) -> Answer:
    return _show("workflows", project.workflows[int(number)].resource)


def update_workflow(project: Project, call: Call, number: str) -> Answer:
    if stale := _stale(call, resource := project.workflows[int(number)].resource):
        return stale
    resource.update(call.body["workflows"])
    return _show("workflows", resource)


def list_classifications(project: Project, call: Call) -> Answer:
    ours = call.query.get("project_id") == str(PROJECT) and project.role in EDITORS
    later = project.classifications[int(call.query["last_id"]) :] if ours else []
    asked = (
        row for row in later if call.query.get("workflow_id") in (None, row["links"]["workflow"])
    )
    visible = (row for row in asked if row["id"] not in project.uncommitted)
    return Answer(200, {"classifications": list(islice(visible, _page_size(call)))})


def retire(project: Project, call: Call, number: str) -> Answer:
    if (reason := call.body["retirement_reason"]) not in REASONS:
        return refusal(422, "Retirement reason is not included in the list")
    known = [each for each in call.body["subject_ids"] if each in project.subjects]
    project.jobs.append(lambda: project.workflows[int(number)].retire(known, reason))
    return Answer(204)


def unretire(project: Project, call: Call, number: str) -> Answer:
    project.jobs.append(lambda: project.workflows[int(number)].unretire(call.body["subject_ids"]))
    return Answer(204)


def list_statuses(project: Project, call: Call) -> Answer:
    subject_id = int(call.query["subject_id"])
    reason = project.workflows[int(call.query["workflow_id"])].retired.get(subject_id)
    status = {"retired_at": reason and "2025-03-05T10:00:00.000Z", "retirement_reason": reason}
    return Answer(200, {"subject_workflow_statuses": [status] * (subject_id in project.subjects)})


def list_members(project: Project, call: Call) -> Answer:
    subject_id = call.query["subject_id"]
    member = int(subject_id) in project.sets[int(call.query["subject_set_id"])]
    return Answer(200, {"set_member_subjects": [{"links": {"subject": subject_id}}] * member})


def link(project: Project, call: Call, subject_set: str) -> Answer:
    ids = [int(subject_id) for subject_id in call.body["subjects"]]
    if len(set(ids) & project.subjects.keys()) < len(ids):
        return refusal(422, "Error: check the subject set and all the subjects exist.")
    project.sets[int(subject_set)].update(ids)
    for workflow in project.showing(int(subject_set)):
        workflow.resource["finished_at"] = None
        workflow.reload()
    return Answer(200, {"subject_sets": [{"id": subject_set, "links": {}}]})


def unlink(project: Project, call: Call, subject_set: str, ids: str) -> Answer:
    project.sets[int(subject_set)].difference_update(map(int, ids.split(",")))
    for workflow in project.showing(int(subject_set)) if project.sets[int(subject_set)] else ():
        workflow.reload()  # The call that empties a set tells Designator nothing.
    return Answer(204)


def _subject_set(project: Project, number: int) -> Resource:
    return {
        "id": str(number),
        "display_name": project.set_names.get(number, f"Set {number}"),
        "set_member_subjects_count": len(project.sets[number]),
        "links": {"project": str(PROJECT)},
    }


def show_set(project: Project, call: Call, subject_set: str) -> Answer:
    return _show("subject_sets", _subject_set(project, int(subject_set)))


def list_sets(project: Project, call: Call) -> Answer:
    numbers = _page(call, sorted(project.set_names))
    return Answer(200, {"subject_sets": [_subject_set(project, number) for number in numbers]})


def create_set(project: Project, call: Call) -> Answer:
    if (name := call.body["subject_sets"]["display_name"]) in project.set_names.values():
        return refusal(400, "Validation failed: Display name has already been taken")
    number = max([REFINEMENT_SET, *project.set_names]) + 1
    project.set_names[number] = name
    return Answer(201, {"subject_sets": [_subject_set(project, number)]})


def link_sets(project: Project, call: Call, number: str) -> Answer:
    project.workflows[int(number)].link(map(int, call.body["subject_sets"]))
    return show_workflow(project, call, number)


def list_subjects(project: Project, call: Call) -> Answer:
    if "id" in call.query:
        ids = [i for i in map(int, call.query["id"].split(",")) if i in project.subjects]
        if "subject_set_id" in call.query:
            ids = [i for i in ids if i in project.sets[int(call.query["subject_set_id"])]]
    elif "subject_set_id" in call.query:
        ids = sorted(project.sets[int(call.query["subject_set_id"])])
    else:
        ids = list(project.subjects)
    return Answer(200, {"subjects": [project.subjects[each] for each in _page(call, ids)]})


def show_subject(project: Project, call: Call, subject_id: str) -> Answer:
    subject = project.subjects.get(int(subject_id))
    return _show("subjects", subject) if subject else refusal(404, "Could not find subject")


def create_subject(project: Project, call: Call) -> Answer:
    subject = project.subjects[project.add_subject({})]
    return Answer(201, _save(subject, call))


def update_subject(project: Project, call: Call, subject_id: str) -> Answer:
    subject = project.subjects[int(subject_id)]
    return _stale(call, subject) or Answer(200, _save(subject, call))


def _save(subject: Resource, call: Call) -> Resource:
    """A location given as a bare media type is answered with an address to send the file to."""
    fields = call.body["subjects"]
    subject["metadata"] = fields["metadata"]
    subject["locations"] = [
        {kind: f"{call.address}/files/{subject['id']}-{frame}"} if isinstance(kind, str) else kind
        for frame, kind in enumerate(fields["locations"])
    ]
    return {"subjects": [subject]}


def list_users(project: Project, call: Call) -> Answer:
    """Volunteer 7 has the login volunteer7."""
    login = call.query.get("login", "").lower()
    number = login.removeprefix("volunteer")
    found = number != login and number.isdecimal()
    return Answer(200, {"users": [{"id": number, "login": login}] * found})


def update_settings(project: Project, call: Call) -> Answer:
    """Only someone who has been to the project has preferences in it."""
    fields = call.body["project_preferences"]
    if fields["settings"].keys() - {"workflow_id"}:
        return refusal(422, "The settings contain additional properties")
    settings = project.user_settings.get(int(fields["user_id"]))
    if settings is None or int(fields["project_id"]) != PROJECT:
        return refusal(404, "Couldn't find UserProjectPreference")
    if project.role not in EDITORS:
        return refusal(403, "You must be the project owner or a collaborator")
    settings |= fields["settings"]
    return Answer(200, {"project_preferences": [{"id": fields["user_id"], "settings": settings}]})


def put_reduction(project: Project, call: Call, workflow: str, reducer: str) -> Answer:
    reduction = call.body["reduction"]
    if int(workflow) != WEB or project.role not in EDITORS:
        return Answer(404, {"error": f"Couldn't find Workflow with 'id'={workflow}"})
    if reducer != REDUCER:
        return Answer(404, {"error": "Couldn't find Reducer"})
    if not project.web.counts[reduction["subject_id"]]:
        return Answer(404, {"error": f"Couldn't find Subject with 'id'={reduction['subject_id']}"})
    project.reductions[reduction["subject_id"]] = reduction["data"]
    return Answer(200, reduction)


_WORKFLOW = "/api/workflows/(2[0-3])"
ROUTES: Sequence[tuple[str, Callable[..., Answer]]] = (
    (f"GET /api/projects/{PROJECT}", show_project),
    ("POST /api/project_preferences/update_settings", update_settings),
    (f"GET {_WORKFLOW}", show_workflow),
    (f"PUT {_WORKFLOW}", update_workflow),
    ("GET /api/classifications/project", list_classifications),
    (f"POST {_WORKFLOW}/retired_subjects", retire),
    (f"POST {_WORKFLOW}/unretire_subjects", unretire),
    ("GET /api/subject_workflow_statuses", list_statuses),
    ("GET /api/set_member_subjects", list_members),
    (r"POST /api/subject_sets/(\d+)/links/subjects", link),
    (r"DELETE /api/subject_sets/(\d+)/links/subjects/([\d,]+)", unlink),
    ("GET /api/users", list_users),
    ("GET /api/subject_sets", list_sets),
    (r"GET /api/subject_sets/(\d+)", show_set),
    ("POST /api/subject_sets", create_set),
    (f"POST {_WORKFLOW}/links/subject_sets", link_sets),
    ("GET /api/subjects", list_subjects),
    (r"GET /api/subjects/(\d+)", show_subject),
    ("POST /api/subjects", create_subject),
    (r"PUT /api/subjects/(\d+)", update_subject),
    (r"PUT /caesar/workflows/(\d+)/reducers/([\w-]+)/reductions", put_reduction),
)
