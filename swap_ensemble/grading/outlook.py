"""Which grade to expect of a subject, from the evidence that came before its graders' votes.

That evidence is the campaign's log-odds ``L``, and the ``shift`` in the expected grade that any
refinement votes made. The grade follows an ordered logit::

    x = level + slope * L + far * min(L - FAR, 0) + weight * shift
    P(A, B or C) = expit(x + gap_C),   P(A or B) = expit(x),   P(A) = expit(x - gap_A)

but for a ``hidden`` share of subjects, which are lenses of which no ranking knows. The grade then
sets the appearance, as in ``ordered``. The eight numbers are all fitted to the votes, the error
that graders share included. Who was looked at, and how often, depends only on what this likelihood
is given, and so does not bias it.
"""

from typing import NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Floats, expit, logit
from swap_ensemble.grading.ordered import appearances
from swap_ensemble.grading.scale import IS_LENS

SUREST = 4.0  # log-odds; no evidence but the graders' makes a lens surer than this
FAR = -6.0  # log-odds, below which few subjects are looked at, and the slope may differ
FURTHEST = 4.5  # standard deviations from its prior's mean that a number may lie


class Numbers(NamedTuple):
    level: float
    slope: float
    far: float
    weight: float
    log_gap_c: float
    log_gap_a: float
    hidden_log_odds: float
    shared: float


# Assumed: the normal priors. That of the last is with the model of the graders.
USUAL = np.array(Numbers(0.0, 1.0, 0.0, 1.0, 0.3, 0.3, float(logit(1e-6)), 0.0))
WIDTHS = np.array(Numbers(1.5, 0.2, 0.15, 0.7, 0.7, 0.7, 3.0, 1.0))
# Where the level is far too low, or many lenses are hidden, the cost is flat around the usual
# numbers: every A passes for a slip. So the fit sets out from the best of these.
STARTS = np.array(
    [[0] * 8, Numbers(4, -2, 0, 0, 0, 0, 0, 0), Numbers(0, 0, 0, 0, 0, 0, 3.5, 0)], float
)


class Looks(NamedTuple):
    """A row for each subject."""

    evidence: Floats
    """``L`` and ``shift``."""
    likelihood: Floats
    """Of its votes, by appearance."""


class Outlook(NamedTuple):
    surprise: Floats = np.zeros(USUAL.size)
    """The ``Numbers``, in standard deviations of their priors."""

    @classmethod
    def fit(cls, looks: Looks) -> Self:
        """The most probable numbers."""
        from scipy.optimize import minimize

        def cost(surprise: Floats) -> float:
            return surprise @ surprise / 2 - cls(surprise)._fits(looks).sum()

        bounds = [(-FURTHEST, FURTHEST)] * USUAL.size
        return cls(minimize(cost, min(STARTS, key=cost), bounds=bounds, options={"ftol": 1e-7}).x)

    def draws(self, looks: Looks, size: int, rng: np.random.Generator) -> list[Self]:
        """From the normal posterior around this fitted outlook, by the votes' information."""
        from scipy.optimize import approx_fprime

        pulls = approx_fprime(self.surprise, lambda near: type(self)(near)._fits(looks), 1e-6)
        pulls = pulls.reshape(-1, USUAL.size)
        covariance = np.linalg.inv(np.eye(USUAL.size) + pulls.T @ pulls)
        near = rng.multivariate_normal(self.surprise, covariance, size, method="cholesky")
        return [*map(type(self), near)]

    @property
    def numbers(self) -> Numbers:
        return Numbers(*(USUAL + WIDTHS * self.surprise))

    def grades(self, evidence: Floats) -> Floats:
        """The chance of each grade, a row for each subject."""
        log_odds, shift = evidence.T
        of = self.numbers
        x = of.level + of.slope * np.minimum(log_odds, SUREST) + of.weight * shift
        x += of.far * np.minimum(log_odds - FAR, 0)
        gaps = np.array([np.exp(of.log_gap_c), 0, -np.exp(of.log_gap_a)])
        ordered = -np.diff(expit(x + gaps[:, np.newaxis]), axis=0, prepend=1, append=0)
        hidden = expit(of.hidden_log_odds)
        return (1 - hidden) * ordered.T + hidden * IS_LENS / IS_LENS.sum()

    @property
    def appearances(self) -> Floats:
        """The chance of each appearance, for each grade."""
        return appearances(self.numbers.shared)

    def joint(self, looks: Looks) -> Floats:
        """The chance of each grade together with the subject's votes."""
        return self.grades(looks.evidence) * (looks.likelihood @ self.appearances.T)

    def _fits(self, looks: Looks) -> Floats:
        return np.log(self.joint(looks).sum(axis=1))
