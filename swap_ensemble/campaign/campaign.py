"""The campaign that batch scoring, the service and the simulator all drive."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.campaign import tables
from swap_ensemble.campaign.inputs import (
    Inputs,
    Listing,
    checked_budget,
    checked_golds,
    checked_grades,
    checked_votes,
)
from swap_ensemble.campaign.priors import GIVEN, STRETCH
from swap_ensemble.campaign.record import Call, Record
from swap_ensemble.campaign.search import Search
from swap_ensemble.campaign.standing import Standing
from swap_ensemble.campaign.tables import Results
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import Ids, as_ids, factorized
from swap_ensemble.strategy.policy import OPEN, REASONS, Decisions
from swap_ensemble.strategy.ranking import falling_order, lottery
from swap_ensemble.strategy.training import training_chance

if TYPE_CHECKING:
    from swap_ensemble.campaign.methods import Method
    from swap_ensemble.ensemble import Ensemble

Columns = dict[str, NDArray[Any]]


class Campaign:
    """Volunteers' skills, subjects' scores, retirement and the queue.

    The state depends on the arguments, and on the votes and changes in order. It does not depend
    on how the votes are batched. The tables are by subject id, and each is optional.

    Parameters
    ----------
    scores : classifiers' raw outputs, on any scale and higher for a likelier lens.
    features : numbers that describe each subject, such as a network's embedding.
    priors : probabilities to start from. NaN is the base rate.
    sample : the inclusion probability of each subject of the list's random sample.
    golds : 1 for a sim and 0 for a dud.
    hard : ids of the sims that a volunteer may miss without penalty.
    banned : ids of the volunteers whose votes do not count.
    budget : votes in all, those on golds included.
    skills : an earlier campaign's table of volunteers, who then start from those skills.
    """

    def __init__(
        self,
        config: Config | None = None,
        *,
        scores: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        priors: pd.Series | None = None,
        sample: pd.Series | None = None,
        golds: pd.Series | None = None,
        hard: Iterable[Any] = (),
        banned: Iterable[Any] = (),
        budget: int | None = None,
        skills: pd.DataFrame | None = None,
    ) -> None:
        listing = {"scores": scores, "features": features, "priors": priors, "sample": sample}
        self._inputs = Inputs.blank().replaced(
            config=config,
            golds=golds,
            hard=hard,
            banned=banned,
            budget=budget,
            skills=skills,
            **listing,
        )
        self._calls: list[Call] = []
        self._search = Search(self._inputs)

    @classmethod
    def replayed(cls, record: Record) -> Self:
        """The campaign that has been told all of ``record``."""
        campaign = cls(**record.arguments)
        log = campaign._search.log
        for call in record.calls:
            campaign.observe(record.votes[log.spent : call.place])
            getattr(campaign, call.method)(**call.arguments)
        campaign.observe(record.votes[log.spent :])
        log.n_rows = record.n_rows
        return campaign

    def record(self) -> Record:
        """All that it has been told, which is what ``swap_ensemble.save`` stores."""
        roster, log = self._search.roster, self._search.log
        golds, hard = roster.golds()
        arguments = self._inputs._replace(golds=golds, hard=hard)._asdict()
        arguments |= arguments.pop("listing")._asdict()
        return Record(arguments, tables.votes(roster, log.whole()), [*self._calls], log.n_rows)

    @property
    def config(self) -> Config:
        return self._inputs.config

    @property
    def has_ranker(self) -> bool:
        """Whether it learns from scores or features, so that ``ranker`` has a model to give."""
        listing = self._search.method.priors.listing
        return self.config.crowd.learns and not (listing.scores.empty and listing.features.empty)

    def observe(self, votes: pd.DataFrame) -> Columns:
        """Apply a table of ``subject_id, volunteer_id, vote`` in row order.

        Returns the decisions that it caused, as columns: ``vote`` (the position of the cause among
        all rows ever observed), ``subject_id``, ``action`` ("retire" or "unretire") and ``reason``.
        """
        return self._columns(_observe(self._search, votes))

    def add_subjects(
        self,
        *,
        scores: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        priors: pd.Series | None = None,
        sample: pd.Series | None = None,
    ) -> Columns:
        """Add to the waiting list, or to what is known of it. Returns decisions, as ``observe``."""
        listing = Listing.checked(priors, scores, features, sample)
        return self._noted(self._search.enlist(listing), "add_subjects", **listing._asdict())

    def add_grades(self, grades: pd.Series) -> Columns:
        """Take experts' grades by subject id: letters, or 0 and 1. NaN takes a grade back."""
        made = self._search.grade(checked_grades(grades, self.config))
        return self._noted(made, "add_grades", grades=pd.Series(grades, copy=True))

    def set_budget(self, budget: int | None) -> Columns:
        """Change the votes in all, from now on."""
        budget = checked_budget(budget)
        return self._noted(self._search.set_budget(budget), "set_budget", budget=budget)

    def update(self, **changes: Any) -> None:
        """Replace any of the constructor's arguments, and recompute from the first vote."""
        record = self.record()
        calls = [c for c in record.calls if c.method != "set_budget" or "budget" not in changes]
        new = Campaign.replayed(record._replace(arguments=record.arguments | changes, calls=calls))
        self._inputs, self._calls, self._search = new._inputs, new._calls, new._search

    def ban(self, *volunteer_ids: Any) -> None:
        """Recompute without these volunteers."""
        self.update(banned=[*self._inputs.banned, *volunteer_ids])

    def add_golds(self, golds: pd.Series, hard: Iterable[Any] = ()) -> None:
        """Add or correct golds. Only those that are listed or have votes cause a recomputation."""
        if self._search.roster.add_golds(checked_golds(golds), as_ids(hard, "hard sim's id")):
            self.update()

    def queue(self) -> Ids:
        """The ids of the test subjects that should be on the platform now."""
        return self._search.roster.subject_ids[self._search.queue()]

    def training_chance(self, n_seen: ArrayLike) -> Floats:
        """The chance of showing a gold to volunteers who have seen ``n_seen`` subjects."""
        return training_chance(n_seen, self.config.training, self._search.method.need_of_golds)

    def retired(self) -> pd.Series:
        """Why each retired subject is retired, by id."""
        status = self._search.policy.status
        retired = np.flatnonzero(status > OPEN)
        ids = pd.Index(self._search.roster.subject_ids[retired], name="subject_id")
        return pd.Series(REASONS[status[retired]], ids, name="retired_as")

    def subjects(self, *, voted: bool = False) -> pd.DataFrame:
        """Today's prior and score of each subject with a vote or, unless ``voted``, a listing."""
        return self._table(self._standing(), voted=voted)

    def ranking(self) -> pd.DataFrame:
        """Test subjects, best first: ``log_odds`` before any grade, ``voted`` and ``graded``."""
        tests = self._standing().tests()
        return tests.take(falling_order(tests["log_odds"].to_numpy()))

    def volunteers(self) -> pd.DataFrame:
        """Today's skill of every volunteer who has voted."""
        return tables.volunteers(self._search.roster, self._search.method.crowd)

    def summary(self) -> dict[str, Any]:
        """Counts, and what is expected among the found, the lost, the undecided and the unseen."""
        return self._summary(self._search.method, self._standing())

    def history(
        self, subject_ids: Iterable[Any] | None = None, results: Results | None = None
    ) -> pd.DataFrame:
        """Each counted vote, its weight, and the log-odds of being lens-like after it.

        They are today's, or as in ``results``.
        """
        votes, roster = self._search.log.counted, self._search.roster
        if subject_ids is None:
            rows = np.arange(votes.size)
        else:
            wanted = roster.subject_ids.find(as_ids(subject_ids, "subject id"))
            rows = np.flatnonzero(np.isin(votes["subject"], wanted))
        subject = votes["subject"][rows]
        weight = (results.weights if results else votes["weight"])[rows]
        prior = (results.priors if results else roster.subjects["prior"])[subject]
        table = tables.votes(roster, votes[rows])
        table.insert(0, "position", rows)
        evidence = pd.Series(weight).groupby(subject).cumsum()
        return table.assign(weight=weight, log_odds=prior + evidence)

    def require_weighed_votes(self) -> None:
        """Fail where the model is published SWAP and no vote is on a gold."""
        self._search.method.crowd.weighing()

    def results(self) -> Results:
        """The final tables: refitted on every vote, unless the model is online SWAP."""
        search = self._search
        method, weighing = search.method.fork(), search.method.crowd.weighing()
        votes, subjects = search.log.counted.copy(), search.roster.subjects.copy()
        if votes.size:
            # The fit goes through the subjects by slot, which must not follow the row order.
            voted = np.flatnonzero(subjects["n_votes"])
            tickets = lottery(search.roster.subject_ids[voted], seed=0)
            subjects["slot"][voted[np.argsort(tickets)]] = np.arange(voted.size)
            method.finish(votes, subjects)
        standing = Standing(search, method, subjects, search.policy.revised(subjects))
        facts = {"weighing": weighing, "base_rate": float(expit(method.base.log_odds))}
        return Results(
            self._table(standing),
            tables.volunteers(search.roster, method.crowd),
            self._summary(method, standing) | facts,
            votes["weight"],
            subjects["prior"],
        )

    def ranker(self) -> "Ensemble":
        """What the votes have taught of the scores and features, as a model for other subjects."""
        from swap_ensemble.ensemble import Ensemble

        method, subjects = self._search.method, self._search.roster.subjects
        listing = method.priors.listing
        names = [*listing.scores.columns, *listing.features.columns]
        if not names:
            raise InputError("The campaign has no scores or features to learn a ranker from.")
        if shared := sorted({*listing.scores.columns} & {*listing.features.columns}):
            raise InputError(f"{shared[0]!r} names both a score and a feature. Rename one of them.")
        return Ensemble.of(method.ranker(subjects), names)

    def _noted(self, made: Decisions, method: str, **arguments: Any) -> Columns:
        self._calls.append(Call(self._search.log.spent, method, arguments))
        return self._columns(made)

    def _columns(self, made: Decisions) -> Columns:
        ids = self._search.roster.subject_ids[made.subject]
        return tables.decisions(made.vote, ids, made.status)

    def _standing(self) -> Standing:
        search = self._search
        return Standing(search, search.method, search.roster.subjects, search.policy.status)

    def _table(self, standing: Standing, *, voted: bool = False) -> pd.DataFrame:
        subjects = self._search.roster.subjects
        shown = (subjects["n_votes"] > 0) | subjects["listed"] & (not voted)
        return standing.table(shown, self.config.retirement.detect_above)

    def _summary(self, method: "Method", standing: Standing) -> dict[str, Any]:
        log = self._search.log
        return {
            "votes": log.counted.size,
            "votes_on_golds": method.crowd.votes_on_golds(),
            "votes_banned": log.spent - log.counted.size,
            "repeat_views": log.n_rows - log.spent,
            "budget": self._search.budget,
            "volunteers": method.crowd.volunteers.size,
            "prior_shift": method.priors.coefficient(GIVEN),
            "prior_slope": 1 + method.priors.coefficient(STRETCH),
            **standing.yields(),
        }


def _observe(search: Search, votes: pd.DataFrame) -> Decisions:
    yes = checked_votes(votes)
    return search.observe(factorized(votes["subject_id"]), factorized(votes["volunteer_id"]), yes)
