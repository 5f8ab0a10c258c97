"""Retirement and the queue, over subjects known by index."""

from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints, expit, grown, logit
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
from swap_ensemble.strategy.worth import log_worth, price_for_budget, threshold_for_loss
from swap_ensemble.swap.crowd import CrowdModel
from swap_ensemble.swap.state import Records

USUAL_LOSS = 0.05
QUEUE_TURNS = 8  # the remaining budget should pass over the queue this many times
FIRST_REWEIGHING, REWEIGHING_GROWTH = 500, 1.5
PRICE_SAMPLE = 10_000  # subjects from which the price is forecast


class Decisions(NamedTuple):
    """Subjects that retired or came back, their new status, and the votes that caused it."""

    vote: Ints
    subject: Ints
    status: Statuses


NO_DECISIONS = Decisions(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int8))


class Steering:
    """Each subject's status. The first ``priors.size`` subjects are the waiting list, in order."""

    def __init__(
        self, config: Config, crowd: CrowdModel, priors: Floats, random: Bools, budget: int | None
    ) -> None:
        self.config, self.crowd, self.priors, self.budget = config, crowd, priors, budget
        self.spent = 0
        self.next_review = 0
        self._n_worth_a_look = 0
        self.status: Statuses = np.zeros(0, np.int8)
        self.retired_at = np.zeros(0, np.int64)
        self._worth = np.zeros(0)
        self._owed = random * np.int32(config.queue.random_votes)
        self._random = np.flatnonzero(random)
        self._next_reweighing = FIRST_REWEIGHING if config.crowd.model == "appeal" else np.inf
        self.adaptive = config.retirement.rule == "worth"
        self._budgeted = self.adaptive and budget is not None and priors.size > 0
        self.bars = Bars(self._lowest_log_odds(), -np.inf)

    def make_room(self, n_subjects: int) -> None:
        self.status = grown(self.status, n_subjects)
        self.retired_at = grown(self.retired_at, n_subjects)
        self._worth = grown(self._worth, n_subjects)
        self._owed = grown(self._owed, n_subjects)

    def judge(self, subject: Ints, standing: Records, position: Ints) -> Decisions:
        """Judge each ``subject`` in turn, as it stood after the vote at ``position``."""
        worth = log_worth(standing) if self.adaptive else np.zeros(subject.size)
        self._worth[subject] = worth
        due = self.verdicts(subject, standing, worth)
        changed = enact(subject, *due, self.status, not self.adaptive)
        self.retired_at[subject[changed]] = position[changed]
        if_open, if_retired = (status[changed] for status in due)
        return Decisions(changed, subject[changed], np.where(if_retired == OPEN, OPEN, if_open))

    def verdicts(self, subject: Ints, standing: Records, worth: Floats) -> tuple[Statuses, ...]:
        return verdicts(standing, worth, self._owed[subject], self.bars, self.config.retirement)

    def revised(self, subjects: Records) -> Statuses:
        """Every subject's status, once refitted ``subjects`` have overturned what they can."""
        status = self.status[: subjects.size].copy()
        if self.adaptive:
            retired = np.flatnonzero(status > OPEN)
            standing = subjects.take(retired)
            status[retired] = self.verdicts(retired, standing, log_worth(standing))[1]
        return status

    def review(self) -> Decisions:
        """Set the price of a vote and judge again. Due at ``next_review`` counted votes."""
        voted = np.flatnonzero(self.status >= OPEN)
        n_votes = self.crowd.votes.size
        reweighing = n_votes >= self._next_reweighing
        if reweighing:
            self._next_reweighing = n_votes * REWEIGHING_GROWTH
            self.crowd.reweigh()
            self._worth[voted] = log_worth(self.crowd.subjects.take(voted))
        self.bars = self.bars._replace(log_worth=self._price(voted))
        self._n_worth_a_look = self._count_worth_a_look()
        if not reweighing:
            hopeful = self._worth[voted] >= self.bars.log_worth + COMEBACK
            voted = voted[hopeful | (self.status[voted] == OPEN)]

        step = n_votes // 20
        if self._budgeted and self._remaining:
            step = min(step, self._remaining // 8)
        self.next_review = n_votes + max(step, 100)
        position = np.full(voted.size, n_votes - 1)
        return self.judge(voted, self.crowd.subjects.take(voted), position)

    def queue(self) -> Ints:
        """Open subjects, the random sample, and the best of the waiting list."""
        if self.budget is not None and not self._remaining:
            return np.zeros(0, np.int64)
        settings = self.config.queue
        size = settings.size
        if self._budgeted:
            size = min(size, max(self._remaining // QUEUE_TURNS, settings.min_size))
        unseen_sample = self._random[self.status[self._random] == WAITING]
        held = np.concatenate([np.flatnonzero(self.status == OPEN), unseen_sample])
        # Subjects with no votes are new to everyone, so with some of them nobody runs out.
        reserve = min(settings.min_size, size) // 3 if self.adaptive else 0
        waiting = self._waiting(max(size - held.size, reserve))
        if self.adaptive:
            # With a tolerated loss the campaign ends. Otherwise spare votes go down the list.
            ends = self.config.retirement.tolerated_loss is not None
            floor = 0 if ends else max(reserve, settings.min_size - held.size)
            waiting = waiting[: max(floor, int(waiting.searchsorted(self._n_worth_a_look)))]
        return np.concatenate([held, waiting])

    @property
    def _remaining(self) -> int:
        return max((self.budget or 0) - self.spent, 0)

    def _waiting(self, count: int) -> Ints:
        """The first ``count`` on the waiting list, apart from the random sample."""
        reach = min(count + self._random.size + np.count_nonzero(self.status), self.priors.size)
        waiting = self.status[:reach] == WAITING
        waiting[self._random[self._random < reach]] = False
        return np.flatnonzero(waiting)[:count]

    def _first_worth(self, prior: Floats) -> Floats:
        return log_worth(self.crowd.unseen(prior))

    def _count_worth_a_look(self) -> int:
        """How many at the head of the waiting list clear the bars, to the nearest percent."""
        places = np.unique(np.geomspace(1, self.priors.size + 1, 2000).astype(int))[:-1] - 1
        prior = self.priors[places]
        clear = (prior >= self.bars.log_odds) & (self._first_worth(prior) >= self.bars.log_worth)
        return self.priors.size if clear[-1:].all() else int(places[clear].max(initial=-1)) + 1

    def _lowest_log_odds(self) -> float:
        rules = self.config.retirement
        if rules.reject_below is not None:
            return float(logit(rules.reject_below))
        if not self.adaptive or (self._budgeted and rules.tolerated_loss is None):
            return -np.inf
        prob = expit(self.priors if self.priors.size else np.array([self.crowd.base_log_odds]))
        return float(logit(threshold_for_loss(prob, rules.tolerated_loss or USUAL_LOSS)))

    def _price(self, voted: Ints) -> float:
        """The log worth below which a vote is better spent elsewhere."""
        if not self.adaptive:
            return -np.inf
        if not self._budgeted:
            # The threshold does the rejecting. This stops votes that no longer tell anything.
            return float(self._first_worth(np.array([self.bars.log_odds]))[0]) - 2.0
        if not self._remaining:
            return self.bars.log_worth
        limit = self.config.retirement.max_votes or np.inf
        voted = voted[self.crowd.subjects["n_votes"][voted] < limit]
        groups = [voted, self._waiting(self._remaining)]
        strides = [1 + group.size // PRICE_SAMPLE for group in groups]
        seen, unseen = (group[::stride] for group, stride in zip(groups, strides, strict=True))
        if seen.size + unseen.size == 0:
            return -np.inf
        subjects = self.crowd.subjects
        worth = np.concatenate([self._worth[seen], self._first_worth(subjects["prior"][unseen])])
        counts = np.repeat(np.array(strides, float), [seen.size, unseen.size])

        fallen = np.sum(self._first_worth(subjects["prior"][seen]) - self._worth[seen])
        fall = (max(fallen, 0) + 50) / (subjects["n_votes"][seen].sum() + 100)
        price = price_for_budget(worth, counts, votes=self._remaining, fall=fall)
        # Enough subjects stay to spread the votes that arrive before a decision acts.
        floor = min(self.config.queue.min_size, counts.sum() // 10)
        return min(price, price_for_budget(worth, counts, votes=floor, fall=1e9))
