"""An order for subjects from raw scores alone, and the pilot list that is drawn along it.

With no grade to weigh the networks by, a subject's merit is ``sum_j max(z_j, 0)^2`` over its
normal scores. One network's enthusiasm then counts for much, and a weak one's doubt for nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.ensemble.columns import is_measurement_name
from swap_ensemble.ensemble.lookup import Lookup
from swap_ensemble.ensemble.ranks import consensus, normal_scores
from swap_ensemble.strategy.shortlist import Stratum

FALL, OWN_TOPS = 1.25, 3.0
"""A pilot's chances fall as ``rank^-FALL``, in the consensus and, ``OWN_TOPS`` times as much in
all, in each network. Tuned on scripts/benchmarks/truthful, where 1.15 to 1.35 and 2 to 6 do too."""
EVEN_SHARE = 0.04  # of a pilot, spread over all subjects, which bounds 1 / inclusion_prob
NEAR_TOP = 0.05  # the chance that parts two of a pilot's reasons
TOP_SHARE, AGREEMENT = 0.01, 0.5
"""A column agrees with the networks if their top 1% has a mean z above 0.5 in it."""


@dataclass(frozen=True)
class Consensus:
    ranks: dict[str, Lookup]
    """From each network's column to its normal score."""
    overall: Lookup
    """From the merit to its normal score."""
    n_subjects: float

    @classmethod
    def of(cls, scores: pd.DataFrame, weight: Floats) -> Self:
        """From all subjects, or a sample in which each stands for ``weight`` of them."""
        ranks = {name: normal_scores(_values(scores, name), weight)[1] for name in scores}
        overall = normal_scores(consensus(_z(ranks, scores)), weight)[1]
        return cls(ranks, overall, float(weight.sum()))

    def merit(self, rows: pd.DataFrame) -> Floats:
        """NaN for a subject that no network saw."""
        return consensus(_z(self.ranks, rows))

    def pilot(self, count: int) -> list[Stratum]:
        """The top holds the lenses, and ever thinner draws below it show how fast purity falls."""
        return [Stratum(count, {"pilot": partial(self._log_weight, count)}, by_lot=True)]

    def reasons(self, listed: pd.DataFrame, names: list[str]) -> pd.Series:
        """For a pilot's rows: how deep each lies, and which of the networks likes it best."""
        z, chance = _z(self.ranks, listed), listed["inclusion_prob"].to_numpy()
        depth = np.select([chance == 1, chance > NEAR_TOP], ["top", "near top"], "below top")
        favourite = np.array(names)[np.nan_to_num(z, nan=-np.inf).argmax(axis=0)]
        by_luck = self._interest(z) < self._floor(len(listed))
        reasons = pd.Series(depth, listed.index) + " of " + favourite
        return reasons.mask(by_luck & (chance < 1), "random")

    def _log_weight(self, count: int, rows: pd.DataFrame) -> Floats:
        return np.log(self._interest(_z(self.ranks, rows)) + self._floor(count))

    def _interest(self, z: Floats) -> Floats:
        own = sum(np.nan_to_num(self._by_rank(column)) for column in z) / len(z)
        return self._by_rank(self.overall(consensus(z))) + OWN_TOPS * own

    def _floor(self, count: int) -> float:
        """The interest at which an even draw takes about ``EVEN_SHARE`` of the list.

        About a quarter of a list's worth of the top is taken for certain, which sets the scale.
        """
        certain = (1 + OWN_TOPS) * max(count / 4, 1) ** -FALL
        return float(certain * EVEN_SHARE * count / self.n_subjects)

    def _by_rank(self, z: Floats) -> Floats:
        from scipy.special import ndtr

        return np.asarray((self.n_subjects * ndtr(-z) + 0.5) ** -FALL, np.float64)


def networks_among(scores: pd.DataFrame, weight: Floats) -> list[str]:
    """The columns whose tops are worth a look, leaving out fluxes, areas and the like.

    Those go by name. Beside columns that lie between 0 and 1, others must also agree with them.
    """
    names = [name for name in scores if not is_measurement_name(name)] or list(scores)
    sure = [name for name in names if 0 <= scores[name].min() < scores[name].max() <= 1]
    if len(sure) in (0, len(names)):
        return names
    z = {name: normal_scores(_values(scores, name), weight)[0] for name in names}
    merit = np.nan_to_num(consensus(np.stack([z[name] for name in sure])))
    top = merit >= np.quantile(merit, 1 - TOP_SHARE, weights=weight, method="inverted_cdf")
    return [
        name for name in names if name in sure or np.nan_to_num(z[name][top]).mean() > AGREEMENT
    ]


def _values(rows: pd.DataFrame, name: str) -> Floats:
    return rows[name].to_numpy(np.float64, na_value=np.nan)


def _z(ranks: Mapping[str, Lookup], rows: pd.DataFrame) -> Floats:
    return np.stack([rank(_values(rows, name)) for name, rank in ranks.items()])
