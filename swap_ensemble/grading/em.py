"""Expectation-maximisation for answers with several choices (Dawid and Skene 1979).

A subject is in one hidden *state*. A grader has a *confusion*, the probability of each answer in
each state. Each is estimated in turn from the other::

    P(state | answers) ~ P(state) prod_answers confusion[grader, answer, state]
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Floats, Ints

MAX_ROUNDS = 100

Learner = Callable[[Floats], Floats]
"""From expected counts to confusions, both of shape (n_graders, n_answers, n_states)."""


@dataclass(frozen=True)
class Ballots:
    """Who gave which answer to which subject."""

    matrix: Any
    """Sparse, with a row per subject and a column per grader and answer."""
    n_answers: int

    @classmethod
    def of(cls, subject: Ints, grader: Ints, answer: Ints, n_answers: int) -> Self:
        from scipy.sparse import csr_array

        shape = subject.max() + 1, (grader.max() + 1) * n_answers
        places = subject, grader * n_answers + answer
        return cls(csr_array((np.ones(subject.size), places), shape=shape), n_answers)

    def tallies(self) -> Floats:
        """Each subject's count of each answer."""
        return self.matrix @ np.tile(np.eye(self.n_answers), (self.n_graders, 1))

    def counts(self, posterior: Floats) -> Floats:
        """How often each grader gave each answer in each state, in expectation."""
        return (self.matrix.T @ posterior).reshape(self.n_graders, self.n_answers, -1)

    def log_likelihood(self, confusion: Floats) -> Floats:
        """Of each subject's answers, in each state."""
        return self.matrix @ np.log(confusion).reshape(-1, confusion.shape[-1])

    @property
    def n_graders(self) -> int:
        return self.matrix.shape[1] // self.n_answers


class Solution(NamedTuple):
    posterior: Floats
    """From the answers alone, for the subjects of a reference set too."""
    prior: Floats
    confusion: Floats


def solve(ballots: Ballots, learn: Learner, start: Floats, reference: Floats) -> Solution:
    """``start`` is a first posterior, and ``reference`` the likelihood of what else is known.

    Both have shape (n_subjects, n_states). A row of ones in ``reference`` says nothing.
    """
    posterior = normalised(start * reference)
    prior = normalised(posterior.sum(axis=0) + 1)
    for _ in range(MAX_ROUNDS):
        confusion = learn(ballots.counts(posterior))
        likelihood = softmax(ballots.log_likelihood(confusion)) + 1e-200
        prior = _refined(prior, likelihood * reference)
        unaided = normalised(prior * likelihood)
        earlier, posterior = posterior, normalised(unaided * reference)
        if np.abs(posterior - earlier).sum(axis=1).mean() < 5e-4:
            break
    return Solution(unaided, prior, confusion)


def _refined(prior: Floats, likelihood: Floats) -> Floats:
    """The states' shares converge slowly but cost little, so they take several steps a round."""
    for _ in range(5):
        prior = normalised(prior * (likelihood.T @ (1 / (likelihood @ prior))) + 4 / prior.size)
    return prior


def information_bits(confusion: Floats, prior: Floats) -> Floats:
    """The mutual information of each grader's answer with the state."""
    overall = (confusion @ prior)[..., np.newaxis]
    return (confusion * np.log2(confusion / overall)).sum(axis=1) @ prior


def normalised(weights: Floats, axis: int = -1) -> Floats:
    return weights / weights.sum(axis=axis, keepdims=True)


def softmax(logs: Floats) -> Floats:
    return normalised(np.exp(logs - logs.max(axis=-1, keepdims=True)))
