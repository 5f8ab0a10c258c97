"""The later stages of a search: which subjects are graded next, and what the experts have found."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools
from swap_ensemble.campaign.campaign import Campaign, Columns
from swap_ensemble.campaign.evidence import TAILS, Evidence, joined
from swap_ensemble.campaign.funnel import funnel
from swap_ensemble.campaign.panel import FIRST_REVIEW, Panel
from swap_ensemble.campaign.refinement import vote_worth
from swap_ensemble.campaign.survey import Survey
from swap_ensemble.errors import InputError
from swap_ensemble.grading import Consensus, consensus
from swap_ensemble.grading.outlook import Outlook
from swap_ensemble.grading.panel import MAX_VOTES, MIN_VOTES
from swap_ensemble.grading.scale import GRADES
from swap_ensemble.ids import as_ids, look_up
from swap_ensemble.twins import RADIUS, first_twins

RANDOM_SHARE = 0.03  # of the looks
ROUND, ROUNDS = 500, 10  # a list holds at most so many subjects, and that share of the budget
QUEUE_COLUMNS = ["reason", "n_votes", "worth"]


class ExpertStage:
    """Spends a ``budget`` of experts' looks on a campaign's subjects, and hands it their grades.

    Volunteers may grade the candidates first, with up to ``refinement_budget`` votes. Those bear on
    who is looked at and how often, and reach neither the grades nor the campaign.

    Everything is refitted at fixed counts of votes. So the state depends on the order of the votes
    and looks, and not on how they are batched or on when a queue or the funnel is asked for.

    A share of the looks, ``random_share``, goes to subjects drawn at random. No subject gets more
    than ``max_votes``, or than there have been experts.
    """

    def __init__(
        self,
        campaign: Campaign,
        budget: int | None = None,
        *,
        refinement_budget: int | None = None,
        random_share: float = RANDOM_SHARE,
        max_votes: int = MAX_VOTES,
    ) -> None:
        if max_votes < MIN_VOTES:
            raise InputError(f"A grade needs {MIN_VOTES} votes. Give at least that as max_votes.")
        if not 0 <= random_share <= 1:
            raise InputError(f"The random share is {random_share}. Give a share from 0 to 1.")
        self.campaign, self._random_share, self._max_votes = campaign, random_share, max_votes
        self._experts, self._refiners = Panel(budget), Panel(refinement_budget)
        self._handed_over = self._twins = pd.Index([], dtype=np.int64)
        self.refresh()

    @property
    def budget(self) -> int | None:
        return self._experts.budget

    @property
    def refinement_budget(self) -> int | None:
        return self._refiners.budget

    @property
    def spent(self) -> int:
        """Looks so far. An expert's second look at a subject does not count."""
        return self._experts.spent

    @property
    def refinement_spent(self) -> int:
        return self._refiners.spent

    @property
    def looks_until_review(self) -> int:
        """The further looks after which the campaign is next read and changed."""
        return self._experts.until_review

    @property
    def refinement_until_review(self) -> int:
        return self._refiners.until_review

    def observe(self, looks: pd.DataFrame) -> list[Columns]:
        """Take ``subject_id, volunteer_id, grade`` in row order. Returns decisions, by review."""
        made = []
        for is_last in self._experts.take(looks):  # Each review replaces the outlooks whole.
            made += self.review() if is_last else self._hand_over()
        return made

    def observe_refinement(self, votes: pd.DataFrame) -> None:
        """Take volunteers' grades, in a table like that of ``observe``."""
        for is_last in self._refiners.take(votes):
            if is_last:
                self._refiners.fit_graders()
                self._fit_outlooks()

    def set_budget(self, budget: int | None) -> list[Columns]:
        """Change the looks in all. If that ends them, there is a review."""
        self._experts.set_budget(budget)
        return [] if self._experts.affordable(1) else self.review()

    def set_refinement_budget(self, budget: int | None) -> None:
        self._refiners.set_budget(budget)

    def review(self) -> list[Columns]:
        """Refit the experts, and give the campaign the grades so far, if there are new looks.

        It comes by itself as the looks grow, and when the budget is spent. A grade that rests on
        one vote is handed over only if it is X.
        """
        if self._experts.n_reviewed == self.spent:
            return []
        made = self._hand_over()
        self._fit_outlooks()
        return made

    def refresh(self) -> None:
        """Read the campaign's scores again, so that the queues follow its latest votes."""
        self._survey = Survey.of(self.campaign)
        if self._twins.size:
            self._survey = self._survey.without(self._twins)

    def leave_out_twins(self, places: pd.DataFrame, radius: float = RADIUS) -> None:
        """From now on, list and count only one of the subjects within ``radius`` arcsec.

        ``places`` has right ascension and declination by subject id. Any that was graded stays;
        else one that has votes, else the likeliest.
        """
        survey = Survey.of(self.campaign)
        graded = np.append(survey.graded, False)
        graded[survey.rows(self._evidence.graded())] = True
        order = np.lexsort((~survey.voted, ~graded[:-1]))
        ra, dec = (look_up(column, survey.ids[order]) for _, column in places.items())
        is_twin = first_twins(ra, dec, radius) != np.arange(order.size)
        self._twins = survey.ids[order[is_twin & ~graded[order]]]
        self.refresh()

    def queue(self, size: int | None = None) -> pd.DataFrame:
        """Up to ``size`` subjects, or a round of them, that should each get one more look now.

        The columns are ``subject_id``, ``reason`` ("candidate", "unsettled" or "random"),
        ``n_votes`` so far, and ``worth`` in lenses a look, by which the best come first. It is
        empty once the budget is spent, or no look is worth making.
        """
        size = _list_size(self._experts, size)
        plans = self._evidence.plans(size)
        # At first, only looks can show that the campaign's level is too low.
        best = plans[plans["wanted"] | (plans["n_votes"] == 0) & (self.spent < FIRST_REVIEW)][:size]
        before, after = (int(self._random_share * n) for n in (self.spent, self.spent + len(best)))
        best = _with_reasons(best[: len(best) - (after - before)])
        listed = joined(self._experts.n_votes().index, best.index)
        drawn = self._survey.ids[self._survey.others(listed, after - before, drawn=True)]
        random = pd.DataFrame({"reason": "random", "n_votes": 0, "worth": np.nan}, drawn)
        return pd.concat([best, random]).rename_axis("subject_id").reset_index()

    def refinement_queue(self, size: int | None = None) -> pd.DataFrame:
        """As ``queue``, for one more refinement vote each. An expert's look takes a subject out."""
        size = _list_size(self._refiners, size)
        # The surest lenses are worth little here, so the list may lie beyond them.
        surest = int((self._survey.log_odds > 0).sum())
        fresh = self._evidence.plans(size + surest).query("n_votes == 0")
        n_votes = self._refiners.n_votes().reindex(fresh.index, fill_value=0).to_numpy()
        fresh = fresh.assign(n_votes=n_votes, worth=vote_worth(fresh["prob"].to_numpy(), n_votes))
        best = fresh.query("worth > 0").sort_values("worth", ascending=False, kind="stable")[:size]
        return _with_reasons(best).rename_axis("subject_id").reset_index()

    def knows(self, ids: pd.Index) -> Bools:
        """Which ids are of test subjects that are listed or have a vote, as last refreshed."""
        return self._survey.rows(ids) >= 0

    def confirmed(self) -> pd.Index:
        """The ids of the confirmed lenses, with the experts weighed as at the last review."""
        n_votes, graders = self._experts.n_votes(), self._experts.graders
        leans = graders.leans(graders.likelihood(self._experts.votes, n_votes.index))
        return n_votes.index[leans & (n_votes >= MIN_VOTES)]

    def catalogue(self) -> Consensus:
        """The grades as ``consensus`` gives them from the experts' votes alone.

        ``confirmed`` marks an A or B that rests on at least two votes. Other evidence bears only on
        ``another_look``, and on ``prob``, the chance of a lens, with its 90% range.
        """
        if not self.spent:
            raise InputError("The experts have made no look yet, so there is no catalogue.")
        looks = self._experts.votes
        result = consensus(looks.assign(grade=np.array(GRADES)[looks["answer"]]))
        table = result.subjects.drop(columns="in_reference")
        evidence, ids = self._evidence, pd.Index(table["subject_id"])
        table["another_look"] = evidence.plans()["wanted"][ids].to_numpy()
        graded = evidence.looks(ids)
        prob = np.array([outlook.prob(graded) for outlook in evidence.outlooks()])
        table["prob"] = prob.mean(axis=0)
        table["prob_low"], table["prob_high"] = np.quantile(prob, TAILS, axis=0)
        table["confirmed"] = table["grade"].isin(["A", "B"]) & (table["n_votes"] >= MIN_VOTES)
        return Consensus(table, result.graders)

    def funnel(self) -> dict[str, Any]:
        """How many subjects are at each step, the budgets, and what more of each would bring.

        It refreshes first. Each count of lenses is ``[low, best, high]``, a 90% interval. Those of
        the whole list are None while nothing tells lenses from look-alikes.
        """
        self.refresh()
        crowd = self.campaign.summary()
        figures: dict[str, Any] = funnel(self._evidence, self.campaign.history()["subject_id"])
        if not self.spent and crowd["score_counts"] != "lenses":
            figures |= {"expected_lenses_missed": None, "lenses_shown_by_1000_votes": None}
        return {
            **figures,
            "votes": crowd["votes"] + crowd["votes_banned"],
            "vote_budget": crowd["budget"],
            "refinement_votes": self.refinement_spent,
            "refinement_budget": self.refinement_budget,
            "looks": self.spent,
            "look_budget": self.budget,
        }

    def state(self) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        """Plain facts and tables, from which ``restored`` makes this stage again."""
        panels = {"experts": self._experts, "refiners": self._refiners}
        settings = {"random_share": self._random_share, "max_votes": self._max_votes}
        tables = {name: panel.votes for name, panel in panels.items()}
        tables["survey"] = self._survey.table()
        tables["handed_over"] = pd.DataFrame({"subject_id": self._handed_over})
        tables["twins"] = pd.DataFrame({"subject_id": self._twins})
        facts = {name: panel.facts() for name, panel in panels.items()}
        return facts | {"settings": settings}, tables

    @classmethod
    def restored(
        cls, campaign: Campaign, facts: dict[str, Any], tables: dict[str, pd.DataFrame]
    ) -> Self:
        """The stage of ``state``. ``campaign`` holds the grades already."""
        stage = cls(campaign, **facts["settings"])
        stage._experts, stage._refiners = (
            Panel.restored(facts[name], tables[name]) for name in ("experts", "refiners")
        )
        stage._survey = Survey.restored(tables["survey"], campaign.config.queue.seed)
        stage._handed_over, stage._twins = (
            pd.Index(as_ids(tables[name]["subject_id"], "subject id"))
            for name in ("handed_over", "twins")
        )
        return stage

    @property
    def _evidence(self) -> Evidence:
        return Evidence(self._survey, self._experts, self._refiners, self._max_votes)

    def _hand_over(self) -> list[Columns]:
        experts = self._experts
        experts.fit_graders()
        n_votes, graders = experts.n_votes(), experts.graders
        letters = pd.Series(graders.letters(graders.likelihood(experts.votes, n_votes.index)))
        letters.index = n_votes.index
        ready = (n_votes >= MIN_VOTES) | (letters == "X")
        grades = letters.where(ready)[ready | letters.index.isin(self._handed_over)]
        self._handed_over, made = n_votes.index[ready], []
        with suppress(InputError):  # The campaign knows none of these subjects yet.
            made.append(self.campaign.add_grades(grades))
        return made

    def _fit_outlooks(self) -> None:
        self.refresh()
        evidence, refiners = self._evidence, self._refiners
        if refiners.n_reviewed:
            refiners.outlook = Outlook.fit(refiners.looks(evidence.listed(refiners), self._survey))
        self._experts.outlook = Outlook.fit(evidence.looks())


def _list_size(panel: Panel, size: int | None) -> int:
    if size is None:
        size = min(ROUND, -(-panel.budget // ROUNDS)) if panel.budget else ROUND
    return panel.affordable(size)


def _with_reasons(best: pd.DataFrame) -> pd.DataFrame:
    reason = np.where(best["n_votes"] > 0, "unsettled", "candidate")
    return best.assign(reason=reason)[QUEUE_COLUMNS]
