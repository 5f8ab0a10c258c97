"""The arithmetic of one vote, which the compiled loops share.

A subject's votes are summed up in its *likelihood* of each level of appeal. A volunteer's *curve*
is their probability of a yes at each level.
"""

import math
from typing import Any

from numba import njit

from swap_ensemble.arrays import Floats
from swap_ensemble.swap.appeal import LENS, N_LEVELS, NON_LENS, STEP
from swap_ensemble.swap.state import EMPTY, LENSED

Record = Any  # one element of Records
Pair = tuple[float, float]  # by side: EMPTY, LENSED
Forecast = tuple[float, Pair]

compiled = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nnan", "nsz"}
)
inlined = njit(inline="always", error_model="numpy")


@inlined
def draw_curve(skill: Pair, limit: float, curve: Floats) -> None:
    """Fill ``curve`` for a volunteer of ``skill`` (PD, PL), never surer than ``limit``."""
    odds = (1 - skill[EMPTY]) / skill[EMPTY]
    factor = skill[LENSED] / (1 - skill[LENSED]) / odds
    factor = math.sqrt(math.sqrt(math.sqrt(factor)))  # to the power STEP, and quicker
    for level in range(N_LEVELS):
        curve[level] = odds
        odds *= factor
    for level in range(N_LEVELS):
        curve[level] = min(max(curve[level] / (1 + curve[level]), 1 - limit), limit)


@inlined
def forecast(shape: Floats, likelihood: Floats, curve: Floats) -> Forecast:
    """The probability of a yes, and its slope against the log-odds of a yes on each side."""
    total = yes = slope = lensed_slope = 0.0
    for level in range(N_LEVELS):
        mass = shape[level] * likelihood[level]
        total += mass
        yes += mass * curve[level]
        slope += mass * curve[level] * (1 - curve[level])
        lensed_slope += mass * curve[level] * (1 - curve[level]) * (STEP * level)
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
    curve: Floats,
    yes: bool,
    skill: Pair,
    support: Pair,
) -> tuple[float, Forecast, Forecast]:
    """Add a vote to ``subject``. Returns its weight, and its forecasts if a lens and if not.

    The weight is ``ln P(vote | lens, earlier votes) - ln P(vote | not, earlier votes)``. With the
    published shapes that is Marshall et al. 2016::

        yes: ln(PL / (1 - PD))        no: ln((1 - PL) / PD)
    """
    if_lens = forecast(shapes[LENS], likelihood, curve)
    if_not = forecast(shapes[NON_LENS], likelihood, curve)
    q1, q0 = (if_lens[0], if_not[0]) if yes else (1 - if_lens[0], 1 - if_not[0])
    weight = math.log(q1 / q0)
    # The uncertainty of a skill that rests on ``support`` votes reaches the weight by its slope.
    for side in range(2):
        slope = if_lens[1][side] / q1 - if_not[1][side] / q0
        subject.variance += slope**2 / (skill[side] * (1 - skill[side]) * (support[side] + 1))
    subject.evidence += weight
    subject.n_votes += 1
    subject.n_yes += yes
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
def skill_from(right: float, seen: float, start: float, strength: float, limit: float) -> float:
    """``(right + k m) / (seen + k)``, for a newcomer's skill m. Published: m = 1/2, k = 2g."""
    right = min(max(right, 0.0), seen)
    return min(max((right + strength * start) / (seen + strength), 1 - limit), limit)
