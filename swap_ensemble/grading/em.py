"""Expectation-maximisation for answers with several choices (Dawid and Skene 1979).

A subject has a right answer, and a hidden *state*: how it appears to everyone. Graders err
independently given the state, so an error that they share is a state that belies the answer::

    P(right, state | answers) ~ joint[right, state] prod_answers confusion[grader, answer, state]

The graders' confusions, the joint and the subjects' states are estimated in turn.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Floats, Ints

MAX_ROUNDS = 100
TOLERANCE = 5e-4  # The mean change in a subject's posterior, in one round.

Learner = Callable[[Floats], Floats]
"""From expected counts to confusions, both of shape (n_graders, n_answers, n_states)."""
Population = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""From the confusions and the last posterior, to each subject's likelihood in each state and the
joint, of shape (n_answers, n_states)."""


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
        return self.total(np.tile(np.eye(self.n_answers), (self.n_graders, 1, 1)))

    def counts(self, posterior: Floats) -> Floats:
        """How often each grader gave each answer in each state, in expectation."""
        return (self.matrix.T @ posterior).reshape(self.n_graders, self.n_answers, -1)

    def total(self, values: Floats) -> Floats:
        """Each subject's sum of ``values[grader, answer]`` over its votes."""
        return self.matrix @ values.reshape(-1, values.shape[-1])

    def likelihood(self, confusion: Floats, weight: Floats | float = 1.0) -> Floats:
        """Of each subject's votes in each state, up to a factor. A vote counts for ``weight``."""
        return softmax(weight * self.total(np.log(confusion))) + 1e-200

    @property
    def n_graders(self) -> int:
        return self.matrix.shape[1] // self.n_answers


class Solution(NamedTuple):
    posterior: Floats
    """Of the states, from the answers alone: for the subjects of a reference set too."""
    joint: Floats
    confusion: Floats


def solve(
    ballots: Ballots, learn: Learner, population: Population, start: Floats, known: Ints
) -> Solution:
    """``start`` is a first posterior, and ``known`` each subject's right answer, or -1."""
    posterior = start
    for _ in range(MAX_ROUNDS):
        confusion = learn(ballots.counts(posterior))
        likelihood, joint = population(confusion, posterior)
        earlier, posterior = posterior, normalised(likelihood * state_priors(joint)[known])
        if np.abs(posterior - earlier).sum(axis=1).mean() < TOLERANCE:
            break
    return Solution(normalised(likelihood * joint.sum(axis=0)), joint, confusion)


def state_priors(joint: Floats) -> Floats:
    """A row for each right answer, and a last one for a subject whose answer is not known."""
    return np.concatenate([joint, joint.sum(axis=-2, keepdims=True)], axis=-2)


def with_deceptive(joint: Floats, share: Floats | float) -> Floats:
    """``joint``, once that ``share`` of subjects appear as any other of the list might."""
    unrelated = joint.sum(axis=-1, keepdims=True) * joint.sum(axis=-2, keepdims=True)
    return (1 - share) * joint + share * unrelated


def information_bits(confusion: Floats, prior: Floats) -> Floats:
    """The mutual information of each grader's answer with the state."""
    overall = (confusion @ prior)[..., np.newaxis]
    return (confusion * np.log2(confusion / overall)).sum(axis=1) @ prior


def normalised(weights: Floats, axis: int = -1) -> Floats:
    return weights / weights.sum(axis=axis, keepdims=True)


def softmax(logs: Floats) -> Floats:
    return normalised(np.exp(logs - logs.max(axis=-1, keepdims=True)))
