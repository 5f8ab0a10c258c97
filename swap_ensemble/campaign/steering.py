"""Retirement and the queue, over subjects known by index."""

import sys
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Floats, Ints, expit, grown, logit
from swap_ensemble.campaign.roster import Roster
from swap_ensemble.config import Config
from swap_ensemble.strategy.retirement import (
    COMEBACK,
    OPEN,
    WAITING,
    Bars,
    Statuses,
    enact,
    verdicts,
)
from swap_ensemble.strategy.worth import CANDIDATE, log_worth, price_for_budget, threshold_for_loss
from swap_ensemble.swap.crowd import CrowdModel
from swap_ensemble.swap.priors import prior_shift
from swap_ensemble.swap.state import Records

USUAL_LOSS = 0.05
QUEUE_TURNS = 8  # the remaining budget should pass over the queue this many times
FIRST_REWEIGHING = 500  # votes; then each time they double
PRICE_SAMPLE = 10_000  # voted and waiting subjects from which the price is forecast


class Decisions(NamedTuple):
    """Subjects that retired or came back, their new status, and the votes that caused it."""

    vote: Ints
    subject: Ints
    status: Statuses


NO_DECISIONS = Decisions(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int8))


class Steering:
    """Each subject's status. Those with priors are the waiting list, in order.

    A subject is judged at each of its votes, against bars that move only at a review.
    """

    def __init__(
        self, config: Config, crowd: CrowdModel, roster: Roster, budget: int | None
    ) -> None:
        self._config, self._crowd, self._roster, self._budget = config, crowd, roster, budget
        self._adaptive = config.retirement.rule == "worth"
        self._budgeted = self._adaptive and budget is not None and roster.n_listed > 0
        self.spent = 0
        self.shift = 0.0
        self.next_review = 0
        self._next_reweighing = FIRST_REWEIGHING if config.crowd.model == "appeal" else sys.maxsize
        self.status: Statuses = np.zeros(0, np.int8)
        self.retired_at = np.zeros(0, np.int64)
        self._worth = np.zeros(0)
        self._random = np.flatnonzero(roster.random)
        self._owed = roster.random * np.int32(config.queue.random_votes)
        self._bars = self._score_bars(-np.inf)
        self._n_worth_a_look = 0

    def make_room(self, n_subjects: int) -> None:
        self.status = grown(self.status, n_subjects)
        self.retired_at = grown(self.retired_at, n_subjects)
        self._worth = grown(self._worth, n_subjects)
        self._owed = grown(self._owed, n_subjects)

    def judge(self, subject: Ints, standing: Records, position: Ints) -> Decisions:
        """Judge each ``subject`` in turn, as it stood after the vote at ``position``."""
        worth = log_worth(standing, self.shift) if self._adaptive else np.zeros(subject.size)
        self._worth[subject] = worth
        if_open, if_retired = self._verdicts(subject, standing, worth)
        changed = enact(subject, if_open, if_retired, self.status, not self._adaptive)
        self.retired_at[subject[changed]] = position[changed]
        status = np.where(if_retired[changed] == OPEN, OPEN, if_open[changed])
        return Decisions(changed, subject[changed], status)

    def review(self) -> Decisions:
        """Set the price of a vote and judge again. Due at ``next_review`` counted votes."""
        voted, n_votes = np.flatnonzero(self.status >= OPEN), self._crowd.votes.size
        reweighing = n_votes >= self._next_reweighing
        if reweighing:
            self._next_reweighing = 2 * n_votes
            self._reweigh(voted)
        if self._adaptive:
            self._bars = self._bars._replace(log_worth=self._price(voted))
            self._n_worth_a_look = self._count_worth_a_look()
        if not reweighing:
            hopeful = self._worth[voted] >= self._bars.log_worth + COMEBACK
            voted = voted[hopeful | (self.status[voted] == OPEN)]

        self.next_review = self._next_reweighing
        if self._budgeted and self._remaining:
            step = max(min(n_votes // 15, self._remaining // 8), 100)
            self.next_review = min(self.next_review, n_votes + step)
        return self.judge(voted, self._crowd.subjects.take(voted), np.full(voted.size, n_votes - 1))

    def revised(self, subjects: Records) -> Statuses:
        """Every subject's status, once refitted ``subjects`` have overturned what they can."""
        status = self.status[: subjects.size].copy()
        if self._adaptive:
            retired = np.flatnonzero(status > OPEN)
            standing = subjects.take(retired)
            standing["prior"] = self._crowd.subjects["prior"][
                retired
            ]  # for which the bars were set
            status[retired] = self._verdicts(retired, standing, log_worth(standing, self.shift))[1]
        return status

    def queue(self) -> Ints:
        """Open subjects, the random sample, and the best of the waiting list."""
        if self._budget is not None and not self._remaining:
            return np.zeros(0, np.int64)
        size, min_size = self._config.queue.size, self._config.queue.min_size
        if self._budgeted:
            size = min(size, max(self._remaining // QUEUE_TURNS, min_size))
        unseen_sample = self._random[self.status[self._random] == WAITING]
        held = np.concatenate([(self.status == OPEN).nonzero()[0], unseen_sample])
        if not self._adaptive:
            return np.concatenate([held, self._waiting(max(size - held.size, 0))])
        # Subjects with no votes are new to everyone, so with some of them nobody runs out.
        reserve = min(min_size, size) // 3
        waiting = self._waiting(max(size - held.size, reserve))
        count = int(waiting.searchsorted(self._n_worth_a_look))
        if self._config.retirement.tolerated_loss is None:  # else the campaign may end
            count = max(count, reserve, min_size - held.size)
        return np.concatenate([held, waiting[:count]])

    @property
    def _remaining(self) -> int:
        return max((self._budget or 0) - self.spent, 0)

    def _verdicts(
        self, subject: Ints, standing: Records, worth: Floats
    ) -> tuple[Statuses, Statuses]:
        return verdicts(standing, worth, self._owed[subject], self._bars, self._config.retirement)

    def _reweigh(self, voted: Ints) -> None:
        self._crowd.reweigh(self.shift)
        standing = self._crowd.subjects.take(voted)
        if self._adaptive:
            shift = prior_shift(standing[self._roster.has_prior()[voted]], self.shift)
            if shift != self.shift:
                self.shift = shift
                self._bars = self._score_bars(self._bars.log_worth)
        self._worth[voted] = log_worth(standing, self.shift)

    def _waiting(self, count: int) -> Ints:
        """The first ``count`` on the waiting list, apart from the random sample."""
        taken = self._random.size + int(np.count_nonzero(self.status))
        reach = min(count + taken, self._roster.n_listed)
        waiting = self.status[:reach] == WAITING
        waiting[self._random[self._random < reach]] = False
        return waiting.nonzero()[0][:count]

    def _first_worth(self, prior: Floats) -> Floats:
        return log_worth(self._crowd.unseen(prior), self.shift)

    def _count_worth_a_look(self) -> int:
        """How many at the head of the waiting list clear the bars, to the nearest percent."""
        n_listed = self._roster.n_listed
        places = np.unique(np.geomspace(1, n_listed + 1, 2000).astype(int))[:-1] - 1
        prior = self._roster.priors[places]
        clear = (prior >= self._bars.log_odds) & (self._first_worth(prior) >= self._bars.log_worth)
        return n_listed if clear[-1:].all() else int(places[clear].max(initial=-1)) + 1

    def _score_bars(self, price: float) -> Bars:
        """The bars on a subject's log-odds, which its uncorrected prior is part of."""
        rules, priors = self._config.retirement, self._roster.priors
        if rules.reject_below is not None:
            lowest = float(logit(rules.reject_below))
        elif self._adaptive and (rules.tolerated_loss or not self._budgeted):
            prob = expit(
                priors + self.shift if priors.size else np.array([self._crowd.base_log_odds])
            )
            lowest = float(logit(threshold_for_loss(prob, rules.tolerated_loss or USUAL_LOSS)))
            lowest -= self.shift
        else:
            lowest = -np.inf
        return Bars(lowest, price, float(logit(CANDIDATE)) - self.shift)

    def _price(self, voted: Ints) -> float:
        """The log worth below which a vote is better spent elsewhere."""
        if not self._budgeted:
            # The bar on the score does the rejecting. This stops votes that tell nothing more.
            return float(self._first_worth(np.array([self._bars.log_odds]))[0]) - 2.0
        subjects, limit = self._crowd.subjects, self._config.retirement.max_votes or np.inf
        groups = voted, self._waiting(self._remaining)
        strides = [1 + group.size // PRICE_SAMPLE for group in groups]
        seen, unseen = (group[::stride] for group, stride in zip(groups, strides, strict=True))
        seen = seen[subjects["n_votes"][seen] < limit]
        if not self._remaining or seen.size + unseen.size == 0:
            return self._bars.log_worth
        worth = np.concatenate([self._worth[seen], self._first_worth(subjects["prior"][unseen])])
        counts = np.repeat(np.array(strides, float), [seen.size, unseen.size])

        # Until the votes say otherwise, take a vote to lower the log worth by a half.
        fallen = np.sum(self._first_worth(subjects["prior"][seen]) - self._worth[seen])
        fall = (max(fallen, 0) + 50) / (subjects["n_votes"][seen].sum() + 100)
        price = price_for_budget(worth, counts, votes=self._remaining, fall=fall)
        # Enough subjects stay to spread the votes that arrive before a decision acts.
        fewest = min(self._config.queue.min_size, counts.sum() // 10)
        return min(price, price_for_budget(worth, counts, votes=fewest, fall=1e9))
