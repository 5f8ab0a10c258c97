"""Fit the stack to a sample, and count the lenses that the sample's survey holds."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import compress

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit, logit
from swap_ensemble.ensemble.additive import Additive, fit_line, linear_log_odds, spline_design
from swap_ensemble.ensemble.counts import N_DRAWS, REACH, Count, CountErrors, banded, count
from swap_ensemble.ensemble.design import Design, at_face_value, design_of
from swap_ensemble.ensemble.gaps import OWN_SD, Gaps
from swap_ensemble.ensemble.labelled import Labelled, systematic_sample
from swap_ensemble.ensemble.link import LEAN, UNCHECKED, Link
from swap_ensemble.ensemble.logistic import regress, shift_to_rate, square_root
from swap_ensemble.ensemble.lookup import Lookup
from swap_ensemble.ensemble.ranks import normal_scores
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.stack import Fallback, Stack
from swap_ensemble.ensemble.vouching import lots_of, reach_the_bulk, suffice, vouched_for

MAX_AXES = 160
"""Columns of the covariance's root. Beyond a dozen classifiers it is a random projection, which
keeps a model's size in proportion to theirs, and each standard error good to 6%."""
PARTIAL, MANY = 0.75, 0.1
"""Classifiers that saw under 75% of the subjects get a fallback, if 10% had none of them."""
BLIND, STILL_COMMON = 2.0, 0.04
"""The error in the log-odds of the ungraded, where the lower half of a graded top is this pure or
more. Tuned on short lists from simulated crowds, whose ungraded were overcounted up to 17 times."""
UNNOTICED = 0.1
"""The error, upwards only, in the share of lenses that no classifier notices. It is the one model
error that Laplace's approximation misses on every kind of truth. Tuned on benchmarks/truthful."""
COUNTED_ROWS = 3000  # stand for all subjects when we draw the errors of counts


@dataclass(frozen=True)
class Fit:
    stack: Stack
    lenses: Count
    errors: CountErrors


def fit_stack(sample: Sample, base_rate: float | None, *, other_gaps: bool) -> Fit:
    """Only the graded enter the likelihood. The others set the ranks, and are counted."""
    columns, ranks = zip(*(normal_scores(s, sample.weight) for s in sample.scores), strict=True)
    z = np.stack(columns)
    design = design_of(z, sample, base_rate, partial(_count, sample, z, list(ranks)))
    fit = _fit(sample, z, list(ranks), design, other_gaps)
    if base_rate is None or not sample.graded.all():
        return fit
    # Every row is graded, as in a table enriched in lenses. The model is for another survey.
    rate = np.average(sample.truth, weights=sample.weight)
    return replace(fit, stack=fit.stack.shifted(float(logit(base_rate) - logit(rate))))


def _count(sample: Sample, z: Floats, ranks: list[Lookup], rows: Bools) -> Count:
    """The survey's lenses, if only the grades of ``rows`` are taken, at their face value."""
    truth, chance = (np.where(rows, each, np.nan) for each in (sample.truth, lots_of(sample)))
    known = replace(sample, truth=truth, inclusion=chance)
    return _fit(known, z, ranks, at_face_value(z, known), other_gaps=False).lenses


def _fit(sample: Sample, z: Floats, ranks: list[Lookup], design: Design, other_gaps: bool) -> Fit:
    fitted = partial(_stack, other_gaps=other_gaps)
    survey = Labelled.of(z, np.zeros(z.shape[1]), sample.weight, observed=False)
    unknown = ~sample.graded & (design.passed_over == 0)
    total, seen = design.total and design.total.best, ~np.isnan(z)
    used = seen @ sample.weight >= PARTIAL * sample.weight.sum()
    covered = ~seen[~used].any(axis=0)
    share = np.average(covered, weights=sample.weight)
    if not used.any() or not MANY < share < 1:
        return _counted(fitted(design.rows, ranks, survey, unknown, total), sample, z, design)

    stack = fitted(design.rows, ranks, survey[~covered], unknown[~covered], None)
    prob = expit(reduce(np.add, stack.terms(list(sample.scores[:, ~covered]))))
    rows, alone = design.rows, list(compress(ranks, used))
    has_pilot = unknown.any() and not np.isnan(lots_of(sample)).all()
    if has_pilot and suffice(sample.truth[chosen := vouched_for(z[used], sample).rows]):
        rows = Labelled.of(z, sample.truth, sample.weight)[chosen]
    elif unknown.any():  # Votes may have chosen the graded, so the rest of the voted count too.
        rows += replace(survey[~covered], truth=prob)[unknown[~covered]]
    rest = survey[covered]
    inner = fitted(
        replace(rows, z=rows.z[used]),
        alone,
        replace(rest, z=rest.z[used]),
        unknown[covered],
        total and max(total - prob @ sample.weight[~covered], 1e-3),
    )
    if not total:
        inner = inner.shifted(_telling(inner, sample, used, covered & sample.graded))
    return _counted(replace(stack, fallback=Fallback(used, inner)), sample, z, design)


def _stack(
    rows: Labelled,
    ranks: list[Lookup],
    survey: Labelled,
    unknown: Bools,
    total: float | None,
    *,
    other_gaps: bool,
) -> Stack:
    """Fit to ``rows``, so that the ``survey`` holds ``total`` lenses if that is given."""
    line = fit_line(rows)
    rows, _ = rows.thinned(linear_log_odds(rows.z, line))
    additive, covariance = Additive.fit(rows, [rank.values[[0, -1]] for rank in ranks], line)
    link, link_covariance = Link.fit(rows, additive.log_odds(rows.z))
    root = _joint_root(rows, additive, covariance, link, link_covariance)

    summed = additive.log_odds(survey.z)
    if total:
        link = link.towards(total, summed, survey.weight, link_covariance)
    if unknown.any():
        imputed = replace(survey, truth=expit(summed + link(summed)))[unknown]
        rows += imputed.thinned(summed[unknown])[0]
    gaps = Gaps.fit(
        rows, np.stack(list(additive.curves(rows.z))), additive.constants, link, other_gaps
    )
    return Stack(ranks, additive, link, gaps, root)


def _telling(inner: Stack, sample: Sample, used: Bools, rows: Bools) -> float:
    """The offset of the graded ``rows`` that no crowd saw: someone chose not to show them."""
    log_odds = reduce(np.add, inner.terms(list(sample.scores[:, rows][used])))
    truth, weight = sample.truth[rows], sample.weight[rows]
    evidence, weights = np.repeat([np.inf, -np.inf], truth.size), np.outer([1, -1], weight * truth)
    weights[1] += weight
    problem = np.ones((evidence.size, 1)), evidence, weights.ravel(), np.array([[OWN_SD**-2]])
    return float(regress(*problem, offset=np.tile(log_odds, 2))[0])


def _counted(stack: Stack, sample: Sample, z: Floats, design: Design) -> Fit:
    if top_only := not design.total and not reach_the_bulk(z, sample):
        stack = stack.less_sure(UNCHECKED, LEAN)
    log_odds, weight = reduce(np.add, stack.terms(list(sample.scores))), sample.weight
    if total := design.total:
        shift = shift_to_rate(log_odds, weight, min(total.best / weight.sum(), 1 - 1e-6))
        stack, log_odds = stack.shifted(shift), log_odds + shift
    importance = weight * np.sqrt(expit(log_odds))
    kept, chance = systematic_sample(importance, np.argsort(log_odds), COUNTED_ROWS)
    if total and design.passed_over:
        spread = np.log(max(total.high / total.best, total.best / total.low)) / REACH
        stack = stack.less_sure(spread * np.eye(UNCHECKED.size)[0])
    draws = log_odds[kept] + stack.deviations(list(sample.scores[:, kept]), N_DRAWS, seed=0)
    errors = CountErrors.of(log_odds[kept], draws, weight[kept] / chance, design.passed_over)
    found, ungraded = float(np.nansum(weight * sample.truth)), ~sample.graded
    rest = banded(log_odds[ungraded], weight[ungraded])
    if not total:
        errors = replace(errors, unnoticed=_unnoticed(sample, z, found + rest[0].sum()))
    unchecked = rest[0] / (banded(log_odds, weight)[0] + 1e-12)
    if top_only:
        errors = errors.blinded(unchecked * _blindness(log_odds, sample))
    lenses = total or count(rest, errors, found)
    if (fewest := design.least * min(design.fewest, lenses.low)) < lenses.low:
        errors = errors.blinded(unchecked * _shortfall(lenses, fewest, found))
        lenses = lenses._replace(low=max(fewest, found))
    return Fit(stack, lenses, errors)


def _unnoticed(sample: Sample, z: Floats, lenses: float) -> float:
    """The rate of lenses among all subjects that grades in the lower half could fail to show."""
    graded = sample.graded
    looked_at = 2 * sample.weight[graded] @ (np.nansum(z[:, graded], axis=0) < 0)
    return float(1 / (sample.weight.sum() / (UNNOTICED * lenses) + looked_at))


def _shortfall(lenses: Count, fewest: float, found: float) -> float:
    """The further error in the log-odds of the ungraded that lowers the count to ``fewest``."""
    left = np.array([fewest, lenses.low]) - found
    needed, had = np.log(np.clip(left / (lenses.best - found + 1e-9), np.exp(-REACH * BLIND), 1))
    return float(np.sqrt(needed**2 - had**2) / REACH)


def _blindness(log_odds: Floats, sample: Sample) -> float:
    """If lenses are still common where grading stopped, nothing shows how soon they run out."""
    log_odds, truth = log_odds[sample.graded], sample.truth[sample.graded]
    last = log_odds <= np.median(log_odds)
    return BLIND * min(float(truth[last].mean()) / STILL_COMMON, 1)


def _joint_root(
    rows: Labelled, additive: Additive, covariance: Floats, link: Link, link_covariance: Floats
) -> Floats:
    """The root of both stages' covariance.

    The link refits the additive model's level and scale, so it takes back their part of the error.
    """
    design, root = spline_design(rows.z, additive.breaks), square_root(covariance)
    summed = design @ additive.coefficients
    prob = expit(summed + link(summed))
    scale = np.sqrt(rows.weight * rows.observed * prob * (1 - prob))[:, np.newaxis]
    straight = np.column_stack([np.ones(summed.size), summed - link.middle])
    taken_back = np.linalg.lstsq(scale * straight, scale * design, rcond=1e-6)[0] @ root
    taken_back = np.repeat(taken_back, [1, len(link_covariance) - 1], axis=0)
    nothing = np.zeros((len(root), len(link_covariance)))
    joint = np.block([[root, nothing], [-taken_back, square_root(link_covariance)]])
    if len(joint) <= MAX_AXES:
        return joint
    return joint @ np.random.default_rng(0).normal(0, MAX_AXES**-0.5, (len(joint), MAX_AXES))
