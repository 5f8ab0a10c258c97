"""The workflows that a state file follows, and what each is for."""

from collections.abc import Sequence
from typing import NamedTuple

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.live.store.file import Store


class Workflows(NamedTuple):
    """The ``crowd`` votes yes or no. In the other two, people grade A, B, C or X."""

    crowd: Sequence[int] = ()
    """In the order in which they joined the campaign."""
    refinement: int | None = None
    experts: int | None = None

    @property
    def grading(self) -> list[int]:
        return [each for each in (self.refinement, self.experts) if each]

    @property
    def every(self) -> list[int]:
        return [*self.crowd, *self.grading]

    def role(self, workflow: int) -> str | None:
        roles = {self.refinement: "refinement", self.experts: "experts"}
        return "crowd" if workflow in self.crowd else roles.get(workflow)

    def __str__(self) -> str:
        roles = (("refinement", self.refinement), ("experts", self.experts))
        return ", ".join([*map(str, self.crowd), *(f"{n} ({role})" for role, n in roles if n)])


def followed(store: Store) -> Workflows:
    """A file of format 1 names its one workflow in a note of its own."""
    if noted := store.note("workflows"):
        return Workflows(**noted)
    return Workflows([first] if (first := store.note("workflow")) else [])


def follow(store: Store, flags: Workflows, config: Config) -> Config:
    """Note the workflows to follow from now on, and return ``config`` with the crowd's in it.

    What the ``flags`` leave unsaid stays as it was. A workflow whose classifications count can
    neither leave nor change its role.
    """
    before = followed(store)
    workflows = chosen(flags, config, before, str(store.path))
    for each in before.every:
        counted = "SELECT 1 FROM classifications WHERE workflow_id = ? AND reason ISNULL LIMIT 1"
        if workflows.role(each) != before.role(each) and store.value(counted, each):
            raise InputError(
                f"{store.path} has workflow {before}, and this would lose the classifications of "
                f"{each}. Name every workflow as before, or none."
            )
    if workflows != before:
        store.set_note("workflows", workflows._asdict())
        store.revise()
    return config.updated(votes={"workflow": sorted(workflows.crowd)})


def chosen(flags: Workflows, config: Config, before: Workflows, state: str) -> Workflows:
    """The workflows of a state file that followed those ``before``, given these ``flags``."""
    sources = {"--workflow": flags.crowd, "the config": config.votes.workflow_ids}
    named = [(source, ids) for source, ids in (sources | {state: before.crowd}).items() if ids]
    if not named:
        raise InputError("A new campaign needs its workflow. Add --workflow ID.")
    (source, ids), *others = named
    for other, theirs in others:
        if not {*ids} & {*theirs}:
            raise InputError(
                f"{source} has workflow {Workflows(ids)}, and {other} has workflow "
                f"{Workflows(theirs)}. To add a workflow, name them all with --workflow. Another "
                "campaign needs its own state file."
            )
    wanted = flags.crowd or [*before.crowd, *config.votes.workflow_ids]
    crowd = [*dict.fromkeys(each for each in (*before.crowd, *wanted) if each in wanted)]
    kept = [None if each in flags.every else each for each in (before.refinement, before.experts)]
    workflows = Workflows(crowd, flags.refinement or kept[0], flags.experts or kept[1])
    if len({*workflows.every}) < len(workflows.every):
        raise InputError(f"The workflows are {workflows}. Give each one role.")
    if config.zooniverse.invite and not workflows.refinement:
        raise InputError(
            "zooniverse.invite needs a workflow to invite to. Add --refinement-workflow."
        )
    if strangers := {*map(int, config.zooniverse.workflows)} - {*crowd}:
        raise InputError(
            f"The config has [zooniverse.workflows.{min(strangers)}], but the volunteers' workflow "
            f"is {Workflows(crowd)}. Add it to --workflow, or remove that table."
        )
    return workflows
