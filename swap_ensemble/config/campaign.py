"""The crowd model, retirement, the queue and the share of golds."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from swap_ensemble.config.section import Probability, Section, Share


class CrowdConfig(Section):
    """How votes are weighed."""

    model: Literal["appeal", "online", "offline"] = "appeal"
    """Our model, or SWAP as published: online, or refitted offline after the last vote."""
    prior: Probability | None = None
    """The share of lenses among subjects without a prior of their own. Unset, it is fitted to
    the votes, starting from 5e-4."""
    pseudo_count: PositiveFloat = 1.0
    """Published SWAP's g: a skill is (right + g) / (seen + 2g)."""
    skill_limit: Annotated[float, Field(gt=0.5, le=1)] = 0.99
    """No volunteer is taken to be right more surely than this, which bounds a vote's weight."""
    forgive_hard_sims: bool = True
    """Finding a hard sim raises skill, and missing one does not lower it."""
    learn_newcomers: bool = True
    """Our model: newcomers start from what earlier newcomers could do."""
    learn_from_tests: bool = True
    """Our model: test subjects teach too."""
    correlated_votes: bool = True
    """Our model: subjects differ in appeal, so that mimics fool many and real lenses are hard."""
    lens_appeal: Annotated[float, Field(ge=0.3, le=1)] = 0.8
    """Our model: how striking real lenses are, from 0 (a dud) to 1 (a typical sim). The votes may
    raise it a little, and where there are no sims lower it."""
    memory: PositiveInt = 400
    """Our model: skill follows about this many recent votes on non-lenses, and a quarter as many
    on lenses."""

    @property
    def learns(self) -> bool:
        """Whether the priors follow the votes. Under the published methods they do not."""
        return self.model == "appeal"


class RetirementConfig(Section):
    """When a subject has had enough votes."""

    rule: Literal["worth", "thresholds"] = "worth"
    """Keep a subject while a vote on it is worth its cost, or use the thresholds alone, under
    which retirement is final."""
    tolerated_loss: Probability | None = None
    """The share of lenses that may be lost to retirement. Unset, the budget decides; with no
    budget or no priors it is 0.05."""
    reject_below: Probability | None = None
    """Retire a subject whose score is lower."""
    detect_above: Probability = 0.95
    """Mark a subject whose score is higher as detected."""
    retire_detected: bool = False
    """Retire detected subjects too, at the cost of the ranking among them."""
    use_interval: bool = False
    """Wait until the whole interval of a score has passed a threshold."""
    min_votes: PositiveInt = 1
    """No subject retires with fewer votes."""
    max_votes: NonNegativeInt = 100
    """Every subject retires with this many. 0 sets no limit."""

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        if 0 < self.max_votes < self.min_votes:
            raise ValueError("max_votes must be at least min_votes")
        if self.reject_below is not None and self.reject_below >= self.detect_above:
            raise ValueError("reject_below must be lower than detect_above")
        return self


class QueueConfig(Section):
    """What is on the platform."""

    size: PositiveInt = 10_000
    """Test subjects on the platform. The queue shrinks as a budget runs out."""
    min_size: PositiveInt | None = None
    """It shrinks no further. Keep it above the votes that arrive before a decision acts. Unset, it
    is 8 times the square root of the budget."""
    random_share: Annotated[float, Field(ge=0, le=0.5)] = 0.02
    """The share of the budget (with none, of the queue) that goes to a random sample."""
    random_votes: PositiveInt = 6
    """Votes that a subject of the random sample gets, whatever its prior."""
    seed: NonNegativeInt = 0
    """Fixes the random sample."""


class TrainingConfig(Section):
    """How often volunteers see a gold."""

    chances: list[Share] = []
    """A fixed schedule: the chance of a gold in each `stage_length` subjects that a volunteer sees,
    the last one lasting. Empty, the chance falls as a gold has less to teach."""
    stage_length: PositiveInt = 20
    """Subjects in each stage of a fixed schedule."""
    first_chance: Share = 0.4
    """Without a fixed schedule: a newcomer's chance of a gold."""
    last_chance: Share = 0.01
    """Without a fixed schedule: the chance never falls below this, so that drift is seen."""
