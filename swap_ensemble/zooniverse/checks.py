"""Workflow settings that would spoil a campaign."""

from collections.abc import Iterator, Mapping
from typing import Any

from swap_ensemble.config import Config


def workflow_faults(workflow: Mapping[str, Any], config: Config) -> list[str]:
    """One sentence for each fault of a workflow as the API gives it, with its remedy."""
    return [
        *_rule_faults(workflow, config),
        *_set_faults(workflow, config),
        *_selection_faults(workflow, config),
    ]


def _rule_faults(workflow: Mapping[str, Any], config: Config) -> Iterator[str]:
    retirement = workflow.get("retirement") or {}
    if retirement.get("criteria") != "never_retire":
        limit = (retirement.get("options") or {}).get("count", 15)
        yield (
            f"Zooniverse retires every subject at {limit} classifications, sims, duds and good "
            "candidates included. Set the workflow's retirement criteria to never_retire."
        )
    if (project := int(workflow["links"]["project"])) != config.zooniverse.project:
        yield f"The workflow belongs to project {project}. Correct zooniverse.project."
    tasks = workflow.get("tasks") or {}
    if config.votes.task and config.votes.task not in tasks:
        yield f"The workflow has no task {config.votes.task}. Set votes.task to one of {[*tasks]}."


def _set_faults(workflow: Mapping[str, Any], config: Config) -> Iterator[str]:
    ours = config.zooniverse
    linked = _linked(workflow)
    for subject_set in (ours.queue_set, *ours.training_sets):
        if subject_set and subject_set not in linked:
            yield f"Nobody is shown subject set {subject_set}. Link it to the workflow."
    if ours.queue_set:
        training = ours.training_sets or map(int, _training_ids(workflow))
        for subject_set in sorted(linked - {ours.queue_set, *training}):
            yield f"Subject set {subject_set} is shown beside the queue. Unlink it."


def _selection_faults(workflow: Mapping[str, Any], config: Config) -> Iterator[str]:
    if workflow.get("prioritized"):
        yield "Subjects are shown in a fixed order, and the queue needs a random one. Turn it off."
    if not config.zooniverse.training_sets:
        if not _training_ids(workflow):
            yield "The workflow has no training schedule. Set zooniverse.training_sets."
        elif any(isinstance(subject_set, str) for subject_set in _training_ids(workflow)):
            yield "training_set_ids holds text, which Zooniverse ignores. Make the ids integers."
    chances = (workflow.get("configuration") or {}).get("subject_set_chances")
    if chances and (unlisted := _linked(workflow) - set(map(int, chances))):
        yield f"subject_set_chances omits sets {sorted(unlisted)}, which swamp the rest. List them."


def _linked(workflow: Mapping[str, Any]) -> set[int]:
    return set(map(int, workflow["links"].get("subject_sets") or []))


def _training_ids(workflow: Mapping[str, Any]) -> list[int | str]:
    return (workflow.get("configuration") or {}).get("training_set_ids") or []
