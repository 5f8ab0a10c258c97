"""Online SWAP: the one update rule, compiled. A vote is weighed first, and teaches afterwards."""

import math
from typing import Any

import numpy as np
from numba import njit

from swap_ensemble.arrays import Floats
from swap_ensemble.swap.appeal import LENS, LEVELS, NON_LENS
from swap_ensemble.swap.state import DUD, EMPTY, HARD_SIM, LENSED, SIM, TEST, Learning, Records

Record = Any  # one element of Records

GOLDS_TO_BE_TESTED = 2
NEWCOMER_VOTES = 20.0  # on each side, these first votes show what a newcomer can do
FIRST_GUESS_VOTES = 10.0  # what Learning.start is worth against them
TURN_ALARM = 12.0  # nats; a steady volunteer trips it less than once in e^12 votes

compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")


@inlined
def skill_of(volunteer: Record, side: int, newcomers: Floats, learning: Learning) -> float:
    """``(right + k m) / (seen + k)``, for a newcomer's skill m. Published: m = 1/2, k = 2g."""
    start = (newcomers[0, side] + FIRST_GUESS_VOTES * learning.start[side]) / (
        newcomers[1, side] + FIRST_GUESS_VOTES
    )
    strength = learning.strength[side]
    skill = (volunteer.right[side] + strength * start) / (volunteer.seen[side] + strength)
    return min(max(skill, 1 - learning.skill_limit), learning.skill_limit)


@inlined
def mean_appeal(likelihood: Floats, s: int, shapes: Floats, row: int) -> float:
    total = moment = 0.0
    for level in range(LEVELS.size):
        mass = shapes[row, level] * likelihood[s, level]
        total += mass
        moment += mass * LEVELS[level]
    return moment / total


@inlined
def vote_chances(yes: bool, skill: tuple[float, float]) -> tuple[float, float]:
    """The probability of this vote on what looks empty, and on what looks like a lens."""
    return (1 - skill[EMPTY], skill[LENSED]) if yes else (skill[EMPTY], 1 - skill[LENSED])


@inlined
def multiply(likelihood: Floats, s: int, chances: tuple[float, float]) -> None:
    """Add a vote to a subject's likelihood of each level, which is kept clear of underflow."""
    total = 0.0
    for level in range(LEVELS.size):
        likelihood[s, level] *= chances[EMPTY] + LEVELS[level] * (chances[LENSED] - chances[EMPTY])
        total += likelihood[s, level]
    if total < 1e-6:
        for level in range(LEVELS.size):
            likelihood[s, level] = max(likelihood[s, level] / total, 1e-200)


@inlined
def absorb(
    subjects: Records,
    likelihood: Floats,
    s: int,
    shapes: Floats,
    yes: bool,
    skill: tuple[float, float],
    support: tuple[float, float],
) -> float:
    """Add one vote to subject ``s`` and return its weight, given skills that rest on ``support``.

    With ``x`` the subject's mean appeal so far, the vote has probability
    ``q(x) = x P(vote | looks lensed) + (1 - x) P(vote | looks empty)`` and weight
    ``ln q(x if a lens) - ln q(x if not)``. At x = 1 and 0 that is Marshall et al. 2016::

        yes: ln(PL / (1 - PD))        no: ln((1 - PL) / PD)
    """
    subject = subjects[s]
    if_empty, if_lensed = vote_chances(yes, skill)
    if subject.n_votes == 0:
        likelihood[s] = 1.0
        subject.appeal_if_lens = mean_appeal(likelihood, s, shapes, LENS)
        subject.appeal_if_not = mean_appeal(likelihood, s, shapes, NON_LENS)
    x1, x0 = subject.appeal_if_lens, subject.appeal_if_not
    q1 = x1 * if_lensed + (1 - x1) * if_empty
    q0 = x0 * if_lensed + (1 - x0) * if_empty
    weight = math.log(q1 / q0)

    # Each skill has a Beta posterior, whose variance reaches the weight through its slope.
    slopes = ((1 - x1) / q1 - (1 - x0) / q0, x1 / q1 - x0 / q0)
    for side in (EMPTY, LENSED):
        spread = skill[side] * (1 - skill[side]) / (support[side] + 1)
        subject.variance += slopes[side] ** 2 * spread
    subject.evidence += weight
    subject.n_votes += 1
    subject.n_yes += yes

    multiply(likelihood, s, (if_empty, if_lensed))
    subject.appeal_if_lens = mean_appeal(likelihood, s, shapes, LENS)
    subject.appeal_if_not = mean_appeal(likelihood, s, shapes, NON_LENS)
    return weight


@inlined
def expected_appeal(subject: Record, likelihood: Floats, s: int, shapes: Floats) -> float:
    """A subject's mean appeal before the next vote, given its kind and the votes so far."""
    if subject.n_votes == 0:
        likelihood[s] = 1.0
    if subject.kind != TEST:
        return mean_appeal(likelihood, s, shapes, NON_LENS if subject.kind == DUD else SIM)
    prob = 1 / (1 + math.exp(-subject.prior - subject.evidence))
    if_lens = mean_appeal(likelihood, s, shapes, LENS)
    return prob * if_lens + (1 - prob) * mean_appeal(likelihood, s, shapes, NON_LENS)


@inlined
def teach(
    volunteer: Record, side: int, share: float, right: bool, newcomers: Floats, learning: Learning
) -> None:
    """Count ``share`` of a vote towards one side of a skill."""
    if learning.from_newcomers and volunteer.seen[side] < NEWCOMER_VOTES:
        newcomers[0, side] += share * right
        newcomers[1, side] += share
    volunteer.right[side] += share * right
    volunteer.seen[side] += share
    if volunteer.seen[side] > learning.memory[side]:
        volunteer.right[side] *= learning.memory[side] / volunteer.seen[side]
        volunteer.seen[side] = learning.memory[side]


@inlined
def watch(
    volunteer: Record, side: int, chance: float, skill: tuple[float, float], position: int
) -> None:
    """Page's CUSUM test of a coin against the ``chance`` that we gave their vote.

    When the coin wins, their record is replaced by a short one of pure guessing.
    """
    volunteer.alarm[side] = max(0.0, volunteer.alarm[side] + math.log(0.5 / chance))
    if volunteer.alarm[side] < TURN_ALARM:
        return
    if volunteer.turned_at == 0 and volunteer.n_votes > NEWCOMER_VOTES:
        volunteer.turned_at = position
        volunteer.former_skill[EMPTY], volunteer.former_skill[LENSED] = skill
    for either in (EMPTY, LENSED):
        volunteer.alarm[either] = 0.0
        volunteer.seen[either] = NEWCOMER_VOTES
        volunteer.right[either] = NEWCOMER_VOTES / 2


@compiled
def observe(
    votes: Records,
    first_position: int,
    subjects: Records,
    likelihood: Floats,
    shapes: Floats,
    volunteers: Records,
    newcomers: Floats,
    learning: Learning,
) -> tuple[Records, Floats]:
    """Apply ``votes`` in order, and write each one's weight into it.

    Returns each vote's subject as it stood after the vote, and the (PD, PL) that weighed it.
    """
    after = np.empty(votes.size, subjects.dtype)
    skills = np.empty((votes.size, 2))
    for i in range(votes.size):
        s, yes = votes[i].subject, votes[i].yes
        subject, volunteer = subjects[s], volunteers[votes[i].volunteer]
        skill = (
            skill_of(volunteer, EMPTY, newcomers, learning),
            skill_of(volunteer, LENSED, newcomers, learning),
        )
        support = (
            volunteer.seen[EMPTY] + learning.strength[EMPTY],
            volunteer.seen[LENSED] + learning.strength[LENSED],
        )
        appeal = expected_appeal(subject, likelihood, s, shapes)
        votes[i].weight = absorb(subjects, likelihood, s, shapes, yes, skill, support)
        tested = volunteer.n_sims + volunteer.n_duds >= GOLDS_TO_BE_TESTED
        subject.vouched = tested or subject.n_votes > 1
        after[i] = subject
        skills[i, EMPTY], skills[i, LENSED] = skill

        volunteer.n_votes += 1
        volunteer.n_yes += yes
        volunteer.n_sims += subject.kind in (SIM, HARD_SIM)
        volunteer.n_duds += subject.kind == DUD
        if not (learning.from_tests if subject.kind == TEST else subject.kind != HARD_SIM or yes):
            continue
        if_empty, if_lensed = vote_chances(yes, skill)
        lensed = appeal * if_lensed
        chance = lensed + (1 - appeal) * if_empty
        teach(volunteer, LENSED, lensed / chance, yes, newcomers, learning)
        teach(volunteer, EMPTY, 1 - lensed / chance, not yes, newcomers, learning)
        if learning.watch_for_turns:
            watch(volunteer, LENSED if appeal > 0.5 else EMPTY, chance, skill, first_position + i)
    return after, skills


@compiled
def reweigh(
    votes: Records,
    skills: Floats,
    supports: Floats,
    subjects: Records,
    likelihood: Floats,
    shapes: Floats,
) -> None:
    """Add ``votes`` with a given (PD, PL) for each, and write each one's weight into it."""
    for i in range(votes.size):
        skill = (skills[i, EMPTY], skills[i, LENSED])
        support = (supports[i, EMPTY], supports[i, LENSED])
        vote = votes[i]
        vote.weight = absorb(subjects, likelihood, vote.subject, shapes, vote.yes, skill, support)


@compiled
def current_skills(volunteers: Records, newcomers: Floats, learning: Learning) -> Floats:
    """Each volunteer's (PD, PL) now."""
    skills = np.empty((volunteers.size, 2))
    for v in range(volunteers.size):
        for side in (EMPTY, LENSED):
            skills[v, side] = skill_of(volunteers[v], side, newcomers, learning)
    return skills
