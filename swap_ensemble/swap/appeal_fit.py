"""Fit the spread of appeal, and the level of the priors, to the subjects' votes.

Given each subject's likelihood of each level, the parameters maximise::

    sum_s ln sum_x [p_s lens(x) + (1 - p_s) non_lens_s(x)] likelihood_s(x)

``p_s`` is the subject's prior, and a gold has its own shape. Fitted together, the rate of lenses
and the shapes cannot hold each other in a wrong place.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints, expit, logit
from swap_ensemble.swap.appeal import (
    LENS,
    LENS_MEAN,
    LEVELS,
    MIMIC,
    MIMIC_LEVEL,
    N_SHAPED,
    PLAIN,
    STRETCH,
    USUAL,
    WIDTHS,
    Appeal,
)
from swap_ensemble.swap.state import DUD, HARD_SIM, SIM, TEST, Records

MOST_STEPS = 12  # of Gauss-Newton
MOST_MIMICS = 0.15  # of the non-lenses at the mean prior; more could stand in for common lenses
HELD_BY_SIMS = 0.2  # of the prior width; tuned on simulated skies, where 1 leaves a third uncounted
RANKED = 0.1  # log-odds; priors that differ by less are all the base rate
CLEAR, FEW_LENSES = 10.0, 3.0  # a likelihood ratio that is clear, and a count that steadies a ratio
MOST_PER_LENS = 6.0  # clear mimics; simulated Q1 skies show 1 to 3
FAINTER, FAINTEST = 0.15, 0.3  # one prior width, and the least that lens_appeal may be set to
CONVINCING = 2.0  # standard deviations
NUDGE = 1e-5  # prior widths, for the shapes' derivatives


class Effort(NamedTuple):
    """How hard a fit works."""

    stratum: int
    """Subjects taken from each stratum of a large campaign."""
    settled: float
    """The gain in nats at which steps stop."""


def fit_appeal(
    appeal: Appeal, likelihood: Floats, subjects: Records, free: Bools, effort: Effort
) -> Appeal:
    """Climb from ``appeal``. The shift applies to the priors that are ``free``.

    Votes cannot tell faint lenses from bright mimics, so where there are sims the lenses' mean
    appeal is held between ``lens_appeal`` and ``FAINTER`` above it. The climb starts again from a
    lower ``lens_appeal`` while it leaves too few lenses.
    """
    has_sims = (subjects["kind"] == SIM).any()
    while True:
        fitted = _climb(appeal, likelihood, subjects, free, effort)
        crowded = has_sims and fitted.mimics_per_lens > MOST_PER_LENS
        too_few = crowded or _experts_find_more(fitted, likelihood, subjects, free)
        if not too_few or appeal.lens_appeal - FAINTER < FAINTEST:
            return fitted
        parameters = USUAL.copy()
        parameters[STRETCH] = appeal.parameters[STRETCH]
        appeal = replace(appeal, lens_appeal=appeal.lens_appeal - FAINTER, parameters=parameters)


def _experts_find_more(appeal: Appeal, likelihood: Floats, subjects: Records, free: Bools) -> bool:
    """Whether the graded subjects hold more lenses than ``appeal`` calls lens-like."""
    rows = np.flatnonzero((subjects["grade"] != 0) & (subjects["kind"] == TEST))
    is_lens = subjects["grade"][rows] > 0
    if is_lens.all():  # It may be a list of known lenses, and not of what was graded.
        return False
    graded = _Sample(appeal, likelihood[rows], subjects[rows], free[rows], rows.size)
    lens_like = float(graded.tried(graded.point_of(appeal)).posterior[LENS].sum())
    return bool(is_lens.sum() > lens_like + CONVINCING * np.sqrt(lens_like + 1))


def _climb(
    appeal: Appeal, likelihood: Floats, subjects: Records, free: Bools, effort: Effort
) -> Appeal:
    votes = _Sample(appeal, likelihood, subjects, free, effort.stratum)
    lowest, highest = np.full(USUAL.size, -np.inf), np.full(USUAL.size, np.inf)
    lowest[LENS_MEAN] = (appeal.lenses_above - appeal.lens_appeal) / votes.widths[LENS_MEAN]
    if votes.is_sim.any():
        lowest[LENS_MEAN], highest[LENS_MEAN] = 0.0, FAINTER / votes.widths[LENS_MEAN]
    highest[MIMIC_LEVEL] = (logit(MOST_MIMICS) - USUAL[MIMIC_LEVEL]) / WIDTHS[MIMIC_LEVEL]
    best = votes.tried(votes.point_of(appeal).clip(lowest, highest))
    for _ in range(MOST_STEPS):
        point, scores = best.point, votes.scores(best)
        gradient = scores @ votes.weight - point
        held = np.where(gradient < 0, point <= lowest, point >= highest)
        scores[held], gradient[held] = 0, 0
        curvature = (scores * votes.weight) @ scores.T + np.eye(point.size)
        step = np.linalg.solve(curvature, gradient)
        step = np.clip(step / max(1.0, np.abs(step).max()), lowest - point, highest - point)
        while (
            step @ gradient > effort.settled
            and (trial := votes.tried(point + step)).log_posterior < best.log_posterior
        ):
            step /= 2
        if step @ gradient <= effort.settled:
            break
        best = trial
    errors = np.linalg.inv(np.linalg.cholesky(curvature)) * votes.widths
    return replace(best.appeal, errors=errors, mimics_per_lens=votes.mimics_per_lens(best))


class _Trial(NamedTuple):
    """What some parameters make of a sample. The last axis of each table is its subjects."""

    point: Floats
    """The parameters, in prior widths from the usual."""
    appeal: Appeal
    mimic: Floats
    """The prior chance of being a mimic, if no lens."""
    shares: Floats
    """The prior chance of having each shape."""
    by_shape: Floats
    """The chance of the votes, given each shape."""
    marginal: Floats
    log_posterior: float

    @property
    def posterior(self) -> Floats:
        """The chance of having each shape, given the votes."""
        return self.shares * self.by_shape / self.marginal


class _Sample:
    """Subjects that stand for all."""

    def __init__(
        self, appeal: Appeal, likelihood: Floats, subjects: Records, free: Bools, stratum: int
    ) -> None:
        rows, self.weight = _stratified(likelihood, subjects["kind"] == TEST, stratum)
        self._appeal, self._likelihood, self._free = appeal, likelihood[rows].T.copy(), free[rows]
        kind = subjects["kind"][rows]
        self._is_test, self._is_dud = kind == TEST, kind == DUD
        self.is_sim = (kind == SIM) | (kind == HARD_SIM)
        self._prior = np.where(self._is_test, subjects["prior"][rows], appeal.centre)
        # Networks pick out mimics as bright as faint lenses. The more there are, the less the votes
        # can tell of the lenses' own appeal, and the more firmly sims hold it at lens_appeal.
        self.widths = WIDTHS.copy()
        if self.is_sim.any() and np.ptp(self._prior) > RANKED:
            mimics = np.exp(appeal.mimics.level - USUAL[MIMIC_LEVEL])
            self.widths[LENS_MEAN] *= max(1 / (1 + mimics**2), HELD_BY_SIMS)

    def tried(self, point: Floats) -> _Trial:
        appeal = replace(self._appeal, parameters=USUAL + self.widths * point)
        lens = expit(np.where(self._free, appeal.shifted(self._prior), self._prior)) * self._is_test
        if_not = appeal.mimics.share(self._prior)
        mimic = (1 - lens) * if_not * ~self.is_sim
        plain = 1 - lens - mimic
        shares = np.stack([plain * self._is_dud, self.is_sim, lens, plain * self._is_test, mimic])
        by_shape = appeal.shapes @ self._likelihood
        marginal = np.einsum("cs,cs->s", shares, by_shape)
        value = float(np.log(marginal) @ self.weight - point @ point / 2)
        return _Trial(point, appeal, if_not, shares, by_shape, marginal, value)

    def point_of(self, appeal: Appeal) -> Floats:
        return (appeal.parameters - USUAL) / self.widths

    def scores(self, trial: _Trial) -> Floats:
        """The slope of each subject's log-likelihood along each parameter."""
        appeal, posterior = trial.appeal, trial.posterior
        nudges = NUDGE * np.eye(N_SHAPED + 1, USUAL.size, -1)
        shapes = appeal.shapes_of(appeal.parameters + self.widths * nudges)
        slopes, scores = (shapes[1:] - shapes[0]) / NUDGE, np.empty((USUAL.size, self.weight.size))
        for row, slope in zip(scores, slopes, strict=False):
            row[:] = np.einsum("cs,cs->s", slope @ self._likelihood, trial.shares) / trial.marginal
        not_lens = posterior[DUD] + posterior[PLAIN] + posterior[MIMIC]
        by_mimics = posterior[MIMIC] - trial.mimic * not_lens
        by_shift = (posterior[LENS] - trial.shares[LENS]) * self._free
        excess = self._prior - appeal.centre
        scores[N_SHAPED:] = by_mimics, by_mimics * excess, by_shift, by_shift * excess
        scores[N_SHAPED:] *= WIDTHS[N_SHAPED:, np.newaxis]
        return scores

    def mimics_per_lens(self, trial: _Trial) -> float:
        """Among the subjects that votes set apart from plain ones."""
        by_shape = trial.by_shape
        clear = self._is_test & (by_shape[[LENS, MIMIC]].max(axis=0) > CLEAR * by_shape[PLAIN])
        counts = trial.posterior @ (self.weight * clear)
        return float(counts[MIMIC] / (counts[LENS] + FEW_LENSES))


def _stratified(likelihood: Floats, is_test: Bools, stratum: int) -> tuple[Ints, Floats]:
    """Subjects at even steps of mean appeal, and how many each stands for.

    The few that most people liked decide the tails, so they are sampled most densely.
    """
    n_tests = int(is_test.sum())
    if is_test.size <= 4 * stratum:
        return np.arange(is_test.size), np.ones(is_test.size)
    appeal = likelihood @ LEVELS / (likelihood @ np.ones(LEVELS.size))
    order = np.argsort(np.ptp(LEVELS) * ~is_test - appeal)
    strata = np.split(order, [min(n, n_tests) for n in (stratum, 10 * stratum, n_tests)])
    picked = [
        part[((np.arange(size) + 0.5) * part.size / size).astype(np.int64)]
        for part in strata
        for size in [min(part.size, stratum)]
    ]
    weights = [
        np.full(few.size, part.size / max(few.size, 1))
        for part, few in zip(strata, picked, strict=True)
    ]
    return np.concatenate(picked), np.concatenate(weights)
