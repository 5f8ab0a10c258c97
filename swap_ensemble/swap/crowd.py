"""What every model of the crowd has: volunteers, and a rule that turns votes into evidence."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats, grown
from swap_ensemble.config.campaign import CrowdConfig
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import EMPTY, LENSED, TEST, VOLUNTEER, Records

USUAL_SKILL = (0.9, 0.8)  # (PD, PL) before any vote; tuned: PL from 0.6 to 0.85 hardly matters
MARGIN = 1.645  # standard deviations on each side of a 90% interval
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

    level_error = 0.0
    """The standard error of the level that the last refit gave the prior log-odds."""

    def __init__(self, config: CrowdConfig) -> None:
        self.config = config
        self._store, self._size = np.zeros(0, VOLUNTEER), 0

    @property
    def volunteers(self) -> Records:
        return self._store[: self._size]

    def add_volunteers(self, carried: Floats) -> None:
        """``carried`` has each one's (right, seen) by side, which are zeros for a newcomer."""
        known, self._size = self._size, self._size + len(carried)
        self._store = grown(self._store, self._size)
        new = self.volunteers[known:]
        new["carried"], new["right"], new["seen"] = carried, carried[:, 0], carried[:, 1]

    def observe(self, votes: Records, first_position: int, subjects: Records) -> Records:
        """Weigh and count ``votes``, and return each one's subject as it stood after it."""
        after, skills = self._observe(votes, first_position, subjects)
        bits = information(skills[:, LENSED], skills[:, EMPTY]) * (after["kind"] == TEST)
        np.add.at(self.volunteers["contribution"], votes["volunteer"], bits)
        return after

    def fork(self) -> Self:
        """A copy that can be refitted, and leave this one as it is."""
        forked = copy(self)
        forked._store = self.volunteers.copy()
        return forked

    def votes_on_golds(self) -> int:
        return int(self.volunteers["n_sims"].sum() + self.volunteers["n_duds"].sum())

    def typical_skill(self) -> Floats:
        """The (PD, PL) behind the average vote, liars apart."""
        skills = self.skills()
        n_votes = self.volunteers["n_votes"] * (skills.sum(axis=1) > 1)
        total = (n_votes[:, np.newaxis] * skills)[n_votes > 0].sum(axis=0)
        return (total + USUAL_VOTES * np.array(USUAL_SKILL)) / (n_votes.sum() + USUAL_VOTES)

    def stated_skills(self) -> Floats:
        """Each volunteer's chance of being right on a non-lens, and on a lens."""
        return self.skills()

    def brightness(self, subjects: Records) -> tuple[Floats, Floats]:
        """The mean and variance of each subject's appeal if it is a lens, in units of lenses'."""
        return np.zeros(subjects.size), np.ones(subjects.size)

    def model_variance(self, subjects: Records, free: Bools) -> Floats:
        """What doubt about the model itself adds to the variance of each subject's log-odds."""
        return np.zeros(subjects.size)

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


def margin(subjects: Records, more_variance: Floats | float = 0.0) -> Floats:
    """Half the width of the 90% interval of each subject's log-odds."""
    return MARGIN * np.sqrt(subjects["variance"] + subjects["prior_variance"] + more_variance)
