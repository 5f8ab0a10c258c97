"""What the votes so far say about subjects and volunteers, both known by index."""

import numpy as np

from swap_ensemble.arrays import Floats, Ints, expit, grown, logit
from swap_ensemble.config.campaign import CrowdConfig
from swap_ensemble.swap import kernel
from swap_ensemble.swap.appeal import (
    LENS,
    LEVELS,
    NON_LENS,
    PUBLISHED_SHAPES,
    fit_shapes,
    shapes_of,
    typical_deviations,
)
from swap_ensemble.swap.information import information
from swap_ensemble.swap.state import (
    EMPTY,
    LENSED,
    SUBJECT,
    TEST,
    VOLUNTEER,
    VOTE,
    Learning,
    Records,
)

USUAL_PRIOR = 5e-4
CHUNK = 65_536  # votes handled at once, which keeps per-vote arrays in the processor's cache


class CrowdModel:
    """The kernel's arrays, and the counted votes that made them."""

    def __init__(self, config: CrowdConfig) -> None:
        self.config = config
        self.learning = Learning.of(config)
        self.base_log_odds = float(logit(config.prior or USUAL_PRIOR))
        self.has_appeal = config.model == "appeal" and config.correlated_votes
        self.deviations = typical_deviations(config.lens_appeal)
        self.shapes = shapes_of(self.deviations) if self.has_appeal else PUBLISHED_SHAPES
        self._newcomers = np.zeros((2, 2))  # (right, seen) by side
        self._subjects = self.subjects = np.zeros(0, SUBJECT)
        self._volunteers = self.volunteers = np.zeros(0, VOLUNTEER)
        self._votes = self.votes = np.zeros(0, VOTE)
        self.likelihood = np.zeros((0, LEVELS.size))
        self._typical_curve = self._find_typical_curve()

    def make_room(self, n_subjects: int, n_volunteers: int) -> None:
        """Add subjects at the base rate, and newcomers, up to these counts."""
        known = self.subjects.size
        self._subjects = grown(self._subjects, n_subjects)
        self.likelihood = grown(self.likelihood, n_subjects)
        self._volunteers = grown(self._volunteers, n_volunteers)
        self.subjects = self._subjects[:n_subjects]
        self.volunteers = self._volunteers[:n_volunteers]
        self.subjects["prior"][known:] = self.base_log_odds

    def observe(self, votes: Records, shift: float) -> Records:
        """Count ``votes``, and return each one's subject as it stood after it.

        ``shift`` corrects the log-odds of every prior, here and in ``reweigh``.
        """
        start, stop = self.votes.size, self.votes.size + votes.size
        self._votes = grown(self._votes, stop)
        self._votes[start:stop] = votes
        self.votes = self._votes[:stop]
        after, skills = kernel.observe(
            self.votes[start:],
            start,
            self.subjects,
            self.likelihood,
            self.shapes,
            self._typical_curve,
            shift,
            self.volunteers,
            self._newcomers,
            self.learning,
        )
        bits = information(skills[:, LENSED], skills[:, EMPTY]) * (after["kind"] == TEST)
        np.add.at(self.volunteers["contribution"], votes["volunteer"], bits)
        return after

    def reweigh(self, shift: float) -> None:
        """Refit the shapes, and weigh every vote again with what is now known of its volunteer."""
        if self.has_appeal:
            self.deviations = fit_shapes(
                self.likelihood, self.subjects, self.deviations, shift=shift
            )
            self.shapes = shapes_of(self.deviations)
        skills = self.voter_skills()
        supports = np.repeat(self.volunteers["seen"] + self.learning.strength, 2, axis=0)
        voted = np.flatnonzero(self.subjects["n_votes"])
        forget_votes(self.subjects, voted)
        for start in range(0, self.votes.size, CHUNK):
            voters = self.voters(start, start + CHUNK)
            kernel.reweigh(
                self.votes[start : start + CHUNK],
                skills.take(voters, axis=0),
                supports.take(voters, axis=0),
                self.learning.curve_limit,
                self.subjects,
                self.likelihood,
                self.shapes,
            )
        self._typical_curve = self._find_typical_curve()
        self.forecast(self.subjects, voted, self.likelihood[voted], self.shapes)

    def voters(self, start: int, stop: int) -> Ints:
        """For these votes, twice the volunteer's index, plus one if they had yet to turn."""
        who = self.votes["volunteer"][start:stop].astype(np.int64)
        return 2 * who + (start + np.arange(who.size) < self.volunteers["turned_at"][who])

    def voter_skills(self) -> Floats:
        """The (PD, PL) of each of those voters."""
        return np.stack([self.skills(), self.volunteers["former_skill"]], axis=1).reshape(-1, 2)

    def skills(self) -> Floats:
        """Each volunteer's (PD, PL)."""
        return kernel.current_skills(self.volunteers, self._newcomers, self.learning)

    def unseen(self, prior: Floats) -> Records:
        """Test subjects with these prior log-odds, before their first vote."""
        subjects = np.zeros(prior.size, SUBJECT)
        subjects["prior"], subjects["kind"] = prior, TEST
        self.forecast(subjects, slice(None), np.ones(LEVELS.size), self.shapes)
        return subjects

    def forecast(
        self, subjects: Records, rows: Ints | slice, likelihood: Floats, shapes: Floats
    ) -> None:
        """Set the chance that a typical volunteer says yes to these rows, if a lens and if not."""
        for field, shape in (("yes_if_lens", shapes[LENS]), ("yes_if_not", shapes[NON_LENS])):
            yes = likelihood @ (shape * self._typical_curve)
            subjects[field][rows] = yes / (likelihood @ shape)

    def _find_typical_curve(self) -> Floats:
        """The curve of the skill behind the average vote. Liars count as no better than a coin."""
        skills, n_votes = self.skills(), self.volunteers["n_votes"]
        n_votes = n_votes * (skills.sum(axis=1) > 1)
        total = (n_votes[:, np.newaxis] * skills)[n_votes > 0].sum(axis=0)
        p_dud, p_lens = logit((total + 100 * np.array([0.9, 0.7])) / (n_votes.sum() + 100))
        return expit(LEVELS * p_lens - (1 - LEVELS) * p_dud)


def forget_votes(subjects: Records, rows: Ints | slice) -> None:
    """Clear what the kernel adds up, ready to weigh the votes again."""
    for field in ("evidence", "variance", "n_votes", "n_yes"):
        subjects[field][rows] = 0


def margin(subjects: Records) -> Floats:
    """Half the width of the 90% interval of each subject's log-odds."""
    return 1.645 * np.sqrt(subjects["variance"])
