"""Online SWAP: the one update rule, compiled. A vote is weighed first, and teaches afterwards."""

import math

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.swap.appeal import LENS, N_LEVELS, NON_LENS
from swap_ensemble.swap.state import (
    DUD,
    EMPTY,
    HARD_SIM,
    LENSED,
    RIGHT,
    SEEN,
    SIM,
    TEST,
    Learning,
    Records,
)
from swap_ensemble.swap.vote import (
    Forecast,
    Pair,
    Record,
    absorb,
    compiled,
    draw_curve,
    forecast,
    inlined,
    lesson,
    skill_from,
)

NEWCOMER_VOTES = 20.0  # on each side, these first votes show what a newcomer can do
FIRST_GUESS_VOTES = 10.0  # what Learning.start is worth against them
TURN_ALARM = 12.0  # nats; a steady volunteer trips it less than once in e^12 votes


@inlined
def _skill(volunteer: Record, side: int, newcomers: Floats, learning: Learning) -> float:
    first_guess, limit = learning.start[side], learning.skill_limit
    right, seen = newcomers[RIGHT, side], newcomers[SEEN, side]
    start = skill_from(right, seen, first_guess, FIRST_GUESS_VOTES, limit)
    right, seen = volunteer.right[side], volunteer.seen[side]
    return skill_from(right, seen, start, learning.strength[side], limit)


@inlined
def _mix(prob: float, if_lens: Forecast, if_not: Forecast) -> Forecast:
    empty = prob * if_lens[1][EMPTY] + (1 - prob) * if_not[1][EMPTY]
    lensed = prob * if_lens[1][LENSED] + (1 - prob) * if_not[1][LENSED]
    return prob * if_lens[0] + (1 - prob) * if_not[0], (empty, lensed)


@inlined
def _teach(
    volunteer: Record, side: int, taught: Pair, newcomers: Floats, learning: Learning
) -> None:
    if learning.from_newcomers and volunteer.seen[side] < NEWCOMER_VOTES:
        newcomers[RIGHT, side] += taught[RIGHT]
        newcomers[SEEN, side] += taught[SEEN]
    volunteer.right[side] += taught[RIGHT]
    volunteer.seen[side] += taught[SEEN]
    if volunteer.seen[side] > learning.memory[side]:
        volunteer.right[side] *= learning.memory[side] / volunteer.seen[side]
        volunteer.seen[side] = learning.memory[side]


@inlined
def _watch(volunteer: Record, side: int, chance: float, skill: Pair, position: int) -> None:
    """Page's CUSUM test of a coin against the ``chance`` that we gave their vote.

    When the coin wins, their record is replaced by a short one of pure guessing.
    """
    if volunteer.alarm[side] == 0:
        volunteer.calm_until[side] = position
    volunteer.alarm[side] = max(0.0, volunteer.alarm[side] + math.log(0.5 / chance))
    if volunteer.alarm[side] < TURN_ALARM:
        return
    if volunteer.turned_at == 0 and volunteer.n_votes > NEWCOMER_VOTES:
        volunteer.turned_at = volunteer.calm_until[side]
        volunteer.former_skill[EMPTY], volunteer.former_skill[LENSED] = skill
    for either in range(2):
        volunteer.alarm[either] = 0.0
        volunteer.seen[either] = NEWCOMER_VOTES
        volunteer.right[either] = NEWCOMER_VOTES / 2


@compiled
def observe(
    votes: Records,
    first_position: int,
    subjects: Records,
    likelihoods: Floats,
    shapes: Floats,
    typical_curve: Floats,
    shift: float,
    volunteers: Records,
    newcomers: Floats,
    learning: Learning,
) -> tuple[Records, Floats]:
    """Apply ``votes`` in order, and write each one's weight into it.

    Returns each vote's subject as it stood after the vote, and the (PD, PL) that weighed it.
    """
    after, skills = np.empty(votes.size, subjects.dtype), np.empty((votes.size, 2))
    curve = np.empty(N_LEVELS)
    for i in range(votes.size):
        vote, yes = votes[i], votes[i].yes
        subject, likelihood = subjects[vote.subject], likelihoods[vote.subject]
        volunteer, kind = volunteers[vote.volunteer], subject.kind
        skill = (
            _skill(volunteer, EMPTY, newcomers, learning),
            _skill(volunteer, LENSED, newcomers, learning),
        )
        support = (
            volunteer.seen[EMPTY] + learning.strength[EMPTY],
            volunteer.seen[LENSED] + learning.strength[LENSED],
        )
        draw_curve(skill, learning.curve_limit, curve)
        if subject.n_votes == 0:
            likelihood[:] = 1.0
        log_odds = subject.prior + shift + subject.evidence
        prob = 1 / (1 + math.exp(-log_odds)) if kind == TEST else 0.0
        is_sim = kind in (SIM, HARD_SIM)
        expected = forecast(shapes[SIM], likelihood, curve) if is_sim else (0.0, (0.0, 0.0))
        vote.weight, if_lens, if_not = absorb(
            subject, likelihood, shapes, curve, yes, skill, support
        )
        if not is_sim:
            expected = _mix(prob, if_lens, if_not)

        subject.yes_if_lens = forecast(shapes[LENS], likelihood, typical_curve)[0]
        subject.yes_if_not = forecast(shapes[NON_LENS], likelihood, typical_curve)[0]
        tested = volunteer.n_sims + volunteer.n_duds >= learning.golds_to_be_tested
        subject.vouched = tested or subject.n_votes > 1
        after[i] = subject
        skills[i, EMPTY], skills[i, LENSED] = skill

        volunteer.n_votes += 1
        volunteer.n_yes += yes
        volunteer.n_sims += is_sim
        volunteer.n_duds += kind == DUD
        if learning.from_tests if kind == TEST else (yes or kind != HARD_SIM):
            for side in range(2):
                _teach(volunteer, side, lesson(expected, yes, skill, side), newcomers, learning)
            if learning.watch_for_turns:
                chance = expected[0] if yes else 1 - expected[0]
                _watch(volunteer, int(is_sim or prob > 0.5), chance, skill, first_position + i)
    return after, skills


@compiled
def reweigh(
    votes: Records,
    skills: Floats,
    supports: Floats,
    limit: float,
    subjects: Records,
    likelihoods: Floats,
    shapes: Floats,
) -> None:
    """Add ``votes`` with a given (PD, PL) for each, and write each one's weight into it."""
    curve = np.empty(N_LEVELS)
    for i in range(votes.size):
        vote = votes[i]
        subject, likelihood = subjects[vote.subject], likelihoods[vote.subject]
        skill = (skills[i, EMPTY], skills[i, LENSED])
        support = (supports[i, EMPTY], supports[i, LENSED])
        draw_curve(skill, limit, curve)
        if subject.n_votes == 0:
            likelihood[:] = 1.0
        vote.weight = absorb(subject, likelihood, shapes, curve, vote.yes, skill, support)[0]


@compiled
def current_skills(volunteers: Records, newcomers: Floats, learning: Learning) -> Floats:
    """Each volunteer's (PD, PL) now."""
    skills = np.empty((volunteers.size, 2))
    for v in range(volunteers.size):
        for side in range(2):
            skills[v, side] = _skill(volunteers[v], side, newcomers, learning)
    return skills
