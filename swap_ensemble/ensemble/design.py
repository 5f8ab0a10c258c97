"""What the grades say about the survey, given how their subjects were chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.ensemble import tips
from swap_ensemble.ensemble.additive import fit_line, linear_log_odds
from swap_ensemble.ensemble.counts import LEVEL, Count
from swap_ensemble.ensemble.cuts import chance_of_grading
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.errors import InputError

ALL_GRADED = 0.9  # of the subjects that score alike
SUSPECT = 4.0  # A grade's chance of being made is this many times the share graded among its like.
COVERED = 0.5  # of the subjects, that the inverses of a whole design's chances add up to at least
MAX_LEAP = 20.0  # lenses for each one found; a pilot of Q1 gives 6, and tips 50 or more
MIN_LENSES = 10  # to count from
MAX_FOUND = 0.98

_AMBIGUOUS = (
    "Cannot count the lenses: {}, so the share of them that was found is unknown. Give one of: "
    "the `score` folder or column by which they were chosen; a column inclusion_prob, each "
    "subject's chance of being listed; --base-rate; or `--unlisted non-lens` if none was missed."
)


@dataclass(frozen=True)
class Design:
    rows: Labelled
    """What the likelihood is given."""
    total: Count | None = None
    """The survey's lenses, where ``rows`` cannot tell."""
    passed_over: float = 0.0
    """The evidence that lies in not having been graded."""


def ambiguous(cause: str) -> InputError:
    """The refusal of a truth table from which no count follows."""
    return InputError(_AMBIGUOUS.format(cause))


def design_of(
    z: Floats, sample: Sample, base_rate: float | None, count: Callable[[Bools], Count]
) -> Design:
    """The graded rows alone, unless they came from tips. ``count`` is a fit's, to given rows."""
    everyone = Labelled(z, np.nan_to_num(sample.truth), sample.weight, np.full(z.shape[1], -np.inf))
    graded, lenses = sample.graded, everyone.weight * everyone.truth
    if graded.all():
        return Design(everyone)
    total = None if base_rate is None else _stated(base_rate, everyone)
    plain = Design(everyone[graded], total)
    if not np.isin(everyone.truth, (0, 1)).all():
        return plain

    share, line = chance_of_grading(z, graded, sample.weight), fit_line(everyone)
    stated = np.full(share.size, np.nan) if sample.inclusion is None else sample.inclusion
    recorded = np.nansum((sample.weight / stated)[graded]) > COVERED * sample.weight.sum()
    suspect = graded & _suspects(share, stated, graded, recorded=bool(recorded))
    scattered = graded & (share < ALL_GRADED)
    place = _places(linear_log_odds(z, line), sample.weight * (share < ALL_GRADED))

    if tips.are_lenses_beside_random(place[scattered], everyone.truth[scattered]):
        if total is None and not (recorded and np.isfinite(stated[lenses > 0]).all()):
            raise ambiguous("the truth looks like known lenses beside random non-lenses")
        return _tipped(everyone, graded, scattered, total or _by_inclusion(lenses, stated))
    if total is not None:
        too_many = count(graded).low > 2 * total.best
        return _tipped(everyone, graded, scattered, total) if too_many else plain
    if tips.are_richer(plain.rows, suspect[graded], line):
        if lenses[~suspect].sum() >= MIN_LENSES:
            total = _at_least(count(graded & ~suspect), lenses.sum())
        elif recorded and np.isfinite(stated[lenses > 0]).all():
            total = _by_inclusion(lenses, stated)
        else:
            raise ambiguous("most of them were chosen by something other than these scores")
        return _tipped(everyone, graded, suspect, total)
    found = place[suspect & (lenses > 0)]
    unexplained = not recorded and found.size and tips.lean_on_scores(place[suspect], found)
    if unexplained and count(graded).best > MAX_LEAP * lenses.sum():
        raise ambiguous("the graded look like candidates that a search picked, and not a sample")
    return plain


def _suspects(share: Floats, stated: Floats, graded: Bools, *, recorded: bool) -> Bools:
    """Whose grade could be a tip, given the ``share`` graded among subjects that score alike."""
    if not recorded:
        return share.max() > SUSPECT * share
    if np.isnan(stated[graded]).any():  # The others are a sample of the whole survey.
        return np.isnan(stated)
    return (stated > SUSPECT * share) | ((stated == 1) & (share < ALL_GRADED))


def _tipped(everyone: Labelled, graded: Bools, tipped: Bools, total: Count) -> Design:
    """Where tips were at work, a subject is either a found lens or has been passed over."""
    lenses = everyone.weight * everyone.truth
    share_found = lenses[tipped].sum() / max(total.best - lenses[~tipped].sum(), 1e-9)
    passed_over = float(np.log1p(-min(share_found, MAX_FOUND)))
    against = np.where(graded & ~tipped, -np.inf, passed_over)
    return Design(replace(everyone, against=against), total, passed_over)


def _places(merit: Floats, weight: Floats) -> Floats:
    """The share of ``weight`` that ranks at or above each subject."""
    _, position = np.unique(-merit, return_inverse=True)
    return np.cumsum(np.bincount(position, weight))[position] / max(weight.sum(), 1e-9)


def _stated(base_rate: float, everyone: Labelled) -> Count:
    total, found = base_rate * everyone.weight.sum(), everyone.weight @ everyone.truth
    if total < found / 2:
        raise InputError(
            f"A base rate of {base_rate:g} makes {total:,.1f} lenses among these subjects, but "
            f"the truth lists {found:,.0f}. Correct --base-rate, or give only the graded rows."
        )
    return _around(max(total, found), max(total - found, 0), found)


def _by_inclusion(lenses: Floats, chance: Floats) -> Count:
    """Horvitz and Thompson's sum, with its variance."""
    weight, chance = lenses[lenses > 0], chance[lenses > 0]
    return _around(weight @ (1 / chance), weight**2 @ ((1 - chance) / chance**2), weight.sum())


def _around(best: float, variance: float, found: float) -> Count:
    reach = np.exp(NormalDist().inv_cdf((1 + LEVEL) / 2) * np.sqrt(variance) / best)
    return Count(float(max(best / reach, found)), float(best), float(best * reach))


def _at_least(total: Count, found: float) -> Count:
    """A log-normal ``total``, given that it is no less than the lenses ``found``."""
    ends = NormalDist().inv_cdf((1 + LEVEL) / 2)
    law = NormalDist(np.log(total.best), np.log(total.high / total.low) / (2 * ends) + 1e-3)
    below = min(law.cdf(np.log(found)), 0.999)
    levels = below + (1 - below) * np.array([1 - LEVEL, 1, 1 + LEVEL]) / 2
    return Count(*(float(max(np.exp(law.inv_cdf(level)), found)) for level in levels))
