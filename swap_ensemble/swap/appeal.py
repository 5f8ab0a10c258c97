"""Appeal: how much a subject looks like a lens, from 0 for a plain dud to 1 for a typical sim.

A volunteer's log-odds of saying yes rise in a straight line with appeal ``x``::

    logit P(yes) = (1 - x) logit(1 - PD) + x logit(PL)

Published SWAP is the case in which every lens has appeal 1 and every other subject 0. Letting it
vary gives mimics, hard lenses, and votes that are correlated given the true class.

A *shape* is a distribution over ``LEVELS``. A table of shapes has a row for each of non-lenses,
sims and real lenses.
"""

import math

import numpy as np

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.swap.state import DUD, SIM, TEST, Records

N_LEVELS, STEP = 12, 0.125
LEVELS = STEP * np.arange(N_LEVELS)
NON_LENS, LENS = DUD, TEST
PUBLISHED_SHAPES = np.stack([LEVELS == 0, LEVELS == 1, LEVELS == 1]).astype(float)

_MOST_SUBJECTS = 3_000  # of each group, taken at even steps, are enough to fit the shapes
_TRIAL_STEPS = (1.2, 0.4, 0.13)


def typical_deviations(lens_appeal: float) -> Floats:
    """The starting point of a fit, with real lenses of this mean appeal."""
    return np.array([(lens_appeal - 0.8) / 0.1, 0, 0, 0, 0, 0])


def shapes_of(deviations: Floats) -> Floats:
    """The table of shapes whose six parameters lie these many prior widths from typical.

    Non-lenses are ordinary, or mimics. Neither kind has a higher mean or a wider spread than real
    lenses, so that more appeal is more evidence.
    """
    lens, spread, ordinary, mimic, mimic_spread, mimic_share = deviations
    spread = 0.2 * math.exp(0.4 * spread)
    lens = min(0.8 + 0.1 * lens, 1.0)
    mimics = _normal(lens * float(expit(0.5 * mimic)), spread * float(expit(1 + mimic_spread)))
    share = expit(-3 + 1.5 * mimic_share)
    non_lenses = (1 - share) * _normal(0.0, spread * float(expit(ordinary))) + share * mimics
    return np.stack([non_lenses, _normal(1.0, spread), _normal(lens, spread)])


def _normal(mean: float, spread: float) -> Floats:
    """A normal distribution over the levels, the first and last of which take its tails."""
    above = [math.erfc((edge - mean) / spread / math.sqrt(2)) / 2 for edge in LEVELS[1:] - STEP / 2]
    return -np.diff([1.0, *above, 0.0]) + 1e-12


def fit_shapes(
    likelihood: Floats,
    subjects: Records,
    deviations: Floats,
    *,
    shift: float = 0.0,
    brighten: bool = False,
) -> Floats:
    """More probable ``deviations``, given each subject's likelihood of each level.

    ``shift`` is added to every prior. Faint lenses cannot be told from mimics, so the mean appeal
    of real lenses is never lowered. With ``brighten`` it may rise towards that of the sims.
    """
    kind, voted, liked = subjects["kind"], subjects["n_votes"] > 0, subjects["n_yes"] >= 2
    # The few subjects that many said yes to decide the tails, so they are sampled apart.
    masks = kind == DUD, kind == SIM, (kind == TEST) & liked, (kind == TEST) & ~liked
    groups = [np.flatnonzero(voted & mask) for mask in masks]
    strides = [1 + group.size // _MOST_SUBJECTS for group in groups]
    groups = [group[::stride] for group, stride in zip(groups, strides, strict=True)]
    rows, weight = np.concatenate(groups), np.repeat(strides, [group.size for group in groups])
    prob = expit(subjects["prior"][rows] + shift) * (kind[rows] == TEST)
    is_sim = kind[rows] == SIM
    shares, likelihood = np.stack([1 - prob - is_sim, is_sim, prob]), likelihood[rows].T.copy()

    def log_posterior(trial: Floats) -> float:
        marginal = (shares * (shapes_of(trial) @ likelihood)).sum(axis=0)
        return np.log(marginal) @ weight - trial @ trial / 2

    best, axes = log_posterior(deviations), np.eye(deviations.size)
    for step in _TRIAL_STEPS:
        for move in (*axes[int(not brighten) :], *-axes[1:]):
            trial = np.clip(deviations + step * move, -4, 4)
            if (value := log_posterior(trial)) > best:
                best, deviations = value, trial
    return deviations
