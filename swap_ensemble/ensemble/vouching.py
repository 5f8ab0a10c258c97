"""The grades that were surely chosen by lot or by the scores, and not for being lenses.

Three things vouch for a grade: its chance is on record; it lies in a top whose non-lenses were
graded too; or the graded are spread evenly over the subjects that score as well. Other grades pass
only if they could be a lot, and hold no more lenses than those lead us to expect.
"""

from dataclasses import replace

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit
from swap_ensemble.ensemble.additive import Additive, fit_line, linear_log_odds, spline_design
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.ranks import consensus
from swap_ensemble.ensemble.sample import Sample

FEWEST = 10  # lenses, and non-lenses, to count from
COVERED = 0.5  # of the subjects, which the inverses of a whole design's chances add up to at least
SKIPPED = 3  # graded non-lenses for each ungraded subject, at a top's lower edge
LEAD = 4  # graded non-lenses beyond those, which a crowd's picks seldom have by chance
DEPTH = 0.75  # An even spread is asked down to this share of the lenses, and 1 - it of the others.
RAGGED = 0.3  # of the graded, which a cut on another model's ranking leaves outside our tops
UNLIKED = 0.012  # of the graded, in the bulk; a pilot has 0.03 there
UNEVEN, FAVOURED, RICHER = 3.3, 2.3, 2.0
"""The checks' bars, in standard errors. The first refuses 1 random sample in 300. For the second,
pilots reach 1.5, or about 3 without most of their networks. The last only widens a count."""


def vouched_for(z: Floats, sample: Sample) -> Bools:
    """The grades to take at face value."""
    graded, rows = sample.graded, Labelled.of(z, sample.truth, sample.weight)
    if sample.chosen_by_scores or not np.isin(rows.truth[graded], (0, 1)).all():
        return graded
    merit, chance = linear_log_odds(z, fit_line(rows[graded])), lots_of(sample)
    favour = linear_log_odds(z, fit_line(replace(rows, truth=graded.astype(float))))
    # Any function of the scores is sound here. These are the ones that people cut on.
    orders = [*z, np.fmax.reduce(z), liking := consensus(z), favour, merit]
    vouched = graded & np.any([_top(order, rows) for order in orders], axis=0)
    if (recorded := ~np.isnan(chance)).any():
        if _favour_lenses(chance[recorded], rows[recorded]):
            return vouched
        vouched |= chance < 1
    if (vouched == graded).all():
        return graded
    even = graded & np.any([_even(order, liking, rows) for order in orders], axis=0)
    if even.any():
        vouched |= even
    elif not suffice(rows.truth[vouched]):
        return graded if recorded[graded].all() else vouched
    rest = graded & ~vouched
    if rest.sum() > RAGGED * graded.sum() and not (even.any() or reach_the_bulk(z, sample)):
        return vouched
    return vouched if _are_richer(rows[rest], rows[vouched]) else graded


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


def _even(score: Floats, liking: Floats, rows: Labelled) -> Bools:
    """The top by ``score``, down to most lenses and some non-lenses, if it was graded evenly.

    Tips raise the share graded in its half, or quarter, or eighth... of highest ``liking``. The
    arcsine of a share's root has the error ``1 / 2 sqrt(n)``, however small the share.
    """
    score = np.fmax(score, -np.inf)
    others = np.sort(score[rows.truth == 0])
    others = others[-max(FEWEST, round(others.size * (1 - DEPTH))) :]
    inside = score >= min(np.quantile(score[rows.truth > 0], 1 - DEPTH, method="lower"), others[0])
    weight, level = rows.weight[inside], np.unique(-liking[inside], return_inverse=True)[1]
    graded = weight * ~np.isnan(rows.truth[inside])
    size, graded = (np.bincount(level, each).cumsum() for each in (weight, graded))
    angle = np.arcsin(np.sqrt((graded / size).clip(max=1)))
    parts = size.searchsorted(size[-1] / 2 ** np.arange(1, 30))
    error = np.sqrt((1 / size[parts] - 1 / size[-1]) / 4)
    return inside & (angle[parts] - angle[-1] <= UNEVEN * error).all()


def _favour_lenses(chance: Floats, rows: Labelled) -> bool:
    """Whether lenses had higher chances than non-lenses that score alike: a score test."""
    if not 0 < rows.truth.sum() < rows.truth.size:
        return False
    log_odds = _fitted(rows, rows)[0].log_odds(rows.z)
    prob, centred = expit(log_odds), log_odds - log_odds.mean()
    scale = np.sqrt(rows.weight * prob * (1 - prob))
    known = np.column_stack([np.vander(centred, 3), np.nan_to_num(rows.z).T])
    fit = np.linalg.lstsq(np.c_[scale] * known, scale * np.log(chance), rcond=1e-9)[0]
    extra = np.log(chance) - known @ fit
    error = np.linalg.norm(scale * extra) + 1e-6
    return bool((rows.weight * extra) @ (rows.truth - prob) > FAVOURED * error)


def _are_richer(rest: Labelled, vouched: Labelled) -> bool:
    """Whether the ``rest`` hold more lenses than a model of the ``vouched`` expects of them."""
    if not (found := rest.weight @ rest.truth):
        return False
    model, covariance = _fitted(vouched, vouched + rest)
    prob = expit(model.log_odds(rest.z))
    spread, expected = rest.weight * prob * (1 - prob), rest.weight @ prob
    gradient = spread @ spline_design(rest.z, model.breaks)
    error = np.sqrt(gradient @ covariance @ gradient + rest.weight @ spread) / expected
    return bool(np.log(found / expected) > RICHER * error)


def _fitted(rows: Labelled, within: Labelled) -> tuple[Additive, Floats]:
    """The additive model of ``rows``, with curves that span the scores ``within``."""
    spans = [np.array([each.min(), each.max()]) for each in np.nan_to_num(within.z)]
    line = fit_line(rows)
    return Additive.fit(rows.thinned(linear_log_odds(rows.z, line))[0], spans, line)
