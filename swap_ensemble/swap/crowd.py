"""What every model of the crowd has: volunteers, and a rule that turns votes into evidence."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats, grown
from swap_ensemble.config.campaign import CrowdConfig
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import EMPTY, LENSED, TEST, VOLUNTEER, Records

USUAL_SKILL = (0.9, 0.8)  # (PD, PL) before any vote; tuned: 0.7 to 0.9 for PL hardly matters
USUAL_VOTES = 100  # what USUAL_SKILL is worth in the mean over votes


class Quality(NamedTuple):
    """What a campaign spends its golds by."""

    nats: float
    """The information in a typical vote on an even bet."""
    strength: float
    """How many of a volunteer's own votes it takes to outweigh the crowd's mean skill."""
    effort: float
    """The votes given by the volunteer behind the average vote."""


class Crowd(ABC):
    """Subjects are the caller's records, of which a model writes only what the votes say."""

    learns: bool
    """Whether the campaign may learn from its votes as it runs. The published methods do not."""

    def __init__(self, config: CrowdConfig) -> None:
        self.config = config
        self._volunteers = self.volunteers = np.zeros(0, VOLUNTEER)

    def make_room(self, n_volunteers: int) -> None:
        self._volunteers = grown(self._volunteers, n_volunteers)
        self.volunteers = self._volunteers[:n_volunteers]

    def observe(self, votes: Records, first_position: int, subjects: Records) -> Records:
        """Weigh and count ``votes``, and return each one's subject as it stood after it."""
        after, skills = self._observe(votes, first_position, subjects)
        bits = information(skills[:, LENSED], skills[:, EMPTY]) * (after["kind"] == TEST)
        np.add.at(self.volunteers["contribution"], votes["volunteer"], bits)
        return after

    def fork(self) -> Self:
        """A copy that can be refitted, and leave this one as it is."""
        forked = copy(self)
        forked._volunteers = forked.volunteers = self.volunteers.copy()
        return forked

    def votes_on_golds(self) -> int:
        return int(self.volunteers["n_sims"].sum() + self.volunteers["n_duds"].sum())

    def typical_skill(self) -> Floats:
        """The (PD, PL) behind the average vote, liars apart."""
        skills = self.skills()
        n_votes = self.volunteers["n_votes"] * (skills.sum(axis=1) > 1)
        total = (n_votes[:, np.newaxis] * skills)[n_votes > 0].sum(axis=0)
        return (total + USUAL_VOTES * np.array(USUAL_SKILL)) / (n_votes.sum() + USUAL_VOTES)

    @abstractmethod
    def _observe(
        self, votes: Records, first_position: int, subjects: Records
    ) -> tuple[Records, Floats]:
        """As ``observe``, and the (PD, PL) that weighed each vote."""

    @abstractmethod
    def refit(self, votes: Records, subjects: Records, free: Bools, *, final: bool) -> float:
        """Weigh every vote again, and return what the votes add to the ``free`` prior log-odds."""

    @abstractmethod
    def skills(self) -> Floats:
        """Each volunteer's (PD, PL)."""

    @abstractmethod
    def first_vote(self, prior: Floats) -> tuple[Floats, Floats]:
        """The chance that a typical volunteer says yes to an unseen lens, and to a non-lens."""

    @abstractmethod
    def weighing(self) -> str:
        """How the final tables weigh the votes, in words. Fails if it cannot weigh them."""


def margin(subjects: Records) -> Floats:
    """Half the width of the 90% interval of each subject's log-odds."""
    return 1.645 * np.sqrt(subjects["variance"] + subjects["prior_variance"])
