"""A campaign's test subjects, as the later stages see them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats, Ints, expit
from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.ids import ids_like
from swap_ensemble.strategy.ranking import lottery
from swap_ensemble.strategy.sample import random_sample

COLUMNS = ("log_odds", "voted", "graded")
LOTTERY = 1  # added to the queue's seed, so that this draw is not the volunteers' over again


@dataclass(frozen=True)
class Survey:
    """The subjects as last read, likeliest first."""

    ids: pd.Index
    log_odds: Floats
    """Without the subject's own grade."""
    voted: Bools
    graded: Bools
    seed: int

    @classmethod
    def of(cls, campaign: Campaign) -> Self:
        return cls.restored(campaign.ranking(), campaign.config.queue.seed)

    def without(self, ids: pd.Index) -> Self:
        kept = np.isin(np.arange(self.ids.size), self.rows(ids), invert=True)
        return self.restored(self.table()[kept], self.seed)

    def table(self) -> pd.DataFrame:
        """What ``restored`` takes."""
        return pd.DataFrame({name: getattr(self, name) for name in COLUMNS}, self.ids)

    @classmethod
    def restored(cls, table: pd.DataFrame, seed: int) -> Self:
        return cls(table.index, **{name: table[name].to_numpy() for name in COLUMNS}, seed=seed)

    @cached_property
    def draw(self) -> Ints:
        """The rows in the order of the random draw."""
        _, chance = random_sample(self.ids, expit(self.log_odds), 1, 0)
        return np.argsort(lottery(self.ids, self.seed + LOTTERY) / chance)

    @cached_property
    def keys(self) -> pd.Index:
        """``ids`` in one type, since subjects' numbers and objects' names may mix."""
        return self.ids if self.ids.dtype == np.int64 else self.ids.astype(str)

    def rows(self, ids: pd.Index) -> Ints:
        """Each id's row, or -1."""
        return self.keys.get_indexer(ids_like(ids, self.keys))

    def log_odds_of(self, ids: pd.Index) -> Floats:
        """Even, for a subject that the campaign does not know."""
        rows, log_odds = self.rows(ids), np.zeros(ids.size)
        log_odds[rows >= 0] = self.log_odds[rows[rows >= 0]]
        return log_odds

    def others(self, ids: pd.Index, count: int | None = None, *, drawn: bool = False) -> Ints:
        """The first ``count`` ungraded rows that are not of ``ids``: likeliest, or as drawn."""
        taken = np.append(self.graded, False)
        taken[self.rows(ids)] = True
        reach = self.ids.size if count is None else count + np.count_nonzero(taken)
        rows = self.draw[:reach] if drawn else np.arange(min(reach, self.ids.size))
        return rows[~taken[rows]][:count]
