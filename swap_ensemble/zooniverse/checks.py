"""Workflow settings that would spoil a campaign."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from swap_ensemble.config import Config
from swap_ensemble.zooniverse.grades import GradeRule

GRADING_SETS = {"refinement": "refinement_set", "experts": "candidate_set"}
"""The setting that names the subject set of each workflow in which people grade."""
LEGACY_TRAINING_KEYS = (
    "spacewarps_training_sets",
    "gold_standard_sets",
    "planet_hunters_training_sets",
)
"""Designator applies these first, and ``training_set_ids`` then has no effect."""

ASSIGNMENT_TOOL = "workflow assignment"
_LAUNCH = "`swap-ensemble launch` does that."


class Flaw(NamedTuple):
    what: str
    remedy: str


def workflow_flaws(workflow: Mapping[str, Any], config: Config) -> list[Flaw]:
    """What is wrong with the settings of one of the volunteers' workflows, as the API gives it."""
    own = {name: getattr(config, name).of(workflow["id"]) for name in ("votes", "zooniverse")}
    config = config.model_copy(update=own)
    return [
        *_rule_flaws(workflow, config),
        *_task_flaws(workflow, config),
        *_set_flaws(workflow, config),
        *_order_flaws(workflow),
        *_training_flaws(workflow, config),
    ]


def grading_flaws(workflow: Mapping[str, Any], config: Config, setting: str) -> list[Flaw]:
    """The same for a workflow in which people grade. ``setting`` names its subject set."""
    flaws = [*_rule_flaws(workflow, config)]
    if not GradeRule(workflow.get("tasks") or {}, config.votes.grade_labels).questions:
        remedy = "Start its answers with A:, B:, C: and X:, or set votes.grade_labels."
        flaws.append(Flaw("No question of the workflow has grades as its answers.", remedy))
    if queue_set := getattr(config.zooniverse, setting):
        return [*flaws, *_link_flaws(workflow, [queue_set], allowed={queue_set})]
    remedy = f"Link an empty subject set to it, and name that as zooniverse.{setting}: {_LAUNCH}"
    return [*flaws, Flaw("Nothing chooses what is graded in the workflow.", remedy)]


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


def open_to_all(workflow: Mapping[str, Any]) -> list[Flaw]:
    """For the experts' workflow, in which whoever is logged in is taken for an expert."""
    what = "It is active, so unless the project is private, anyone can grade as an expert."
    remedy = (
        "Make it inactive, give the experts the role of tester or collaborator, and send them the "
        f"project's address with /classify?workflow={workflow['id']}."
    )
    return [Flaw(what, remedy)] * bool(workflow.get("active"))


def assignment_flaws(experimental_tools: Collection[str]) -> list[Flaw]:
    """Without this tool, the site prompts nobody to go to the workflow that they were assigned."""
    what = "Volunteers are not told that they have been assigned the workflow."
    remedy = f"Ask the Zooniverse team to turn on the project's {ASSIGNMENT_TOOL!r} tool."
    return [Flaw(what, remedy)] * (ASSIGNMENT_TOOL not in experimental_tools)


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


def _task_flaws(workflow: Mapping[str, Any], config: Config) -> Iterator[Flaw]:
    tasks = workflow.get("tasks") or {}
    if config.votes.task and config.votes.task not in tasks:
        remedy = f"Set votes.task, or votes.workflows.{workflow['id']}.task, to one of {[*tasks]}."
        yield Flaw(f"The workflow has no task {config.votes.task}.", remedy)


def _set_flaws(workflow: Mapping[str, Any], config: Config) -> Iterator[Flaw]:
    ours = config.zooniverse
    needed = filter(None, [ours.queue_set, *ours.training_sets])
    allowed = {ours.queue_set, *training_sets(workflow, config)} if ours.queue_set else None
    return _link_flaws(workflow, needed, allowed=allowed)


def _link_flaws(
    workflow: Mapping[str, Any], needed: Iterable[int], *, allowed: set[int] | None
) -> Iterator[Flaw]:
    linked = linked_sets(workflow)
    for subject_set in needed:
        if subject_set not in linked:
            yield Flaw(f"Nobody is shown subject set {subject_set}.", "Link it to the workflow.")
    for subject_set in sorted(linked - allowed) if allowed else ():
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
