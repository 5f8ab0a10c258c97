"""What further looks by experts are worth, where other evidence bears on a subject too.

A subject is *confirmed* when at least two experts have voted, and their votes alone make a lens
likelier than not. The other evidence only says what to expect of the next ``k`` looks::

    value = confirmed * (P(lens) - FALSE_COST * P(no lens))
    worth = max over k of (E[value after k more looks] - value now) / k

Taking the highest worth first is the greedy rule for a knapsack of looks.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Floats, Ints, expit
from swap_ensemble.grading.em import Ballots, normalised, softmax
from swap_ensemble.grading.ordered import APPEARANCE, Appearances, Types, solve_ordered
from swap_ensemble.grading.panel import LENS, MIN_VOTES
from swap_ensemble.grading.scale import GRADES

# Tuned on simulated skies: lenses given up to keep one non-lens out. At 1 the catalogue is a point
# purer and 2.5% shorter; at 0.25 it is four points less pure, for 0.6% more lenses.
FALSE_COST = 0.5
FURTHEST = 6  # looks ahead
IS_LENS = np.arange(len(GRADES)) >= LENS

# Assumed: priors on ``Outlook``'s slope, its level, and the logarithms of its two gaps.
USUAL = np.array([1.0, 0.0, 0.3, 0.3])
WIDTHS = np.array([0.2, 1.5, 0.7, 0.7])
SUREST = 4.0  # log-odds; no evidence but the experts' makes a lens surer than this
# Assumed: a log-normal prior on the share of subjects that are lenses of which no ranking knows.
HIDDEN, HIDDEN_SD = 1e-6, 3.0


@dataclass(frozen=True)
class Graders:
    """The model of ``consensus``, kept so that it can weigh looks that came after its fit."""

    ids: pd.Index
    confusion: Floats
    """By grader, answer and appearance. The last row is the mean, which serves for a newcomer."""
    joint: Floats
    """By grade and appearance."""

    @classmethod
    def fit(cls, looks: pd.DataFrame, shared: float) -> Self:
        """``looks`` has ``subject_id``, ``volunteer_id`` and ``answer``, from X = 0 to A = 3."""
        subject = pd.factorize(looks["subject_id"], sort=True)[0]
        grader, ids = pd.factorize(looks["volunteer_id"], sort=True)
        if looks.empty:
            nothing = np.zeros((1, len(GRADES), APPEARANCE.size))
            population = Appearances(Ballots(None, len(GRADES)), subject, shared)
            return cls(ids, Types()(nothing), population.joint(population.parameters))
        ballots = Ballots.of(subject, grader, looks["answer"].to_numpy(), len(GRADES))
        _, joint, confusion = solve_ordered(ballots, np.full(subject.max() + 1, -1), shared)
        return cls(ids, np.vstack([confusion, confusion[grader].mean(0, keepdims=True)]), joint)

    def likelihood(self, looks: pd.DataFrame, ids: pd.Index) -> Floats:
        """Of the looks at each of ``ids``, by appearance and up to a factor."""
        logs = np.zeros((ids.size, APPEARANCE.size))
        chance = self.confusion[self.ids.get_indexer(looks["volunteer_id"]), looks["answer"]]
        np.add.at(logs, ids.get_indexer(looks["subject_id"]), np.log(chance))
        return softmax(logs)

    def letters(self, likelihood: Floats) -> NDArray[np.str_]:
        """The median grade on the votes alone."""
        below = normalised(likelihood @ self.joint.T).cumsum(axis=1)
        return np.array(GRADES)[(below > 0.5).argmax(axis=1)]

    @property
    def appearances(self) -> Floats:
        """The chance of each appearance, for each grade."""
        return normalised(self.joint)

    @property
    def lean(self) -> Floats:
        """``likelihood @ lean`` is positive where the votes alone make a lens likelier than not."""
        return np.where(IS_LENS, 1, -1) @ self.joint

    def outcomes(self, n_looks: int) -> Floats:
        """The chance of each tally of so many answers by the mean grader, at each appearance."""
        answers = range(len(GRADES))
        return np.array(
            [
                factorial(n_looks)
                / prod(factorial(tally.count(answer)) for answer in answers)
                * self.confusion[-1, tally].prod(axis=0)
                for tally in combinations_with_replacement(answers, n_looks)
            ]
        )


class Outlook(NamedTuple):
    """Which grade to expect at a campaign's log-odds ``L``, by an ordered logit::

    P(A or B) = expit(x),   P(A) = expit(x - gap_A),   P(A, B or C) = expit(x + gap_C)

    with ``x = slope * L + level``.
    """

    parameters: Floats = USUAL

    @classmethod
    def fit(cls, log_odds: Floats, likelihood: Floats) -> Self:
        """``likelihood`` is that of each subject's looks, by grade."""
        from scipy.optimize import minimize

        def cost(surprise: Floats) -> float:
            evidence = (cls(USUAL + WIDTHS * surprise).grades(log_odds) * likelihood).sum(axis=1)
            return surprise @ surprise / 2 - np.log(evidence).sum()

        # Where the level is far too low, the cost is flat: every A passes for an expert's slip.
        start = min(np.zeros(USUAL.size), np.array([-2.0, 4.0, 0, 0]), key=cost)
        best = minimize(cost, start, bounds=[(-4.5, 4.5)] * USUAL.size).x
        return cls(USUAL + WIDTHS * best)

    def lens_log_odds(self, log_odds: Floats) -> Floats:
        return self.parameters[0] * np.minimum(log_odds, SUREST) + self.parameters[1]

    def grades(self, log_odds: Floats) -> Floats:
        """The chance of each grade, a row for each subject."""
        gap_c, gap_a = np.exp(self.parameters[2:])
        at_least = expit(self.lens_log_odds(log_odds)[:, np.newaxis] + [gap_c, 0, -gap_a])
        return -np.diff(at_least, prepend=1, append=0)


def hidden_share(grades: Floats, likelihood: Floats) -> float:
    """The likeliest share ``h`` of subjects that are lenses beyond the expected ``grades``::

        P(looks) = (1 - h) sum_g grades[g] likelihood[g] + h P(looks | A or B)

    The rows are subjects that were looked at by chance, and the columns grades.
    """
    shares = np.geomspace(HIDDEN, 0.5, 200)
    expected, if_lens = (grades * likelihood).sum(axis=1), likelihood[:, IS_LENS].mean(axis=1)
    fit = np.log1p(np.outer(shares, if_lens / expected - 1)).sum(axis=1)
    return float(shares[np.argmax(fit - (np.log(shares / HIDDEN) / HIDDEN_SD) ** 2 / 2)])


class Plans(NamedTuple):
    """Where each subject stands, and the number of further looks that pays best."""

    confirmed: Bools
    prob: Floats
    """That it is a lens, on all the evidence."""
    worth: Floats
    n_looks: Ints
    lenses: Floats
    """The true lenses that those looks are expected to add to the confirmed ones."""


def plan_looks(
    graders: Graders, likelihood: Floats, grades: Floats, n_votes: Ints, max_votes: int
) -> Plans:
    """Rows are subjects: of ``likelihood`` by appearance, and of the prior ``grades``."""
    lens, other = (
        likelihood * (grades[:, kind] @ graders.appearances[kind]) for kind in (IS_LENS, ~IS_LENS)
    )
    total = (lens + other).sum(axis=1, keepdims=True)
    lens, value = lens / total, (lens - FALSE_COST * other) / total
    lean = likelihood * graders.lean
    confirmed = (lean.sum(axis=1) > 0) & (n_votes >= MIN_VOTES)

    worth, lenses = np.zeros((2, n_votes.size, FURTHEST + 1))
    for ahead in range(1, FURTHEST + 1):
        outcomes, then = graders.outcomes(ahead), (n_votes + ahead)[:, np.newaxis]
        passes = ((lean @ outcomes.T > 0) & (then >= MIN_VOTES)) @ outcomes
        change = (passes - confirmed[:, np.newaxis]) * (then <= max_votes)
        worth[:, ahead] = (change * value).sum(axis=1) / ahead
        lenses[:, ahead] = (change * lens).sum(axis=1)
    best = np.arange(n_votes.size), worth.argmax(axis=1)
    return Plans(confirmed, lens.sum(axis=1), worth[best], best[1], lenses[best])
