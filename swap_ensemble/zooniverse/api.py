"""What a campaign asks of Panoptes and Caesar."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from swap_ensemble.zooniverse.session import PlatformError, Session

PAGE_SIZE = 200
IDS_PER_CALL = 100

Resource = dict[str, Any]


class Zooniverse:
    """One workflow of one project. Each method is tried once; retrying is the caller's choice."""

    def __init__(self, session: Session, *, project: int, workflow: int) -> None:
        self._session = session
        self.project = project
        self._workflow = workflow
        self._workflow_path = f"/workflows/{workflow}"

    def workflow(self) -> Resource:
        return self._get(self._workflow_path, "workflows")[0]

    def classifications(self, *, after: int) -> list[Resource]:
        """The next page of classifications, by ascending id. An empty page is the end."""
        return self._get(
            "/classifications/project",
            "classifications",
            project_id=self.project,
            workflow_id=self._workflow,
            last_id=after,
            page_size=PAGE_SIZE,
        )

    def subject(self, subject_id: int) -> Resource | None:
        try:
            return self._get(f"/subjects/{subject_id}", "subjects")[0]
        except PlatformError as error:
            if error.status != 404:
                raise
        return None

    def subjects(self, subject_set: int | None = None) -> Iterator[list[Resource]]:
        """Pages of the subjects in a set, or in the whole project."""
        where = {"subject_set_id": subject_set} if subject_set else {"project_id": self.project}
        for number in count(1):
            page = self._get("/subjects", "subjects", page=number, page_size=PAGE_SIZE, **where)
            if not page:
                return
            yield page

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
        statuses = self._get(f"/{name}", name, subject_id=subject_id, workflow_id=self._workflow)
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

    def is_member(self, subject_set: int, subject_id: int) -> bool:
        name = "set_member_subjects"
        return bool(self._get(f"/{name}", name, subject_set_id=subject_set, subject_id=subject_id))

    def configure(self, settings: Mapping[str, Any]) -> None:
        """Change some of the workflow's configuration. A PUT replaces it all, so merge first."""
        body, etag = self._session.request("GET", self._workflow_path)
        merged = {**body["workflows"][0]["configuration"], **settings}
        change = {"workflows": {"configuration": merged}}
        self._session.request("PUT", self._workflow_path, json=change, etag=etag)

    def post_reduction(self, reducer: str, subject_id: int, data: Mapping[str, Any]) -> bool:
        """Give Caesar a subject's score. False where it does not know the subject or reducer."""
        try:
            self._session.request(
                "PUT",
                f"workflows/{self._workflow}/reducers/{reducer}/reductions",
                endpoint=self._session.caesar,
                headers={"Accept": "application/json"},
                json={"reduction": {"subject_id": subject_id, "data": data}},
            )
        except PlatformError as error:
            if error.status != 404:
                raise
            return False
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
            reply = self._session.request("POST", "/subjects", json={"subjects": fields})
        else:
            path = f"/subjects/{subject_id}"
            etag = self._session.request("GET", path).etag
            reply = self._session.request("PUT", path, json={"subjects": fields}, etag=etag)
        saved = reply.body["subjects"][0]
        on_saved(int(saved["id"]))
        for (kind, data), location in zip(media, saved["locations"], strict=True):
            if isinstance(data, bytes):
                self._session.put_file(location[kind], data, kind)
        return int(saved["id"])

    def _get(self, path: str, name: str, **params: object) -> list[Resource]:
        return self._session.request("GET", path, params=params).body[name]


def chunks(ids: Sequence[int]) -> Iterator[list[int]]:
    return (list(ids[start : start + IDS_PER_CALL]) for start in range(0, len(ids), IDS_PER_CALL))
