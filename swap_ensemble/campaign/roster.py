"""Who and what a campaign knows, and the index of each."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats, Ints, expit, grown, logit
from swap_ensemble.campaign.inputs import Inputs
from swap_ensemble.errors import InputError
from swap_ensemble.ids import Ids, Labels, as_ids
from swap_ensemble.strategy.sample import random_sample
from swap_ensemble.swap.state import DUD, HARD_SIM, SIM, TEST


class Roster:
    """Subjects with priors come first, best first. The others follow as their votes arrive."""

    def __init__(self, inputs: Inputs, base_log_odds: float) -> None:
        priors, queue = inputs.priors, inputs.config.queue
        self.subjects, self.volunteers = Labels(as_ids(priors.index, "subject id")), Labels()
        if len(self.subjects) < len(priors):
            raise InputError("The priors list a subject both as a number and as text. Keep one.")
        self.n_listed = len(priors)
        self._has_prior = priors.notna().to_numpy()
        self.priors = np.where(self._has_prior, _finite_log_odds(priors.to_numpy()), base_log_odds)

        whole = inputs.budget / queue.random_votes if inputs.budget else queue.size
        size = queue.random_share * min(whole, self.n_listed)
        self.random, self.inclusion = random_sample(
            self.subjects[:], expit(self.priors), size, queue.seed
        )
        self._banned_ids, self._banned = Labels(pd.unique(inputs.banned)), np.zeros(0, bool)
        self._forgive_hard_sims = inputs.config.crowd.forgive_hard_sims
        self._hard_ids, self._gold_ids, self._is_sim = Labels(), Labels(), np.zeros(0, bool)
        self.add_golds(inputs.golds, inputs.hard)

    def add_golds(self, golds: pd.Series, hard: Ids) -> None:
        index = self._gold_ids.add(as_ids(golds.index, "subject id"))
        self._is_sim = grown(self._is_sim, len(self._gold_ids))
        self._is_sim[index] = golds
        self._hard_ids.add(hard)

    def golds(self) -> tuple[pd.Series, Ids]:
        """The golds and hard sims, with all that were added."""
        return pd.Series(self._is_sim[: len(self._gold_ids)], self._gold_ids[:]), self._hard_ids[:]

    def kinds(self, ids: Ids) -> Ints:
        """Whether each of these subjects is a test subject, a dud, a sim or a hard sim."""
        gold = self._gold_ids.find(ids)
        kinds, rows = np.full(ids.size, TEST), np.flatnonzero(gold >= 0)
        hard = (self._hard_ids.find(ids[rows]) >= 0) & self._forgive_hard_sims
        kinds[rows] = np.where(self._is_sim[gold[rows]], np.where(hard, HARD_SIM, SIM), DUD)
        return kinds

    def banned(self) -> Bools:
        """Whether each volunteer is banned."""
        if self._banned.size < len(self.volunteers):
            new = self.volunteers[self._banned.size :]
            self._banned = np.append(self._banned, self._banned_ids.find(new) >= 0)
        return self._banned

    def has_prior(self) -> Bools:
        """Whether each subject has a prior of its own."""
        return np.pad(self._has_prior, (0, len(self.subjects) - self.n_listed))


def _finite_log_odds(prob: Floats) -> Floats:
    """Log-odds, with 0 and 1 taken as "at the far end" so that votes can still overrule them."""
    between = prob[(prob > 0) & (prob < 1)]
    return logit(np.clip(prob, between.min(initial=1e-6), between.max(initial=1 - 1e-3)))
