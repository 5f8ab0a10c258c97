"""Fit our model to all the votes at once: skills, their population, and the spread of appeal.

Every fit starts from the same place, so the order of the votes does not matter.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit, logit
from swap_ensemble.swap.appeal import LEVELS, Appeal
from swap_ensemble.swap.appeal_fit import RANKED, Effort, fit_appeal
from swap_ensemble.swap.kernel import current_skills
from swap_ensemble.swap.state import EMPTY, LENSED, TEST, Records
from swap_ensemble.swap.sweep import TALLY, sweep, weigh
from swap_ensemble.swap.vote import Pair, Population

STRENGTHS = (2.0, 50.0)  # from a flat Beta, to one that a bad newcomer outweighs in a session
MEANS = (0.05, 0.999)  # keep a Beta proper
FIRST_GUESS = 2.0  # volunteers' worth of weight on the population that a campaign starts from
FEWEST_CHECKED = 0.1  # of the votes; with fewer, a fit to lone votes wanders
MAJORITY = 0.6  # of the votes; real crowds give their targets 0.59 to 0.95
SETTLED, FEWEST_TO_SETTLE = 0.01, 3  # the change in log-odds that stops sweeps, and after how many


class Assumptions(NamedTuple):
    """What a fit starts from."""

    population: Population
    appeal: Appeal
    learn_population: bool
    trust: float
    """What a vote on a test subject teaches, against 1 for a vote on a gold."""


class Fit(NamedTuple):
    population: Population
    appeal: Appeal
    likelihood: Floats
    weights: Floats


def fit(
    ballots: Records,
    voted: Records,
    free: Bools,
    volunteers: Records,
    start: Assumptions,
    sweeps: int,
    effort: Effort,
) -> Fit:
    """Alternate between subjects and skills, and write them into ``voted`` and ``volunteers``.

    Each vote is weighed by a skill that it did not help to estimate. The level of the priors that
    are ``free`` is fitted along the way, so that wrong priors do not pass for wrong volunteers.
    """
    tallies = np.zeros(2 * volunteers.size, TALLY)
    tallies["right"], tallies["seen"] = volunteers["carried"].repeat(2, axis=0).transpose(1, 0, 2)
    population, likelihood = start.population, _likelihood_of_counts(voted, start.population.mean)
    appeal = _first_appeal(start.appeal, voted, free)
    mimic_prior = np.where(voted["kind"] == TEST, voted["prior"], appeal.centre)

    trust = start.trust * _can_check(voted, mimic_prior)
    appeal = fit_appeal(appeal, likelihood, voted, free, effort)
    for count in range(sweeps):
        voted["mimic"], before = appeal.mimics.share(mimic_prior), _course(population, appeal)
        prior = np.where(free, appeal.shifted(voted["prior"]), voted["prior"])
        sweep(ballots, voted, prior, likelihood, appeal.shapes, tallies, population, trust)
        volunteers["right"], volunteers["seen"] = tallies["right"][::2], tallies["seen"][::2]
        if not volunteers["n_sims"].any():
            appeal = _by_majority(appeal, volunteers, population)
        appeal = fit_appeal(appeal, likelihood, voted, free, effort)
        if start.learn_population:
            population = _fit_population(tallies, population, start.population)
        if (
            count >= FEWEST_TO_SETTLE
            and np.abs(_course(population, appeal) - before).max() < SETTLED
        ):
            break
    voted["mimic"] = appeal.mimics.share(mimic_prior)
    weights = weigh(ballots, voted, likelihood, appeal.shapes, tallies, population)
    return Fit(population, appeal, likelihood, weights)


def _can_check(voted: Records, prior: Floats) -> bool:
    """Whether enough votes can be checked, against golds, priors or one another, to tell skill."""
    checked = voted["n_votes"][(voted["n_votes"] > 1) | (voted["kind"] != TEST)].sum()
    return bool(np.ptp(prior) > RANKED or checked > FEWEST_CHECKED * voted["n_votes"].sum())


def _by_majority(appeal: Appeal, volunteers: Records, population: Population) -> Appeal:
    """With no sims to show what a lens is, most people say yes to one, and no to a mimic."""
    curves = curve_of(current_skills(volunteers, population))
    yes = np.average(curves, axis=0, weights=volunteers["n_votes"])
    below, above = np.interp([1 - MAJORITY, MAJORITY], yes, LEVELS)
    return replace(appeal, mimics_below=below, lenses_above=above)


def _course(population: Population, appeal: Appeal) -> Floats:
    """What a fit is slowest to settle: the crowd's mean skill, and the rate of lenses."""
    return np.append(logit(np.array(population.mean)), appeal.shift)


def curve_of(skill: Floats | Pair) -> Floats:
    """The chance of a yes at each level of appeal, for a (PD, PL) or for each row of them."""
    log_odds = logit(np.asarray(skill))[..., np.newaxis, :]
    return expit(LEVELS * log_odds[..., LENSED] - (1 - LEVELS) * log_odds[..., EMPTY])


def _likelihood_of_counts(voted: Records, skill: Pair) -> Floats:
    """Each subject's likelihood of each level, were all volunteers of this ``skill``."""
    curve, counts = curve_of(skill), voted["n_votes"].astype(np.int64) << 32 | voted["n_yes"]
    distinct = np.unique(counts)
    n_votes, n_yes = np.divmod(distinct, 1 << 32)
    logs = np.outer(n_yes, np.log(curve)) + np.outer(n_votes - n_yes, np.log1p(-curve))
    likelihood = np.exp(logs - logs.max(axis=1, keepdims=True)).clip(1e-100)
    return likelihood.take(distinct.searchsorted(counts), axis=0)


def _first_appeal(appeal: Appeal, voted: Records, free: Bools) -> Appeal:
    """The usual shapes, with as many lenses as there are subjects on which most votes are yes."""
    is_test, shift = voted["kind"] == TEST, 0.0
    if not is_test.any():
        return appeal
    if (tests := voted[is_test & free]).size:
        liked = (np.count_nonzero(2 * tests["n_yes"] > tests["n_votes"]) + 0.5) / (tests.size + 1)
        shift = float(logit(liked) - logit(expit(tests["prior"].clip(-30, 30)).mean()))
    return replace(appeal, first_shift=shift, centre=float(voted["prior"][is_test].mean()))


def _fit_population(tallies: Records, current: Population, first: Population) -> Population:
    """Halfway to the Beta distribution that has the first two moments of the voters' skills.

    The shapes move to mend the same misfit, so that whole steps would swing to and fro.
    """
    right, seen = tallies["right"], tallies["seen"]
    scale = 1 / (seen + current.strength)
    mean = (right * scale).sum(axis=0) + FIRST_GUESS * np.array(first.mean)
    mean = np.clip(mean / ((seen * scale).sum(axis=0) + FIRST_GUESS), *MEANS)
    chance = mean * (1 - mean)
    excess = (scale**2 * ((right - seen * mean) ** 2 - seen * chance)).sum(axis=0).clip(0)
    guess = FIRST_GUESS * chance / (1 + np.array(first.strength))
    variance = (excess + guess) / (((seen * scale) ** 2).sum(axis=0) + FIRST_GUESS)
    strength = np.clip(chance / variance - 1, *STRENGTHS)
    mean, strength = (mean + current.mean) / 2, np.sqrt(strength * current.strength)
    return current._replace(mean=tuple(mean.tolist()), strength=tuple(strength.tolist()))
