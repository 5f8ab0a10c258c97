"""Classifications and subjects as the API, Caesar and SQS spell them."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

Id = Annotated[int, Field(gt=0, lt=2**63)]
Text = Annotated[str, Field(max_length=200)]
_OBJECT = TypeAdapter(dict[str, Any])


class Classification(NamedTuple):
    """What is kept of a classification, by whichever route it came."""

    id: int
    workflow_id: int | None
    version: str | None
    subject_id: int
    user_id: int | None
    session: str | None
    created_at: str | None
    annotations: str | None


class Unreadable(ValueError):
    """A message is not a classification, whatever the settings."""


class Description(NamedTuple):
    """What a message says about a subject. ``image`` is empty where the API knows of none."""

    id: int
    metadata: Mapping[str, Any] | None
    updated_at: str = ""
    image: str | None = None


class Message(NamedTuple):
    classification: Classification
    subject: Description | None


def _at(*path: str) -> Any:
    """An optional field inside another. One flat model validates much faster than nested ones."""
    return Field(None, validation_alias=AliasPath(*path))


class _Common(BaseModel, coerce_numbers_to_str=True):
    id: Id
    created_at: Text | None = None
    session: Text | None = _at("metadata", "session")
    version: Text | None = _at("metadata", "workflow_version")


class _FromCaesar(_Common):
    workflow_id: Id | None = None
    workflow_version: Text | None = None
    subject_id: Id
    user_id: Id | None = None
    annotations: dict[str, list[Any]]
    subject_metadata: dict[str, Any] | None = _at("subject", "metadata")
    subject_updated_at: Text | None = _at("subject", "updated_at")


class _Links(BaseModel):
    workflow: Id
    user: Id | None = None
    subjects: list[Id]


class _FromApi(_Common):
    annotations: list[Any]
    links: _Links


class _Extract(BaseModel, coerce_numbers_to_str=True):
    classification_id: Id
    classification_at: Text | None = None
    workflow_version: Text | None = None
    subject_id: Id
    user_id: Id | None = None
    data: dict[str, Any]


def parse(
    body: bytes, route: str, *, task: str | None = None, question_extracts: bool = True
) -> Message:
    """Read a message from ``route``.

    A question's extract does not say which question it answers. With ``question_extracts`` it is
    taken to answer ``task``, and otherwise it is unreadable.
    """
    try:  # This parser refuses nesting past 200 levels.
        if route == "poll":
            return _from_api(_FromApi.model_validate_json(body))
        if route == "sqs" and "annotations" not in (content := _OBJECT.validate_json(body)):
            return _from_extract(content, (task or "T0") if question_extracts else None)
        return _from_caesar(_FromCaesar.model_validate_json(body))
    except ValidationError as error:
        fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        raise Unreadable(f"not JSON: {fault['ctx']['error'].partition(' at line')[0]}")
    if not fault["loc"]:
        raise Unreadable("not a JSON object")
    raise Unreadable(f"not a classification: {fault['loc'][0]}: {fault['msg']}")


def describe(subject: Mapping[str, Any]) -> Description:
    """A subject as the API gives it."""
    locations = (pair for location in subject.get("locations") or [] for pair in location.items())
    image = next((url for kind, url in locations if kind.startswith("image/")), "")
    updated_at = subject.get("updated_at") or ""
    return Description(int(subject["id"]), subject.get("metadata") or {}, updated_at, image)


def _text(annotations: list[Any]) -> str:
    return to_json(annotations, inf_nan_mode="null").decode()


def _from_caesar(sent: _FromCaesar) -> Message:
    classification = Classification(
        sent.id,
        sent.workflow_id,
        sent.workflow_version or sent.version,
        sent.subject_id,
        sent.user_id,
        sent.session,
        sent.created_at,
        _text([entry for entries in sent.annotations.values() for entry in entries]),
    )
    if sent.subject_metadata is None:
        return Message(classification, None)
    subject = Description(sent.subject_id, sent.subject_metadata, sent.subject_updated_at or "")
    return Message(classification, subject)


def _from_api(sent: _FromApi) -> Message:
    if len(sent.links.subjects) != 1:
        raise Unreadable("several subjects in one classification, or none")
    classification = Classification(
        sent.id,
        sent.links.workflow,
        sent.version,
        sent.links.subjects[0],
        sent.links.user,
        sent.session,
        sent.created_at,
        _text(sent.annotations),
    )
    return Message(classification, None)


def _from_extract(content: dict[str, Any], task: str | None) -> Message:
    """An extract holds the whole classification, or else a question's ``{"<index>": 1}``."""
    if isinstance(data := content.get("data"), dict) and "classification" in data:
        if not isinstance(data["classification"], dict):
            raise Unreadable("data.classification is not an object")
        return _from_caesar(_FromCaesar.model_validate(data["classification"]))
    sent = _Extract.model_validate(content)
    if not all(key == "" or (key.isdecimal() and len(key) < 5) for key in sent.data):
        raise Unreadable("the extract holds neither data.classification nor a question's answer")
    if not sent.data:
        raise Unreadable("the extract is empty, as it is where a task was not reached")
    if task is None:
        raise Unreadable("an extract names no workflow or question, so it is left to polling")
    if sent.user_id is None:
        raise Unreadable("a question extract does not tell anonymous volunteers apart")
    indices = [int(key) if key else None for key in sent.data]
    annotation = {"task": task, "value": indices[0] if len(indices) == 1 else indices}
    classification = Classification(
        sent.classification_id,
        None,
        sent.workflow_version,
        sent.subject_id,
        sent.user_id,
        None,
        sent.classification_at,
        _text([annotation]),
    )
    return Message(classification, None)
