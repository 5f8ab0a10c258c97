"""Which grades can be taken at face value, and what the likelihood is given for the others.

Let a lens have the chance ``c`` of being graded, and a non-lens with the same scores ``d``. A
choice by lot, or by the scores that we hold, has ``c = d`` and drops out of the likelihood. Any
other is a *tip*: a known lens, or the pick of a crowd that we are not given. Tips leave all
that they passed over with the evidence ``ln(1 - c)``, and only the survey's total can tell ``c``.

Grades that nothing vouches for are tips if they hold too many lenses. If they do not, they may
still be, so the count's interval reaches down to what the vouched grades alone would give.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.ensemble.counts import LEVEL, REACH, Count
from swap_ensemble.ensemble.labelled import Labelled, systematic_sample
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.vouching import (
    are_richer,
    bulk_of,
    lots_of,
    reach_the_bulk,
    suffice,
    vouched_for,
)
from swap_ensemble.errors import InputError

MAX_FOUND = 0.98  # of the lenses; no search finds all, and ln(1 - c) stays finite
IN_BULK = 0.3  # tuned on short tops of simulated and real searches, from 0.1 to 1
BULK_ROWS = 200  # stand for the bulk
RAGGED = 0.3  # of the graded, which a cut on another model's ranking leaves outside our tops
WIDEST = 10.0  # A total that is known no better than this factor sets no probability.


@dataclass(frozen=True)
class Design:
    rows: Labelled
    """What the likelihood is given."""
    total: Count | None = None
    """The survey's lenses, where ``rows`` cannot tell."""
    passed_over: float = 0.0
    """The evidence that lies in not having been graded."""
    fewest: float = np.inf
    """The low end of the count, if some of ``rows`` are tips after all."""
    least: float = 1.0
    """The share of the count that remains, if what looks like a lot favoured lenses."""


def ambiguous(cause: str) -> InputError:
    """The refusal of a truth table from which no count follows."""
    return InputError(
        f"Cannot count the lenses: {cause}, so the share of them that was found is unknown. Give "
        "one of: the `score` folder or column by which they were chosen; a column inclusion_prob, "
        "each subject's chance of being listed; --base-rate; `--unlisted non-lens` if none was "
        "missed; or `--chosen-by scores` if only these scores and chance chose them."
    )


def design_of(
    z: Floats, sample: Sample, base_rate: float | None, count: Callable[[Bools], Count]
) -> Design:
    """The graded rows alone, unless some are tips. ``count`` is a fit's, to the given rows."""
    graded, rows = sample.graded, Labelled.of(z, sample.truth, sample.weight)
    if graded.all():
        return Design(rows)
    found = float(np.nansum(sample.weight * sample.truth))
    total = None if base_rate is None else _stated(base_rate * sample.weight.sum(), found)
    vouched, least = vouched_for(z, sample)
    rest, recorded = graded & ~vouched, ~np.isnan(lots_of(sample))
    if total:
        vouched = vouched & (least == 1)
        if (vouched == graded).all() or count(graded).low < total.best:
            return Design(rows[graded], total)
    elif vouched.any() and not sample.truth[rest].any():
        return replace(at_face_value(z, sample), least=least)
    elif not recorded[rest].any() and (least < 1 or suffice(sample.truth[vouched])):
        is_lot, is_cut = reach_the_bulk(z, sample), rest.sum() <= RAGGED * graded.sum()
        if (is_lot or is_cut or least < 1) and not are_richer(rows[rest], rows[vouched]):
            # A top, with ever fewer grades down to the bulk, is a pilot that has lost its record.
            fewest = np.inf if is_lot and not recorded.any() else count(vouched).low
            return replace(at_face_value(z, sample), fewest=fewest, least=least)
    total = total or _surer_total(sample, vouched & (least == 1), count, found)

    sure = float(np.nansum((sample.weight * sample.truth)[vouched]))
    passed_over = float(np.log1p(-min((found - sure) / max(total.best - sure, 1e-9), MAX_FOUND)))
    against = np.where(vouched, -np.inf, passed_over)
    everyone = replace(rows, truth=np.nan_to_num(rows.truth), against=against)
    return Design(everyone, total, passed_over)


def at_face_value(z: Floats, sample: Sample) -> Design:
    """The graded rows and, if they never reach the bulk, our prior that it holds few lenses.

    A top alone can look flat, as if the classifiers were useless. The prior on the bulk's lenses is
    exponential, with a mean of ``IN_BULK`` for each one found. It enters as imagined non-lenses.
    """
    graded = Labelled.of(z, sample.truth, sample.weight)[sample.graded]
    if reach_the_bulk(z, sample):
        return Design(graded)
    bulk = np.flatnonzero(bulk_of(z, sample.weight) & ~sample.graded)
    order = np.argsort(np.nansum(z[:, bulk], axis=0))
    kept, chance = systematic_sample(sample.weight[bulk], order, BULK_ROWS)
    weight = sample.weight[bulk[kept]] / chance / (IN_BULK * graded.weight @ graded.truth)
    return Design(
        graded + Labelled.of(z[:, bulk[kept]], np.zeros(kept.size), weight, observed=False)
    )


def _stated(total: float, found: float) -> Count:
    if total < found / 2:
        raise InputError(
            f"The base rate makes {total:,.1f} lenses among these subjects, but the truth lists "
            f"{found:,.0f}. Correct --base-rate, or give only the graded rows."
        )
    stated = _around(max(total, found), max(total - found, 0))
    return stated._replace(low=max(stated.low, found))


def _surer_total(
    sample: Sample, vouched: Bools, count: Callable[[Bools], Count], found: float
) -> Count:
    """The surer of two totals: by the recorded chances, and by the grades that are no tips."""
    totals = [*_by_inclusion(sample), *([count(vouched)] if suffice(sample.truth[vouched]) else [])]
    total = min(totals, key=lambda each: each.high / each.low, default=None)
    if total is None or (total := _at_least(total, found)).high > WIDEST * total.low:
        raise ambiguous(
            "the graded were chosen by something other than these scores, as are a crowd's picks, "
            "or known lenses beside random non-lenses"
        )
    return total


def _by_inclusion(sample: Sample) -> Iterator[Count]:
    """Horvitz and Thompson's sum of ``1 / chance`` over the lenses, if chances are on record.

    Where the lenses' chances differ, the upper end allows for one more at the lowest chance of
    all (Fay and Feuer 1997).
    """
    chance = lots_of(sample)
    if (lenses := (sample.truth > 0) & ~np.isnan(chance)).any():
        stands_for = sample.weight[lenses] / chance[lenses]
        best, variance = stands_for.sum(), np.sum(stands_for**2 * (1 - chance[lenses]))
        alike = np.ptp(chance[lenses]) == 0 and chance[lenses][0] < 1
        unseen = 0 if alike else 1 / np.nanmin(chance)
        high = _around(best + unseen, variance + unseen**2).high
        yield _around(best, variance)._replace(high=high)


def _around(best: float, variance: float) -> Count:
    reach = np.exp(REACH * np.sqrt(variance) / best)
    return Count(float(best / reach), float(best), float(best * reach))


def _at_least(total: Count, found: float) -> Count:
    """A log-normal ``total``, given that it is no less than the lenses ``found``."""
    if total.low >= found:
        return total
    law = NormalDist(np.log(total.best), np.log(total.high / total.low) / (2 * REACH) + 1e-3)
    below = min(law.cdf(np.log(found)), 0.999)
    levels = below + (1 - below) * np.array([1 - LEVEL, 1, 1 + LEVEL]) / 2
    return Count(*(float(max(np.exp(law.inv_cdf(level)), found)) for level in levels))
