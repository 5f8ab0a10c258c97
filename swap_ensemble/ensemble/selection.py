"""What the ungraded subjects hold, when experts grade only a selected few.

They are not all non-lenses, and the graded are not typical of them. So we learn from the scores
who was graded, extend the lenses' distribution into what was not, and give each ungraded subject
its probability of being a lens in place of a grade.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit, logit
from swap_ensemble.ensemble.additive import INTERCEPT_SD, linear_design, linear_log_odds, ramps
from swap_ensemble.ensemble.cuts import chance_of_grading
from swap_ensemble.ensemble.logistic import covariance_of, regress, shift_to_rate
from swap_ensemble.ensemble.ranks import normal_scores
from swap_ensemble.ensemble.rows import Rows

NEGLECT_BREAKS = np.array([0.3, 2, 4, 50])
"""Segments of the *neglect*, ln(highest chance of grading / a subject's own)."""
STEP_DOWN_SD = 0.12
"""A tight prior, since any flaw in the trend also shows as a step down at the cuts."""
TRUSTED_LENSES = 5
"""All the estimated grades together count as this many real lenses, in the intervals."""
TREND_SD = np.array([INTERCEPT_SD, 10, 0.5])
MISSED_PER_FOUND, MISSED_SD = 0.54, 0.7
"""A log-normal prior on the lenses missed. The Q1 search found an estimated 65% (Sect. 3.1)."""
FORM_SD = 0.4
"""Error in the logarithm of that number from the trend's form, where no grade checks it."""


def complete(rows: Rows, base_rate: float | None) -> Rows:
    """``rows`` with no unknown truth left, weighted to resemble the whole population."""
    graded = ~np.isnan(rows.truth)
    if graded.all():
        return rows
    chance = chance_of_grading(rows.z, graded, rows.weight)
    prob, weight = _estimate(rows, chance), rows.weight * _balance(graded, chance)
    if base_rate is not None:
        weight = rows.weight
        unfound = base_rate * weight.sum() - np.nansum(weight * rows.truth)
        rate = np.clip(unfound / weight[~graded].sum(), 1e-12, 1 - 1e-6)
        log_odds = logit(prob[~graded].clip(1e-300, 1 - 1e-12))
        prob[~graded] = expit(log_odds + shift_to_rate(log_odds, weight[~graded], rate))
    trust = TRUSTED_LENSES / max(float(weight[~graded] @ prob[~graded]), TRUSTED_LENSES)
    filled = Rows(rows.z, np.where(graded, rows.truth, prob), weight, np.where(graded, 1, trust))
    return filled[weight > 0]


def _balance(graded: Bools, chance: Floats) -> Floats:
    """Weights for an even sample, at the highest chance. The ungraded make up what it lacks."""
    return np.where(graded, 1, (chance.max() - chance) / np.maximum(1 - chance, 1e-12))


def _estimate(rows: Rows, chance: Floats) -> Floats:
    """Each subject's probability of being a lens, were it ungraded.

    A crowd that saw nearly all of the graded says nothing about the subjects that it did not see.
    So we first estimate those that it saw, and from them the rest, by the other classifiers.
    """
    graded, seen = ~np.isnan(rows.truth), ~np.isnan(rows.z)
    partial = seen[:, graded].mean(axis=1) > seen @ rows.weight / rows.weight.sum() + 0.25
    inspected = seen[partial].any(axis=0)
    if partial.all() or not 0 < np.nansum(rows.truth[inspected]) < graded[inspected].sum():
        return _extend(rows, chance)
    inner = _extend(rows[inspected], chance[inspected])
    truth = rows.truth.copy()
    truth[inspected] = np.where(graded[inspected], truth[inspected], inner)
    others = replace(rows, z=rows.z[~partial], truth=truth)
    prob = _extend(others, chance_of_grading(others.z, ~np.isnan(truth), rows.weight))
    prob[inspected] = inner
    return prob


def _extend(rows: Rows, chance: Floats) -> Floats:
    """Carry the trend among the graded over to the rest.

    Where few are graded, those few may have been picked on something that we cannot see, such as
    a crowd's votes. The share of lenses then steps up at the experts' cuts, among the graded. If
    it does, we follow the share of *found* lenses among all subjects instead, which steps down
    there by as much as is missed.
    """
    graded = ~np.isnan(rows.truth)
    balanced = replace(rows, weight=rows.weight * _balance(graded, chance))
    relative = chance / chance.max()
    neglect = ramps(-np.log(np.maximum(relative, 1e-300)), NEGLECT_BREAKS)
    trend = _Trend.fit(rows, rows.truth, neglect)
    found = relative * expit(trend.log_odds + trend.step)
    outside = np.nan_to_num(rows.truth) * (relative < 0.5)
    if outside.sum() >= 5 and np.average(trend.step, weights=outside) > 0.3:
        is_found = np.where(chance > 0, np.nan_to_num(rows.truth), np.nan)
        trend = _Trend.fit(
            replace(rows, weight=balanced.weight + 1e-12), is_found, -neglect[:, :1], STEP_DOWN_SD
        )
        found = (chance > 0) * expit(trend.log_odds + trend.step)
    prob = expit(trend.log_odds)
    prob = (prob - (found - relative * prob) / np.maximum(1 - relative, 0.1)).clip(0, 1)
    missed = np.where(graded, 0, balanced.weight * prob)
    return prob * _restraint(trend, missed, np.nansum(rows.weight * rows.truth), relative)


def _restraint(trend: "_Trend", missed: Floats, n_found: float, relative: Floats) -> float:
    """The factor by which the prior cuts a large and uncertain number of ``missed`` lenses."""
    excess = np.log(max(missed.sum() / (MISSED_PER_FOUND * n_found), 1))
    if excess == 0:
        return 1
    variance = trend.variance_of_log_sum(missed) + FORM_SD**2 / (1 + missed @ relative)
    return float(np.exp(-excess * variance / (variance + MISSED_SD**2)))


@dataclass(frozen=True)
class _Trend:
    """With u the normal score of a linear fusion, and d between 0 and 1::

        logit P(lens) = a + b u + c u^2 + d . neglect,    c <= 0

    The quadratic says that the lenses' u is Gaussian, as the population's is by construction.
    """

    u: Floats
    log_odds: Floats
    """Without the step."""
    step: Floats
    covariance: Floats

    @classmethod
    def fit(cls, rows: Rows, truth: Floats, neglect: Floats, step_sd: float = 1) -> Self:
        used = np.flatnonzero(~np.isnan(truth))
        known, kept = replace(rows, truth=truth)[used].thinned()
        kept = used[kept]
        step = neglect[kept], step_sd
        line, _, _ = _regress_with_step(known, *linear_design(known.z), *step)
        u, _ = normal_scores(linear_log_odds(rows.z, line), rows.weight)
        u -= np.average(u[kept], weights=known.weight * known.truth)
        powers = np.vander(u[kept], 3, increasing=True)
        (a, b, c), d, covariance = _regress_with_step(
            known, powers, TREND_SD**-2.0, *step, highest_last=0
        )
        if c < 0:
            u = np.minimum(u, -b / (2 * c))
        return cls(u, a + b * u + c * u**2, neglect @ d, covariance)

    def variance_of_log_sum(self, counts: Floats) -> float:
        """By the delta method, for ``counts`` in proportion to the odds."""
        gradient = np.array([counts.sum(), counts @ self.u, counts @ self.u**2]) / counts.sum()
        return float(gradient @ self.covariance[:3, :3] @ gradient)


def _regress_with_step(
    rows: Rows,
    design: Floats,
    precision: Floats,
    neglect: Floats,
    step_sd: float,
    highest_last: float = np.inf,
) -> tuple[Floats, Floats, Floats]:
    """The coefficients of ``design``, those of ``neglect``, and the covariance of both."""
    size = design.shape[1]
    bounds = np.repeat([[-np.inf, 0], [np.inf, 1]], [size, neglect.shape[1]], axis=1)
    bounds[1, size - 1] = highest_last
    precision = np.diag(np.append(precision, np.full(neglect.shape[1], step_sd**-2.0)))
    design = np.column_stack([design, neglect])
    fitted = regress(design, logit(rows.truth), rows.weight, precision, bounds=bounds)
    covariance = covariance_of(design, logit(rows.truth), rows.weight, precision, fitted)
    return fitted[:size], fitted[size:], covariance
