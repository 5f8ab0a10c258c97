"""Our model of the crowd: subjects differ in appeal, and the crowd as a whole is learnt too."""

import math

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit, grown
from swap_ensemble.config.campaign import CrowdConfig
from swap_ensemble.swap import kernel
from swap_ensemble.swap.appeal import LENS, LEVELS, MIMIC, N_LEVELS, PLAIN, Appeal
from swap_ensemble.swap.appeal_fit import Effort
from swap_ensemble.swap.crowd import USUAL_SKILL, Crowd, Quality
from swap_ensemble.swap.information import information
from swap_ensemble.swap.refit import Assumptions, curve_of, fit
from swap_ensemble.swap.state import DUD, SIM, Records
from swap_ensemble.swap.sweep import ballots_by_subject
from swap_ensemble.swap.vote import HIGHEST_SKILL, Population

USUAL_STRENGTH = (6.0, 4.0)  # votes; about what real and simulated crowds show
# A refit sweeps about this many votes in all, but at most so many times. A large campaign needs
# few sweeps, since each of its volunteers is well known after a small part of the first.
SWEEPS, FINAL_SWEEPS, FEWEST_SWEEPS = (400_000, 5), (1_500_000, 30), 2
# When more than this share of the volunteers seem to turn, it is the subjects that have changed.
MOST_TURNED, FEW = 0.15, 3
FEWEST_MIMICS = 0.25  # for each lens; simulated searches with none show under 0.1
BLOCK = 8192  # subjects handled at once, which keeps them in the processor's cache
EFFORT, FINAL_EFFORT = Effort(1500, 0.05), Effort(15_000, 0.003)


class LearningCrowd(Crowd):
    def __init__(self, config: CrowdConfig) -> None:
        super().__init__(config)
        mean = USUAL_SKILL if config.learn_newcomers else (0.5, 0.5)
        self._start = Assumptions(
            Population(mean, USUAL_STRENGTH, min(config.skill_limit, HIGHEST_SKILL)),
            Appeal(config.lens_appeal, config.correlated_votes),
            config.learn_newcomers,
            float(config.learn_from_tests),
        )
        self._memory = (float(config.memory), config.memory / 4)
        self._population, self._shapes = self._start.population, self._start.appeal.shapes
        self._appeal, self.level_error = self._start.appeal, self._start.appeal.shift_error
        self._mimics = self._start.appeal.mimics._replace(slope=0.0)
        self._likelihood, self._n_slots = np.zeros((0, N_LEVELS)), 0
        self._typical_curve = curve_of(self.typical_skill())

    def _observe(
        self, votes: Records, first_position: int, subjects: Records
    ) -> tuple[Records, Floats]:
        self._likelihood = grown(self._likelihood, self._n_slots + votes.size)
        after, skills, self._n_slots = kernel.observe(
            votes,
            first_position,
            subjects,
            self._likelihood,
            self._n_slots,
            self._shapes,
            self._mimics,
            self._typical_curve,
            self.volunteers,
            self._population,
            self._memory,
            self._start.trust,
        )
        return after, skills

    def refit(self, votes: Records, subjects: Records, free: Bools, *, final: bool) -> float:
        rows, is_voted = np.empty(self._n_slots, np.int64), subjects["n_votes"] > 0
        rows[subjects["slot"][is_voted]] = np.flatnonzero(is_voted)
        voted, volunteers = subjects.take(rows), self.volunteers
        n_watched = np.count_nonzero(volunteers["n_votes"] > kernel.GUESSES)
        if np.count_nonzero(volunteers["turned_at"]) > max(MOST_TURNED * n_watched, FEW):
            volunteers["turned_at"] = 0
        work, most = FINAL_SWEEPS if final else SWEEPS
        sweeps = min(max(work // votes.size, FEWEST_SWEEPS), most)
        slot, n_votes = subjects["slot"].copy(), voted["n_votes"].copy()
        ballots = ballots_by_subject(votes, slot, n_votes, volunteers)
        effort = FINAL_EFFORT if final else EFFORT
        fitted = fit(ballots, voted, free[rows], volunteers, self._start, sweeps, effort)

        appeal, votes["weight"] = fitted.appeal, fitted.weights
        self._population, self._likelihood = fitted.population, fitted.likelihood
        self._appeal, self._shapes, self.level_error = appeal, appeal.shapes, appeal.shift_error
        self._mimics = appeal.mimics._replace(centre=appeal.centre + appeal.shift)
        self._typical_curve = curve_of(self.typical_skill())
        next_vote = self._next_vote(fitted.likelihood, voted["mimic"])
        voted["yes_if_lens"], voted["yes_if_not"] = next_vote
        subjects.put(rows, voted)
        return appeal.shift

    def skills(self) -> Floats:
        return kernel.current_skills(self.volunteers, self._population)

    def stated_skills(self) -> Floats:
        """Averaged over the golds' appeal or, on a side with no golds, the test subjects'."""
        shapes, mimic = self._shapes, expit(self._mimics.level)
        plain = shapes[DUD if self.volunteers["n_duds"].any() else PLAIN]
        non_lens = plain + mimic * (shapes[MIMIC] - plain)
        lens = shapes[SIM if self.volunteers["n_sims"].any() else LENS]
        curves = curve_of(self.skills())
        return np.column_stack([1 - curves @ non_lens, curves @ lens])

    @property
    def has_mimics(self) -> bool:
        """Whether the votes show non-lenses that fool many, and so perhaps some that fool all."""
        return self._appeal.mimics_per_lens > FEWEST_MIMICS

    def first_vote(self, prior: Floats) -> tuple[Floats, Floats]:
        return self._next_vote(np.ones(N_LEVELS), self._mimics.share(prior))

    def quality(self) -> Quality:
        if_lens, if_not = self.first_vote(np.array(self._mimics.centre))
        n_votes = self.volunteers["n_votes"]
        return Quality(
            nats=float(information(if_lens, 1 - if_not)) * math.log(2),
            strength=2 / sum(1 / each for each in self._population.strength),
            effort=float(n_votes @ n_votes / max(n_votes.sum(), 1)),
        )

    def brightness(self, subjects: Records) -> tuple[Floats, Floats]:
        shape, voted = self._shapes[LENS], subjects["n_votes"] > 0
        offset = LEVELS - shape @ LEVELS
        offset /= math.sqrt(shape @ offset**2) or 1.0
        powers = shape * offset ** np.arange(3)[:, np.newaxis]
        total, first, second = powers @ self._likelihood[subjects["slot"][voted]].T
        mean, variance = super().brightness(subjects)
        mean[voted], variance[voted] = first / total, second / total - (first / total) ** 2
        return mean, variance

    def model_variance(self, subjects: Records, free: Bools) -> Floats:
        variance, voted = np.zeros(subjects.size), np.flatnonzero(subjects["n_votes"])
        for rows in np.array_split(voted, 1 + voted.size // BLOCK):
            likelihood, prior = self._likelihood[subjects["slot"][rows]], subjects["prior"][rows]
            variance[rows] = self._appeal.variance(likelihood, prior, free[rows])
        return variance

    def weighing(self) -> str:
        if self.votes_on_golds():
            return "refitted: skills come from golds, and from agreement on test subjects"
        return "no golds: skills come from how far volunteers agree with one another"

    def _next_vote(self, likelihood: Floats, mimic: Floats) -> tuple[Floats, Floats]:
        """The chance that a typical volunteer says yes, if a lens and if not."""
        yes = (self._shapes * self._typical_curve) @ likelihood.T
        total = self._shapes @ likelihood.T
        if_not = [(1 - mimic) * each[PLAIN] + mimic * each[MIMIC] for each in (yes, total)]
        return yes[LENS] / total[LENS], if_not[0] / if_not[1]
