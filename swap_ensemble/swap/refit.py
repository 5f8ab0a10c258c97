"""Fit our model to all the votes at once: skills, their population, and the spread of appeal.

Every fit starts from the same place, so the order of the votes does not matter.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit, logit
from swap_ensemble.swap.appeal import LEVELS, SHIFT, Appeal
from swap_ensemble.swap.appeal_fit import fit_appeal
from swap_ensemble.swap.kernel import GUESSES
from swap_ensemble.swap.state import EMPTY, LENSED, TEST, Records
from swap_ensemble.swap.sweep import TALLY, sweep, weigh
from swap_ensemble.swap.vote import Pair, Population

STRENGTHS = (2.0, 50.0)  # from a flat Beta, to one that a bad newcomer outweighs in a session
MEANS = (0.05, 0.999)  # keep a Beta proper
FIRST_GUESS = 2.0  # volunteers' worth of weight on the population that a campaign starts from
SETTLED = 1e-3  # the change in a vote's lesson at which sweeps stop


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
    tallies: Records
    """By volunteer."""
    likelihood: Floats
    weights: Floats


def fit(
    ballots: Records, voted: Records, free: Bools, turned: Bools, start: Assumptions, sweeps: int
) -> Fit:
    """Alternate between subjects and skills, and write the evidence into the ``voted`` subjects.

    Each vote is weighed by a skill that it did not help to estimate. The level of the priors that
    are ``free`` is fitted along the way, so that wrong priors do not pass for wrong volunteers.
    """
    tallies, guessing = np.zeros(2 * turned.size, TALLY), 2 * np.flatnonzero(turned)
    tallies["right"][guessing], tallies["seen"][guessing] = GUESSES / 2, GUESSES
    population, likelihood = start.population, _likelihood_of_counts(voted, start.population.mean)
    appeal = _first_appeal(start.appeal, voted, free)
    mimic_prior = np.where(voted["kind"] == TEST, voted["prior"], appeal.centre)

    for count in range(sweeps + 1):
        appeal = fit_appeal(appeal, likelihood, voted, free)
        voted["mimic"] = appeal.mimics.share(mimic_prior)
        if count == sweeps:
            break
        prior, before = (
            np.where(free, appeal.shifted(voted["prior"]), voted["prior"]),
            tallies.copy(),
        )
        sweep(ballots, voted, prior, likelihood, appeal.shapes, tallies, population, start.trust)
        if start.learn_population:
            population = _fit_population(np.delete(tallies, guessing), population, start.population)
        right, seen = (tallies[name] - before[name] for name in ("right", "seen"))
        if count and np.abs(right - seen * population.mean).sum() < SETTLED * ballots.size:
            break
    weights = weigh(ballots, voted, likelihood, appeal.shapes, tallies, population)
    return Fit(population, appeal, tallies[::2], likelihood, weights)


def curve_of(skill: Floats | Pair) -> Floats:
    """The chance of a yes at each level of appeal, for a (PD, PL)."""
    return expit(LEVELS * logit(skill[LENSED]) - (1 - LEVELS) * logit(skill[EMPTY]))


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
    is_test, parameters = voted["kind"] == TEST, appeal.parameters.copy()
    if not is_test.any():
        return appeal
    if (tests := voted[is_test & free]).size:
        liked = (np.count_nonzero(2 * tests["n_yes"] > tests["n_votes"]) + 0.5) / (tests.size + 1)
        parameters[SHIFT] = logit(liked) - logit(expit(tests["prior"].clip(-30, 30)).mean())
    return replace(appeal, parameters=parameters, centre=float(voted["prior"][is_test].mean()))


def _fit_population(tallies: Records, current: Population, first: Population) -> Population:
    """The Beta distribution of the voters' skills, by its first two moments."""
    right, seen = tallies["right"], tallies["seen"]
    scale = 1 / (seen + current.strength)
    mean = (right * scale).sum(axis=0) + FIRST_GUESS * np.array(first.mean)
    mean = np.clip(mean / ((seen * scale).sum(axis=0) + FIRST_GUESS), *MEANS)
    chance = mean * (1 - mean)
    excess = (scale**2 * ((right - seen * mean) ** 2 - seen * chance)).sum(axis=0).clip(0)
    guess = FIRST_GUESS * chance / (1 + np.array(first.strength))
    variance = (excess + guess) / (((seen * scale) ** 2).sum(axis=0) + FIRST_GUESS)
    strength = np.clip(chance / variance - 1, *STRENGTHS)
    return current._replace(mean=tuple(mean.tolist()), strength=tuple(strength.tolist()))
