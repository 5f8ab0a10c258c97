"""Fit constant skills and all subjects together, after the last vote."""

from typing import Any, NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints, expit, logit
from swap_ensemble.swap import kernel
from swap_ensemble.swap.appeal import LENS, NON_LENS, fit_shapes, shapes_of
from swap_ensemble.swap.crowd import CHUNK, CrowdModel, forget_votes
from swap_ensemble.swap.state import DUD, RIGHT, SEEN, SIM, TEST, VOTE, Records
from swap_ensemble.swap.sweep import BALLOT, Rule, places_by_subject, sweep

WARY_TRUST = 0.1
WARY_MARGIN = 1.0  # nats by which the golds must prefer it


class Fit(NamedTuple):
    """Subjects' records, volunteers' (PD, PL), votes' weights, and facts for the summary."""

    subjects: Records
    skills: Floats
    weights: Floats
    facts: dict[str, Any]


def refit(crowd: CrowdModel, has_prior: Bools) -> Fit:
    """The final fit of the configured model. Subjects without ``has_prior`` get the base rate."""
    model = crowd.config.model
    if model == "online" or not crowd.votes.size:
        how = "online SWAP: each vote by the skill that its volunteer had shown on golds until then"
        return _fit(
            crowd.subjects, crowd.skills(), crowd.votes["weight"].copy(), how, crowd.base_log_odds
        )
    state = _State(crowd, has_prior)
    if model == "offline":
        state.converge(trust=1.0, most_sweeps=500, tolerance=1e-7)
        return state.fit("offline SWAP: constant skills, fitted to golds and test subjects alike")

    # A large campaign starts from good online skills, and needs fewer sweeps.
    sweeps = int(np.clip(1_500_000 // crowd.votes.size, 2, 30))
    if not state.has_golds:
        state.converge(trust=1.0, most_sweeps=2 * sweeps)
        return state.fit("no golds: skills come from how far volunteers agree with one another")
    # Where errors are shared, agreement is no sign of skill. The golds show whether they are.
    state.converge(trust=WARY_TRUST, most_sweeps=sweeps)
    wary_loss = state.gold_loss()
    state.converge(trust=1.0, most_sweeps=sweeps)
    if state.gold_loss() < wary_loss + WARY_MARGIN:
        return state.fit("refitted: skills come from golds, and from agreement on test subjects")
    state.converge(trust=WARY_TRUST, most_sweeps=sweeps)
    return state.fit("refitted: skills come mostly from golds, which agreement predicted less well")


def _fit(subjects: Records, skills: Floats, weights: Floats, how: str, base: float) -> Fit:
    facts = {"weighing": how, "base_rate": float(expit(base))}
    return Fit(subjects, skills, weights, facts)


class _State:
    """The votes grouped by subject, and the current estimate of everything."""

    def __init__(self, crowd: CrowdModel, has_prior: Bools) -> None:
        self._crowd, self._ours = crowd, crowd.config.model == "appeal"
        self._voted = np.flatnonzero(crowd.subjects["n_votes"])
        self._subjects = crowd.subjects.take(self._voted)
        self._likelihood = crowd.likelihood.take(self._voted, axis=0)
        self._free = ~has_prior & (crowd.config.prior is None)
        self._shapes, self._deviations = crowd.shapes, crowd.deviations
        self._base = crowd.base_log_odds
        self._golds = np.flatnonzero(self._subjects["kind"] != TEST)
        self.has_golds = self._golds.size > 0

        self._places = places_by_subject(crowd.votes["subject"], crowd.subjects["n_votes"])
        self._ballots = np.zeros(crowd.votes.size, BALLOT)
        skills = crowd.voter_skills()
        for start in range(0, crowd.votes.size, CHUNK):
            voters = crowd.voters(start, start + CHUNK)
            part = np.zeros(voters.size, BALLOT)
            part["voter"], part["skill"] = voters, skills.take(voters, axis=0)
            part["yes"] = crowd.votes["yes"][start : start + CHUNK]
            self._ballots.put(self._places[start : start + CHUNK], part)
        self._tallies = np.zeros((len(skills), 2, 2))  # by voter, RIGHT or SEEN, and side
        learning = crowd.learning
        self._rule = Rule(
            learning.start,
            learning.strength,
            learning.skill_limit,
            learning.curve_limit,
            0.0,
            self._ours,
        )
        self._fit_base_rate()

    def converge(self, *, trust: float, most_sweeps: int, tolerance: float = 1e-3) -> None:
        """Alternate between subjects and skills until the skills stop moving."""
        self._rule = self._rule._replace(trust=trust)
        for count in range(most_sweeps):
            before = self._skills()
            arrays = self._ballots, self._subjects, self._likelihood, self._shapes, self._tallies
            sweep(*arrays, self._rule, count == 0)
            self._fit_base_rate()
            if self._ours:
                self._fit_population()
            if self._crowd.has_appeal:
                self._deviations = fit_shapes(
                    self._likelihood,
                    self._subjects,
                    self._deviations,
                    brighten=bool(self._free.all()),
                )
                self._shapes = shapes_of(self._deviations)
            if count and np.abs(self._skills() - before).max() < tolerance:
                break

    def gold_loss(self) -> float:
        """Log loss on the golds, each weighed by skills that it did not help to estimate."""
        is_sim = self._subjects["kind"][self._golds] != DUD
        log_odds = logit((is_sim.sum() + 1) / (is_sim.size + 2)) + self._evidence(self._golds, SIM)
        return float(np.logaddexp(0, np.where(is_sim, -log_odds, log_odds)).sum())

    def fit(self, how: str) -> Fit:
        """Run the ballots through the kernel with the fitted skills. This ends the fitting."""
        crowd, voted, likelihood = self._crowd, self._subjects, self._likelihood
        owners = np.repeat(np.arange(voted.size, dtype=np.int32), voted["n_votes"])
        supports, weights = self._supports(), np.empty(owners.size)
        forget_votes(voted, slice(None))
        for start in range(0, owners.size, CHUNK):
            rows = slice(start, start + CHUNK)
            ballots = self._ballots[rows]
            votes = np.zeros(ballots.size, VOTE)
            votes["subject"], votes["yes"] = owners[rows], ballots["yes"]
            skills, support = (
                ballots["skill"].astype(float),
                supports.take(ballots["voter"], axis=0),
            )
            limit = self._rule.curve_limit
            kernel.reweigh(votes, skills, support, limit, voted, likelihood, self._shapes)
            weights[rows] = votes["weight"]
        del self._ballots, ballots
        crowd.forecast(voted, slice(None), likelihood, self._shapes)
        subjects = crowd.subjects.copy()
        subjects["prior"][self._free] = self._base
        subjects.put(self._voted, voted)
        return _fit(subjects, self._skills()[::2], weights[self._places], how, self._base)

    def _supports(self) -> Floats:
        return self._tallies[:, SEEN] + self._rule.strength

    def _skills(self) -> Floats:
        rule = self._rule
        right = self._tallies[:, RIGHT] + np.multiply(rule.strength, rule.start)
        return np.clip(right / self._supports(), 1 - rule.skill_limit, rule.skill_limit)

    def _evidence(self, rows: Ints, lens: int) -> Floats:
        if_not, if_lens = (self._likelihood @ self._shapes[[NON_LENS, lens]].T)[rows].T
        return np.log(if_lens) - np.log(if_not)

    def _fit_base_rate(self) -> None:
        """The rate that equals the mean score it gives, with half a lens in one subject added."""
        free = self._free[self._voted]
        tests = np.flatnonzero(free & (self._subjects["kind"] == TEST))
        if not tests.size:
            return
        odds = np.exp(self._evidence(tests, LENS).clip(-50, 50))
        low, high = -20.0, 20.0
        for _ in range(16):
            self._base = (low + high) / 2
            lenses = np.sum(odds / (odds + np.exp(-self._base)))
            too_low = (lenses + 0.5) / (odds.size + 1) > expit(self._base)
            low, high = (self._base, high) if too_low else (low, self._base)
        self._subjects["prior"][free] = self._base

    def _fit_population(self) -> None:
        """Fit a Beta distribution to the voters' skills by its moments, as their common prior."""
        seen = np.maximum(self._tallies[:, SEEN], 1e-9)
        rate, weight = (
            (self._tallies[:, RIGHT] / seen).clip(0, 1),
            seen / (seen + self._rule.strength),
        )
        mean = ((weight * rate).sum(axis=0) + self._crowd.learning.start) / (weight.sum(axis=0) + 1)
        chance = mean * (1 - mean)
        excess = (weight**2 * ((rate - mean) ** 2 - chance / np.maximum(seen, 1))).sum(axis=0)
        variance = (np.maximum(excess, 0) + chance / 7) / ((weight**2).sum(axis=0) + 1)
        strength = np.clip(chance / variance - 1, 2.0, 50.0)
        self._rule = self._rule._replace(start=tuple(mean), strength=tuple(strength))
