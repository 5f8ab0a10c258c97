"""The cut on ``prob`` that gives a sample of a stated purity or completeness.

With ``c`` an object's chance of being a lens (see ``chances``), the sample ``S`` has::

    purity = sum_S c / |S|,    completeness = sum_S c / sum_all c

This holds only as far as the probabilities are calibrated, and count real lenses.
"""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit, logit
from swap_ensemble.ensemble.counts import LEVEL, CountErrors, banded
from swap_ensemble.errors import InputError

NO_ROWS = banded(np.empty(0))
REACH = NormalDist().inv_cdf((1 + LEVEL) / 2)
"""Of an interval, in standard deviations."""


class Share(NamedTuple):
    """A purity or a completeness, inside its interval if it has one."""

    best: float
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Cut:
    """The sample is the objects whose ``prob`` is at least ``threshold``."""

    threshold: float
    n_objects: int
    purity: Share | None = None
    completeness: Share | None = None
    level: float = LEVEL
    """Of the intervals."""

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            name: {end: None if np.isnan(x) else x for end, x in value._asdict().items()}
            if isinstance(value, Share)
            else value
            for name, value in vars(self).items()
        }


def chances(objects: pd.DataFrame) -> Floats:
    """Each object's ``prob_graded`` or, without that, its ``is_lens``, or else its ``prob``."""
    graded = _graded(objects)
    return np.where(np.isnan(graded), objects["prob"].to_numpy(float), graded)


def choose_cut(
    objects: pd.DataFrame,
    *,
    purity: float | None = None,
    completeness: float | None = None,
    min_prob: float | None = None,
    errors: CountErrors | None = None,
    rest: Floats = NO_ROWS,
    total: float | None = None,
) -> Cut:
    """The largest sample so pure, the smallest so complete, or that from ``min_prob`` up.

    ``objects`` has ``prob`` and, if any are graded, ``is_lens`` (1, 0 or NaN) or ``prob_graded``.
    A model's ``count_errors_`` add intervals. ``rest`` is what ``banded`` gives for objects that
    rank below all of these. ``total`` is the lenses in the survey, if that is known otherwise.

    >>> cut = choose_cut(pd.DataFrame({"prob": [1.0, 0.75, 0.25]}), purity=0.8)
    >>> cut.threshold, cut.purity.best, cut.completeness.best
    (0.75, 0.875, 0.875)
    """
    given = [each for each in (purity, completeness, min_prob) if each is not None]
    if len(given) != 1 or not 0 <= given[0] <= 1:
        raise InputError("Give one of a purity, a completeness or a lowest prob, from 0 to 1.")
    objects = objects.dropna(subset="prob").sort_values("prob", ascending=False)
    prob = objects["prob"].to_numpy(float)
    truth = _graded(objects)
    ungraded = np.isnan(truth)
    shift = errors.passed_over if errors and not ungraded.all() else 0.0
    log_odds = logit(prob.clip(1e-300, 1 - 1e-16)) + shift
    rest = rest * np.c_[[np.exp(shift), 1, 1]]  # Down there, a probability is its odds.
    lenses = np.cumsum(np.where(ungraded, expit(log_odds) if shift else prob, truth))
    if total is None:
        total = lenses[-1] + rest[0].sum() if prob.size else 0
    if not total > 0:
        raise InputError("No object has a chance of being a lens. Check the ranking and grades.")
    sizes = np.flatnonzero(np.append(np.diff(prob) < 0, True)) + 1  # No cut can split a tie.
    pure, complete = lenses[sizes - 1] / sizes, (lenses[sizes - 1] / total).clip(max=1)
    if purity is not None:
        choice = _reaching(pure, purity, "pure")[-1]
    elif completeness is not None:
        choice = _reaching(complete, completeness, "complete")[0]
    elif (choice := int(np.sum(prob[sizes - 1] >= given[0])) - 1) < 0:
        return Cut(given[0], 0)
    size = int(sizes[choice])
    shares = [Share(float(pure[choice])), Share(float(complete[choice]))]
    if errors:
        rng = np.random.default_rng(0)
        common = rng.normal(size=len(errors.factors)) / REACH
        inside, outside = (
            _settled(objects[rows][~ungraded[rows]], common, rng)
            + _drawn(banded(log_odds[rows][ungraded[rows]]) + more, errors, rng)
            for rows, more in ((slice(size), NO_ROWS), (slice(size, None), rest))
        )
        draws = (inside / size, inside / np.maximum(inside + outside, 1))
        shares = [_within(share.best, drawn) for share, drawn in zip(shares, draws, strict=True)]
    threshold = quotable(float(prob[size - 1]), prob) if min_prob is None else min_prob
    return Cut(threshold, size, shares[0], shares[1])


def quotable(threshold: float, prob: Floats) -> float:
    """``threshold`` rounded down to the fewest digits, from two, that keep the same sample.

    >>> quotable(0.56687, np.array([0.9, 0.56687, 0.5612]))
    0.566
    """
    below = prob[prob < threshold].max(initial=-1)
    exact = Decimal(repr(threshold))
    shorter = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(2, 18))
    return next(each for each in shorter if each > below)


def _graded(objects: pd.DataFrame) -> Floats:
    given = objects.reindex(columns=["prob_graded", "is_lens"]).to_numpy(float, na_value=np.nan)
    return np.where(np.isnan(given[:, 0]), given[:, 1], given[:, 0])


def _reaching(shares: Floats, wanted: float, quality: str) -> list[int]:
    if not (found := np.flatnonzero(shares >= wanted - 1e-12).tolist()):
        raise InputError(
            f"No cut is {100 * wanted:g}% {quality}. The best is {shares.max():.1%}; ask for less."
        )
    return found


def _drawn(bands: Floats, errors: CountErrors, rng: np.random.Generator) -> Floats:
    """The lenses among what was ``banded``, under each draw of the model's error."""
    subjects = bands[2]
    chance = (errors.drawn(bands) / np.maximum(subjects, 1)).clip(0, 1)
    return rng.binomial(subjects.astype(np.int64), chance).sum(axis=1).astype(float)


def _settled(graded: pd.DataFrame, common: Floats, rng: np.random.Generator) -> Floats:
    """Draws of the lenses among graded objects.

    Their chances err together: a ``common`` of -1 or 1 puts each at that end of its interval.
    """
    chance = _graded(graded)
    ends = graded.reindex(columns=["graded_prob_low", "graded_prob_high"]).to_numpy(float)
    down, up = np.nansum(np.abs(ends - np.c_[chance]), axis=0)
    mean = chance.sum() + common * np.where(common < 0, down, up)
    return rng.normal(mean, np.sqrt(chance @ (1 - chance))).clip(0, chance.size)


def _within(best: float, drawn: Floats) -> Share:
    low, high = np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Share(best, min(float(low), best), max(float(high), best))
