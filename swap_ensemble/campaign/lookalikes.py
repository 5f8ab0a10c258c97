"""How many of the subjects that look like lenses are lenses.

Votes can only tell what is *lens-like*: a lens, or something that fools most people. The share of
those that experts would pass rises with the networks' opinion ``f`` and with the appeal ``x``::

    P(lens) = P(lens-like) q,    logit q = c0 + c1 (f - mean f) + c2 x

Grades fit ``c``. Without grades, given priors stand in for them, if the votes bear their level out.
"""

import math
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.ensemble.logistic import regress

USUAL = np.array([0.0, 0.5, 0.5])
WIDTHS = np.array([2.0, 0.3, 0.7])
MOST_PER_LENS = 3.5
CONVINCING = 3.0


class Looks(NamedTuple):
    """What ``q`` depends on, for each subject."""

    prior: Floats
    evidence: Floats
    appeal: Floats
    """Its mean if the subject is lens-like, in standard deviations of those that are."""
    appeal_variance: Floats

    def of(self, rows: np.ndarray) -> "Looks":
        return Looks(*(each[rows] for each in self))

    def unseen(self) -> "Looks":
        return Looks(self.prior, np.zeros(1), np.zeros(1), np.ones(1))


class LensShare(NamedTuple):
    coefficients: Floats
    centre: float

    @classmethod
    def from_grades(cls, looks: Looks, is_lens: np.ndarray) -> "LensShare":
        """A non-lens tells of ``q`` only as far as it is lens-like."""
        log_odds = looks.prior + looks.evidence
        share = cls(USUAL, float(np.average(looks.prior, weights=expit(log_odds) + 1e-12)))
        evidence = np.where(is_lens, np.inf, -np.logaddexp(0, log_odds))
        for _ in range(3):
            fitted = regress(
                share._design(looks),
                evidence,
                np.ones(evidence.size),
                np.diag(WIDTHS**-2),
                mean=USUAL,
            )
            share = share._replace(coefficients=fitted)
        return share

    @classmethod
    def from_priors(cls, looks: Looks, given: Floats) -> "LensShare | None":
        """The share at which these subjects hold as many lenses as their ``given`` priors say."""
        prob, lens_like = expit(given), expit(looks.prior + looks.evidence)
        expected, found = prob.sum(), lens_like.sum()
        doubt = CONVINCING * math.sqrt(expected + 1)
        if not expected / 1.5 - doubt < found < MOST_PER_LENS * expected + doubt:
            return None
        if found < expected + doubt:
            return ALL_LENSES
        share = cls(USUAL.copy(), float(np.average(looks.prior, weights=lens_like)))
        for step in 4.0 / 2 ** np.arange(12):
            share.coefficients[0] += step * np.sign(
                expected - lens_like @ expit(share.log_odds(looks))
            )
        return share

    def log_odds(self, looks: Looks) -> Floats:
        """``logit q``, averaged over what the appeal may be."""
        return self._design(looks) @ self.coefficients

    def lens_log_odds(self, looks: Looks, change: Floats | float = 0.0) -> Floats:
        """The log-odds of a lens, with ``change`` added to those of being lens-like."""
        lens_like = looks.prior + looks.evidence + change
        if self is ALL_LENSES:
            return lens_like
        share = self.log_odds(looks)
        return -np.logaddexp(np.logaddexp(-lens_like, -share), -lens_like - share)

    def _design(self, looks: Looks) -> Floats:
        # The mean of a logistic over a normal is near a flatter logistic (MacKay 1992).
        flattening = np.sqrt(1 + np.pi / 8 * self.coefficients[2] ** 2 * looks.appeal_variance)
        columns = np.broadcast_arrays(1.0, looks.prior - self.centre, looks.appeal)
        return np.stack(columns, axis=1) / flattening[:, np.newaxis]


ALL_LENSES = LensShare(np.array([40.0, 0.0, 0.0]), 0.0)
