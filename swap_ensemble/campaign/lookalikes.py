"""How many of the subjects that look like lenses are lenses.

Votes can only tell what is *lens-like*: a lens, or something that fools most people. The share of
those that experts would pass rises with the prior log-odds ``f`` and with the appeal ``x``::

    P(lens) = P(lens-like) q,    logit q = c0 + c1 (f - mean f) + c2 x

Grades fit ``c``. Without grades, given priors set ``c0``, if the votes bear their level out.
"""

import math
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit
from swap_ensemble.ensemble.logistic import covariance_of, regress

# The usual c, from grades on simulated Q1 skies, and how far it may lie from that.
USUAL, WIDTHS = np.array([0.0, 0.35, 0.5]), np.array([2.0, 0.15, 0.5])
FEWEST_GRADED = 10  # lens-like subjects; derived: fewer leave q in doubt by more than a third
# Euclid Q1 had about as many grade C as grade A and B: two lens-like subjects for each lens.
MOST_PER_LENS = 3.5  # With more, or fewer than one, it is the priors that are wrong.
LINE_POINTS = 200_000  # subjects enough to fix two numbers
CONVINCING = 3.0  # standard deviations


class Looks(NamedTuple):
    """What ``q`` depends on, for each subject."""

    prior: Floats
    evidence: Floats
    appeal: Floats
    """Its mean if the subject is lens-like, in standard deviations of those that are."""
    appeal_variance: Floats

    @classmethod
    def unseen(cls, prior: Floats) -> "Looks":
        return cls(prior, np.zeros(1), np.zeros(1), np.ones(1))


class LensShare(NamedTuple):
    """The fitted ``c``."""

    coefficients: Floats
    centre: float
    variance: float
    """Of ``c0``."""

    @classmethod
    def from_grades(cls, looks: Looks, is_lens: Bools) -> "LensShare | None":
        """None where the grades are too few to tell, or could be just a list of known lenses."""
        log_odds, precision = looks.prior + looks.evidence, np.diag(WIDTHS**-2)
        lens_like = np.where(is_lens, 1.0, expit(log_odds))
        if lens_like.sum() < FEWEST_GRADED or is_lens.all():
            return None
        # A non-lens tells of q only as far as it is lens-like.
        evidence = np.where(is_lens, np.inf, -np.logaddexp(0, log_odds))
        share = cls(USUAL, float(np.average(looks.prior, weights=lens_like)), 0.0)
        for _ in range(2):  # The design depends a little on c2.
            arguments = (
                np.stack(share._columns(looks), 1),
                evidence,
                np.ones(is_lens.size),
                precision,
            )
            share = share._replace(coefficients=regress(*arguments, mean=USUAL))
        return share._replace(variance=float(covariance_of(*arguments, share.coefficients)[0, 0]))

    @classmethod
    def from_priors(cls, looks: Looks, given: Floats) -> "LensShare | None":
        """The share at which these subjects hold as many lenses as their ``given`` priors say."""
        lens_like = expit(looks.prior + looks.evidence)
        expected, found = expit(given).sum(), lens_like.sum()
        doubt = CONVINCING * math.sqrt(expected + 1)
        if not expected - doubt < found < MOST_PER_LENS * expected + doubt:
            return None
        if found < expected + doubt:
            return ALL_LENSES
        if expected < FEWEST_GRADED:
            return None
        centre, variance = np.average(looks.prior, weights=lens_like), 1 / expected
        share = cls(USUAL.copy(), float(centre), variance / (1 - expected / found) ** 2)
        for step in 4.0 / 2 ** np.arange(12):  # Bisection, to a thousandth.
            too_few = lens_like @ expit(share.log_odds(looks)) < expected
            share.coefficients[0] += step if too_few else -step
        return share

    def log_odds(self, looks: Looks) -> Floats:
        """``logit q``, averaged over what the appeal may be."""
        if self is ALL_LENSES:
            return np.array(np.inf)
        level, prior, appeal = self._columns(looks)
        return (
            self.coefficients[0] * level
            + self.coefficients[1] * prior
            + self.coefficients[2] * appeal
        )

    def as_line(self, prior: Floats) -> tuple[float, float]:
        """The level and slope that best turn priors of being lens-like into those of a lens."""
        prior = prior[:: 1 + prior.size // LINE_POINTS]
        prob = expit(both(prior, self.log_odds(Looks.unseen(prior))))
        design = np.tile(np.column_stack([np.ones(prior.size), prior]), (2, 1))
        evidence, weight = np.repeat([np.inf, -np.inf], prior.size), np.append(prob, 1 - prob)
        level, slope = regress(design, evidence, weight, np.diag([0.01, 1]), mean=np.array([0, 1]))
        return float(level), float(slope)

    def _columns(self, looks: Looks) -> tuple[Floats, Floats, Floats]:
        # The mean of a logistic over a normal is near a flatter logistic (MacKay 1992).
        flat = 1 / np.sqrt(1 + np.pi / 8 * self.coefficients[2] ** 2 * looks.appeal_variance)
        return flat, flat * (looks.prior - self.centre), flat * looks.appeal


ALL_LENSES = LensShare(np.array([np.inf, 0.0, 0.0]), 0.0, 0.0)


def both(first: Floats, second: Floats) -> Floats:
    """The log-odds of two independent events together.

    >>> both(np.array([0.0, -900.0]), np.array(0.0)).round(3)
    array([  -1.099, -900.693])
    """
    if np.isposinf(second).all():
        return first.copy()
    low, high = np.minimum(first, second), np.maximum(first, second)
    with np.errstate(over="ignore"):
        return low - np.log1p(np.exp(low - high) + np.exp(-high))
