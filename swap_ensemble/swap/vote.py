"""The arithmetic of one vote, which the compiled loops share.

A subject's votes are summed up in its *likelihood* of each level of appeal. A volunteer's *curve*
is their probability of a yes at each level.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from swap_ensemble.arrays import Floats
from swap_ensemble.compiling import compiler
from swap_ensemble.swap.appeal import LENS, LOWEST, MIMIC, N_LEVELS, PLAIN, STEP
from swap_ensemble.swap.state import DUD, EMPTY, HARD_SIM, LENSED, SIM

Record = Any  # one element of Records
Pair = tuple[float, float]  # by side: EMPTY, LENSED
Forecast = tuple[float, Pair]

OUTLIER = 2.5  # standard deviations
HIGHEST_SKILL = 0.9995  # keeps a curve's slope finite; no crowd has shown fewer slips

compiled = compiler(fastmath={"reassoc", "contract", "nnan", "nsz"})
inlined = njit(inline="always", error_model="numpy")


class Population(NamedTuple):
    """The volunteers as a whole: a Beta distribution for each side of a skill."""

    mean: Pair
    strength: Pair
    """How many of a volunteer's own votes the mean is worth. The more alike they are, the more."""
    limit: float
    """The surest that any vote is taken to be."""


@inlined
def count(subject: Record, volunteer: Record, yes: bool) -> None:
    subject.n_votes += 1
    subject.n_yes += yes
    volunteer.n_votes += 1
    volunteer.n_yes += yes
    volunteer.n_sims += subject.kind in (SIM, HARD_SIM)
    volunteer.n_duds += subject.kind == DUD


@inlined
def draw_curve(skill: Pair, limit: float, curve: Floats) -> None:
    """Fill ``curve`` for a volunteer of ``skill`` (PD, PL), never surer than ``limit``."""
    odds = (1 - skill[EMPTY]) / skill[EMPTY]
    factor = skill[LENSED] / (1 - skill[LENSED]) / odds
    factor = math.sqrt(math.sqrt(math.sqrt(factor)))  # to the power STEP, and quicker
    odds /= factor * factor * factor  # down to LOWEST
    for level in range(N_LEVELS):
        curve[level] = odds
        odds *= factor
    for level in range(N_LEVELS):
        curve[level] = min(max(curve[level] / (1 + curve[level]), 1 - limit), limit)


@inlined
def draw_non_lens(subject: Record, shapes: Floats, non_lens: Floats) -> None:
    """Fill ``non_lens`` with the shape that the subject's appeal has if it is no lens."""
    plain, mimic = DUD if subject.kind == DUD else PLAIN, np.float64(subject.mimic)
    for level in range(N_LEVELS):
        non_lens[level] = (1 - mimic) * shapes[plain, level] + mimic * shapes[MIMIC, level]


@inlined
def forecast(shape: Floats, likelihood: Floats, curve: Floats) -> Forecast:
    """The probability of a yes, and its slope against the log-odds of a yes on each side."""
    total = yes = slope = lensed_slope = 0.0
    for level in range(N_LEVELS):
        mass = shape[level] * likelihood[level]
        total += mass
        yes += mass * curve[level]
        slope += mass * curve[level] * (1 - curve[level])
        lensed_slope += mass * curve[level] * (1 - curve[level]) * (LOWEST + STEP * level)
    scale = 1 / total
    return yes * scale, ((slope - lensed_slope) * scale, lensed_slope * scale)


@inlined
def multiply(likelihood: Floats, curve: Floats, yes: bool) -> None:
    """Add a vote to a subject's likelihood, which is kept clear of underflow."""
    total = 0.0
    for level in range(N_LEVELS):
        chance = curve[level] if yes else 1 - curve[level]
        likelihood[level] = max(likelihood[level] * chance, 1e-100)
        total += likelihood[level]
    if total < 1e-6:
        for level in range(N_LEVELS):
            likelihood[level] /= total


@inlined
def absorb(
    subject: Record,
    likelihood: Floats,
    shapes: Floats,
    non_lens: Floats,
    curve: Floats,
    yes: bool,
    skill: Pair,
    support: Pair,
) -> tuple[float, Forecast, Forecast]:
    """Add a vote to ``subject``. Returns its weight, and its forecasts if a lens and if not.

    The weight is ``ln P(vote | lens, earlier votes) - ln P(vote | not, earlier votes)``.
    """
    if_lens = forecast(shapes[LENS], likelihood, curve)
    if_not = forecast(non_lens, likelihood, curve)
    q1, q0 = (if_lens[0], if_not[0]) if yes else (1 - if_lens[0], 1 - if_not[0])
    weight = math.log(q1 / q0)
    # The uncertainty of a skill that rests on ``support`` votes reaches the weight by its slope.
    for side in range(2):
        slope = if_lens[1][side] / q1 - if_not[1][side] / q0
        subject.variance += slope**2 / (skill[side] * (1 - skill[side]) * (support[side] + 1))
    subject.evidence += weight
    multiply(likelihood, curve, yes)
    return weight, if_lens, if_not


@inlined
def lesson(expected: Forecast, yes: bool, skill: Pair, side: int) -> Pair:
    """What a vote adds to (right, seen) on one side of its volunteer's skill.

    This is Fisher scoring, written as counts: ``seen`` is the vote's information in units of one
    vote on a subject of known appeal, for which it is (1 if right, 1).
    """
    chance, slope = expected[0], expected[1][side]
    gain = slope / (chance * (1 - chance))
    seen = gain * slope / (skill[side] * (1 - skill[side]))
    surprise = (yes - chance) if side == LENSED else (chance - yes)
    return seen * skill[side] + gain * surprise, seen


@inlined
def skill_from(right: float, seen: float, population: Population, side: int) -> float:
    """``(right + k m) / (seen + k)``, for the population's mean m and strength k.

    A record that lies beyond ``OUTLIER`` is not of this population, and ``k`` falls as Student's
    weight does. Lessons are first-order, so they may use up at most half of the pseudo-votes.
    """
    mean, strength = population.mean[side], population.strength[side]
    scatter = seen * mean * (1 - mean) * (1 + seen / strength) + 1
    strength /= max((right - seen * mean) ** 2 / (OUTLIER**2 * scatter), 1.0)
    right = min(max(right, -strength * mean / 2), seen + strength * (1 - mean) / 2)
    skill = (right + strength * mean) / (seen + strength)
    return min(max(skill, 1 - HIGHEST_SKILL), HIGHEST_SKILL)
