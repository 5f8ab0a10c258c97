"""Graders of a question whose answers have no order. A subject's state is its apparent answer."""

import numpy as np

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.grading.em import Ballots, Solution, normalised, solve, with_deceptive

SHARED_PART = 0.5
"""Of a grader's errors, how many befall the whole crowd as well. From five real crowds, where it
lay between a third and nine tenths."""
ANCHOR = 1.0
"""The weight of the plain vote in the answers' shares. Left free, with three votes a subject, the
shares slide until one answer has them all and its rivals pass for slips."""
OWN_SCALE_AFTER = 10  # reference answers in one state, which then weigh as much as that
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


def vote_weights(ballots: Ballots, confusion: Floats, posterior: Floats) -> Floats:
    """What each of a subject's n votes counts for, if their errors correlate (Kish 1965)::

        1 / (1 + (n - 1) rho)

    Rho is that of two graders' being right on one subject, beyond what their records predict.
    """
    others = ballots.tallies().sum(axis=1, keepdims=True) - 1
    luck = np.eye(ballots.n_answers) - np.diagonal(confusion, axis1=1, axis2=2)[:, np.newaxis]
    squares = ballots.total(luck**2)
    products = ballots.total(luck) ** 2 - squares
    rho = (posterior * products).sum() / ((posterior * others * squares).sum() + 1)
    return 1 / (1 + others * max(rho, 0))


def guessing(ballots: Ballots, posterior: Floats) -> float:
    """The share of votes that are as good as guesses: one less Youden's J, for any choices."""
    pooled = normalised(ballots.counts(posterior).sum(axis=0) + 1 / ballots.n_answers, axis=0)
    return float((ballots.n_answers - np.trace(pooled)) / (ballots.n_answers - 1))


def solve_unordered(ballots: Ballots, known: Ints) -> Solution:
    """As ``solve_ordered``, with ``known`` holding right answers."""
    allowed = np.vstack([np.eye(ballots.n_answers) + 1e-9, np.ones(ballots.n_answers)])[known]
    start = normalised((ballots.tallies() + 0.01) * allowed)

    def population(confusion: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        likelihood = ballots.likelihood(confusion, vote_weights(ballots, confusion, posterior))
        weight = posterior.sum(axis=0) + ANCHOR * start.sum(axis=0) + 4 / ballots.n_answers
        return likelihood, np.diag(normalised(weight)) + 1e-12

    posterior, joint, confusion = solve(ballots, learn_confusions, population, start, known)

    deceived = with_deceptive(joint, SHARED_PART * guessing(ballots, posterior))
    scale = _taught(normalised(deceived, axis=0), posterior[known >= 0], known[known >= 0])
    return Solution(posterior, scale * joint.sum(axis=0), confusion)


def _taught(usual: Floats, posterior: Floats, right: Ints) -> Floats:
    """The chance of each ``right`` answer in each state, as a reference set shows it."""
    scale, answers = usual, np.eye(len(usual))[right]
    for _ in range(20):
        counts = answers.T @ normalised(posterior * scale[right])
        scale = normalised(counts + OWN_SCALE_AFTER * usual, axis=0)
    return scale
