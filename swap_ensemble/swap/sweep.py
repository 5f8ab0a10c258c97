"""One pass over the subjects of the fit that follows a campaign, compiled."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.swap.appeal import LENS, N_LEVELS, NON_LENS
from swap_ensemble.swap.state import DUD, EMPTY, HARD_SIM, LENSED, RIGHT, SEEN, SIM, TEST, Records
from swap_ensemble.swap.vote import (
    Pair,
    Record,
    compiled,
    draw_curve,
    forecast,
    inlined,
    lesson,
    multiply,
    skill_from,
)

# A vote among its subject's others, with what it has added to its voter's tallies by side, and
# the skill that weighed it.
BALLOT = np.dtype(
    [("voter", "i4"), ("yes", "?"), ("right", "f4", 2), ("seen", "f4", 2), ("skill", "f4", 2)],
    align=True,
)


class Rule(NamedTuple):
    """How tallies become skills."""

    start: Pair
    strength: Pair
    skill_limit: float
    curve_limit: float
    trust: float
    """What a vote on a test subject teaches, against 1 for a vote on a gold."""
    leave_out: bool
    """Weigh each vote by a skill that it did not help to estimate."""


@inlined
def _weigh(ballot: Record, tallies: Floats, rule: Rule) -> None:
    for side in range(2):
        right = tallies[ballot.voter, RIGHT, side] - rule.leave_out * ballot.right[side]
        seen = tallies[ballot.voter, SEEN, side] - rule.leave_out * ballot.seen[side]
        start, strength = rule.start[side], rule.strength[side]
        ballot.skill[side] = skill_from(right, seen, start, strength, rule.skill_limit)


@inlined
def _skill(ballot: Record) -> Pair:
    return np.float64(ballot.skill[EMPTY]), np.float64(ballot.skill[LENSED])


@inlined
def _replace_lesson(ballot: Record, side: int, right: float, seen: float, tallies: Floats) -> None:
    tallies[ballot.voter, RIGHT, side] -= ballot.right[side]
    tallies[ballot.voter, SEEN, side] -= ballot.seen[side]
    ballot.right[side], ballot.seen[side] = right, seen
    tallies[ballot.voter, RIGHT, side] += ballot.right[side]
    tallies[ballot.voter, SEEN, side] += ballot.seen[side]


@compiled
def sweep(
    ballots: Records,
    subjects: Records,
    likelihoods: Floats,
    shapes: Floats,
    tallies: Floats,
    rule: Rule,
    keep_skills: bool,
) -> None:
    """For each subject in turn, find its appeal from its ballots, then let them teach."""
    curves = np.empty((subjects["n_votes"].max(), N_LEVELS))
    shape, others = np.empty(N_LEVELS), np.empty(N_LEVELS)
    first = 0
    for s in range(subjects.size):
        kind, n_votes, likelihood = subjects[s].kind, subjects[s].n_votes, likelihoods[s]
        likelihood[:] = 1.0
        for i in range(n_votes):
            ballot = ballots[first + i]
            if not keep_skills:
                _weigh(ballot, tallies, rule)
            draw_curve(_skill(ballot), rule.curve_limit, curves[i])
            multiply(likelihood, curves[i], ballot.yes)

        prob = 1 / (1 + math.exp(-subjects[s].prior)) if kind == TEST else 1.0 * (kind != DUD)
        lens, trust = (LENS, rule.trust) if kind == TEST else (SIM, 1.0)
        for level in range(N_LEVELS):
            shape[level] = prob * shapes[lens, level] + (1 - prob) * shapes[NON_LENS, level]
        for i in range(n_votes):
            ballot, curve = ballots[first + i], curves[i]
            if kind == HARD_SIM and not ballot.yes:
                continue
            for level in range(N_LEVELS):
                chance = curve[level] if ballot.yes else 1 - curve[level]
                others[level] = likelihood[level] / chance
            expected = forecast(shape, others, curve)
            for side in range(2):
                right, seen = lesson(expected, ballot.yes, _skill(ballot), side)
                _replace_lesson(ballot, side, trust * right, trust * seen, tallies)
        first += n_votes


@compiled
def places_by_subject(subject: Ints, n_votes: Ints) -> NDArray[np.int32]:
    """Where each vote goes in a stable counting sort by subject."""
    following = np.cumsum(n_votes) - n_votes
    places = np.empty(subject.size, np.int32)
    for i in range(subject.size):
        places[i] = following[subject[i]]
        following[subject[i]] += 1
    return places
