"""Whether the votes bear out the level of the networks' priors."""

import math

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.swap.state import TEST, Records

# The crowd cannot tell lenses from their best look-alikes, so even true priors seem too low to it.
# Euclid Q1 had about as many grade C as grade A and B: a factor of 2, for which we allow 1 to 4.
_USUAL, _PLAUSIBLE = math.log(2), (0.0, math.log(4))
_CONVINCING = 5.0  # nats
_SHIFTS = np.linspace(-6, 6, 49)
_MOST_SUBJECTS = 20_000


def prior_shift(subjects: Records, current: float) -> float:
    """What to add to the prior log-odds of these voted ``subjects`` when steering.

    It is 0 until the votes reject every plausible level, and from then on follows the votes.
    """
    tests = subjects[subjects["kind"] == TEST]
    tests = tests[:: 1 + tests.size // _MOST_SUBJECTS]
    odds = np.exp(tests["prior"] + _SHIFTS[:, np.newaxis])
    ratio = np.exp(tests["evidence"].clip(-50, 50))
    fit: Floats = np.log((1 + odds * ratio) / (1 + odds)).sum(axis=1)
    plausible = (_PLAUSIBLE[0] <= _SHIFTS) & (_PLAUSIBLE[1] >= _SHIFTS)
    if current == 0 and fit.max() < fit[plausible].max() + _CONVINCING:
        return 0.0
    return float(_SHIFTS[fit.argmax()] - _USUAL)
