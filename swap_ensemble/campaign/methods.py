"""The two ways to go from votes to probabilities: ours, which learns, and the published one."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.campaign.inputs import Listing
from swap_ensemble.campaign.lookalikes import ALL_LENSES, LensShare, Looks
from swap_ensemble.campaign.priors import Prior, Priors
from swap_ensemble.config.campaign import CrowdConfig
from swap_ensemble.ensemble.ranker import Ranker
from swap_ensemble.errors import InputError
from swap_ensemble.strategy.training import need_of_golds
from swap_ensemble.swap.crowd import Crowd
from swap_ensemble.swap.learning import LearningCrowd
from swap_ensemble.swap.published import OfflineSwap, OnlineSwap
from swap_ensemble.swap.state import TEST, Records

SUREST_SHARE = 3.0  # log-odds: experts pass over about one lens in twenty


class Method(ABC):
    """A model of the crowd and the subjects' priors. It writes both into the subjects' records."""

    crowd: Crowd
    need_of_golds = 1.0

    def __init__(self, config: CrowdConfig) -> None:
        self.priors = Priors.of(Listing.checked(), config.prior)
        self.base = self.priors.base

    def enlist(self, listing: Listing) -> None:
        self.priors = self.priors.extended(listing)

    def fork(self) -> Self:
        """A copy that can be finished, and leave this one as it is."""
        forked = copy(self)
        forked.crowd = self.crowd.fork()
        return forked

    @abstractmethod
    def review(self, votes: Records, subjects: Records, *, scheduled: bool) -> Floats:
        """Bring the priors up to date, and return what orders the waiting list.

        The crowd is refitted only at a ``scheduled`` review, so that a change takes effect quickly.
        """

    @abstractmethod
    def finish(self, votes: Records, subjects: Records) -> None:
        """The fit that follows the last vote."""

    def lens_share(self, subjects: Records) -> LensShare | None:
        """The share of lenses among lens-like subjects, where anything tells it."""
        return None

    def looks(self, subjects: Records) -> Looks:
        return Looks(subjects["prior"], subjects["evidence"], *self.crowd.brightness(subjects))

    @abstractmethod
    def ranker(self, subjects: Records) -> Ranker: ...


def method_of(config: CrowdConfig) -> Method:
    return Learning(config) if config.learns else Published(config)


class Learning(Method):
    """The crowd and the priors are refitted to the votes at every review."""

    crowd: LearningCrowd

    def __init__(self, config: CrowdConfig) -> None:
        super().__init__(config)
        self.crowd = LearningCrowd(config)
        self._weighed_by = np.zeros(0)
        """The priors of the crowd's last refit."""

    def enlist(self, listing: Listing) -> None:
        super().enlist(listing)
        self._weighed_by = np.zeros(0)

    def review(self, votes: Records, subjects: Records, *, scheduled: bool) -> Floats:
        shift = 0.0
        if scheduled:
            shift = self._refit_crowd(votes, subjects, final=False)
            self.need_of_golds = need_of_golds(self.crowd.quality())
        self._fit_priors(subjects, shift)
        return subjects["prior"]

    def finish(self, votes: Records, subjects: Records) -> None:
        self._fit_priors(subjects, self._refit_crowd(votes, subjects, final=True))

    def lens_share(self, subjects: Records) -> LensShare | None:
        if share := self._graded_share(subjects):
            return share
        given = self.priors.given_log_odds(subjects.size)
        if np.isnan(given).all():
            return None
        rows = np.flatnonzero(_is_voted(subjects) & ~np.isnan(given))
        share = LensShare.from_priors(self.looks(subjects.take(rows)), given[rows])
        # Where nothing else fools the crowd, an excess over the priors is the priors' fault.
        return share if share is ALL_LENSES or self.crowd.has_mimics else None

    def ranker(self, subjects: Records) -> Ranker:
        listing, priors = self.priors.listing, self.priors.without_priors()
        rows, evidence = self._observed(subjects)
        known = np.isin(rows, (listing.scores if len(listing.scores) else listing.features).index)
        for _ in range(2):  # so that the features' width settles
            priors = priors.fitted(rows[known], evidence[known])
        ranker, share = priors.ranker(), self.lens_share(subjects)
        if share is None or share is ALL_LENSES:
            return ranker
        listed = subjects["prior"][subjects["listed"] & (subjects["kind"] == TEST)]
        return ranker.rescaled(*share.as_line(listed))

    def _refit_crowd(self, votes: Records, subjects: Records, *, final: bool) -> float:
        """Refit the crowd, with priors that have gone half the way since its last refit.

        A higher prior makes a mimic likelier, and so a yes weaker. The next priors then err the
        other way, and with whole steps they would swing to and fro.
        """
        known = subjects[: self._weighed_by.size]
        step, voted = known["prior"] - self._weighed_by, _is_voted(known)
        if voted.any():
            known["prior"] -= (step - step[voted].mean()) / 2
        self._weighed_by = subjects["prior"].copy()
        return self.crowd.refit(votes, subjects, self.priors.free(subjects.size), final=final)

    def _graded_share(self, subjects: Records) -> LensShare | None:
        graded = subjects[_is_graded(subjects)]
        return LensShare.from_grades(self.looks(graded), graded["grade"] > 0)

    def _fit_priors(self, subjects: Records, shift: float) -> None:
        rows, evidence = self._observed(subjects)
        if rows.size:
            self.priors = self.priors.fitted(rows, evidence, shift)
        subjects["prior"], subjects["prior_variance"] = self.priors.log_odds(
            subjects.size, rows, evidence
        )
        self.base = self.priors.base

    def _observed(self, subjects: Records) -> tuple[Ints, Floats]:
        """The test subjects with votes or a grade, and the evidence that each is lens-like."""
        grade, rows = subjects["grade"], np.flatnonzero(_is_graded(subjects) | _is_voted(subjects))
        evidence, graded = subjects["evidence"][rows], np.flatnonzero(grade[rows])
        if graded.size:
            share = self._graded_share(subjects) or ALL_LENSES
            # A non-lens may still be a look-alike, though never so surely that votes cannot tell.
            looks = self.looks(subjects.take(rows[graded]))
            as_other = -np.logaddexp(0, np.minimum(share.log_odds(looks), SUREST_SHARE))
            evidence[graded] += np.where(grade[rows[graded]] > 0, np.inf, as_other)
        return rows, evidence


class Published(Method):
    """Nothing is learnt but each volunteer's skill.

    With a base rate of its own, it uses the networks only to order the queue.
    """

    def __init__(self, config: CrowdConfig) -> None:
        super().__init__(config)
        self.crowd = (OfflineSwap if config.model == "offline" else OnlineSwap)(config)

    def review(self, votes: Records, subjects: Records, *, scheduled: bool) -> Floats:
        given = self.priors.given_log_odds(subjects.size)
        at_base = np.isnan(given) | (self.priors.stated_rate is not None)
        subjects["prior"] = np.where(at_base, self.base.log_odds, given)
        return self.priors.log_odds(subjects.size, np.zeros(0, np.int64), np.zeros(0))[0]

    def finish(self, votes: Records, subjects: Records) -> None:
        free = np.isnan(self.priors.given_log_odds(subjects.size)) & (
            self.priors.stated_rate is None
        )
        shift = self.crowd.refit(votes, subjects, free, final=True)
        subjects["prior"] += shift * free
        self.base = Prior(self.base.log_odds + shift, 0.0)

    def ranker(self, subjects: Records) -> Ranker:
        raise InputError("The published methods learn no ranker. Use the default config.")


def _is_voted(subjects: Records) -> Bools:
    return (subjects["n_votes"] > 0) & (subjects["kind"] == TEST)


def _is_graded(subjects: Records) -> Bools:
    """A grade teaches only where the subject is part of the search."""
    in_search = subjects["listed"] | (subjects["n_votes"] > 0)
    return in_search & (subjects["grade"] != 0) & (subjects["kind"] == TEST)
