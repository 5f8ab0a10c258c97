"""What further looks by experts are worth, where other evidence bears on a subject too.

A subject is *confirmed* when at least two experts have voted, and their votes alone make a lens
likelier than not. The other evidence only says what to expect of the next ``k`` looks::

    value = confirmed * (P(lens) - FALSE_COST * P(no lens))
    worth = max over k of (E[value after k more looks] - value now) / k

Taking the highest worth first is the greedy rule for a knapsack of looks.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.grading.em import Ballots, normalised, softmax
from swap_ensemble.grading.ordered import APPEARANCE, Appearances, Types, solve_ordered
from swap_ensemble.grading.panel import MIN_VOTES
from swap_ensemble.grading.scale import GRADES, IS_LENS

# Tuned on simulated skies: lenses given up to keep one non-lens out. At 1 the catalogue is a point
# purer and 2.5% shorter; at 0.25 it is four points less pure, for 0.6% more lenses.
FALSE_COST = 0.5
FOLDS = 5
FURTHEST = 6  # looks ahead


@dataclass(frozen=True)
class Graders:
    """The model of ``consensus``, kept so that it can weigh looks that came after its fit."""

    ids: pd.Index
    confusion: Floats
    """By grader, answer and appearance. The last row is the mean, which serves for a newcomer."""
    joint: Floats
    """By grade and appearance."""
    held_out: Floats
    """For each fold of the subjects, ``confusion`` as learnt from the other folds."""

    @classmethod
    def fit(cls, looks: pd.DataFrame) -> Self:
        """``looks`` has ``subject_id``, ``volunteer_id`` and ``answer``, from X = 0 to A = 3."""
        subject = pd.factorize(looks["subject_id"])[0]
        grader, ids = pd.factorize(looks["volunteer_id"], sort=True)
        learn = Types()
        if looks.empty:
            typical = learn(np.zeros((1, len(GRADES), APPEARANCE.size)))
            population = Appearances(Ballots(None, len(GRADES)), subject)
            joint = population.joint(population.parameters)
            return cls(ids, typical, joint, np.stack([typical] * FOLDS))
        ballots = Ballots.of(subject, grader, looks["answer"].to_numpy(), len(GRADES))
        posterior, joint, confusion = solve_ordered(ballots, np.full(subject.max() + 1, -1), learn)
        fold = np.arange(len(posterior))[:, np.newaxis] % FOLDS
        held_out = [learn(ballots.counts(posterior * (fold != each))) for each in range(FOLDS)]
        mean = np.average(confusion, axis=0, weights=np.bincount(grader), keepdims=True)
        confusion, *held_out = (np.vstack([each, mean]) for each in (confusion, *held_out))
        return cls(ids, confusion, joint, np.stack(held_out))

    def likelihood(self, looks: pd.DataFrame, ids: pd.Index, *, held_out: bool = False) -> Floats:
        """Of the looks at each of ``ids``, by appearance and up to a factor.

        A grader who was fitted to a vote seems more right in it than they were, which hides the
        error that all share. So for probabilities, the subject's own votes are ``held_out``.
        """
        from scipy.sparse import coo_array

        subject = ids.get_indexer(looks["subject_id"])
        grader = self.ids.get_indexer(looks["volunteer_id"]) % len(self.confusion)
        grader += held_out * len(self.confusion) * (pd.factorize(looks["subject_id"])[0] % FOLDS)
        column, kept = grader * len(GRADES) + looks["answer"].to_numpy(), subject >= 0
        logs = np.log(self.held_out if held_out else self.confusion).reshape(-1, APPEARANCE.size)
        places = subject[kept], column[kept]
        return softmax(coo_array((np.ones(kept.sum()), places), (ids.size, len(logs))) @ logs)

    def letters(self, likelihood: Floats) -> NDArray[np.str_]:
        """The median grade on the votes alone."""
        below = normalised(likelihood @ self.joint.T).cumsum(axis=1)
        return np.array(GRADES)[(below > 0.5).argmax(axis=1)]

    @property
    def lean(self) -> Floats:
        """``likelihood @ lean`` is positive where the votes alone make a lens likelier than not."""
        return np.where(IS_LENS, 1, -1) @ self.joint

    def leans(self, likelihood: Floats) -> Bools:
        return (likelihood * self.lean).sum(axis=1) > 0

    @cached_property
    def outcomes(self) -> dict[int, Floats]:
        """By number of looks, the chance of each tally by the mean grader at each appearance."""
        answers = range(len(GRADES))

        def chance(tally: tuple[int, ...]) -> Floats:
            orders = factorial(len(tally)) / prod(factorial(tally.count(each)) for each in answers)
            return orders * self.confusion[-1, tally].prod(axis=0)

        return {
            n_looks: np.array([*map(chance, combinations_with_replacement(answers, n_looks))])
            for n_looks in range(1, FURTHEST + 1)
        }


class Plans(NamedTuple):
    """Where each subject stands, and the number of further looks that pays best."""

    confirmed: Bools
    lone: Bools
    """Whether it would be confirmed, but for resting on a single vote."""
    prob: Floats
    """That it is a lens, on all the evidence."""
    worth: Floats
    n_looks: Ints
    lenses: Floats
    """The true lenses that those looks are expected to add to the confirmed ones."""


def plan_looks(
    graders: Graders,
    likelihood: Floats,
    belief: tuple[Floats, Floats],
    n_votes: Ints,
    max_votes: int,
) -> Plans:
    """Rows are subjects, and columns appearances.

    The ``likelihood`` gives the verdict. The ``belief``, on all the evidence, is in proportion to
    the chance of being a lens with that appearance, and to that of being none.
    """
    lens, other = belief
    total = (lens + other).sum(axis=1, keepdims=True)
    lens, value = lens / total, (lens - FALSE_COST * other) / total
    lean = likelihood * graders.lean
    leans = graders.leans(likelihood) & (n_votes > 0)
    confirmed = leans & (n_votes >= MIN_VOTES)

    worth, lenses = np.zeros((2, n_votes.size, FURTHEST + 1))
    for ahead, outcomes in graders.outcomes.items():
        then = (n_votes + ahead)[:, np.newaxis]
        passes = ((lean @ outcomes.T > 0) & (then >= MIN_VOTES)) @ outcomes
        change = (passes - confirmed[:, np.newaxis]) * (then <= max_votes)
        worth[:, ahead] = (change * value).sum(axis=1) / ahead
        lenses[:, ahead] = (change * lens).sum(axis=1)
    best = np.arange(n_votes.size), worth.argmax(axis=1)
    return Plans(
        confirmed, leans & ~confirmed, lens.sum(axis=1), worth[best], best[1], lenses[best]
    )
