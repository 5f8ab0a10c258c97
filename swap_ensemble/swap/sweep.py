"""The passes over all votes, subject by subject, that a refit makes. Compiled.

With numpy's reductions, such as ``max`` and ``cumsum``, numba would import SciPy at every start.
"""

import math

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats
from swap_ensemble.swap.appeal import LENS, N_LEVELS
from swap_ensemble.swap.state import DUD, EMPTY, HARD_SIM, LENSED, SIM, TEST, Records
from swap_ensemble.swap.vote import (
    Pair,
    Population,
    Record,
    absorb,
    compiled,
    draw_curve,
    draw_non_lens,
    forecast,
    inlined,
    lesson,
    multiply,
    skill_from,
)

# A vote among its subject's others: its place in the log, and what it has added to its voter's
# tallies by side. Volunteer v is voter 2v, and voter 2v + 1 before they turned.
BALLOT = np.dtype(
    [("voter", "i4"), ("position", "i4"), ("yes", "?"), ("right", "f4", 2), ("seen", "f4", 2)],
    align=True,
)
TALLY = np.dtype([("right", "f8", 2), ("seen", "f8", 2)])


@compiled
def ballots_by_subject(
    votes: Records, slot: NDArray[np.int32], n_votes: NDArray[np.int32], volunteers: Records
) -> Records:
    """A stable counting sort. ``slot`` gives each subject's place in ``n_votes``."""
    following = np.zeros(n_votes.size, np.int64)
    for s in range(1, n_votes.size):
        following[s] = following[s - 1] + n_votes[s - 1]
    ballots = np.zeros(votes.size, BALLOT)
    for i in range(votes.size):
        vote = votes[i]
        ballot = ballots[following[slot[vote.subject]]]
        following[slot[vote.subject]] += 1
        ballot.voter = 2 * vote.volunteer + (i < volunteers[vote.volunteer].turned_at)
        ballot.position, ballot.yes = i, vote.yes
    return ballots


@inlined
def _skill_without(ballot: Record, tally: Record, population: Population, side: int) -> float:
    right, seen = tally.right[side] - ballot.right[side], tally.seen[side] - ballot.seen[side]
    return skill_from(right, seen, population, side)


@inlined
def _skill(ballot: Record, tallies: Records, population: Population) -> Pair:
    """The voter's skill, as all their other votes show it."""
    tally = tallies[ballot.voter]
    return (
        _skill_without(ballot, tally, population, EMPTY),
        _skill_without(ballot, tally, population, LENSED),
    )


@inlined
def _replace_lesson(ballot: Record, tally: Record, side: int, right: float, seen: float) -> None:
    tally.right[side] -= ballot.right[side]
    tally.seen[side] -= ballot.seen[side]
    ballot.right[side], ballot.seen[side] = right, seen
    tally.right[side] += ballot.right[side]
    tally.seen[side] += ballot.seen[side]


@compiled
def sweep(
    ballots: Records,
    subjects: Records,
    prior: Floats,
    likelihoods: Floats,
    shapes: Floats,
    tallies: Records,
    population: Population,
    trust: float,
) -> None:
    """For each subject in turn, find its appeal from its ballots, then let them teach.

    ``trust`` is what a vote on a test subject teaches, against 1 for a vote on a gold.
    """
    most = 0
    for s in range(subjects.size):
        most = max(most, subjects[s].n_votes)
    curves, skills = np.empty((most, N_LEVELS)), np.empty((most, 2))
    shape, others = np.empty(N_LEVELS), np.empty(N_LEVELS)
    first = 0
    for s in range(subjects.size):
        kind, n_votes, likelihood = subjects[s].kind, subjects[s].n_votes, likelihoods[s]
        likelihood[:] = 1.0
        for i in range(n_votes):
            skill = _skill(ballots[first + i], tallies, population)
            skills[i, EMPTY], skills[i, LENSED] = skill
            draw_curve(skill, population.limit, curves[i])
            multiply(likelihood, curves[i], ballots[first + i].yes)

        prob = 1 / (1 + math.exp(-prior[s])) if kind == TEST else 1.0 * (kind != DUD)
        lens, share = (LENS, trust) if kind == TEST else (SIM, 1.0)
        draw_non_lens(subjects[s], shapes, shape)
        for level in range(N_LEVELS):
            shape[level] = prob * shapes[lens, level] + (1 - prob) * shape[level]
        for i in range(n_votes):
            ballot, curve = ballots[first + i], curves[i]
            if kind == HARD_SIM and not ballot.yes:
                continue
            for level in range(N_LEVELS):
                chance = curve[level] if ballot.yes else 1 - curve[level]
                others[level] = likelihood[level] / chance
            expected, skill = forecast(shape, others, curve), (skills[i, EMPTY], skills[i, LENSED])
            for side in range(2):
                right, seen = lesson(expected, ballot.yes, skill, side)
                _replace_lesson(ballot, tallies[ballot.voter], side, share * right, share * seen)
        first += n_votes


@compiled
def weigh(
    ballots: Records,
    subjects: Records,
    likelihoods: Floats,
    shapes: Floats,
    tallies: Records,
    population: Population,
) -> Floats:
    """Work out each subject's evidence afresh, and return the votes' weights in log order."""
    curve, non_lens, weights = np.empty(N_LEVELS), np.empty(N_LEVELS), np.empty(ballots.size)
    first = 0
    for s in range(subjects.size):
        subject, likelihood = subjects[s], likelihoods[s]
        subject.evidence = subject.variance = 0.0
        draw_non_lens(subject, shapes, non_lens)
        likelihood[:] = 1.0
        for i in range(first, first + subject.n_votes):
            ballot = ballots[i]
            skill, seen = _skill(ballot, tallies, population), tallies[ballot.voter].seen
            support = (
                seen[EMPTY] + population.strength[EMPTY],
                seen[LENSED] + population.strength[LENSED],
            )
            draw_curve(skill, population.limit, curve)
            weights[ballot.position] = absorb(
                subject, likelihood, shapes, non_lens, curve, ballot.yes, skill, support
            )[0]
        first += subject.n_votes
    return weights
