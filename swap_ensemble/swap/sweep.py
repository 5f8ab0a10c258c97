"""One pass of incremental expectation-maximisation over the subjects, compiled."""

from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.swap.appeal import LENS, LEVELS, NON_LENS
from swap_ensemble.swap.kernel import Record, compiled, inlined, multiply, vote_chances
from swap_ensemble.swap.state import DUD, EMPTY, HARD_SIM, LENSED, SIM, TEST, Records

# A vote among its subject's others. ``taught`` is the share of it that each side of its voter's
# skill has counted, and ``skill`` is what weighed it.
BALLOT = np.dtype([("voter", "i4"), ("yes", "?"), ("taught", "f4", 2), ("skill", "f8", 2)])
RIGHT, SEEN = 0, 1


class Rule(NamedTuple):
    """How tallies become skills. Pairs are by side: (PD, PL)."""

    start: tuple[float, float]
    strength: tuple[float, float]
    skill_limit: float
    trust: float
    """What a vote on a test subject teaches, against 1 for a vote on a gold."""
    leave_out: bool
    """Weigh each vote by a skill that it did not help to estimate."""


@inlined
def _weigh(ballot: Record, tallies: Floats, rule: Rule) -> None:
    for side in (EMPTY, LENSED):
        own = ballot.taught[side] * rule.leave_out
        right = tallies[ballot.voter, RIGHT, side] - own * (ballot.yes == side)
        seen = tallies[ballot.voter, SEEN, side] - own
        skill = (right + rule.strength[side] * rule.start[side]) / (seen + rule.strength[side])
        ballot.skill[side] = min(max(skill, 1 - rule.skill_limit), rule.skill_limit)


@inlined
def _teach(ballot: Record, posterior: Floats, worth: float, tallies: Floats) -> None:
    """Replace what the vote taught before, given the ``posterior`` of its subject's appeal."""
    if_empty, if_lensed = vote_chances(ballot.yes, (ballot.skill[EMPTY], ballot.skill[LENSED]))
    lensed = 0.0
    for level in range(LEVELS.size):
        x = LEVELS[level]
        lensed += posterior[level] * x * if_lensed / (if_empty + x * (if_lensed - if_empty))
    for side in (EMPTY, LENSED):
        before = float(ballot.taught[side])
        ballot.taught[side] = worth * (lensed if side == LENSED else 1 - lensed)
        change = np.float64(ballot.taught[side]) - before
        tallies[ballot.voter, SEEN, side] += change
        tallies[ballot.voter, RIGHT, side] += change * (ballot.yes == side)


@compiled
def sweep(
    ballots: Records,
    subjects: Records,
    likelihood: Floats,
    shapes: Floats,
    tallies: Floats,
    rule: Rule,
    keep_skills: bool,
) -> None:
    """For each subject in turn, find its appeal from its ballots, then let them teach."""
    posterior = np.empty(LEVELS.size)
    stop = 0
    for s in range(subjects.size):
        kind = subjects[s].kind
        start, stop = stop, stop + subjects[s].n_votes
        likelihood[s] = 1.0
        for i in range(start, stop):
            ballot = ballots[i]
            if not keep_skills:
                _weigh(ballot, tallies, rule)
            skill = (ballot.skill[EMPTY], ballot.skill[LENSED])
            multiply(likelihood, s, vote_chances(ballot.yes, skill))

        prob = 1 / (1 + np.exp(-subjects[s].prior)) if kind == TEST else 1.0 * (kind != DUD)
        lens = LENS if kind == TEST else SIM
        for level in range(LEVELS.size):
            shape = prob * shapes[lens, level] + (1 - prob) * shapes[NON_LENS, level]
            posterior[level] = shape * likelihood[s, level]
        posterior /= posterior.sum()
        for i in range(start, stop):
            if kind != HARD_SIM or ballots[i].yes:
                _teach(ballots[i], posterior, rule.trust if kind == TEST else 1.0, tallies)


@compiled
def places_by_subject(subject: Ints, n_votes: Ints) -> Ints:
    """Where each vote goes in a stable counting sort by subject."""
    following = np.cumsum(n_votes) - n_votes
    places = np.empty(subject.size, np.int64)
    for i in range(subject.size):
        places[i] = following[subject[i]]
        following[subject[i]] += 1
    return places
