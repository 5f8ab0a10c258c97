"""What every retirement policy has: a status for each subject, and the rules that always hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Floats, Ints, grown, logit
from swap_ensemble.config import Config
from swap_ensemble.strategy.ranking import falling_order
from swap_ensemble.swap.crowd import margin
from swap_ensemble.swap.state import TEST, Records
from swap_ensemble.swap.vote import compiled

Statuses = NDArray[np.int8]

WAITING, GOLD, OPEN, REJECTED, CANDIDATE_FOUND, DETECTED, VOTE_LIMIT, GRADED = range(8)
REASONS = np.array([None, None, None, "rejected", "candidate", "detected", "vote_limit", "graded"])
KEEP = -1  # the verdict on a retired subject where retirement is final
LIKED_VOTES = 3  # times the votes promised to a subject of the random sample, while it is liked


class Decisions(NamedTuple):
    """Subjects that retired or came back, their new status, and the votes that caused it."""

    vote: Ints
    subject: Ints
    status: Statuses


class Prospect(NamedTuple):
    """How a campaign stands at a review."""

    subjects: Records
    merit: Floats
    """Orders the waiting list."""
    first_vote: Callable[[Floats], tuple[Floats, Floats]]
    """The chance of a yes on an unseen lens, and on a non-lens."""
    base: float
    """The prior log-odds of a subject that is on no list."""
    n_votes: int
    remaining: int | None
    budget: int | None


class Policy(ABC):
    """A subject is judged after each of its votes, by thresholds that move only at a review."""

    def __init__(self, config: Config) -> None:
        self._rules, self._sizes = config.retirement, config.queue
        self._lowest = float(logit(config.retirement.reject_below or 0.0))
        self._status: Statuses = np.zeros(0, np.int8)
        self._size = 0
        self.retired_at = np.zeros(0, np.int64)
        self._owing = np.zeros(0, bool)
        self._waiting = self._sample = np.zeros(0, np.int64)

    @property
    def status(self) -> Statuses:
        return self._status[: self._size]

    def make_room(self, subjects: Records) -> None:
        known, size = self.status.size, subjects.size
        self._status, self._owing = grown(self._status, size), grown(self._owing, size)
        self._size, self.retired_at = size, grown(self.retired_at, size)
        self.status[known:][subjects["kind"][known:] != TEST] = GOLD

    def judge(self, subject: Ints, standing: Records, position: Ints) -> Decisions:
        """Judge each ``subject`` in turn, as it stood after the vote at ``position``."""
        self._owing[subject] = self._is_owed(standing)
        if_open, if_retired = self._verdicts(subject, standing)
        changed, status = _enact(subject, if_open, if_retired, self.status)
        self.retired_at[subject[changed]] = position[changed]
        return Decisions(changed, subject[changed], status)

    def review(self, prospect: Prospect) -> Decisions:
        """Put the waiting list in order, set the thresholds, and judge every subject again."""
        subjects = prospect.subjects
        self._owing[: subjects.size] = self._is_owed(subjects)
        self._sample = np.flatnonzero(self._owing)
        known = (subjects["n_votes"] > 0) | subjects["listed"] & (subjects["grade"] != 0)
        waiting = np.flatnonzero(subjects["listed"] & ~known & (subjects["kind"] == TEST))
        self._waiting = self._line_up(prospect, waiting)
        self._set_thresholds(prospect)
        rows = np.flatnonzero(known | (self.status >= OPEN))
        return self.judge(rows, subjects.take(rows), np.full(rows.size, prospect.n_votes - 1))

    def revised(self, subjects: Records) -> Statuses:
        """Every subject's status, once the refitted ``subjects`` have overturned what they can."""
        status = self.status.copy()
        retired = np.flatnonzero(status > OPEN)
        due = self._if_retired(subjects.take(retired))
        status[retired] = np.where(due == OPEN, OPEN, status[retired])
        return status

    @abstractmethod
    def queue(self, remaining: int | None) -> Ints:
        """The subjects that should be on the platform, with this many votes left to spend."""

    def _line_up(self, prospect: Prospect, waiting: Ints) -> Ints:
        """The waiting list, best first."""
        return waiting[falling_order(prospect.merit[waiting])]

    @abstractmethod
    def _set_thresholds(self, prospect: Prospect) -> None: ...

    @abstractmethod
    def _verdicts(self, subject: Ints, standing: Records) -> tuple[Statuses, Statuses]:
        """Each subject's due status if it is open now, and if it is retired now."""

    @abstractmethod
    def _if_retired(self, standing: Records) -> Statuses: ...

    def _by_rules(self, standing: Records, status: Statuses, slack: float = 0.0) -> Statuses:
        """``status``, overruled by the config's rules with their thresholds ``slack`` stricter."""
        rules, n_votes = self._rules, standing["n_votes"]
        log_odds = standing["prior"] + standing["evidence"]
        doubt = margin(standing) if rules.use_interval else 0.0
        if rules.max_votes:
            status[n_votes >= rules.max_votes] = VOTE_LIMIT
        if rules.retire_detected:
            status[log_odds - doubt > logit(rules.detect_above) - slack] = DETECTED
        status[log_odds + doubt < self._lowest + slack] = REJECTED
        at_limit = n_votes >= (rules.max_votes or np.inf)
        too_few = (n_votes < rules.min_votes) | ~(standing["vouched"] | at_limit)
        status[too_few | self._is_owed(standing)] = OPEN
        status[n_votes == 0] = WAITING
        status[standing["grade"] != 0] = GRADED
        status[standing["kind"] != TEST] = GOLD
        return status

    def _is_owed(self, standing: Records) -> Bools:
        """Whether a subject of the random sample has yet to get the votes that it was promised."""
        owed = standing["owed"]
        if not owed.any():
            return np.zeros(owed.size, bool)
        owed = np.where(
            (owed > 0) & (standing["evidence"] > 0), LIKED_VOTES * self._sizes.random_votes, owed
        )
        return standing["n_votes"] < np.minimum(owed, self._rules.max_votes or np.inf)

    def _owed_votes(self, most: int) -> Ints:
        """The random sample's part of the queue."""
        status = self.status[self._sample]
        return self._sample[self._owing[self._sample] & ((status == WAITING) | (status == OPEN))][
            :most
        ]

    def _next_waiting(self, count: int) -> Ints:
        """The head of the waiting list, apart from the random sample."""
        reach = 2 * count + 64
        while True:
            head = self._waiting[:reach]
            head = head[(self.status[head] == WAITING) & ~self._owing[head]]
            if head.size >= count or reach >= self._waiting.size:
                return head[:count]
            reach *= 2

    def _open(self) -> Ints:
        """The voted subjects that have not retired, apart from the random sample."""
        rows = np.flatnonzero(self.status == OPEN)
        return rows[~self._owing[rows]]


@compiled
def _enact(
    subject: Ints, if_open: Statuses, if_retired: Statuses, status: Statuses
) -> tuple[Ints, Statuses]:
    """Apply verdicts in order. Returns those that retire or bring back, with the new status."""
    changes, made = np.empty(subject.size, np.int64), np.empty(subject.size, np.int8)
    n_changes = 0
    for i in range(subject.size):
        before = status[subject[i]]
        due = if_retired[i] if before > OPEN else if_open[i]
        if due == KEEP:
            due = if_open[i] if GRADED in (before, if_open[i]) else before
        status[subject[i]] = due
        if (before > OPEN) != (due > OPEN):
            changes[n_changes], made[n_changes] = i, due
            n_changes += 1
    return changes[:n_changes], made[:n_changes]
