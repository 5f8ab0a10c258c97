"""The settings of a simulated world. The defaults resemble the Euclid Q1 lens search."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from swap_ensemble.config import read_toml
from swap_ensemble.config.section import Section, Share
from swap_ensemble.errors import InputError

Positive = Annotated[float, Field(gt=0, le=100)]


class SkySettings(Section):
    """The survey, and the golds made for it."""

    galaxies: int = Field(1_090_000, ge=100, le=20_000_000)
    """Galaxies that every network scores."""
    lens_share: float = Field(497 / 1_090_000, gt=0, le=0.25)
    """Share of grade A and B lenses, half of each. As many again are grade C."""
    mimic_share: float = Field(0.01, ge=0, le=0.4)
    """Share of spirals, rings and chance alignments, which fool networks and people alike."""
    network_strength: Positive = 1.0
    """Multiplies every network's response to a lens or a mimic."""
    golds: int = Field(4000, ge=2, le=1_000_000)
    """Training subjects: half are sims, half duds."""


class CrowdSettings(Section):
    """The volunteers. Shares are of people, spread evenly from the keenest to the least keen."""

    volunteers: int = Field(1000, ge=1, le=1_000_000)
    """People who take part."""
    votes: int = Field(800_000, ge=1, le=50_000_000)
    """Votes that they offer in all. A smaller budget takes the first of them."""
    noise: Positive = 1.2
    """Scatter of a typical volunteer's impression of a subject. Larger is a worse crowd."""
    anonymous: Share = 0.25
    """Share of casual visitors who never log in, and so are new to us in each session."""
    careless: Share = 0.1
    """Share who answer half of their subjects without looking."""
    improving: Share = 0.3
    """Share who start poorly and learn."""
    hostile: Share = 0.02
    """Share who say yes to all, no to all, toss a coin, lie, or start well and then lie."""

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.careless + self.improving + self.hostile > 1:
            raise ValueError("careless, improving and hostile must add up to 1 at most")
        return self


class ExpertSettings(Section):
    """The graders."""

    experts: int = Field(40, ge=1, le=10_000)
    """People who grade."""
    votes_each: int = Field(10, ge=1, le=100)
    """Grades that one subject gets, each from another expert."""
    noise: Positive = 0.6
    """Scatter of a typical expert, in grades."""
    noise_spread: float = Field(0.5, ge=0, le=3)
    """Scatter of the logarithm of that from one expert to the next."""
    bias: float = Field(0.35, ge=0, le=3)
    """Scatter of the experts' generosity, in grades."""
    shared: float = Field(0.3, ge=0, le=3)
    """Scatter of the error that all experts share on a subject, in grades."""
    refiners: int = Field(30, ge=1, le=10_000)
    """The most skilled volunteers, who grade first where there is a refinement stage."""
    insight: Share = 0.5
    """How far they then see what experts see, and not just what the crowd saw. It is assumed."""


class World(Section):
    """Everything that a strategy cannot choose."""

    sky: SkySettings = Field(default_factory=SkySettings)
    crowd: CrowdSettings = Field(default_factory=CrowdSettings)
    experts: ExpertSettings = Field(default_factory=ExpertSettings)
    lag: int = Field(500, ge=1, le=1_000_000)
    """Votes that pass before a decision takes effect on the platform."""

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """The default world, with the changes in the TOML file at ``path``."""
        if path is None:
            return cls()
        if not path.is_file():
            raise InputError(f"{path} is not a file. A world is a TOML file of settings.")
        return cls.parse(read_toml(path), source=str(path))
