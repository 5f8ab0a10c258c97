"""Retirement as published: fixed thresholds on the score, and no way back."""

import numpy as np

from swap_ensemble.arrays import Ints
from swap_ensemble.strategy.policy import KEEP, OPEN, Policy, Prospect, Statuses
from swap_ensemble.swap.state import Records


class ThresholdPolicy(Policy):
    """A subject stays on the platform until it retires, and the waiting list fills its place."""

    def queue(self, remaining: int | None) -> Ints:
        held = np.concatenate([self._owed_votes(self._sizes.size), self._open()])
        return np.concatenate([held, self._next_waiting(max(self._sizes.size - held.size, 0))])

    def _set_thresholds(self, prospect: Prospect) -> None:
        """They are the config's."""

    def _verdicts(self, subject: Ints, standing: Records) -> tuple[Statuses, Statuses]:
        status = np.full(standing.size, OPEN, np.int8)
        return self._by_rules(standing, status), self._if_retired(standing)

    def _if_retired(self, standing: Records) -> Statuses:
        return np.full(standing.size, KEEP, np.int8)
