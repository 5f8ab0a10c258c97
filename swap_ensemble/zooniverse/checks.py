"""Workflow settings that would spoil a campaign."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from swap_ensemble.config import Config

LEGACY_TRAINING_KEYS = (
    "spacewarps_training_sets",
    "gold_standard_sets",
    "planet_hunters_training_sets",
)
"""Designator applies these first, and ``training_set_ids`` then has no effect."""

_LAUNCH = "`swap-ensemble launch` does that."


class Flaw(NamedTuple):
    what: str
    remedy: str


def workflow_flaws(workflow: Mapping[str, Any], config: Config) -> list[Flaw]:
    """What is wrong with the settings of a workflow, as the API gives it."""
    return [
        *_rule_flaws(workflow, config),
        *_set_flaws(workflow, config),
        *_order_flaws(workflow),
        *_training_flaws(workflow, config),
    ]


def state_flaws(workflow: Mapping[str, Any]) -> list[Flaw]:
    """What keeps volunteers from a workflow that has work for them."""
    flaws = []
    if workflow.get("active") is False:
        remedy = "Make it active in the Project Builder when you are ready."
        flaws.append(Flaw("The workflow is inactive, so volunteers are not offered it.", remedy))
    if workflow.get("finished_at"):
        what = "Zooniverse has marked the workflow as finished, and shows retired subjects."
        remedy = "Linking a subject to its set should clear that. If not, ask the Zooniverse team."
        flaws.append(Flaw(what, remedy))
    return flaws


def linked_sets(workflow: Mapping[str, Any]) -> set[int]:
    return set(map(int, workflow["links"].get("subject_sets") or []))


def training_sets(workflow: Mapping[str, Any], config: Config) -> list[int]:
    """Those of the config or, where it has none, of the workflow."""
    return config.zooniverse.training_sets or list(map(int, _training_ids(workflow)))


def _rule_flaws(workflow: Mapping[str, Any], config: Config) -> Iterator[Flaw]:
    retirement = workflow.get("retirement") or {}
    if retirement.get("criteria") != "never_retire":
        limit = (retirement.get("options") or {}).get("count", 15)
        yield Flaw(
            f"Zooniverse retires every subject at {limit} classifications, sims, duds and good "
            "candidates included.",
            f"Set the workflow's retirement criteria to never_retire: {_LAUNCH}",
        )
    if (project := int(workflow["links"]["project"])) != config.zooniverse.project:
        yield Flaw(f"The workflow belongs to project {project}.", "Correct zooniverse.project.")
    tasks = workflow.get("tasks") or {}
    if config.votes.task and config.votes.task not in tasks:
        remedy = f"Set votes.task to one of {[*tasks]}."
        yield Flaw(f"The workflow has no task {config.votes.task}.", remedy)


def _set_flaws(workflow: Mapping[str, Any], config: Config) -> Iterator[Flaw]:
    ours, linked = config.zooniverse, linked_sets(workflow)
    for subject_set in (ours.queue_set, *ours.training_sets):
        if subject_set and subject_set not in linked:
            yield Flaw(f"Nobody is shown subject set {subject_set}.", "Link it to the workflow.")
    if ours.queue_set:
        for subject_set in sorted(linked - {ours.queue_set, *training_sets(workflow, config)}):
            what = f"Subject set {subject_set} is shown beside the queue."
            yield Flaw(what, "Unlink it from the workflow in the Project Builder.")


def _order_flaws(workflow: Mapping[str, Any]) -> Iterator[Flaw]:
    if workflow.get("prioritized"):
        what = "Subjects are shown in a fixed order, and the queue needs a random one."
        yield Flaw(what, f"Turn off the workflow's `prioritized`: {_LAUNCH}")
    if workflow.get("grouped"):
        what = "The workflow is grouped, so it shows one set at a time and mixes in no golds."
        yield Flaw(what, f"Turn off the workflow's `grouped`: {_LAUNCH}")


def _training_flaws(workflow: Mapping[str, Any], config: Config) -> Iterator[Flaw]:
    settings = workflow.get("configuration") or {}
    for key in LEGACY_TRAINING_KEYS:
        if settings.get(key):
            what = f"The workflow's configuration has {key}, which overrides the training schedule."
            yield Flaw(what, f"Remove that key: {_LAUNCH}")
    if config.zooniverse.training_sets:
        return  # The service writes the rest.
    remedy = "Set zooniverse.training_sets, and the service will see to it."
    chances = settings.get("subject_set_chances")
    if not _training_ids(workflow):
        yield Flaw("The workflow has no training schedule.", remedy)
    elif any(isinstance(subject_set, str) for subject_set in _training_ids(workflow)):
        what = "training_set_ids holds text, which Zooniverse ignores."
        yield Flaw(what, "Make the ids integers.")
    elif not (chances or settings.get("subject_set_weights")):
        yield Flaw("Nothing limits the share of golds that anonymous volunteers see.", remedy)
    if chances and (unlisted := linked_sets(workflow) - set(map(int, chances))):
        what = f"subject_set_chances omits sets {sorted(unlisted)}, which swamp the rest."
        yield Flaw(what, "List them.")


def _training_ids(workflow: Mapping[str, Any]) -> list[int | str]:
    return (workflow.get("configuration") or {}).get("training_set_ids") or []
