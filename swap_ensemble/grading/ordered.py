"""Graders of A, B, C and X. A subject's state is its *quality*, on the scale X = 0 to A = 3.

A grader reports the grade nearest to::

    1.5 + slope * (quality - 1.5) + bias + noise * N(0, 1)

Each (slope, bias, noise) on a grid is a *type*. A grader's confusion is the mean over the types
that fit their answers, so a newcomer starts as a typical grader.
"""

import numpy as np

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.grading.em import Ballots, Solution, normalised, softmax, solve

QUALITY = np.arange(-2, 12) / 3
CUTS = np.array([0.5, 1.5, 2.5])
BIASES, BIAS_SD = np.arange(-12, 13) / 6, 0.5
NOISES = np.geomspace(0.15, 3, 11)
SLOPES = {1.0: 0.9, 0.6: 0.05, 0.0: 0.04, -1.0: 0.01}
"""With their prior shares: ordinary, shy of the extremes, blind and contrary."""
SLIPS = 0.01
"""The share of anyone's answers that are slips of the hand."""
REFERENCE_NOISE = 0.25


def grade_probs(seen: Floats, noise: Floats | float, cuts: Floats = CUTS) -> Floats:
    """The chance of each grade, on a new last axis but one, for qualities ``seen`` with noise."""
    from scipy.special import ndtr

    below = ndtr((cuts[:, np.newaxis] - seen[..., np.newaxis, :]) / noise)
    return np.diff(below, axis=-2, prepend=0, append=1)


class Types:
    """The learner. It also learns how common each noise is among these graders."""

    def __init__(self) -> None:
        slope, bias = np.meshgrid(list(SLOPES), BIASES, indexing="ij")
        seen = 1.5 + slope.reshape(-1, 1) * (QUALITY - 1.5) + bias.reshape(-1, 1)
        probs = np.concatenate([grade_probs(seen, noise) for noise in NOISES])
        self.confusions = ((1 - SLIPS) * probs + SLIPS / 4).reshape(len(probs), -1)
        self.logs = np.log(self.confusions)
        self.style_prior = np.outer(list(SLOPES.values()), np.exp(-((BIASES / BIAS_SD) ** 2) / 2))
        self.usual_noise = normalised(np.exp(-((np.log(NOISES / 0.6) / 0.6) ** 2) / 2))
        self.noise_prior = self.usual_noise

    def __call__(self, counts: Floats) -> Floats:
        prior = np.outer(self.noise_prior, self.style_prior).ravel()
        belief = softmax(counts.reshape(len(counts), -1) @ self.logs.T + np.log(prior))
        noises = belief.sum(axis=0).reshape(NOISES.size, -1).sum(axis=1)
        self.noise_prior = normalised(noises + 10 * self.usual_noise)
        return (belief @ self.confusions).reshape(counts.shape)


def solve_ordered(ballots: Ballots, known: Ints) -> tuple[Solution, Floats]:
    """The solution, and the chance of each final grade in each state.

    ``known`` is each subject's grade in the reference set, or -1.
    """
    typical = np.log(grade_probs(QUALITY, 0.7))
    listed = grade_probs(QUALITY, REFERENCE_NOISE) + 1e-4
    reference = np.where(known[:, np.newaxis] < 0, 1, listed[known])
    solution = solve(ballots, Types(), softmax(ballots.tallies() @ typical), reference)
    if (known < 0).all():
        return solution, grade_probs(QUALITY, 1e-3)
    return solution, _reference_scale(solution.posterior[known >= 0], known[known >= 0])


def _reference_scale(posterior: Floats, known: Ints) -> Floats:
    """Where the reference set puts its cuts in quality, and how sharply.

    This turns a crowd's grades into the experts', whatever bias the whole crowd shares.
    """
    from scipy.optimize import minimize

    def scale(changes: Floats) -> Floats:
        shift, lower, upper, blur = changes
        cuts = CUTS[1] + shift + np.array([-np.exp(lower), 0, np.exp(upper)])
        return grade_probs(QUALITY, 0.15 * np.exp(blur), cuts)

    def cost(changes: Floats) -> float:
        likelihood = (posterior * scale(changes)[known]).sum(axis=1)
        return float(
            np.sum((changes / [0.5, 0.5, 0.5, 1]) ** 2) / 2 - np.log(likelihood + 1e-4).sum()
        )

    return scale(minimize(cost, np.zeros(4), method="L-BFGS-B", bounds=[(-3, 3)] * 4).x)
