"""Each subject's log-odds before its own votes, learnt from the votes on the others.

A subject starts from its given prior, else from its networks' mean normal score, else from the base
rate. Each of those three groups gets a level of its own, the given priors get a slope, and every
score and feature a coefficient. All are fitted together, by the likelihood of `ensemble fit`.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Floats, Ints, expit, logit
from swap_ensemble.campaign.inputs import Listing
from swap_ensemble.ensemble.lookup import Lookup
from swap_ensemble.ensemble.ranker import (
    USUAL_TAU,
    Posterior,
    Ranker,
    Scaling,
    filled,
    leave_out,
)
from swap_ensemble.ensemble.ranks import normal_scores

USUAL_PRIOR = 5e-4  # published: kSWAP's, for Euclid Q1
USUAL_SLOPE = 1.5  # log-odds per unit of normal score: a network with an AUC of 0.86
LOWEST, HIGHEST = 1e-6, 0.999  # what priors of 0 and 1 stand for, so that votes can overrule them

BASE, SCORED, GIVEN, STRETCH, N_FIXED = range(5)  # the design's first columns
# Prior widths, in log-odds. A level may be anything; given priors are more often near the mark.
LEVEL_SD, GIVEN_LEVEL_SD, STRETCH_SD, SLOPE_SD = 4.0, 2.0, 0.25, 0.6
BLOCK = 16_384  # rows predicted at a time, which keeps them in the processor's cache


class Prior(NamedTuple):
    log_odds: float
    variance: float


@dataclass(frozen=True)
class Priors:
    """Subjects are known by index. Those past the end of the arrays start from the base rate."""

    listing: Listing
    stated_rate: float | None
    given: Floats
    """The given prior log-odds, or NaN."""
    start: Floats
    columns: NDArray[np.float32]
    """The design, but for the features. The last row serves every later subject."""
    ranks: list[Lookup]
    slope: float
    """With which each normal score starts."""
    feature_rows: Ints
    scaling: Scaling
    posterior: Posterior | None = None

    @classmethod
    def of(cls, listing: Listing, stated_rate: float | None) -> Self:
        priors, scores, features, _ = listing
        size = 2 + max(part.index.to_numpy().max(initial=-1) for part in listing)
        base = float(logit(stated_rate or USUAL_PRIOR))
        start, given = np.full(size, base), np.full(size, np.nan)
        columns = np.zeros((size, N_FIXED + scores.shape[1]), np.float32)

        z, ranks = _normal_scores(scores)
        scored = scores.index[scores.notna().any(axis=1)]
        slope = USUAL_SLOPE / (float(z.sum(axis=1).std()) or 1.0) if len(scores) else 0.0
        columns[scores.index, N_FIXED:] = z
        start[scores.index] += slope * z.sum(axis=1)
        start[scored] -= USUAL_SLOPE**2 / 2  # so that the odds average to the base rate's
        columns[scored, SCORED] = 1

        given[priors.index] = _finite_log_odds(priors.to_numpy())
        if (rows := np.flatnonzero(~np.isnan(given))).size:
            start[rows], columns[rows, SCORED], columns[rows, GIVEN] = given[rows], 0, 1
            columns[rows, STRETCH] = given[rows] - np.average(
                given[rows], weights=expit(given[rows])
            )
        columns[:, BASE] = (stated_rate is None) & ~columns[:, [SCORED, GIVEN]].any(axis=1)

        feature_rows = np.full(size, -1)
        feature_rows[features.index] = np.arange(len(features))
        scaling = Scaling.of(features.to_numpy())
        return cls(listing, stated_rate, given, start, columns, ranks, slope, feature_rows, scaling)

    def extended(self, more: Listing) -> Self:
        """With ``more`` laid over what is known, and yet to be fitted."""
        parts = (
            old if not len(new) else new if not len(old) else new.combine_first(old)
            for new, old in zip(more, self.listing, strict=True)
        )
        return self.of(Listing(*parts), self.stated_rate)

    def fitted(self, rows: Ints, evidence: Floats, shift: float = 0.0) -> Self:
        """Refitted to the ``evidence`` on these subjects, whose level is about ``shift`` off."""
        design, known = self._design(rows).astype(float), self._padded(rows)
        start, tau = np.zeros(design.shape[1]), USUAL_TAU
        if self.posterior:
            start, tau = self.posterior.coefficients.copy(), self.posterior.tau
        start[[BASE, SCORED, GIVEN]] += shift
        widths = [LEVEL_SD, LEVEL_SD, GIVEN_LEVEL_SD, STRETCH_SD, *[SLOPE_SD] * len(self.ranks)]
        posterior = Posterior.fit(design, self.start[known], evidence, np.array(widths), start, tau)
        return replace(self, posterior=posterior)

    def log_odds(self, n_subjects: int, rows: Ints, evidence: Floats) -> tuple[Floats, Floats]:
        """Every subject's prior and its variance. The fitted ``rows`` leave their evidence out."""
        log_odds, variance = self.start.copy(), np.zeros(self.start.size)
        if self.posterior:
            for first in range(0, log_odds.size, BLOCK):
                block = slice(first, first + BLOCK)
                change, variance[block] = self.posterior.predict(self._design(block))
                log_odds[block] += change
        known = self._padded(np.arange(n_subjects))
        log_odds, variance = log_odds[known], variance[known]
        if self.is_ranked:
            log_odds[rows], variance[rows] = leave_out(log_odds[rows], variance[rows], evidence)
        return log_odds, variance

    @property
    def is_ranked(self) -> bool:
        """Whether anything but the votes tells subjects apart."""
        return bool(self.columns[:, GIVEN].any() or self.ranks or self.scaling.factor.any())

    @property
    def base(self) -> Prior:
        """That of a subject of which nothing is known."""
        if not self.posterior:
            return Prior(float(self.start[-1]), 0.0)
        change, variance = self.posterior.predict(self._design(slice(-1, None)))
        return Prior(float(self.start[-1] + change[0]), float(variance[0]))

    def coefficient(self, column: int) -> float:
        return float(self.posterior.coefficients[column]) if self.posterior else 0.0

    def given_log_odds(self, n_subjects: int) -> Floats:
        return self.given[self._padded(np.arange(n_subjects))]

    def free(self, n_subjects: int) -> Bools:
        """Whose level is learnt: all but those at a stated base rate."""
        return (self.columns[:, :STRETCH].sum(axis=1) > 0)[self._padded(np.arange(n_subjects))]

    def ranker(self) -> Ranker:
        """The fit as a model for other subjects. It takes a fit that was made without priors."""
        assert self.posterior
        level = SCORED if self.ranks else BASE
        kept = [level, *range(N_FIXED, self.posterior.coefficients.size)]
        coefficients = self.posterior.coefficients[kept]
        coefficients[0] += self.start[-1] - bool(self.ranks) * USUAL_SLOPE**2 / 2
        coefficients[1 : 1 + len(self.ranks)] += self.slope
        covariance = self.posterior.covariance[np.ix_(kept, kept)]
        return Ranker(self.ranks, self.scaling, coefficients, covariance)

    def _padded(self, rows: Ints) -> Ints:
        return np.minimum(rows, self.start.size - 1)

    def _design(self, rows: Any) -> NDArray[np.float32]:
        rows = rows if isinstance(rows, slice) else self._padded(rows)
        if not self.scaling.factor.size:
            return self.columns[rows]
        places = self.feature_rows[rows]
        features = self.scaling(self.listing.features.to_numpy().take(places, axis=0))
        features[places < 0] = 0
        return np.hstack([self.columns[rows], features], dtype=np.float32)


def _normal_scores(scores: pd.DataFrame) -> tuple[Floats, list[Lookup]]:
    z, ranks = np.empty(scores.shape), []
    for place, (_, column) in enumerate(scores.items()):
        z[:, place], rank = normal_scores(column.to_numpy(copy=True), np.ones(len(scores)))
        ranks.append(rank)
    return filled(z), ranks


def _finite_log_odds(prob: Floats) -> Floats:
    between = prob[(prob > 0) & (prob < 1)]
    return logit(np.clip(prob, between.min(initial=LOWEST), between.max(initial=HIGHEST)))
