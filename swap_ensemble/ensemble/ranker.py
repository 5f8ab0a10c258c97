"""The ranker that a campaign learns from its votes: logistic in normal scores and features::

    L = a + sum_j [b_j z_j + d_j max(z_j, 0)^2 / 2] + sum_k c_k x_k,    c_k ~ N(0, tau^2)

``tau`` is the most probable one, so features that tell nothing are switched off.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.ensemble.logistic import covariance_of, regress
from swap_ensemble.ensemble.lookup import Lookup, stored_array

USUAL_TAU = 1.5  # log-odds; tuned on `cat`: 1 to 3 hardly matters
TAU_GUESS = 0.5  # degrees of freedom that the guess is worth
TAU_STEPS = 2  # for each refit; the next refit carries on from there
WIDEST_RATIO = 4.0  # no feature's scatter counts for more, or less, than this times the median's
SCALING_ROWS = 50_000  # enough to know a scatter to 0.3%
FARTHEST = 10.0  # standard deviations at which an outlying feature is clipped


class Scaling(NamedTuple):
    """Centres features, and scales them so that their variances sum to 1.

    An embedding keeps its proportions, since its widest axes tell most. Columns in units of their
    own are brought within ``WIDEST_RATIO`` of the median. A missing value counts as the mean.
    """

    centre: Floats
    factor: Floats
    reach: Floats

    @classmethod
    def of(cls, features: NDArray[np.float32]) -> "Scaling":
        sample = np.ma.masked_invalid(features[:: 1 + len(features) // SCALING_ROWS], copy=False)
        centre, scatter = (
            each(axis=0, dtype=float).filled(0) for each in (sample.mean, sample.std)
        )
        varies = scatter > 1e-6 * np.abs(centre)
        if not varies.any():
            return cls(centre, np.zeros(centre.size), np.zeros(centre.size))
        width = (scatter / np.median(scatter[varies])).clip(1 / WIDEST_RATIO, WIDEST_RATIO) * varies
        width /= np.linalg.norm(width)
        return cls(centre, width / np.where(varies, scatter, 1), FARTHEST * width)

    def __call__(self, features: NDArray[Any]) -> NDArray[Any]:
        centre, factor, reach = (each.astype(features.dtype) for each in self)
        scaled = features - centre
        scaled *= factor
        if not (np.abs(scaled) <= reach).all():
            scaled = np.nan_to_num(scaled).clip(-reach, reach)
        return scaled


def score_columns(z: NDArray[Any]) -> NDArray[Any]:
    """Each normal score, then each one's bend. A gap takes the mean of the row's others, or 0.

    Lenses' scores scatter more than the rest's, so the log-odds steepen towards the top.
    """
    if not (seen := ~np.isnan(z)).all():
        mean = np.nansum(z, axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
        z = np.where(seen, z, mean)
    return np.hstack([z, np.maximum(z, 0) ** 2 / 2])


class Posterior(NamedTuple):
    """The coefficients of a design whose last columns are features."""

    coefficients: Floats
    covariance: Floats
    tau: float

    @classmethod
    def fit(
        cls,
        design: Floats,
        offset: Floats,
        evidence: Floats,
        widths: Floats,
        start: Floats,
        tau: float,
    ) -> "Posterior":
        """``widths`` are the prior's for the other columns. ``tau`` follows MacKay's 1992 rule."""
        weight, features = np.ones(evidence.size), slice(widths.size, None)
        n_features, coefficients = design.shape[1] - widths.size, start
        for _ in range(TAU_STEPS if n_features else 1):
            precision = np.diag(np.append(widths, np.full(n_features, tau)) ** -2.0)
            arguments = design, evidence, weight, precision
            coefficients = regress(*arguments, offset=offset, start=coefficients)
            covariance = covariance_of(*arguments, coefficients, offset=offset)
            freedom = np.sum(1 - np.diag(covariance)[features] / tau**2).clip(0)
            square = np.sum(coefficients[features] ** 2) + TAU_GUESS * USUAL_TAU**2
            tau = float(np.sqrt(square / (freedom + TAU_GUESS)))
        return cls(coefficients, covariance, tau)

    def predict(self, design: NDArray[Any]) -> tuple[Floats, Floats]:
        """What each row adds to its offset, and the variance of that."""
        variance = np.einsum("ij,ij->i", design @ self.covariance.astype(design.dtype), design)
        return design @ self.coefficients.astype(design.dtype), variance.clip(0)


def leave_out(log_odds: Floats, variance: Floats, evidence: Floats) -> tuple[Floats, Floats]:
    """Fitted log-odds and their variance, as they would be without each subject's own evidence.

    This is one Newton step back from the fit (Rad and Maleki 2020).
    """
    before, after = expit(log_odds), expit(log_odds + evidence)
    curvature = before * (1 - before) - after * (1 - after)
    variance = variance / (1 - (variance * curvature).clip(-1, 0.9))
    return log_odds - variance * (after - before), variance


@dataclass(frozen=True)
class Ranker:
    """A fitted ranker, for any table with the same classifiers and then the same features."""

    ranks: list[Lookup]
    scaling: Scaling
    coefficients: Floats
    """The intercept, the slopes, the bends, and one for each feature."""
    covariance: Floats

    @property
    def n_columns(self) -> int:
        return self.coefficients.size - 1 - len(self.ranks)

    def rescaled(self, level: float, slope: float) -> Self:
        """The ranker whose log-odds are ``level + slope * L``."""
        coefficients = slope * self.coefficients
        coefficients[0] += level
        return replace(self, coefficients=coefficients, covariance=slope**2 * self.covariance)

    def terms(self, columns: Sequence[Floats]) -> list[Floats]:
        """The baseline, then each column's contribution. They sum to the log-odds."""
        parts, n = (self._design(columns) * self.coefficients).T, len(self.ranks)
        return [parts[0], *(parts[1 : 1 + n] + parts[1 + n : 1 + 2 * n]), *parts[1 + 2 * n :]]

    def error(self, columns: Sequence[Floats]) -> Floats:
        """The standard error of the log-odds."""
        posterior = Posterior(self.coefficients, self.covariance, USUAL_TAU)
        return np.sqrt(posterior.predict(self._design(columns))[1])

    def _design(self, columns: Sequence[Floats]) -> Floats:
        n_ranks, table = len(self.ranks), np.stack(columns, axis=1)
        for place, rank in enumerate(self.ranks):
            table[:, place] = rank(columns[place])
        scores, features = score_columns(table[:, :n_ranks]), self.scaling(table[:, n_ranks:])
        return np.column_stack([np.ones(len(table)), scores, features])

    def to_dict(self) -> dict[str, Any]:
        return {
            "ranks": [rank.to_dict() for rank in self.ranks],
            "scaling": [each.tolist() for each in self.scaling],
            "coefficients": self.coefficients.tolist(),
            "covariance": self.covariance.tolist(),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        ranks = [Lookup.from_dict(rank) for rank in stored["ranks"]]
        size = len(stored["coefficients"])
        return cls(
            ranks,
            Scaling(*stored_array(stored["scaling"], 3, size - 1 - 2 * len(ranks))),
            stored_array(stored["coefficients"], size),
            stored_array(stored["covariance"], size, size),
        )
