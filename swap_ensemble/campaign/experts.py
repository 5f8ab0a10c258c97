"""The second stage of a search: which subjects experts look at next, and what they have found."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit, logit
from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.campaign.standing import GRADED_LOG_ODDS
from swap_ensemble.errors import InputError
from swap_ensemble.grading import Consensus, consensus
from swap_ensemble.grading.looks import Graders, Outlook, hidden_share, plan_looks
from swap_ensemble.grading.ordered import SHARED
from swap_ensemble.grading.panel import MAX_VOTES, MIN_VOTES
from swap_ensemble.grading.scale import GRADES, grade_of
from swap_ensemble.ids import as_ids, ids_like
from swap_ensemble.strategy.ranking import lottery
from swap_ensemble.strategy.sample import random_sample

LOOK_COLUMNS = ("subject_id", "volunteer_id", "grade")
RANDOM_SHARE = 0.03  # of the looks
LEAST_WORTH = 1e-4  # lenses a look; below it a grade is settled, and a subject is no candidate
FIRST_REVIEW, REVIEW_GROWTH = 100, 0.4  # looks, and their growth from one review to the next
LOTTERY = 1  # added to the queue's seed, so that this draw is not the volunteers' over again
MORE_VOTES, MORE_LOOKS = 1000, 100


class _Survey(NamedTuple):
    """The campaign's test subjects as last read, likeliest first."""

    ids: pd.Index
    log_odds: Floats
    """Without the subject's own grade."""
    voted: np.ndarray
    graded: np.ndarray
    draw: np.ndarray
    """The rows in the order of the random draw."""


class ExpertStage:
    """Spends a ``budget`` of experts' looks on a campaign's subjects, and hands it their grades.

    Grades go to the campaign at fixed counts of looks. So the state depends on the order of the
    votes and looks, and not on how they are batched or on when the queue is asked for.

    A share of the looks, ``random_share``, goes to subjects drawn at random. No subject gets more
    than ``max_votes``, which should not exceed the number of experts. The error that they
    share, in grades, is given as ``shared``: with few votes on all but the doubtful subjects, a fit
    of it wanders.
    """

    def __init__(
        self,
        campaign: Campaign,
        budget: int | None = None,
        *,
        random_share: float = RANDOM_SHARE,
        max_votes: int = MAX_VOTES,
        shared: float = SHARED,
    ) -> None:
        if (budget is not None and budget < 1) or max_votes < MIN_VOTES:
            raise InputError(f"Give at least 1 look in all, and {MIN_VOTES} as max_votes.")
        if not 0 <= random_share <= 1:
            raise InputError(f"The random share is {random_share}. Give a share from 0 to 1.")
        if not 0.05 <= shared <= 3:
            raise InputError(f"The shared error is {shared}. Give 0.05 to 3 grades.")
        self.campaign, self.budget = campaign, budget
        self._random_share, self._max_votes, self._shared = random_share, max_votes, shared
        self._looks = pd.DataFrame(columns=[*LOOK_COLUMNS[:2], "answer"], dtype=np.int64)
        self._graders, self._outlook = Graders.fit(self._looks, self._shared), Outlook()
        self._handed_over = pd.Index([], dtype=np.int64)
        self._next_review = FIRST_REVIEW
        self.refresh()

    @property
    def spent(self) -> int:
        """Looks so far. An expert's second look at a subject does not count."""
        return len(self._looks)

    def observe(self, looks: pd.DataFrame) -> None:
        """Take a table of ``subject_id, volunteer_id, grade`` in row order."""
        known = [self._looks] if self.spent else []
        every = pd.concat([*known, _checked(looks)], ignore_index=True)
        for name in LOOK_COLUMNS[:2]:
            every[name] = as_ids(every[name], name)
        every = every.drop_duplicates(list(LOOK_COLUMNS[:2]), ignore_index=True)
        while self._next_review <= len(every):
            self._looks = every[: self._next_review]
            self.review()
            self._next_review += max(FIRST_REVIEW, int(REVIEW_GROWTH * self._next_review))
        self._looks = every

    def review(self) -> None:
        """Refit the experts, and give the campaign the grades so far. Call it after the last look.

        A grade that rests on one vote is handed over only if it is X.
        """
        if not self.spent:
            return
        self._graders = graders = Graders.fit(self._looks, self._shared)
        n_votes = self._looks["subject_id"].value_counts(sort=False)
        likelihood = graders.likelihood(self._looks, n_votes.index)
        letters = pd.Series(graders.letters(likelihood), n_votes.index)
        ready = (n_votes >= MIN_VOTES) | (letters == "X")
        letters = letters.where(ready)[ready | letters.index.isin(self._handed_over)]
        self.campaign.add_grades(letters)
        self._handed_over = n_votes.index[ready]
        self.refresh()
        listed = (rows := self._rows(n_votes.index)) >= 0
        by_grade = likelihood[listed] @ graders.appearances.T
        self._outlook = Outlook.fit(self._survey.log_odds[rows[listed]], by_grade)

    def refresh(self) -> None:
        """Read the campaign's scores again, so that the queue follows its latest votes."""
        subjects = self.campaign.subjects()
        tests = subjects["gold"].isna().to_numpy()
        log_odds = subjects["log_odds"].to_numpy()[tests]
        # A graded subject's column holds its grade, plus the probability that it had without it.
        rest = log_odds - GRADED_LOG_ODDS * np.sign(log_odds)
        graded = (subjects["retired_as"] == "graded").to_numpy(bool, na_value=False)[tests]
        log_odds[graded] = logit(rest[graded].clip(1e-12, 1 - 1e-12))

        order = np.argsort(-log_odds, kind="stable")
        ids, log_odds = pd.Index(subjects["subject_id"].to_numpy()[tests][order]), log_odds[order]
        tickets = lottery(ids, self.campaign.config.queue.seed + LOTTERY)
        _, chance = random_sample(ids, expit(log_odds), 1, 0)
        draw = np.argsort(tickets / chance)
        voted = subjects["n_votes"].to_numpy()[tests][order] > 0
        self._survey = _Survey(ids, log_odds, voted, graded[order], draw)

    def queue(self, size: int) -> pd.DataFrame:
        """Up to ``size`` subjects that should each get one more look now, the best first.

        The columns are ``subject_id``, ``reason`` ("candidate", "unsettled" or "random"),
        ``n_votes`` so far, and ``worth`` in lenses a look. It is empty once the budget is spent,
        or no look is worth making.
        """
        if self.budget is not None:
            size = min(size, max(self.budget - self.spent, 0))
        standing = self._standing(size)
        best = self._worthwhile(standing)
        if self.spent < FIRST_REVIEW:  # Only looks can show that the campaign's level is too low.
            best = pd.concat([best, standing.drop(best.index).query("n_votes == 0")])
        best = best[:size]
        before, after = (int(self._random_share * n) for n in (self.spent, self.spent + len(best)))
        best = best[: len(best) - (after - before)]
        best = best.assign(reason=np.where(best["n_votes"] > 0, "unsettled", "candidate"))
        drawn = self._ids[self._unlooked(self._survey.draw, after - before + len(best))]
        random = pd.DataFrame(
            {"reason": "random", "n_votes": 0, "worth": np.nan},
            drawn[~drawn.isin(best.index)][: after - before],
        )
        return pd.concat([best[random.columns], random]).rename_axis("subject_id").reset_index()

    def confirmed(self) -> pd.Index:
        """The ids of the confirmed lenses, with the experts weighed as at the last review."""
        standing = self._standing(0)
        return standing.index[standing["confirmed"]]

    def catalogue(self) -> Consensus:
        """The grades as ``consensus`` gives them from the experts' votes alone.

        ``confirmed`` marks an A or B that rests on at least two votes. ``another_look`` is this
        stage's own verdict, and the one column that the crowd and the networks bear on.
        """
        if not self.spent:
            raise InputError("The experts have made no look yet, so there is no catalogue.")
        looks = self._looks.assign(grade=np.array(GRADES)[self._looks["answer"]])
        result = consensus(looks, shared=self._shared)
        table = result.subjects.drop(columns="in_reference")
        worth = self._standing(0)["worth"][table["subject_id"]].to_numpy()
        table["another_look"] = worth >= LEAST_WORTH
        table["confirmed"] = table["grade"].isin(["A", "B"]) & (table["n_votes"] >= MIN_VOTES)
        return Consensus(table, result.graders)

    def funnel(self) -> dict[str, Any]:
        """How many subjects are at each step, both budgets, and what more of each would bring."""
        self.refresh()
        survey, crowd = self._survey, self.campaign.summary()
        prob = expit(self._outlook.lens_log_odds(survey.log_odds))
        rest = self._unlooked(np.arange(prob.size), prob.size)
        # A subject's worth is less than its probability, so no candidate lies further down.
        table = self._standing(int((prob[rest] >= LEAST_WORTH).sum()))
        plans, looked = self._worthwhile(table), table[table["n_votes"] > 0]
        unsettled = looked["worth"] >= LEAST_WORTH
        candidates = plans.index[plans["n_votes"] == 0]
        rest_of = rest[~self._ids[rest].isin(candidates)]
        unseen = rest[~survey.voted[rest]]
        votes = crowd["votes"] + crowd["votes_banned"]
        reach = round(MORE_VOTES * survey.voted.sum() / max(votes, 1))
        looks, lenses = (np.append(0, plans[name].cumsum()) for name in ("n_looks", "lenses"))
        missed = prob[rest].sum() + looked["prob"] @ ~looked["confirmed"]
        return {
            "waiting": int((~survey.voted[rest_of]).sum()),
            "seen_by_crowd": int(survey.voted[rest_of].sum()),
            "candidates": candidates.size,
            "being_graded": int((unsettled & ~looked["confirmed"]).sum()),
            "rejected": int((~unsettled & ~looked["confirmed"]).sum()),
            "confirmed": int(looked["confirmed"].sum()),
            "votes": votes,
            "vote_budget": crowd["budget"],
            "looks": self.spent,
            "look_budget": self.budget,
            "expected_lenses_confirmed": float(looked["prob"] @ looked["confirmed"]),
            "expected_lenses_missed": float(missed + self._hidden_share() * rest.size),
            "lenses_shown_by_1000_votes": float(prob[unseen[:reach]].sum()),
            "lenses_confirmed_by_100_looks": float(np.interp(MORE_LOOKS, looks, lenses)),
        }

    @property
    def _ids(self) -> pd.Index:
        return self._survey.ids

    def _rows(self, ids: pd.Index) -> np.ndarray:
        return self._ids.get_indexer(ids_like(ids, self._ids))

    def _looked(self) -> tuple[pd.Series, Floats]:
        """The votes on each subject that has any, and its log-odds: even, if it is not listed."""
        n_votes = self._looks["subject_id"].value_counts(sort=False)
        return n_votes, np.append(self._survey.log_odds, 0.0)[self._rows(n_votes.index)]

    def _unlooked(self, rows: np.ndarray, count: int) -> np.ndarray:
        """The first ``count`` of the survey's ``rows`` that have neither a look nor a grade."""
        taken = np.append(self._survey.graded, False)
        taken[self._rows(pd.Index(self._looks["subject_id"]))] = True
        rows = rows[: count + np.count_nonzero(taken)]
        return rows[~taken[rows]][:count]

    def _hidden_share(self) -> float:
        """Measured on the looks so far down the ranking that only chance can have sent them."""
        n_votes, log_odds = self._looked()
        far = self._rows(n_votes.index) > 2 * n_votes.size
        likelihood = self._graders.likelihood(self._looks, n_votes.index)[far]
        by_grade = likelihood @ self._graders.appearances.T
        return hidden_share(self._outlook.grades(log_odds[far]), by_grade)

    def _standing(self, n_new: int) -> pd.DataFrame:
        """The plans for every subject that has a look, and the ``n_new`` likeliest of the rest."""
        n_votes, log_odds = self._looked()
        new = self._unlooked(np.arange(self._ids.size), n_new)
        ids = n_votes.index.append(self._ids[new]) if self.spent else self._ids[new]
        counts = np.pad(n_votes.to_numpy(), (0, new.size))
        grades = self._outlook.grades(np.append(log_odds, self._survey.log_odds[new]))
        likelihood = self._graders.likelihood(self._looks, ids)
        plans = plan_looks(self._graders, likelihood, grades, counts, self._max_votes)
        return pd.DataFrame({"n_votes": counts, **plans._asdict()}, ids)

    @staticmethod
    def _worthwhile(standing: pd.DataFrame) -> pd.DataFrame:
        worthwhile = standing[standing["worth"] >= LEAST_WORTH]
        return worthwhile.sort_values("worth", ascending=False, kind="stable")


def _checked(looks: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in LOOK_COLUMNS if name not in looks]:
        raise InputError(f"The looks lack {missing}. They need the columns {LOOK_COLUMNS}.")
    answer = pd.Index(GRADES).get_indexer(looks["grade"].astype(object).map(grade_of))
    if (answer < 0).any():
        stray = looks["grade"].iloc[answer.argmin()]
        raise InputError(f"{stray!r} is not a grade. Use A, B, C or X.")
    return looks[list(LOOK_COLUMNS[:2])].assign(answer=answer)
