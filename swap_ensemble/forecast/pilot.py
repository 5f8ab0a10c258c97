"""The sample that a forecast scales up: held-out predictions, with their gaps filled."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats, Ints

GOLD_OVERHEAD = 1.1  # Votes in all, for each vote on a test subject.
USUAL_VOTES = 7  # On a subject in Euclid Q1.
FEWEST_DONORS = 20


@dataclass(frozen=True)
class PilotCrowd:
    """The crowd's verdict on every subject: its own where it has one, else a neighbour's."""

    score: Floats
    full_log_odds: Floats
    votes: Floats
    seen: Bools


@dataclass(frozen=True)
class Pilot:
    """Arrays over the pilot's subjects, from the networks' favourite down."""

    truth: Floats
    """Where no grade is known, the ensemble's probability, or a draw from it."""
    graded: Bools
    weight: Floats
    best_network: Floats
    networks: Floats
    """The log-odds of the networks' ensemble."""
    crowd: PilotCrowd | None

    @classmethod
    def of(cls, predictions: pd.DataFrame, rng: np.random.Generator) -> Self:
        """Read the ``predictions`` of an evaluation."""
        key = "networks_log_odds" if "networks_log_odds" in predictions else "log_odds"
        table = predictions.iloc[np.argsort(-predictions[key].to_numpy(), kind="stable")]
        truth = table["truth"].fillna(table["prob"]).to_numpy(float)
        crowd = None
        if key != "log_odds" and table["crowd_score"].notna().any():
            is_lens = rng.random(truth.size) < truth
            crowd = _crowd(table, is_lens, rng)
            truth = np.where(crowd.seen, truth, is_lens)  # A borrowed verdict is for one class.
        return cls(
            truth,
            table["truth"].notna().to_numpy(),
            table["weight"].to_numpy(float),
            table["best_network_score"].to_numpy(float),
            table[key].to_numpy(float),
            crowd,
        )

    @property
    def grain(self) -> float:
        """How many lenses one of the pilot's stands for."""
        return float(np.average(self.weight, weights=self.truth))

    def depth(self, votes: float, votes_each: float | None) -> float:
        """How far down the networks' ranking ``votes`` go, those on golds included."""
        each = votes_each or (self.crowd.votes if self.crowd else USUAL_VOTES)
        cost = GOLD_OVERHEAD * np.cumsum(each * self.weight)
        return float(np.interp(votes, np.append(0, cost), np.append(0, np.cumsum(self.weight))))


def _crowd(table: pd.DataFrame, is_lens: Bools, rng: np.random.Generator) -> PilotCrowd:
    score = table["crowd_score"].to_numpy(float)
    seen, networks = ~np.isnan(score), table["networks_log_odds"].to_numpy()
    donor = donors(seen, is_lens, rng)
    uplift = table["log_odds"].to_numpy() - networks
    votes = table.get("n_votes", pd.Series(np.nan, table.index)).fillna(USUAL_VOTES).to_numpy(float)
    return PilotCrowd(score[donor], networks + uplift[donor], votes[donor], seen)


def donors(seen: Bools, is_lens: Bools, rng: np.random.Generator) -> Ints:
    """Each seen subject itself, and for the rest a seen one of the same class and a like rank."""
    donor = np.arange(seen.size)
    for same in (is_lens, ~is_lens):
        pool = np.flatnonzero(seen & same if (seen & same).any() else seen)
        lacking = np.flatnonzero(~seen & same)
        width = min(max(FEWEST_DONORS, pool.size // 10), pool.size)
        start = (np.searchsorted(pool, lacking) - width // 2).clip(0, pool.size - width)
        donor[lacking] = pool[start + rng.integers(width, size=lacking.size)]
    return donor
