"""Graders of a question whose answers have no order. A subject's state is its right answer."""

import numpy as np

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.grading.em import Ballots, Solution, normalised, solve

OWN_ACCURACY_AFTER, OWN_CONFUSION_AFTER = 5, 10
"""The answers, in all and in one state, at which a grader's record weighs as much as the prior."""


def learn_confusions(counts: Floats) -> Floats:
    """Each grader's counts, drawn towards the crowd's confusion at that grader's own accuracy."""
    n_answers = counts.shape[1]
    right = np.eye(n_answers)
    pooled = counts.sum(axis=0) + 2 * right + 1 / n_answers
    crowd = normalised(pooled, axis=0)
    usual = np.trace(pooled) / pooled.sum()
    n_right, n_all = np.trace(counts, axis1=1, axis2=2), counts.sum(axis=(1, 2))
    accuracy = (n_right + OWN_ACCURACY_AFTER * usual) / (n_all + OWN_ACCURACY_AFTER)
    edge = accuracy / (1 - accuracy) * (1 - usual) / usual
    expected = normalised(crowd * edge[:, np.newaxis, np.newaxis] ** right, axis=1)
    return normalised(counts + OWN_CONFUSION_AFTER * expected, axis=1)


def solve_unordered(ballots: Ballots, known: Ints) -> tuple[Solution, Floats]:
    """As ``solve_ordered``, with ``known`` holding right answers."""
    same = np.eye(ballots.n_answers)
    reference = np.where(known[:, np.newaxis] < 0, 1, same[known] + 1e-9)
    return solve(ballots, learn_confusions, normalised(ballots.tallies() + 0.01), reference), same
