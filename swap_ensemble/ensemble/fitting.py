"""Fit the stack to a sample, and count the lenses that the sample's survey holds."""

from dataclasses import dataclass, replace
from functools import reduce
from statistics import NormalDist

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints, expit, logit
from swap_ensemble.ensemble.additive import Additive, fit_line, linear_log_odds, spline_design
from swap_ensemble.ensemble.counts import LEVEL, N_DRAWS, Count, CountErrors, banded, count
from swap_ensemble.ensemble.design import Design, design_of
from swap_ensemble.ensemble.gaps import Gaps
from swap_ensemble.ensemble.labelled import Labelled, systematic_sample
from swap_ensemble.ensemble.link import Link
from swap_ensemble.ensemble.logistic import shift_to_rate, square_root
from swap_ensemble.ensemble.lookup import Lookup
from swap_ensemble.ensemble.ranks import normal_scores
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.stack import Stack

MAX_AXES = 160
"""Columns of the covariance's root. Beyond a dozen classifiers it is a random projection, which
keeps a model's size in proportion to theirs, and each standard error good to 6%."""
COUNTED_ROWS = 3000  # stand for all subjects when we draw the errors of counts


@dataclass(frozen=True)
class Fit:
    stack: Stack
    lenses: Count
    errors: CountErrors


def fit_stack(sample: Sample, base_rate: float | None) -> Fit:
    """Only the graded enter the likelihood. The others set the ranks, and are counted."""
    columns, ranks = zip(*(normal_scores(s, sample.weight) for s in sample.scores), strict=True)
    z = np.stack(columns)
    everyone = Labelled(z, sample.truth, sample.weight, np.full(z.shape[1], -np.inf))

    def count_from(rows: Bools) -> Count:
        known = replace(sample, truth=np.where(rows, sample.truth, np.nan))
        return _fit(known, z, list(ranks), Design(everyone[rows])).lenses

    fit = _fit(sample, z, list(ranks), design_of(z, sample, base_rate, count_from))
    if base_rate is None or not sample.graded.all():
        return fit
    # Every row is graded, as in a table enriched in lenses. The model is for another survey.
    rate = np.average(sample.truth, weights=sample.weight)
    return replace(fit, stack=fit.stack.shifted(float(logit(base_rate) - logit(rate))))


def _fit(sample: Sample, z: Floats, ranks: list[Lookup], design: Design) -> Fit:
    line = fit_line(design.rows)
    rows, _ = design.rows.thinned(linear_log_odds(design.rows.z, line))
    additive, covariance = Additive.fit(rows, [rank.values[[0, -1]] for rank in ranks], line)
    link, link_covariance = Link.fit(rows, additive.log_odds(rows.z))
    root = _joint_root(rows, additive, covariance, link, link_covariance)

    summed, weight = additive.log_odds(z), sample.weight
    if design.total:
        link = link.towards(design.total.best, summed, weight, link_covariance)
    prob = expit(summed + link(summed))
    n_observed, unobserved = rows.truth.size, ~sample.graded & (design.passed_over == 0)
    if unobserved.any():
        imputed = Labelled(z, prob, weight, np.full(prob.size, -np.inf))[unobserved]
        rows += imputed.thinned(summed[unobserved])[0]
    terms = np.stack(list(additive.curves(rows.z)))
    gaps = Gaps.fit(rows, np.arange(rows.truth.size) >= n_observed, terms, additive.constants, link)
    stack = Stack(ranks, additive, link, gaps, root)

    kept, chance = systematic_sample(weight * np.sqrt(prob), np.argsort(summed), COUNTED_ROWS)
    return _counted(stack, sample, design, kept, weight[kept] / chance)


def _counted(stack: Stack, sample: Sample, design: Design, kept: Ints, weight: Floats) -> Fit:
    """The rows ``kept``, with their ``weight``, stand for the sample."""
    log_odds, ungraded = reduce(np.add, stack.terms(list(sample.scores))), ~sample.graded
    if total := design.total:
        rate = min(total.best / sample.weight.sum(), 1 - 1e-6)
        shift = shift_to_rate(log_odds, sample.weight, rate)
        spread = np.log(total.high / total.best) / NormalDist().inv_cdf((1 + LEVEL) / 2)
        level = np.zeros((len(stack.root), 1))
        level[0] = spread if design.passed_over else 0
        stack = replace(stack.shifted(shift), root=np.hstack([stack.root, level]))
        log_odds += shift
    draws = log_odds[kept] + stack.deviations(list(sample.scores[:, kept]), N_DRAWS, seed=0)
    errors = CountErrors.of(log_odds[kept], draws, weight, design.passed_over)
    found = float(np.nansum(sample.weight * sample.truth))
    lenses = total or count(banded(log_odds[ungraded], sample.weight[ungraded]), errors, found)
    return Fit(stack, lenses, errors)


def _joint_root(
    rows: Labelled, additive: Additive, covariance: Floats, link: Link, link_covariance: Floats
) -> Floats:
    """The root of both stages' covariance.

    The link refits the additive model's level and scale, so it takes back their part of the error.
    """
    design, root = spline_design(rows.z, additive.breaks), square_root(covariance)
    summed = design @ additive.coefficients
    prob = expit(summed + link(summed))
    scale = np.sqrt(rows.weight * prob * (1 - prob))[:, np.newaxis]
    straight = np.column_stack([np.ones(summed.size), summed - link.middle])
    taken_back = np.linalg.lstsq(scale * straight, scale * design, rcond=1e-6)[0] @ root
    taken_back = np.repeat(taken_back, [1, len(link_covariance) - 1], axis=0)
    nothing = np.zeros((len(root), len(link_covariance)))
    joint = np.block([[root, nothing], [-taken_back, square_root(link_covariance)]])
    if len(joint) <= MAX_AXES:
        return joint
    return joint @ np.random.default_rng(0).normal(0, MAX_AXES**-0.5, (len(joint), MAX_AXES))
