"""Each subject's log-odds before its own votes, learnt from the votes on the others.

A subject starts from its given prior, else from its networks' normal scores, else from the base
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
    leave_out,
    score_columns,
)
from swap_ensemble.ensemble.ranks import normal_scores
from swap_ensemble.ids import Keyed

USUAL_PRIOR = 5e-4  # published: kSWAP's, for Euclid Q1
# In log-odds per unit of normal score, and its square. They span the networks of the real searches.
# Several networks share the widths, in quadrature.
USUAL_SLOPE, SLOPE_SD, USUAL_BEND, BEND_SD = 1.5, 1.0, 0.5, 0.4
LOWEST, HIGHEST = 1e-6, 0.999  # what priors of 0 and 1 stand for, so that votes can overrule them

BASE, SCORED, GIVEN, STRETCH, N_FIXED = range(5)  # the design's first columns
# Prior widths, in log-odds. A level may be anything; given priors are more often near the mark.
LEVEL_SD, GIVEN_LEVEL_SD, STRETCH_SD = 4.0, 2.0, 0.25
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
    is_free: Bools
    ranks: list[Lookup]
    usual: Floats
    """What the start adds to the base rate: a constant, and a coefficient for each score column."""
    feature_rows: Ints
    scaling: Scaling
    posterior: Posterior | None = None

    @classmethod
    def of(cls, listing: Listing, stated_rate: float | None) -> Self:
        priors, scores, features, _ = listing
        size = 2 + max(part.index.to_numpy().max(initial=-1) for part in listing)
        base = float(logit(stated_rate or USUAL_PRIOR))
        start, given = np.full(size, base), np.full(size, np.nan)
        columns = np.zeros((size, N_FIXED + 2 * scores.shape[1]), np.float32)

        ranks: list[Lookup] = []
        usual = np.zeros(1)
        if len(scores):
            columns[scores.index, N_FIXED:], ranks, usual = _scored(scores)
            scored = scores.index[scores.notna().any(axis=1)]
            merit = usual[0] + columns[:, N_FIXED:] @ usual[1:].astype(np.float32)
            start[scored] += merit[scored]
            columns[scored, SCORED] = 1

        given[priors.index] = _finite_log_odds(priors.to_numpy())
        if (rows := np.flatnonzero(~np.isnan(given))).size:
            start[rows], columns[rows, SCORED], columns[rows, GIVEN] = given[rows], 0, 1
            centre = np.average(given[rows], weights=expit(given[rows]))
            columns[rows, STRETCH] = given[rows] - centre
        columns[:, BASE] = (stated_rate is None) & ~columns[:, [SCORED, GIVEN]].any(axis=1)

        feature_rows = np.full(size, -1)
        feature_rows[features.index] = np.arange(len(features))
        scaling = Scaling.of(features.to_numpy())
        is_free = columns[:, :STRETCH].sum(axis=1) > 0
        return cls(
            listing,
            stated_rate,
            given,
            start,
            columns,
            is_free,
            ranks,
            usual,
            feature_rows,
            scaling,
        )

    def without_priors(self) -> Self:
        """From the scores and features alone, and yet to be fitted."""
        if self.listing.priors.empty and self.stated_rate is None:
            return replace(self, posterior=None)
        return self.of(self.listing._replace(priors=self.listing.priors[:0]), None)

    def extended(self, more: Listing) -> Self:
        """With ``more`` laid over what is known, and yet to be fitted."""
        return self.of(Listing(*map(_laid_over, more, self.listing)), self.stated_rate)

    def fitted(self, rows: Ints, evidence: Floats, shift: float = 0.0) -> Self:
        """Refitted to the ``evidence`` on these subjects, whose level is about ``shift`` off."""
        design, known = self._design(rows).astype(float), self._padded(rows)
        start, tau = np.zeros(design.shape[1]), USUAL_TAU
        if self.posterior:
            start, tau = self.posterior.coefficients.copy(), self.posterior.tau
        start[[BASE, SCORED, GIVEN]] += shift
        per_score = np.repeat([SLOPE_SD, BEND_SD], len(self.ranks)) / (len(self.ranks) or 1) ** 0.5
        widths = [LEVEL_SD, LEVEL_SD, GIVEN_LEVEL_SD, STRETCH_SD, *per_score]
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
        return self.is_free[self._padded(np.arange(n_subjects))]

    def ranker(self) -> Ranker:
        """The fit as a model for other subjects. It takes a fit that was made without priors."""
        assert self.posterior
        level = SCORED if self.ranks else BASE
        kept = [level, *range(N_FIXED, self.posterior.coefficients.size)]
        coefficients = self.posterior.coefficients[kept]
        coefficients[0] += self.start[-1]
        coefficients[: self.usual.size] += self.usual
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


def _scored(scores: pd.DataFrame) -> tuple[NDArray[np.float32], list[Lookup], Floats]:
    """The scores' columns of the design, their ranks, and the usual coefficients."""
    z, ranks = np.empty(scores.shape, np.float32), []
    for place, (_, column) in enumerate(scores.items()):
        z[:, place], rank = normal_scores(column.to_numpy(copy=True), np.ones(len(scores)))
        ranks.append(rank)
    columns = score_columns(z)
    # Networks that agree are together worth little more than one of them.
    each = 1 / (float(columns[:, : len(ranks)].sum(axis=1).std()) or 1.0)
    slopes = np.repeat([USUAL_SLOPE * each, USUAL_BEND * each / len(ranks)], len(ranks))
    level = -np.log(np.exp(columns @ slopes.astype(np.float32), dtype=float).mean())
    return columns, ranks, np.append(level, slopes)


def _finite_log_odds(prob: Floats) -> Floats:
    between = prob[(prob > 0) & (prob < 1)]
    return logit(np.clip(prob, between.min(initial=LOWEST), between.max(initial=HIGHEST)))


def _laid_over(new: Keyed, old: Keyed) -> Keyed:
    """Both, and where they overlap the ``new`` values that are not NaN."""
    if new.empty or old.empty:
        return old if new.empty else new
    overlaps = old.index.isin(new.index)
    if not overlaps.any():
        return pd.concat([old, new])
    return pd.concat([old[~overlaps], new.combine_first(old[overlaps])])
