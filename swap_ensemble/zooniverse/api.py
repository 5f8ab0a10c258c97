"""What a campaign asks of Panoptes and Caesar."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from swap_ensemble.zooniverse.session import PlatformError, Session

PAGE_SIZE = 200
IDS_PER_CALL = 100
EDIT_TRIES = 3

Resource = dict[str, Any]


class Zooniverse:
    """One workflow of one project. A failure that outlasts a few quick retries is raised."""

    def __init__(self, session: Session, *, project: int, workflow: int) -> None:
        self._session = session
        self.project = project
        self.workflow_id = workflow
        self._workflow_path = f"/workflows/{workflow}"

    def of(self, workflow: int) -> "Zooniverse":
        """Another workflow of the project, under the same login."""
        return Zooniverse(self._session, project=self.project, workflow=workflow)

    def workflow(self) -> Resource:
        return self._get(self._workflow_path, "workflows")[0]

    def classifications(self, *, after: int, size: int = PAGE_SIZE) -> list[Resource]:
        """The next page of classifications, by ascending id. An empty page is the end."""
        return self._get(
            "/classifications/project",
            "classifications",
            project_id=self.project,
            workflow_id=self.workflow_id,
            last_id=after,
            page_size=size,
        )

    def subject(self, subject_id: int) -> Resource | None:
        try:
            return self._get(f"/subjects/{subject_id}", "subjects")[0]
        except PlatformError as error:
            if error.status != 404:
                raise
        return None

    def subjects_by_id(self, subject_ids: Sequence[int]) -> dict[int, Resource | None]:
        """Up to a hundred subjects in one call. One that it leaves out is asked for by itself."""
        ids = ",".join(map(str, subject_ids))
        page = self._get("/subjects", "subjects", id=ids, page_size=PAGE_SIZE)
        found = {int(subject["id"]): subject for subject in page}
        return {each: found.get(each) or self.subject(each) for each in subject_ids}

    def subjects(self, subject_set: int | None = None) -> Iterator[list[Resource]]:
        """Pages of the subjects in a set, or in the whole project."""
        where = {"subject_set_id": subject_set} if subject_set else {"project_id": self.project}
        return self._pages("subjects", **where)

    def page_of(self, subject_set: int, number: int) -> list[Resource]:
        """One page of a set's subjects, counted from 1. An empty page is the end."""
        where = {"subject_set_id": subject_set, "page": number, "page_size": PAGE_SIZE}
        return self._get("/subjects", "subjects", **where)

    def is_empty(self, subject_set: int) -> bool:
        return not self._get("/subjects", "subjects", subject_set_id=subject_set, page_size=1)

    def set_size(self, subject_set: int) -> int:
        """The platform's own count, which may lag a little."""
        found = self._get(f"/subject_sets/{subject_set}", "subject_sets")[0]
        return found.get("set_member_subjects_count") or 0

    def set_named(self, name: str) -> int:
        """The project's subject set of this name, which is made if there is none."""
        for page in self._pages("subject_sets", project_id=self.project):
            for found in page:
                if found["display_name"] == name:
                    return int(found["id"])
        body = {"subject_sets": {"display_name": name, "links": {"project": self.project}}}
        reply = self._session.request("POST", "/subject_sets", json=body, once=True)
        return int(reply.body["subject_sets"][0]["id"])

    def link_sets(self, subject_sets: Iterable[int]) -> None:
        body = {"subject_sets": [str(subject_set) for subject_set in subject_sets]}
        self._session.request("POST", f"{self._workflow_path}/links/subject_sets", json=body)

    def retire(self, subject_ids: Sequence[int], reason: str) -> None:
        """Ask for retirement. It happens later, or silently not at all: see ``retirement``."""
        for ids in chunks(subject_ids):
            body = {"subject_ids": ids, "retirement_reason": reason}
            self._session.request("POST", f"{self._workflow_path}/retired_subjects", json=body)

    def unretire(self, subject_ids: Sequence[int]) -> None:
        for ids in chunks(subject_ids):
            body = {"subject_ids": ids}
            self._session.request("POST", f"{self._workflow_path}/unretire_subjects", json=body)

    def retirement(self, subject_id: int) -> str | None:
        """Why the subject is retired, or None if it is not."""
        name = "subject_workflow_statuses"
        statuses = self._get(f"/{name}", name, subject_id=subject_id, workflow_id=self.workflow_id)
        retired = (status for status in statuses if status["retired_at"])
        return next((status["retirement_reason"] or "other" for status in retired), None)

    def add(self, subject_set: int, subject_ids: Iterable[int]) -> list[int]:
        """Add subjects to a set, and return those that were refused.

        One unknown id fails its whole batch, which is then halved until the id stands alone.
        """
        refused = []
        batches = list(chunks(sorted(set(subject_ids))))
        while batches:
            ids = batches.pop()
            try:
                body = {"subjects": [str(subject_id) for subject_id in ids]}
                path = f"/subject_sets/{subject_set}/links/subjects"
                self._session.request("POST", path, json=body)
            except PlatformError as error:
                if error.status != 422:
                    raise
                if len(ids) == 1:
                    refused += ids
                else:
                    batches += [ids[::2], ids[1::2]]
        return refused

    def remove(self, subject_set: int, subject_ids: Iterable[int]) -> None:
        for ids in chunks(sorted(subject_ids)):
            path = f"/subject_sets/{subject_set}/links/subjects/{','.join(map(str, ids))}"
            self._session.request("DELETE", path)

    def absent(self, subject_set: int, subject_ids: Iterable[int]) -> set[int]:
        """Those that are not in a set. Any that a joint query leaves out is asked for by itself."""
        missing: set[int] = set()
        for ids in chunks(sorted(subject_ids)):
            where = {"subject_set_id": subject_set, "id": ",".join(map(str, ids))}
            page = self._get("/subjects", "subjects", page_size=PAGE_SIZE, **where)
            missing |= set(ids).difference(int(subject["id"]) for subject in page)
        return {each for each in missing if not self.is_member(subject_set, each)}

    def is_member(self, subject_set: int, subject_id: int) -> bool:
        name = "set_member_subjects"
        return bool(self._get(f"/{name}", name, subject_set_id=subject_set, subject_id=subject_id))

    def update_workflow(self, changes: Callable[[Resource], Resource]) -> None:
        """Write the fields that ``changes`` gives for the workflow as it now is, if there are any.

        If someone else edits it meanwhile, or a retry finds the change made, it is read again.
        """
        for tries_left in reversed(range(EDIT_TRIES)):
            body, etag = self._session.request("GET", self._workflow_path)
            if not (fields := changes(body["workflows"][0])):
                return
            try:
                change = {"workflows": fields}
                self._session.request("PUT", self._workflow_path, json=change, etag=etag)
                return
            except PlatformError as error:
                if error.status != 412 or not tries_left:
                    raise

    def experimental_tools(self) -> list[str]:
        """The features that Zooniverse's team has turned on for the project."""
        return self._get(f"/projects/{self.project}", "projects")[0].get("experimental_tools") or []

    def assign(self, user_id: int) -> bool:
        """Make this a volunteer's workflow. False if they have no preferences in the project."""
        settings = {"workflow_id": str(self.workflow_id)}
        fields = {"user_id": user_id, "project_id": self.project, "settings": settings}
        try:
            path = "/project_preferences/update_settings"
            self._session.request("POST", path, json={"project_preferences": fields})
        except PlatformError as error:
            if error.status != 404:  # A login without the rights gets 403.
                raise
            return False
        return True

    def post_reduction(self, reducer: str, subject_id: int, data: Mapping[str, Any]) -> bool:
        """Give Caesar a subject's score. False where it has not yet heard of the subject."""
        try:
            self._session.request(
                "PUT",
                f"workflows/{self.workflow_id}/reducers/{reducer}/reductions",
                endpoint=self._session.caesar,
                headers={"Accept": "application/json"},
                json={"reduction": {"subject_id": subject_id, "data": data}},
            )
        except PlatformError as error:
            if error.status != 404:
                raise
            if re.search(r"\bsubject\b", str(error), re.IGNORECASE):
                return False
            remedy = f"In Caesar, the workflow needs a placeholder reducer with the key {reducer}."
            raise PlatformError(f"{error} {remedy}", 404) from None
        return True

    def save_subject(
        self,
        metadata: Mapping[str, str],
        media: Sequence[tuple[str, bytes | str]],
        *,
        subject_id: int | None,
        on_saved: Callable[[int], None],
    ) -> int:
        """Create a subject, or rewrite ``subject_id``, then send its files. Returns its id.

        ``media`` pairs a media type with a file's bytes or a public address.
        """
        locations = [kind if isinstance(data, bytes) else {kind: data} for kind, data in media]
        fields: Resource = {"locations": locations, "metadata": metadata}
        if subject_id is None:
            fields["links"] = {"project": self.project}
            reply = self._session.request("POST", "/subjects", json={"subjects": fields}, once=True)
        else:
            path = f"/subjects/{subject_id}"
            etag = self._session.request("GET", path).etag
            reply = self._session.request(
                "PUT", path, json={"subjects": fields}, etag=etag, once=True
            )
        saved = reply.body["subjects"][0]
        on_saved(int(saved["id"]))
        for (kind, data), location in zip(media, saved["locations"], strict=True):
            if isinstance(data, bytes):
                self._session.put_file(location[kind], data, kind)
        return int(saved["id"])

    def download(self, url: str) -> bytes:
        """A file from anywhere, fetched without the login."""
        return self._session.get_file(url)

    def _pages(self, name: str, **where: object) -> Iterator[list[Resource]]:
        for number in count(1):
            if not (page := self._get(f"/{name}", name, page=number, page_size=PAGE_SIZE, **where)):
                return
            yield page

    def _get(self, path: str, name: str, **params: object) -> list[Resource]:
        return self._session.request("GET", path, params=params).body[name]


def find_user(session: Session, login: str) -> int | None:
    """The id of the volunteer with this login, whatever its case."""
    users = session.request("GET", "/users", params={"login": login}).body["users"]
    return next((int(user["id"]) for user in users if user["login"].lower() == login.lower()), None)


def chunks(ids: Sequence[int]) -> Iterator[list[int]]:
    return (list(ids[start : start + IDS_PER_CALL]) for start in range(0, len(ids), IDS_PER_CALL))
