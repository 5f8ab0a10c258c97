"""Which grade to expect of a subject, from the evidence that came before its graders' votes.

The grade follows an ordered logit in ``x``. That is the campaign's log-odds ``L``, with a level of
its own, and a slope of its own between each pair of ``KNOTS``::

    P(A, B or C) = expit(x + gap_C),   P(A or B) = expit(x),   P(A) = expit(x - gap_A)

but for a ``hidden`` share of subjects, which are lenses of which no ranking knows. The grade then
sets the appearance, as in ``ordered``. All the numbers are fitted to the votes, the error that
graders share included. Who was looked at, and how often, depends only on what this likelihood is
given, and so does not bias it.

Refinement votes tell of ``h``, the grade that the refiners would agree on::

    P(A or B | L, h) = expit(c + weight * h)

with ``c`` such that the mean over ``h``, at that ``L``, is still ``expit(x)``. So what ``L``
foresaw counts for nothing.
"""

from typing import NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Floats, expit, logit
from swap_ensemble.grading.em import normalised
from swap_ensemble.grading.ordered import SHARED, WORTH, appearances
from swap_ensemble.grading.scale import IS_LENS

KNOTS = np.array([-np.inf, -6.0, -3.0, 0.0, 4.0])  # log-odds; past the last, no lens is surer
FURTHEST = 4.5  # standard deviations from its prior's mean that a number may lie
STEPS = 8  # of the search for c, each of which takes off at least a third of its error

# Assumed: the mean and width of each number's normal prior.
PRIORS = {
    "level": (0.0, 1.5),
    "hidden_log_odds": (float(logit(1e-6)), 3.0),
    "weight": (1.5, 1.0),
    "log_gap_c": (0.3, 0.7),
    "log_gap_a": (0.3, 0.7),
    "log_shared": (float(np.log(SHARED)), 0.5),
    "offset": (0.0, 0.1),  # grades by which the whole panel is generous
    **{f"slope_{stretch}": (1.0, 0.25) for stretch in range(KNOTS.size - 1)},
}
USUAL, WIDTHS = np.array([*PRIORS.values()]).T
# Where the level is far too low, or many lenses are hidden, the cost is flat around the usual
# numbers: every A passes for a slip. So the fit may also set out with either of those high.
STARTS = [np.zeros(USUAL.size), *4 * np.eye(USUAL.size)[:2]]


class Looks(NamedTuple):
    """A row for each subject."""

    log_odds: Floats
    likelihood: Floats
    """Of its votes, by appearance."""
    refined: Floats | None = None
    """The chance of each ``h`` after refinement, and before: of shape (2, n_subjects, 4)."""


class Outlook(NamedTuple):
    surprise: Floats = np.zeros(USUAL.size)
    """The numbers of ``PRIORS``, in standard deviations from their means."""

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
    def numbers(self) -> dict[str, float]:
        return dict(zip(PRIORS, USUAL + WIDTHS * self.surprise, strict=True))

    def grades(self, log_odds: Floats, refined: Floats | None = None) -> Floats:
        """The chance of each grade, a row for each subject."""
        of = self.numbers
        slopes = np.array([value for name, value in of.items() if name.startswith("slope")])
        stretches = log_odds.clip(KNOTS[:-1, np.newaxis], KNOTS[1:, np.newaxis])
        x = of["level"] + slopes @ (stretches - np.minimum(KNOTS[1:, np.newaxis], 0))
        if refined is not None:
            x = _after_refinement(x, of["weight"], *refined)
        gaps = np.array([np.exp(of["log_gap_c"]), 0, -np.exp(of["log_gap_a"])])
        ordered = -np.diff(expit(x + gaps[:, np.newaxis]), axis=0, prepend=1, append=0)
        hidden = expit(of["hidden_log_odds"])
        return (1 - hidden) * ordered.T + hidden * IS_LENS / IS_LENS.sum()

    @property
    def appearances(self) -> Floats:
        """The chance of each appearance, for each grade."""
        return appearances(np.exp(self.numbers["log_shared"]), self.numbers["offset"])

    def joint(self, looks: Looks) -> Floats:
        """The chance of each grade together with the subject's votes."""
        return self.grades(looks.log_odds, looks.refined) * (looks.likelihood @ self.appearances.T)

    def prob(self, looks: Looks) -> Floats:
        """That each subject is a lens, on all the evidence."""
        return normalised(self.joint(looks)) @ IS_LENS

    def belief(self, looks: Looks) -> tuple[Floats, Floats]:
        """The chance of the votes together with each appearance: as a lens, and as none."""
        grades = self.grades(looks.log_odds, looks.refined)
        lens, other = (grades[:, kind] @ self.appearances[kind] for kind in (IS_LENS, ~IS_LENS))
        return looks.likelihood * lens, looks.likelihood * other

    def _fits(self, looks: Looks) -> Floats:
        return np.log(self.joint(looks).sum(axis=1))


def _after_refinement(x: Floats, weight: float, after: Floats, before: Floats) -> Floats:
    steps = np.exp(weight * WORTH)[:, np.newaxis]

    def log_odds(c: Floats, chances: Floats) -> Floats:
        odds = np.exp(c.clip(-200, 200)) * steps
        others = chances.T / (1 + odds)
        return np.log((others * odds).sum(axis=0) / others.sum(axis=0))

    c = x - weight * before @ WORTH
    for _ in range(STEPS):
        c += x - log_odds(c, before)
    return x + log_odds(c, after) - log_odds(c, before)
