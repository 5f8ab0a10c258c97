"""The platform: where it is, and what may be written to it."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from swap_ensemble.config.reading import WorkflowId
from swap_ensemble.config.section import Probability, Section

ZOONIVERSE = "https://www.zooniverse.org"
CAESAR = "https://caesar.zooniverse.org"


def _secure(address: str) -> str:
    """Credentials travel to these addresses, so plain http is for this machine only."""
    parts = urlsplit(address)
    local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
    if not (local or (parts.scheme == "https" and parts.hostname)) or parts.username:
        raise ValueError("use an https:// address with no password in it, or http:// on loopback")
    return address.rstrip("/")


Address = Annotated[str, AfterValidator(_secure)]
Id = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class OwnSets(Section):
    """The subject sets of a workflow that shows subjects of its own."""

    queue_set: Id
    pool_set: Id
    training_sets: list[Id] = Field(default_factory=list)
    """Without them it shows the shared golds."""


class ZooniverseConfig(Section):
    """The platform. With nothing set here, the service calls nothing outside."""

    project: Id | None = None
    """The project's id. With it the service reads the API, logged in from PANOPTES_* variables."""
    write: bool = False
    """Send decisions to Zooniverse. Until this is true, `status` shows what would be sent."""
    poll: bool = True
    """Fetch classifications from the API, which also fills gaps left by Caesar."""
    sqs_queue: Address | None = None
    """The URL of the SQS queue that Caesar writes to."""
    queue_set: Id | None = None
    """The subject set, linked to the workflow, that holds the queue and the retired subjects."""
    pool_set: Id | None = None
    """The subject set, not linked to the workflow, that holds every uploaded test subject."""
    training_sets: list[Id] = Field(default_factory=list)
    """The subject sets of sims and duds. With them the service sets the training schedule."""
    workflows: dict[WorkflowId, OwnSets] = Field(default_factory=dict)
    """The volunteers' workflows share the sets above, unless one has subjects of its own:
    `{21 = {queue_set = 40, pool_set = 41, training_sets = [42]}}`."""
    refinement_set: Id | None = None
    """The subject set, linked to the refinement workflow, that holds its queue."""
    invite: NonNegativeInt = 0
    """So many of the most skilled volunteers, at most, are assigned the refinement workflow."""
    candidate_set: Id | None = None
    """The subject set, linked to the experts' workflow, that holds their queue. Where `serve` does
    not follow that workflow, candidates are added to it and stay."""
    candidate_score: Probability = 0.95
    """The `lens_like` above which an ungraded subject with a yes vote is such a candidate."""
    publish: list[str] = Field(default_factory=list)
    """Columns that `upload` makes public, such as "ra" or "feedback_*". Anyone can read them."""
    caesar_reducer: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    """The key of a placeholder reducer in Caesar, to which scores are posted."""
    endpoint: Address | None = None
    """Panoptes' address. The default is PANOPTES_ENDPOINT, or else the real site."""
    caesar_endpoint: Address | None = None
    """Caesar's address. Needed wherever Panoptes is not the real site."""
    poll_seconds: Seconds = 5.0
    """How often classifications are fetched. Retries back off from this."""
    overlap_seconds: Seconds = 300.0
    """Each range of classifications is fetched again this much later, for late commits."""
    timeout_seconds: Seconds = 30.0
    """How long to wait for a reply."""

    @property
    def needs_question_extracts(self) -> bool:
        """Whether nothing polls. Only polling brings an answer together with its question."""
        return not (self.project and self.poll)

    def of(self, workflow: int | str) -> Self:
        """The settings with the sets of one of the volunteers' workflows."""
        own = self.workflows.get(str(workflow))
        return self.model_copy(update=own.model_dump(exclude_defaults=True)) if own else self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        places: list[Self | OwnSets] = [self, *self.workflows.values()]
        sets = [self.candidate_set, self.refinement_set]
        sets += [each for place in places for each in (place.queue_set, place.pool_set)]
        sets += {each for place in places for each in place.training_sets}
        sets = [subject_set for subject_set in sets if subject_set]
        if self.project is None and (self.write or sets or self.caesar_reducer):
            raise ValueError("writing, subject sets and reductions need `project` too")
        if len(set(sets)) < len(sets):
            raise ValueError("give the queue, pool, candidates and training each their own set")
        if self.queue_set and not self.pool_set:
            raise ValueError("`queue_set` needs a `pool_set`, to hold what is not in the queue")
        return self
