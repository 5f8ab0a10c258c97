"""How classifications become votes, and subjects golds."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from swap_ensemble.config.section import Section

Version = Annotated[str, Field(pattern=r"^[0-9]{1,9}(\.[0-9]{1,9})?$")]
WorkflowId = Annotated[str, Field(pattern=r"^(0|[1-9][0-9]{0,17})$")]


class WorkflowConfig(Section):
    """Which of a workflow's classifications count, and what in them is a yes."""

    task: str | None = None
    """The task that holds the vote. Not needed where one marker or Yes/No task stands alone."""
    yes: list[str] = []
    """Answers, or drawing tools, that mean lens. Without `no`, any other answer means no lens."""
    no: list[str] = []
    """Answers, or shortcuts, that mean no lens. With `yes` as well, any other is skipped."""
    labels: list[str] = []
    """The task's answers in the workflow's order. The live stream gives only their indices."""
    min_version: Version | None = None
    """The first workflow version to count, in quotes: "3.10" comes after "3.9"."""
    max_version: Version | None = None
    """The last workflow version to count. "3" takes in every "3.x"."""
    count_gold_mode: bool = True
    """Count what experts classified in gold mode as ordinary votes, as the live stream must."""


class VotesConfig(WorkflowConfig):
    """Which classifications count, and what in them is a yes."""

    workflow: int | None = None
    """The workflow to score, or a list of them. Not needed where there is only one."""
    workflows: dict[WorkflowId, WorkflowConfig] = {}
    """More workflows to score, each with the settings in which it differs from those above:
    `{21 = {task = "T1", yes = ["Lens"]}}`, or a table `[votes.workflows.21]`."""
    grade_labels: list[str] = []
    """The answers of the experts' and the refinement workflow in order, as grades, such as
    ["A", "B", "C", "X"]. `serve` needs them only if it cannot read grades from their labels."""
    subject_column: str | None = None
    """In a plain table of votes, the column that names the subject. Usual names are found."""
    volunteer_column: str | None = None
    """The column that names the volunteer."""
    vote_column: str | None = None
    """The column that holds the vote."""

    @model_validator(mode="before")
    @classmethod
    def _a_list_chooses_the_workflows(cls, settings: Any) -> Any:
        """So `--workflow 21` scores that one alone, with its own settings if it has any."""
        if not isinstance(settings, dict) or not isinstance(ids := settings.get("workflow"), list):
            return settings
        own = settings.get("workflows", {})
        if not isinstance(own, dict):
            return settings
        chosen = {str(key): own.get(str(key), {}) for key in ids if len(ids) > 1 or str(key) in own}
        tables = {"workflows": chosen} if chosen or own else {}
        return settings | tables | {"workflow": ids[0] if len(ids) == 1 else None}

    @property
    def workflow_ids(self) -> list[int]:
        """The workflows to score. Empty if the choice is left to the export."""
        return sorted(key for key in {self.workflow, *map(int, self.workflows)} if key is not None)

    def of(self, workflow: int | str | None) -> Self:
        """The settings for one workflow. Its own `yes` or `no` replaces both of the shared ones."""
        own = self.workflows.get(str(workflow), WorkflowConfig()).model_dump(exclude_unset=True)
        cleared: dict[str, Any] = {"yes": [], "no": []} if own.keys() & {"yes", "no"} else {}
        return self.model_copy(update=cleared | own)


class GoldsConfig(Section):
    """How subject metadata marks sims and duds."""

    key: str = "#feedback_1_type"
    """The metadata key that tells golds from test subjects. Its values must match exactly."""
    lens: list[str] = ["LENS"]
    """Values of `key` on a sim or a known lens."""
    dud: list[str] = ["DUD"]
    """Values of `key` on a subject known to hold no lens."""
    test: list[str] = ["SUB"]
    """Values of `key` on a test subject, which may also lack the key. Others are reported."""
    hard_key: str = "!Training Subjects"
    """The metadata key that marks hard sims."""
    hard: list[str] = ["SIM_hard"]
    """Values of `hard_key` on a hard sim."""
    must_hit: bool = False
    """Count a mark on a sim as a yes only within #feedback_N_tolerance of #feedback_N_x and _y."""
    object_id_keys: list[str] = ["#object_id", "object_id", "!object_id", "#OBJECT_ID", "OBJECT_ID"]
    """Metadata keys that may hold the catalogue's id of the subject. The first found is used."""
    image_keys: list[str] = ["#image_url", "image_url"]
    """Metadata keys that may hold the address of the subject's image."""

    @model_validator(mode="after")
    def _values_mean_one_thing(self) -> Self:
        values = [*set(self.lens), *set(self.dud), *set(self.test)]
        if len(set(values)) < len(values):
            raise ValueError("lens, dud and test must not share a value")
        return self
