"""The later stages of a search: which subjects are graded next, and what the experts have found."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools
from swap_ensemble.campaign.campaign import Campaign, Columns
from swap_ensemble.campaign.funnel import TAILS, Tally, lately_shown, lens_counts
from swap_ensemble.campaign.panel import FIRST_REVIEW, Panel
from swap_ensemble.campaign.refinement import refined, vote_worth
from swap_ensemble.campaign.survey import Survey
from swap_ensemble.errors import InputError
from swap_ensemble.grading import Consensus, consensus
from swap_ensemble.grading.looks import plan_looks
from swap_ensemble.grading.outlook import Looks, Outlook
from swap_ensemble.grading.panel import MAX_VOTES, MIN_VOTES
from swap_ensemble.grading.scale import GRADES, IS_LENS
from swap_ensemble.ids import as_ids

RANDOM_SHARE = 0.03  # of the looks
LEAST_WORTH = 1e-4  # lenses a look; below it a grade is settled, and a subject is no candidate
ROUND, ROUNDS = 500, 10  # a list holds at most so many subjects, and that share of the budget
MORE_VOTES, MORE_LOOKS = 1000, 100
DRAWS = 200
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
        self._handed_over = pd.Index([], dtype=np.int64)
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
        return [made for _ in self._experts.take(looks) for made in self.review()]

    def observe_refinement(self, votes: pd.DataFrame) -> None:
        """Take volunteers' grades, in a table like that of ``observe``."""
        for _ in self._refiners.take(votes):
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
        experts = self._experts
        if experts.n_reviewed == experts.spent:
            return []
        experts.fit_graders()
        n_votes, graders = experts.n_votes(), experts.graders
        letters = pd.Series(graders.letters(graders.likelihood(experts.votes, n_votes.index)))
        letters.index = n_votes.index
        ready = (n_votes >= MIN_VOTES) | (letters == "X")
        grades = letters.where(ready)[ready | letters.index.isin(self._handed_over)]
        self._handed_over, made = n_votes.index[ready], []
        with suppress(InputError):  # The campaign knows none of these subjects yet.
            made.append(self.campaign.add_grades(grades))
        self._fit_outlooks()
        return made

    def refresh(self) -> None:
        """Read the campaign's scores again, so that the queues follow its latest votes."""
        self._survey = Survey.of(self.campaign)

    def queue(self, size: int | None = None) -> pd.DataFrame:
        """Up to ``size`` subjects, or a round of them, that should each get one more look now.

        The columns are ``subject_id``, ``reason`` ("candidate", "unsettled" or "random"),
        ``n_votes`` so far, and ``worth`` in lenses a look, by which the best come first. It is
        empty once the budget is spent, or no look is worth making.
        """
        size = _list_size(self._experts, size)
        standing = self._standing(size)
        best = _worthwhile(standing)
        if self.spent < FIRST_REVIEW:  # Only looks can show that the campaign's level is too low.
            best = pd.concat([best, standing.drop(best.index).query("n_votes == 0")])
        best = best[:size]
        before, after = (int(self._random_share * n) for n in (self.spent, self.spent + len(best)))
        best = _with_reasons(best[: len(best) - (after - before)])
        listed = _joined(self._experts.n_votes().index, best.index)
        drawn = self._survey.ids[self._survey.others(listed, after - before, drawn=True)]
        random = pd.DataFrame({"reason": "random", "n_votes": 0, "worth": np.nan}, drawn)
        return pd.concat([best, random]).rename_axis("subject_id").reset_index()

    def refinement_queue(self, size: int | None = None) -> pd.DataFrame:
        """As ``queue``, for one more refinement vote each. An expert's look takes a subject out."""
        size = _list_size(self._refiners, size)
        # The surest lenses are worth little here, so the list may lie beyond them.
        fresh = self._standing(size + int((self._survey.log_odds > 0).sum())).query("n_votes == 0")
        n_votes = self._refiners.n_votes().reindex(fresh.index, fill_value=0).to_numpy()
        fresh = fresh.assign(n_votes=n_votes, worth=vote_worth(fresh["prob"].to_numpy(), n_votes))
        best = fresh.query("worth > 0").sort_values("worth", ascending=False, kind="stable")[:size]
        return _with_reasons(best).rename_axis("subject_id").reset_index()

    def knows(self, ids: pd.Index) -> Bools:
        """Which ids are of test subjects that are listed or have a vote, as last refreshed."""
        return self._survey.rows(ids) >= 0

    def confirmed(self) -> pd.Index:
        """The ids of the confirmed lenses, with the experts weighed as at the last review."""
        standing = self._standing(0)
        return standing.index[standing["confirmed"]]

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
        standing = self._standing(0).loc[table["subject_id"]]
        table["another_look"] = standing["wanted"].to_numpy()
        graded = self._looks(standing.index)
        prob = np.array([outlook.prob(graded) for outlook in self._outlooks()])
        table["prob"] = prob.mean(axis=0)
        table["prob_low"], table["prob_high"] = np.quantile(prob, TAILS, axis=0)
        table["confirmed"] = table["grade"].isin(["A", "B"]) & (table["n_votes"] >= MIN_VOTES)
        return Consensus(table, result.graders)

    def funnel(self) -> dict[str, Any]:
        """How many subjects are at each step, the budgets, and what more of each would bring.

        It refreshes first. Each count of lenses is ``[low, best, high]``, a 90% interval.
        """
        self.refresh()
        survey, crowd = self._survey, self.campaign.summary()
        votes = crowd["votes"] + crowd["votes_banned"]
        # A subject's worth is less than its probability, so no candidate lies further down.
        likely = self._experts.outlook.grades(survey.log_odds) @ IS_LENS >= LEAST_WORTH
        table = self._standing(int(likely.sum()))
        looked, unsettled = table["n_votes"] > 0, table["wanted"]
        rest = survey.others(table.index[looked | unsettled])
        return {
            "waiting": int((~survey.voted[rest]).sum()),
            "seen_by_crowd": int(survey.voted[rest].sum()),
            "candidates": int((~looked & unsettled).sum()),
            "being_graded": int((looked & unsettled & ~table["confirmed"]).sum()),
            "rejected": int((looked & ~unsettled & ~table["confirmed"]).sum()),
            "confirmed": int(table["confirmed"].sum()),
            "votes": votes,
            "vote_budget": crowd["budget"],
            "refinement_votes": self.refinement_spent,
            "refinement_budget": self.refinement_budget,
            "looks": self.spent,
            "look_budget": self.budget,
            **self._estimates(table),
        }

    def state(self) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
        """Plain facts and tables, from which ``restored`` makes this stage again."""
        panels = {"experts": self._experts, "refiners": self._refiners}
        settings = {"random_share": self._random_share, "max_votes": self._max_votes}
        tables = {name: panel.votes for name, panel in panels.items()}
        tables["survey"] = self._survey.table()
        tables["handed_over"] = pd.DataFrame({"subject_id": self._handed_over})
        return {"settings": settings} | {
            name: each.facts() for name, each in panels.items()
        }, tables

    @classmethod
    def restored(
        cls, campaign: Campaign, facts: dict[str, Any], tables: dict[str, pd.DataFrame]
    ) -> Self:
        """The stage of ``state``. ``campaign`` holds the grades already."""
        stage = cls(campaign, **facts["settings"])
        stage._experts, stage._refiners = (
            Panel.restored(facts[name], tables[name]) for name in ("experts", "refiners")
        )
        stage._survey = Survey.restored(tables["survey"])
        stage._handed_over = pd.Index(as_ids(tables["handed_over"]["subject_id"], "subject id"))
        return stage

    def _fit_outlooks(self) -> None:
        self.refresh()
        if self._refiners.n_reviewed:
            looks = self._refiners.looks(self._listed(self._refiners), self._survey)
            self._refiners.outlook = Outlook.fit(looks)
        self._experts.outlook = Outlook.fit(self._looks(self._listed(self._experts)))

    def _outlooks(self) -> list[Outlook]:
        """Draws from what every look so far says of the outlook. They change no state."""
        looks = self._looks(self._listed(self._experts))
        return Outlook.fit(looks).draws(looks, DRAWS, np.random.default_rng(0))

    def _listed(self, panel: Panel) -> pd.Index:
        """The subjects that have a vote of ``panel``, and log-odds in the campaign."""
        ids = panel.n_votes().index
        return ids[self.knows(ids)]

    def _looks(self, ids: pd.Index) -> Looks:
        looks = self._experts.looks(ids, self._survey)
        return looks._replace(refined=refined(self._refiners, self._survey, ids))

    def _graded(self) -> pd.Index:
        """The subjects with a look, and then those that have refinement votes alone."""
        survey, looked = self._survey, self._experts.n_votes().index
        rows = np.setdiff1d(survey.rows(self._listed(self._refiners)), survey.rows(looked))
        return _joined(looked, survey.ids[rows[~survey.graded[rows]]])

    def _standing(self, n_new: int) -> pd.DataFrame:
        """The plans for all that anyone has graded, and the ``n_new`` likeliest others."""
        experts, graded = self._experts, self._graded()
        ids = _joined(graded, self._survey.ids[self._survey.others(graded, n_new)])
        n_votes = experts.n_votes().to_numpy()
        n_votes = np.pad(n_votes, (0, ids.size - n_votes.size))
        most = np.clip(experts.votes["volunteer_id"].nunique(), MIN_VOTES, self._max_votes)
        likelihood = experts.graders.likelihood(experts.votes, ids)
        belief = experts.outlook.belief(self._looks(ids))
        plans = plan_looks(experts.graders, likelihood, belief, n_votes, most)
        wanted = plans.lone | (plans.worth >= LEAST_WORTH)
        return pd.DataFrame({"n_votes": n_votes, "wanted": wanted, **plans._asdict()}, ids)

    def _estimates(self, table: pd.DataFrame) -> dict[str, list[float]]:
        """``table`` has the plans."""
        survey, graded, plans = self._survey, self._graded(), _worthwhile(table)
        plans = plans[plans["n_looks"].clip(1).cumsum() <= MORE_LOOKS]
        rows = table[table.index.isin(graded) | table.index.isin(plans.index)]
        late, shown = (
            lately_shown(self.campaign.history()["subject_id"], MORE_VOTES),
            np.zeros(survey.ids.size + 1),
        )
        shown[survey.rows(late.index)] = late
        shown[-1] = 0  # for golds, and any others that are not in the survey
        is_graded, rest = rows.index.isin(graded), survey.others(graded)
        singly = {
            "expected_lenses_confirmed": rows["confirmed"],
            "expected_lenses_missed": is_graded & ~rows["confirmed"],
            "lenses_shown_by_1000_votes": is_graded * shown[survey.rows(rows.index)],
            "lenses_confirmed_by_100_looks": rows.index.isin(plans.index)
            * rows["lenses"]
            / (rows["prob"] + 1e-300),
        }
        binned = {
            "expected_lenses_missed": np.ones(rest.size),
            "lenses_shown_by_1000_votes": shown[rest],
        }
        tallies = [
            Tally(self._looks(rows.index), singly),
            Tally.ungraded(survey.log_odds[rest], binned),
        ]
        return lens_counts(self._outlooks(), tallies)


def _list_size(panel: Panel, size: int | None) -> int:
    if size is None:
        size = min(ROUND, -(-panel.budget // ROUNDS)) if panel.budget else ROUND
    return panel.affordable(size)


def _worthwhile(standing: pd.DataFrame) -> pd.DataFrame:
    """A lone A or B goes first: however unlikely, it may show what the ranking is missing."""
    wanted = standing[standing["wanted"]]
    return wanted.sort_values(["lone", "worth"], ascending=False, kind="stable")


def _with_reasons(best: pd.DataFrame) -> pd.DataFrame:
    reason = np.where(best["n_votes"] > 0, "unsettled", "candidate")
    return best.assign(reason=reason)[QUEUE_COLUMNS]


def _joined(first: pd.Index, second: pd.Index) -> pd.Index:
    """An empty index must not change the other's type."""
    return first.append(second) if first.size and second.size else max(first, second, key=len)
