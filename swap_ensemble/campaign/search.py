"""The state machine behind ``Campaign``: votes and changes in, decisions out.

A vote goes into the log, the method weighs it, and the policy judges its subject. At fixed vote
counts there is a review, at which the method learns and the policy judges everything again.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Ints, expit
from swap_ensemble.campaign.inputs import Inputs, Listing
from swap_ensemble.campaign.log import VoteLog
from swap_ensemble.campaign.methods import method_of
from swap_ensemble.campaign.roster import Roster
from swap_ensemble.errors import InputError
from swap_ensemble.ids import Ids, as_ids
from swap_ensemble.strategy.adaptive import WorthPolicy
from swap_ensemble.strategy.policy import Decisions, Policy, Prospect
from swap_ensemble.strategy.sample import random_sample
from swap_ensemble.strategy.thresholds import ThresholdPolicy
from swap_ensemble.swap.state import VOTE

POLICIES: dict[str, type[Policy]] = {"worth": WorthPolicy, "thresholds": ThresholdPolicy}
CHUNK = 65_536  # votes handled at once, which keeps per-vote arrays in the processor's cache
FIRST_REVIEW = 50  # votes
# Reviews then come as the votes grow by a share, which rises until they double between reviews, and
# by at least one vote for so many listed subjects. That keeps them to a few microseconds a vote.
REVIEW_GROWTH, DOUBLING_FROM, SUBJECTS_PER_VOTE = 0.15, 500_000, 40
FEWEST_REVIEWS = 10  # in a budget, however long the list
UNSTEERED_GROWTH = 3  # where there is no waiting list to put in order, or nothing to learn
LAST_REVIEW = 0.97  # of the budget, which repeat views may keep from ever being quite spent
FEWEST_SAMPLED = 30  # subjects; a smaller random sample could tell nothing, and is not drawn
MOST_FOR_SAMPLE = 0.1  # of the budget, past which a list's own sample gets fewer votes each
NO_DECISIONS = Decisions(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int8))


class Search:
    def __init__(self, inputs: Inputs) -> None:
        self._sizes, self.budget = inputs.config.queue, inputs.budget
        self.log, self.roster = VoteLog(), Roster(inputs)
        self.method = method_of(inputs.config.crowd)
        self.policy = POLICIES[inputs.config.retirement.rule](inputs.config)
        self.inclusion = np.zeros(0)
        """Each subject's chance of being in the random sample."""
        self._next_review = FIRST_REVIEW
        self.enlist(inputs.listing)

    @property
    def remaining(self) -> int | None:
        return None if self.budget is None else max(self.budget - self.log.spent, 0)

    def queue(self) -> Ints:
        return np.zeros(0, np.int64) if self.remaining == 0 else self.policy.queue(self.remaining)

    def observe(
        self, subjects: tuple[Ints, Ids], volunteers: tuple[Ints, Ids], yes: Bools
    ) -> Decisions:
        """Take rows of votes, whose ids are each given as codes and the distinct ids."""
        made = [NO_DECISIONS]
        subject_rows, volunteer_rows = (
            np.full(subjects[1].size, -1),
            np.full(volunteers[1].size, -1),
        )
        start = 0
        while start < yes.size:
            # No more rows than votes are due, so a review never sees the ids of later rows.
            rows = slice(start, start + min(CHUNK, self._next_review - self.log.counted.size))
            subject = _numbered(subjects[0][rows], subjects[1], subject_rows, self._add_subjects)
            volunteer = _numbered(
                volunteers[0][rows], volunteers[1], volunteer_rows, self._add_volunteers
            )
            made.append(self._count(subject, volunteer, yes[rows]))
            if self.log.counted.size == self._next_review:
                self._next_review += self._review_step()
                made.append(self._review(scheduled=True))
            start = rows.stop
        return Decisions(*map(np.concatenate, zip(*made, strict=True)))

    def enlist(self, listing: Listing) -> Decisions:
        self.method.enlist(self.roster.enlist(listing, self.method.base))
        self.policy.make_room(self.roster.subjects)
        self._draw_sample()
        return self._review()

    def grade(self, grades: pd.Series) -> Decisions:
        ids, subjects = as_ids(grades.index, "subject id"), self.roster.subjects
        if ids.size and subjects["listed"].any() and self.roster.subject_ids.find(ids).max() < 0:
            raise InputError(
                f"No graded subject, such as {grades.index[0]}, is listed or has a vote. Key the "
                "grades by the same ids as the votes."
            )
        rows = self._add_subjects(ids)
        self.roster.subjects["grade"][rows] = grades.to_numpy()
        return self._review()

    def set_budget(self, budget: int | None) -> Decisions:
        self.budget = budget
        return self._review()

    def _add_subjects(self, ids: Ids) -> Ints:
        rows = self.roster.add_subjects(ids, self.method.base)
        self.policy.make_room(self.roster.subjects)
        return rows

    def _add_volunteers(self, ids: Ids) -> Ints:
        rows, crowd = self.roster.volunteer_ids.add(ids), self.method.crowd
        if crowd.volunteers.size < len(self.roster.volunteer_ids):
            crowd.add_volunteers(self.roster.carried(crowd.volunteers.size))
        return rows

    def _count(self, subject: Ints, volunteer: Ints, yes: Bools) -> Decisions:
        first_row, first_position = self.log.n_rows, self.log.counted.size
        rows = np.flatnonzero(self.log.first_views(subject, volunteer))
        votes = np.zeros(rows.size, VOTE)
        for field, values in (("subject", subject), ("volunteer", volunteer), ("yes", yes)):
            votes[field] = values[rows]
        banned = self.roster.banned()[volunteer[rows]]
        votes, rows = self.log.append(votes, banned), rows[~banned]
        after = self.method.crowd.observe(votes, first_position, self.roster.subjects)
        made = self.policy.judge(subject[rows], after, first_position + np.arange(rows.size))
        return made._replace(vote=first_row + rows[made.vote])

    def _review(self, *, scheduled: bool = False) -> Decisions:
        method, votes, subjects = self.method, self.log.counted, self.roster.subjects
        merit = method.review(votes, subjects, scheduled=scheduled)
        prospect = Prospect(
            subjects=subjects,
            merit=merit,
            first_vote=method.crowd.first_vote,
            base=method.base.log_odds,
            n_votes=votes.size,
            remaining=self.remaining,
            budget=self.budget,
        )
        made = self.policy.review(prospect)
        return made._replace(vote=np.full(made.vote.size, self.log.n_rows - 1))

    def _review_step(self) -> int:
        """Votes until the next review, whose cost grows with the votes and with the subjects."""
        n_votes, n_listed = self.log.counted.size, int(self.roster.subjects["listed"].sum())
        if not n_listed or not self.method.crowd.config.learns:
            return UNSTEERED_GROWTH * n_votes
        least = min(n_listed / SUBJECTS_PER_VOTE, (self.budget or np.inf) / FEWEST_REVIEWS)
        least = max(least, FIRST_REVIEW)
        step = min(max(n_votes * max(REVIEW_GROWTH, n_votes / DOUBLING_FROM), least), n_votes)
        until_last = LAST_REVIEW * (self.budget or 0) - self.log.spent
        return int(min(step, until_last) if until_last >= FIRST_REVIEW else step)

    def _draw_sample(self) -> None:
        """Promise votes to the list's random sample or, if it has none, to one drawn here."""
        subjects, sizes, priors = self.roster.subjects, self._sizes, self.method.priors
        sample, votes_each = priors.listing.sample, sizes.random_votes
        if len(sample):
            self.inclusion = np.where(subjects["listed"], np.nan, 0.0)
            self.inclusion[sample.index], drawn = sample, sample.index.to_numpy()
            affordable = MOST_FOR_SAMPLE * (self.budget or np.inf) / len(sample)
            votes_each = int(np.clip(affordable, 1, votes_each))
        else:
            listed = np.flatnonzero(subjects["listed"])
            whole = self.budget / votes_each if self.budget else sizes.size
            size = sizes.random_share * min(whole, listed.size)
            size *= size >= FEWEST_SAMPLED
            self.inclusion = np.zeros(subjects.size)
            chosen, self.inclusion[listed] = random_sample(
                self.roster.subject_ids[listed], expit(priors.start[listed]), size, sizes.seed
            )
            drawn = listed[chosen]
        subjects["owed"] = 0
        subjects["owed"][drawn] = votes_each


def _numbered(codes: Ints, ids: Ids, numbers: Ints, add: Callable[[Ids], Ints]) -> Ints:
    """The roster's index for each code. Codes count up as ids first appear."""
    first, last = np.searchsorted(numbers < 0, True), codes.max() + 1
    if first < last:
        numbers[first:last] = add(ids[first:last])
    return numbers[codes]
