"""Graders of A, B, C and X, on the scale X = 0 to A = 3. A subject's state is its *appearance*::

    appearance = grade + shared * N(0, 1)                                   once for the subject
    vote = nearest to 1.5 + slope * (appearance - 1.5) + bias + noise * N(0, 1)    for each grader

Each (slope, bias, noise) on a grid is a *type*. A grader's confusion is the mean over the types
that fit their answers, so a newcomer starts as a typical grader. The shared error shows in the
votes as subjects that everyone places between two grades, or beyond the ends of the scale.
"""

import numpy as np

from swap_ensemble.arrays import Floats, Ints, expit, logit
from swap_ensemble.grading.em import (
    Ballots,
    Solution,
    normalised,
    softmax,
    solve,
    state_priors,
    with_deceptive,
)

APPEARANCE = np.arange(-4, 14) / 3
WORTH = np.arange(4.0)
CUTS = WORTH[:-1] + 0.5
BIASES, BIAS_SD = np.arange(-12, 13) / 6, 0.5
NOISES = np.geomspace(0.15, 3, 11)
SLOPES = {1.0: 0.9, 0.6: 0.05, 0.0: 0.04, -1.0: 0.01}
"""With their prior shares: ordinary, shy of the extremes, blind and contrary."""
SLIPS = 0.01
"""The share of anyone's answers that are slips of the hand."""
TYPICAL_NOISE = 0.6
SHARED, SHARED_SD, LEAST_SHARED = 0.3, 0.1, 0.05
"""Assumed: a normal prior on the shared error, in grades. Many votes a subject outweigh it.

Two or three can hardly tell 0.3 from 0.6. Under a wider prior the fit wandered, and its verdicts
were worse for any true value from 0 to 0.7."""
SHARE_SDS = np.array([[1.5, 0, 0, 0], [0, -0.7, 0, 0.7], [0, 0, 0.15, 0]]).T
"""Tuned: the ways in which the logarithms of the grades' shares may vary, and how far.

X is free, and so is the trend from C to A, but B stays near that trend: at two votes a subject, Bs
pass for a mix of As and Cs, and verdicts swing with the fit."""
DECEPTIVE, DECEPTIVE_SD = 0.03, 1.5
"""Assumed: the share of subjects whose appearance says nothing of their grade, and the prior's
width in its logit. Votes cannot show it, so only a reference set moves it."""
NUDGE = 1e-7  # for gradients
OFFSET_SD = 0.5
"""How far from its worth a grade may appear, on average, where a reference set can show it."""


def grade_probs(seen: Floats, noise: float) -> Floats:
    """The chance of each grade, on a new last axis but one, for appearances ``seen`` with noise."""
    from scipy.special import ndtr

    below = ndtr((CUTS[:, np.newaxis] - seen[..., np.newaxis, :]) / noise)
    return np.diff(below, axis=-2, prepend=0, append=1)


def appearances(shared: Floats | float, offsets: Floats | float = 0.0) -> Floats:
    """The chance of each appearance, for each grade."""
    error = APPEARANCE - (WORTH[:, np.newaxis] + offsets)
    return softmax(-((error / shared) ** 2) / 2) + 1e-12


class Types:
    """The learner. It also learns how common each noise is among these graders."""

    def __init__(self) -> None:
        slope, bias = np.meshgrid(list(SLOPES), BIASES, indexing="ij")
        seen = 1.5 + slope.reshape(-1, 1) * (APPEARANCE - 1.5) + bias.reshape(-1, 1)
        probs = np.concatenate([grade_probs(seen, noise) for noise in NOISES])
        self.confusions = ((1 - SLIPS) * probs + SLIPS / 4).reshape(len(probs), -1)
        self.logs = np.log(self.confusions)
        self.style_prior = np.outer(list(SLOPES.values()), np.exp(-((BIASES / BIAS_SD) ** 2) / 2))
        self.usual_noise = normalised(np.exp(-((np.log(NOISES / TYPICAL_NOISE) / 0.6) ** 2) / 2))
        self.noise_prior = self.usual_noise

    def __call__(self, counts: Floats) -> Floats:
        prior = np.outer(self.noise_prior, self.style_prior).ravel()
        belief = softmax(counts.reshape(len(counts), -1) @ self.logs.T + np.log(prior))
        noises = belief.sum(axis=0).reshape(NOISES.size, -1).sum(axis=1)
        self.noise_prior = normalised(noises + 10 * self.usual_noise)
        return (belief @ self.confusions).reshape(counts.shape)


class Appearances:
    """The population: how common each grade is, and how subjects of that grade appear.

    Every parameter is in standard deviations of its prior, and takes its most probable value.
    """

    def __init__(self, ballots: Ballots, known: Ints) -> None:
        self.ballots = ballots
        self.groups = np.eye(WORTH.size + 1)[known].T
        self.offset_sd = OFFSET_SD * (known >= 0).any()
        self.parameters = np.zeros(WORTH.size + 2 + SHARE_SDS.shape[1])

    def joint(self, parameters: Floats) -> Floats:
        """By grade and appearance, for each row of ``parameters``."""
        ends = WORTH.size + np.arange(3)
        offsets, shared, deceptive, shares = np.split(parameters[..., np.newaxis], ends, axis=-2)
        shared = np.hypot(SHARED + SHARED_SD * shared, LEAST_SHARED)
        spread = appearances(shared, self.offset_sd * offsets)
        deceptive = expit(logit(DECEPTIVE) + DECEPTIVE_SD * deceptive)
        return with_deceptive(normalised(np.exp(SHARE_SDS @ shares), axis=-2) * spread, deceptive)

    def __call__(self, confusion: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        from scipy.optimize import minimize

        likelihood = self.ballots.likelihood(confusion)

        nudges = NUDGE * np.eye(self.parameters.size + 1, self.parameters.size, -1)

        def cost(parameters: Floats) -> tuple[float, Floats]:
            priors = state_priors(self.joint(parameters + nudges))
            evidence = ((priors[0] @ likelihood.T) * self.groups).sum(axis=0)
            pull = (self.groups / evidence) @ likelihood
            gradient = ((priors[1:] - priors[0]) * pull).sum(axis=(1, 2)) / NUDGE
            return parameters @ parameters / 2 - np.log(evidence).sum(), parameters - gradient

        bounds = [(-5, 5)] * self.parameters.size
        self.parameters = minimize(cost, self.parameters, jac=True, bounds=bounds).x
        return likelihood, self.joint(self.parameters)


def solve_ordered(ballots: Ballots, known: Ints, learn: Types | None = None) -> Solution:
    """``known`` is each subject's reference grade, or -1."""
    start = softmax(ballots.tallies() @ np.log(grade_probs(APPEARANCE, TYPICAL_NOISE) + SLIPS))
    return solve(ballots, learn or Types(), Appearances(ballots, known), start, known)
