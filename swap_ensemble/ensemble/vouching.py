"""The grades that were chosen by lot or by the scores, and not for being lenses.

A grade is vouched for if its chance is on record, or if it lies in a top whose non-lenses were
graded too. Failing that, grades that are spread evenly could be a lot. They could also be known
lenses beside random non-lenses, so they count only as far as their scores exclude that.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit
from swap_ensemble.ensemble.additive import Additive, fit_line, linear_log_odds, spline_design
from swap_ensemble.ensemble.counts import REACH
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.ranks import consensus
from swap_ensemble.ensemble.sample import Sample

FEWEST = 10  # lenses, and non-lenses, to count from
COVERED = 0.5  # of the subjects, which the inverses of a whole design's chances add up to at least
SKIPPED = 3  # graded non-lenses for each ungraded subject, at a top's lower edge
LEAD = 4  # graded non-lenses beyond those, which a crowd's picks seldom have by chance
DEPTH = 0.75  # An even spread is asked down to this share of the lenses, and 1 - it of the others.
UNLIKED = 0.012  # of the graded, in the bulk; a pilot has 0.03 there
MISSED = 0.2  # in ln(chance): what a few curves miss of a pilot's, which rest on the scores alone
UNEVEN, SUSPECT, AT_STAKE = 2.8, 2.0, 0.25
"""A lot is uneven by 2.8 standard errors once in 200. Where its count could be over four times too
high, we refuse it at 2, or about once in 30."""
FAVOURED, RICHER = 2.3, 2.0
"""In standard errors too. For the first, pilots reach 1.5, or about 3 without most of their
networks. The second only decides whether the best count is lowered, or its low end alone."""


class Vouched(NamedTuple):
    rows: Bools
    least: float = 1.0
    """Of the lenses that they imply, the least share that is there: below 1 for a mere spread."""


def vouched_for(z: Floats, sample: Sample) -> Vouched:
    """The grades to count from."""
    graded, rows = sample.graded, Labelled.of(z, sample.truth, sample.weight)
    if sample.chosen_by_scores or not np.isin(rows.truth[graded], (0, 1)).all():
        return Vouched(graded)
    recorded = ~np.isnan(chance := lots_of(sample))
    # A second list may hide among the certain, so the lots are tried without them too.
    fair = (each for each in (recorded, chance < 1) if _is_fair(chance[each], rows[each]))
    by_lot = next(fair, np.zeros_like(graded))
    if (by_lot == graded).all():
        return Vouched(graded)
    merit = linear_log_odds(z, fit_line(rows[graded]))
    favour = linear_log_odds(z, fit_line(replace(rows, truth=graded.astype(float))))
    # Any function of the scores is sound here. These are the ones that people cut on.
    orders = [*z, np.fmax.reduce(z), liking := consensus(z), favour, merit]
    sure = by_lot | graded & np.any([_top(order, rows) for order in orders], axis=0)
    if recorded.any() or suffice(rows.truth[sure]) or (sure == graded).all():
        return Vouched(sure)
    signs = np.stack([expit(merit), np.nan_to_num(liking)])
    lots = [lot for order in orders if (lot := _even(order, signs, rows))]
    return max(lots, key=lambda lot: lot.least, default=Vouched(sure))


def suffice(truth: Floats) -> bool:
    """Whether these grades are enough to count from."""
    return bool(min(truth.sum(), (1 - truth).sum()) >= FEWEST)


def reach_the_bulk(z: Floats, sample: Sample) -> bool:
    """Whether, as in any lot, some of the graded are in the bulk."""
    recorded = not np.isnan(lots_of(sample)).all()
    return recorded or bool(bulk_of(z, sample.weight)[sample.graded].mean() >= UNLIKED)


def bulk_of(z: Floats, weight: Floats) -> Bools:
    """The half of the subjects that no classifier likes."""
    best = np.fmax.reduce(z, initial=-np.inf)
    return best <= np.quantile(best, 0.5, weights=weight, method="inverted_cdf")


def lots_of(sample: Sample) -> Floats:
    """Each grade's recorded chance, if those that have one stand for the whole survey, else NaN."""
    chance, weight = sample.inclusion, sample.weight
    if chance is None or np.nansum(weight / chance) < COVERED * weight.sum():
        return np.full(weight.size, np.nan)
    return chance


def _top(score: Floats, rows: Labelled) -> Bools:
    """The deepest top by ``score`` in which, whatever the ungraded are, non-lenses were graded."""
    gain = rows.weight * np.where(np.isnan(rows.truth), -SKIPPED, 1 - rows.truth)
    depth, score = min(2 * int(np.sum(gain >= 0)), score.size), np.fmax(score, -np.inf)
    near = (score >= np.partition(score, -depth)[-depth]) & (score > -np.inf)
    levels, place = np.unique(score[near], return_inverse=True)
    lead = np.cumsum(np.bincount(place, gain[near])[::-1])[::-1]
    return score >= (levels[lead.argmax()] if lead.max(initial=0) >= LEAD else np.inf)


def _even(score: Floats, signs: Floats, rows: Labelled) -> Vouched | None:
    """The top by ``score``, down to most lenses and some non-lenses, if it was graded evenly.

    Say that a graded lens stands for only ``r`` times as many subjects as a graded non-lens. With
    the true ``r``, the graded show the ``signs`` of a lens as much as all subjects do. A lot has 1.
    """
    score = np.fmax(score, -np.inf)
    others = np.sort(score[rows.truth == 0])
    others = others[-max(FEWEST, round(others.size * (1 - DEPTH))) :]
    inside = score >= min(np.quantile(score[rows.truth > 0], 1 - DEPTH, method="lower"), others[0])
    graded = inside & ~np.isnan(rows.truth)
    mean = np.average(signs[:, inside], axis=1, weights=rows.weight[inside])
    excess, weight = signs[:, graded] - np.c_[mean], rows.weight[graded]
    members = weight * np.stack([1 - rows.truth[graded], rows.truth[graded]])
    ratios = np.linspace(0, 1, 101)
    stands_for = np.stack([np.ones(ratios.size), ratios])
    stands_for *= rows.weight[inside].sum() / (members.sum(axis=1) @ stands_for)
    variance = excess**2 @ members.T @ (stands_for * (stands_for - 1)).clip(1e-9)
    misfit = excess @ members.T @ stands_for / np.sqrt(variance + 1e-12)
    lenses = stands_for[1, (misfit[0] > -REACH) | (ratios >= ratios[-2])]
    least = float(lenses[0] / lenses[-1])
    is_even = misfit[:, -1].max() <= (UNEVEN if least > AT_STAKE else SUSPECT)
    return Vouched(graded, least) if is_even else None


def _is_fair(chance: Floats, rows: Labelled) -> bool:
    """Whether lenses had no higher chances than non-lenses that score alike: a score test."""
    if not 0 < rows.truth.sum() < rows.truth.size:
        return True
    log_odds = _fitted(rows, rows)[0].log_odds(rows.z)
    prob, centred = expit(log_odds), log_odds - log_odds.mean()
    scale = np.sqrt(rows.weight * prob * (1 - prob))
    known = np.column_stack([np.vander(centred, 3), np.nan_to_num(rows.z).T])
    fit = np.linalg.lstsq(np.c_[scale] * known, scale * np.log(chance), rcond=1e-9)[0]
    extra = np.log(chance) - known @ fit
    error = np.linalg.norm(scale * np.hypot(extra, MISSED))
    return bool((rows.weight * extra) @ (rows.truth - prob) <= FAVOURED * error)


def are_richer(rest: Labelled, vouched: Labelled) -> bool:
    """Whether the ``rest`` hold more lenses than a model of the ``vouched`` expects of them."""
    model, covariance = _fitted(vouched, vouched + rest)
    prob = expit(model.log_odds(rest.z))
    spread, expected = rest.weight * prob * (1 - prob), rest.weight @ prob
    gradient = spread @ spline_design(rest.z, model.breaks)
    error = np.sqrt(gradient @ covariance @ gradient + rest.weight @ spread) / expected
    return bool(np.log(rest.weight @ rest.truth / expected) > RICHER * error)


def _fitted(rows: Labelled, within: Labelled) -> tuple[Additive, Floats]:
    """The additive model of ``rows``, with curves that span the scores ``within``."""
    spans = [np.array([each.min(), each.max()]) for each in np.nan_to_num(within.z)]
    line = fit_line(rows)
    return Additive.fit(rows.thinned(linear_log_odds(rows.z, line))[0], spans, line)
