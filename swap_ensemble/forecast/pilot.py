"""The sample that a forecast scales up: held-out predictions, with their gaps filled."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.errors import InputError

GOLD_OVERHEAD = 1.1  # Votes in all, for each vote on a test subject.
USUAL_VOTES = 7  # On a subject in Euclid Q1.
FEWEST_DONORS = 20
GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples fill the unit interval evenly.


@dataclass(frozen=True)
class PilotCrowd:
    """The crowd's verdict on every entry: its own where it has one, else a neighbour's."""

    score: Floats
    full_log_odds: Floats
    votes: Floats
    seen: Bools


@dataclass(frozen=True)
class Pilot:
    """Arrays over *entries*, from the networks' favourite down.

    A subject with a truth is one entry. One that may be a lens is two, which share its weight.
    """

    subjects: pd.Index
    is_lens: Bools
    graded: Bools
    weight: Floats
    lenses: Any
    """Sparse, of shape (n_draws, n_entries): the lenses' weights in each possible pilot."""
    best_network: Floats
    networks: Floats
    """The log-odds of the networks' ensemble."""
    crowd: PilotCrowd | None

    @classmethod
    def of(cls, predictions: pd.DataFrame, drawn_lenses: pd.DataFrame | None = None) -> Self:
        """From the two tables of an ``Evaluation``. A complete truth needs only the first."""
        key = "networks_log_odds" if "networks_log_odds" in predictions else "log_odds"
        table = predictions.iloc[np.argsort(-predictions[key].to_numpy(), kind="stable")]
        lenses = _possible_lenses(table, drawn_lenses)
        totals = lenses.sum(axis=1)
        low, high = np.quantile(totals, [0.25, 0.75], method="nearest")
        typical = lenses[np.flatnonzero((low <= totals) & (totals <= high))].mean(axis=0)

        weights = np.column_stack([table["weight"] - typical, typical])
        rows, kind = np.nonzero(np.column_stack([weights[:, 0] > 1e-6, lenses.sum(axis=0) > 0]))
        table, is_lens, weight = table.iloc[rows], kind == 1, weights[rows, kind]
        has_crowd = key != "log_odds" and table["crowd_score"].notna().any()
        lenses = csr_array(lenses[:, rows] * is_lens)
        lenses.eliminate_zeros()
        return cls(
            table.index,
            is_lens,
            table["truth"].notna().to_numpy(),
            weight,
            lenses,
            table["best_network_score"].to_numpy(float),
            table[key].to_numpy(float),
            _crowd(table, is_lens, weight) if has_crowd else None,
        )

    @property
    def grain(self) -> float:
        """How many lenses a known one stands for."""
        return float(self.weight[self.is_lens & self.graded].mean())

    def lens_rates(self, draws: int, rng: np.random.Generator) -> Any:
        """The lenses' weights, and below them ``draws`` rates that could have given this pilot.

        rate ~ Gamma(shape = weight in a possible pilot / grain, scale = grain)
        """
        rates = self.lenses[np.arange(draws) % self.lenses.shape[0]]
        rates.data = rng.gamma(rates.data / self.grain, self.grain)
        return vstack([csr_array([self.weight * self.is_lens]), rates], format="csr")

    def depth(self, votes: Floats, each: float | None, scale: float, start_up: Floats) -> Floats:
        """How far down the networks' ranking of a survey ``votes`` go, those on golds included.

        A pilot's best subjects cost most votes for two reasons that it cannot tell apart. They look
        like lenses, as ``scale`` times as many do in the survey. And they were shown first, to
        volunteers of unknown skill, which happens once. ``start_up`` is the share of the latter.
        """
        costs = (each or (self.crowd.votes if self.crowd else USUAL_VOTES)) * self.weight
        cost, reach = (np.append(0, np.cumsum(n)) for n in (GOLD_OVERHEAD * costs, self.weight))
        scaled = scale * np.interp(votes / scale, cost, reach)
        once = np.interp(votes, cost, reach) * np.maximum(votes / cost[-1], 1)
        return np.minimum(scaled * (once / scaled) ** start_up, scale * reach[-1])


def _possible_lenses(table: pd.DataFrame, drawn: pd.DataFrame | None) -> Any:
    if table["truth"].notna().all():
        return csr_array([(table["truth"] * table["weight"]).to_numpy(float)])
    rows = None if drawn is None else table.index.get_indexer(drawn["subject_id"])
    if drawn is None or rows is None or not rows.size or rows.min() < 0:
        raise InputError(
            "Some of the pilot's subjects are ungraded, and its drawn_lenses are missing or are "
            "another's. Run `ensemble evaluate` again."
        )
    draw, names = pd.factorize(drawn["draw"])
    return csr_array((drawn["weight"].to_numpy(float), (draw, rows)), (names.size, len(table)))


def _crowd(table: pd.DataFrame, is_lens: Bools, weight: Floats) -> PilotCrowd:
    score = table["crowd_score"].to_numpy(float)
    seen, networks = ~np.isnan(score), table["networks_log_odds"].to_numpy()
    donor = donors(seen, is_lens, weight)
    uplift = table["log_odds"].to_numpy() - networks
    votes = table.get("n_votes", pd.Series(np.nan, table.index)).fillna(USUAL_VOTES).to_numpy(float)
    return PilotCrowd(score[donor], networks + uplift[donor], votes[donor], seen)


def donors(seen: Bools, is_lens: Bools, weight: Floats) -> Ints:
    """Each seen entry itself, and for the rest a seen one of the same class and a like rank.

    Donors take turns, in proportion to their ``weight``.
    """
    donor = np.arange(seen.size)
    for same in (is_lens, ~is_lens):
        pool = np.flatnonzero(seen & same if (seen & same).any() else seen)
        lacking, reach = np.flatnonzero(~seen & same), np.append(0, np.cumsum(weight[pool]))
        width = min(max(FEWEST_DONORS, reach[-1] / 10), reach[-1])
        start = (reach[np.searchsorted(pool, lacking)] - width / 2).clip(0, reach[-1] - width)
        turn = np.arange(1, 1 + lacking.size) * GOLDEN_RATIO % 1
        donor[lacking] = pool[np.searchsorted(reach[1:-1], start + width * turn)]
    return donor
