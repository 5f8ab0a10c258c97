"""Our model's online update, compiled. A vote is weighed first, and teaches afterwards."""

import math

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.swap.appeal import LENS, N_LEVELS, Mimics
from swap_ensemble.swap.state import EMPTY, HARD_SIM, LENSED, SIM, TEST, Records
from swap_ensemble.swap.vote import (
    Forecast,
    Pair,
    Population,
    Record,
    absorb,
    compiled,
    count,
    draw_curve,
    draw_non_lens,
    forecast,
    inlined,
    lesson,
    skill_from,
)

TURN_ALARM = 17.0  # nats; derived: steady volunteers trip it less than once in 24 million votes
GUESSES = 20.0  # on each side, the coin tosses that replace the record of one who has turned
GOLDS_TO_BE_TESTED = 2  # the fewest that can hold a sim and a dud


@inlined
def _skill(volunteer: Record, population: Population) -> Pair:
    return (
        skill_from(volunteer.right[EMPTY], volunteer.seen[EMPTY], population, EMPTY),
        skill_from(volunteer.right[LENSED], volunteer.seen[LENSED], population, LENSED),
    )


@inlined
def _mix(prob: float, if_lens: Forecast, if_not: Forecast) -> Forecast:
    empty = prob * if_lens[1][EMPTY] + (1 - prob) * if_not[1][EMPTY]
    lensed = prob * if_lens[1][LENSED] + (1 - prob) * if_not[1][LENSED]
    return prob * if_lens[0] + (1 - prob) * if_not[0], (empty, lensed)


@inlined
def _teach(volunteer: Record, side: int, taught: Pair, memory: float) -> None:
    volunteer.right[side] += taught[0]
    volunteer.seen[side] += taught[1]
    if volunteer.seen[side] > memory:
        volunteer.right[side] *= memory / volunteer.seen[side]
        volunteer.seen[side] = memory


@inlined
def _watch(volunteer: Record, side: int, chance: float, position: int) -> None:
    """Page's CUSUM test of a coin against the ``chance`` that we gave their vote.

    When the coin wins, their record is replaced by a short one of pure guessing.
    """
    if volunteer.alarm[side] == 0:
        volunteer.calm_until[side], volunteer.calm_votes[side] = position, volunteer.n_votes
    volunteer.alarm[side] = max(0.0, volunteer.alarm[side] + math.log(0.5 / chance))
    if volunteer.alarm[side] < TURN_ALARM:
        return
    if volunteer.turned_at == 0 and volunteer.calm_votes[side] > GUESSES:
        volunteer.turned_at = volunteer.calm_until[side]
    for either in range(2):
        volunteer.alarm[either] = 0.0
        volunteer.seen[either] = GUESSES
        volunteer.right[either] = GUESSES / 2


@compiled
def observe(
    votes: Records,
    first_position: int,
    subjects: Records,
    likelihoods: Floats,
    n_slots: int,
    shapes: Floats,
    mimics: Mimics,
    typical_curve: Floats,
    volunteers: Records,
    population: Population,
    memory: Pair,
    trust: float,
) -> tuple[Records, Floats, int]:
    """Apply ``votes`` in order, and write each one's weight into it.

    Returns each vote's subject as it stood after the vote, the (PD, PL) that weighed it, and the
    rows of ``likelihoods`` now in use.
    """
    after, skills = np.empty(votes.size, subjects.dtype), np.empty((votes.size, 2))
    curve, non_lens = np.empty(N_LEVELS), np.empty(N_LEVELS)
    for i in range(votes.size):
        vote, yes = votes[i], votes[i].yes
        subject, volunteer = subjects[vote.subject], volunteers[vote.volunteer]
        if subject.n_votes == 0:
            subject.slot = n_slots
            likelihoods[n_slots] = 1.0
            n_slots += 1
            excess = (subject.prior - mimics.centre) * (subject.kind == TEST)
            subject.mimic = 1 / (1 + math.exp(-mimics.level - mimics.slope * excess))
        likelihood, kind = likelihoods[subject.slot], subject.kind
        skill = _skill(volunteer, population)
        support = (
            volunteer.seen[EMPTY] + population.strength[EMPTY],
            volunteer.seen[LENSED] + population.strength[LENSED],
        )
        draw_curve(skill, population.limit, curve)
        draw_non_lens(subject, shapes, non_lens)
        is_test, is_sim = kind == TEST, kind in (SIM, HARD_SIM)
        prob = 1 / (1 + math.exp(-subject.prior - subject.evidence)) if is_test else 1.0 * is_sim
        expected = forecast(shapes[SIM], likelihood, curve) if is_sim else (0.0, (0.0, 0.0))
        vote.weight, if_lens, if_not = absorb(
            subject, likelihood, shapes, non_lens, curve, yes, skill, support
        )
        if not is_sim:
            expected = _mix(prob, if_lens, if_not)

        subject.yes_if_lens = forecast(shapes[LENS], likelihood, typical_curve)[0]
        subject.yes_if_not = forecast(non_lens, likelihood, typical_curve)[0]
        tested = volunteer.n_sims + volunteer.n_duds >= GOLDS_TO_BE_TESTED
        subject.vouched = tested or subject.n_votes > 0
        count(subject, volunteer, yes)
        after[i] = subject
        skills[i, EMPTY], skills[i, LENSED] = skill

        share = trust if is_test else 1.0 * (yes or kind != HARD_SIM)
        if share > 0:
            for side in range(2):
                right, seen = lesson(expected, yes, skill, side)
                _teach(volunteer, side, (share * right, share * seen), memory[side])
            chance = expected[0] if yes else 1 - expected[0]
            _watch(volunteer, int(prob > 0.5), chance, first_position + i)
    return after, skills, n_slots


@compiled
def current_skills(volunteers: Records, population: Population) -> Floats:
    """Each volunteer's (PD, PL) now."""
    skills = np.empty((volunteers.size, 2))
    for v in range(volunteers.size):
        skills[v, EMPTY], skills[v, LENSED] = _skill(volunteers[v], population)
    return skills
