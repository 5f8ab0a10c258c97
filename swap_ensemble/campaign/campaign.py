"""The campaign that batch scoring, the service and the simulator all drive."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from swap_ensemble.arrays import Floats, Ints, logit
from swap_ensemble.campaign import tables
from swap_ensemble.campaign.inputs import Inputs, checked_golds, checked_votes
from swap_ensemble.campaign.roster import Roster
from swap_ensemble.campaign.steering import NO_DECISIONS, Decisions, Steering
from swap_ensemble.campaign.tables import Results
from swap_ensemble.campaign.views import Views
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import Ids, as_ids, factorized
from swap_ensemble.strategy.retirement import GOLD, OPEN, REASONS, Statuses
from swap_ensemble.strategy.training import training_chance
from swap_ensemble.swap.crowd import CHUNK, CrowdModel
from swap_ensemble.swap.refit import refit
from swap_ensemble.swap.state import TEST, VOTE, Records


class Campaign:
    """Volunteers' skills, subjects' scores, retirement and the queue.

    The state depends on the arguments and the votes in order, and not on how those are batched.

    Parameters
    ----------
    priors : probabilities by subject id, which also make the waiting list. NaN is the base rate.
    golds : 1 for a sim and 0 for a dud, by subject id.
    hard : ids of the sims that a volunteer may miss without penalty.
    banned : ids of the volunteers whose votes do not count.
    budget : votes in all, those on golds included.
    """

    _n_rows: int

    def __init__(
        self,
        config: Config | None = None,
        *,
        priors: pd.Series | None = None,
        golds: pd.Series | None = None,
        hard: Iterable[Any] = (),
        banned: Iterable[Any] = (),
        budget: int | None = None,
    ) -> None:
        self._start(Inputs.checked(config, priors, golds, hard, banned, budget))

    @property
    def config(self) -> Config:
        return self._inputs.config

    def observe(self, votes: pd.DataFrame) -> dict[str, NDArray[Any]]:
        """Apply a table of ``subject_id, volunteer_id, vote`` in row order.

        Returns the decisions that it caused, as columns: ``vote`` (the position of the cause among
        all rows ever observed), ``subject_id``, ``action`` ("retire" or "unretire") and ``reason``.
        """
        yes = checked_votes(votes)
        subject, subject_ids = factorized(votes["subject_id"])
        volunteer, volunteer_ids = factorized(votes["volunteer_id"])
        subject = self._roster.subjects.add(subject_ids)[subject]
        volunteer = self._roster.volunteers.add(volunteer_ids)[volunteer]
        self._make_room()
        rows = np.flatnonzero(self._views.add(subject, volunteer))
        first_views = np.zeros(rows.size, VOTE)
        for field, values in (("subject", subject), ("volunteer", volunteer), ("yes", yes)):
            first_views[field] = values[rows]
        del subject, volunteer
        made = self._apply(first_views)
        positions = self._n_rows + rows[made.vote]
        self._n_rows += yes.size
        return tables.decisions(positions, self._roster.subjects[made.subject], made.status)

    def update(self, **changes: Any) -> None:
        """Replace any of the constructor's arguments, and recompute from the first vote."""
        golds, hard = self._roster.golds()
        inputs = Inputs.checked(**{**vars(self._inputs), "golds": golds, "hard": hard, **changes})
        log = self._crowd.votes
        if self._set_aside:
            places, banned = map(np.concatenate, zip(*self._set_aside, strict=True))
            log = np.insert(log, places, banned)
        votes, n_rows = tables.votes(self._roster, log), self._n_rows
        del log
        self._start(inputs)
        self.observe(votes)
        self._n_rows = n_rows

    def ban(self, *volunteer_ids: Any) -> None:
        """Recompute without these volunteers."""
        self.update(banned=[*self._inputs.banned, *volunteer_ids])

    def add_golds(self, golds: pd.Series, hard: Iterable[Any] = ()) -> None:
        """Add or correct golds. Only those with votes or priors cause a recomputation."""
        golds, hard = checked_golds(golds), as_ids(hard, "hard sim's id")
        self._roster.add_golds(golds, hard)
        ids = np.concatenate([as_ids(golds.index, "subject id"), hard])
        index = self._roster.subjects.find(ids)
        known = index >= 0
        if np.any(self._crowd.subjects["kind"][index[known]] != self._roster.kinds(ids[known])):
            self.update()

    def queue(self) -> Ids:
        """The ids of the test subjects that should be on the platform now."""
        return self._roster.subjects[self._steering.queue()]

    def training_chance(self, n_seen: ArrayLike) -> Floats:
        """The chance of showing a gold to volunteers who have seen ``n_seen`` subjects."""
        return training_chance(n_seen, self.config.training)

    def retired(self) -> pd.Series:
        """Why each retired subject is retired, by id."""
        retired = np.flatnonzero(self._status > OPEN)
        ids = pd.Index(self._roster.subjects[retired], name="subject_id")
        return pd.Series(REASONS[self._status[retired]], ids, name="retired_as")

    def subjects(self) -> pd.DataFrame:
        """The online scores of every subject that has a vote or a prior."""
        return self._subject_table(self._crowd.subjects, self._status)

    def volunteers(self) -> pd.DataFrame:
        """The online skills of every volunteer who has voted."""
        return tables.volunteers(self._roster, self._crowd.volunteers, self._crowd.skills())

    def history(
        self, subject_ids: Iterable[Any] | None = None, results: Results | None = None
    ) -> pd.DataFrame:
        """Each counted vote, its weight and the log-odds after it: online, or as in ``results``."""
        votes, roster = self._crowd.votes, self._roster
        if subject_ids is None:
            rows = np.arange(votes.size)
        else:
            wanted = roster.subjects.find(as_ids(subject_ids, "subject id"))
            rows = np.flatnonzero(np.isin(votes["subject"], wanted))
        subject = votes["subject"][rows]
        weight, prior = votes["weight"][rows], self._crowd.subjects["prior"][subject]
        if results is not None:
            weight = results.weights[rows]
            if self.config.crowd.prior is None:
                prior = np.where(
                    roster.has_prior()[subject], prior, logit(results.summary["base_rate"])
                )
        table = tables.votes(roster, votes[rows])
        table.insert(0, "position", rows)
        evidence = pd.Series(weight).groupby(subject).cumsum()
        return table.assign(weight=weight, log_odds=prior + evidence)

    def summary(self) -> dict[str, Any]:
        """Counts, and the lenses expected among the found, the lost and the unseen."""
        return self._summary(self._crowd.subjects, self._status)

    def require_weighed_votes(self) -> None:
        """Fail where the model is published SWAP and no vote is on a gold."""
        if self.config.crowd.model != "appeal" and not self._votes_on_golds():
            raise InputError(
                "No vote is on a gold subject, so published SWAP can learn no skill and weigh no "
                "vote. Give golds (--golds, --subjects, or the [golds] settings), or use the "
                "default config, which needs none."
            )

    def results(self) -> Results:
        """The final tables: refitted on every vote, unless the model is online SWAP."""
        self.require_weighed_votes()
        crowd = self._crowd
        fit = refit(crowd, self._roster.has_prior())
        status = self._steering.revised(fit.subjects)
        return Results(
            self._subject_table(fit.subjects, status),
            tables.volunteers(self._roster, crowd.volunteers, fit.skills),
            self._summary(fit.subjects, status) | fit.facts,
            fit.weights,
        )

    def _start(self, inputs: Inputs) -> None:
        config = inputs.config
        crowd = CrowdModel(config.crowd)
        roster = Roster(inputs, crowd.base_log_odds)
        self._inputs, self._crowd, self._roster = inputs, crowd, roster
        self._steering = Steering(config, crowd, roster, inputs.budget)
        self._views = Views()
        self._set_aside: list[tuple[Ints, Records]] = []  # banned votes, and their places
        self._n_rows = 0
        self._make_room()
        # A published method with a prior of its own uses the networks only to order the queue.
        if config.crowd.model == "appeal" or config.crowd.prior is None:
            crowd.subjects["prior"] = roster.priors
        self._steering.review()

    def _make_room(self) -> None:
        roster, known = self._roster, self._crowd.subjects.size
        self._crowd.make_room(len(roster.subjects), len(roster.volunteers))
        if known < len(roster.subjects):
            kinds = self._crowd.subjects["kind"][known:] = roster.kinds(roster.subjects[known:])
            self._steering.make_room(len(roster.subjects))
            self._status[known:][kinds != TEST] = GOLD

    def _apply(self, votes: Records) -> Decisions:
        """Count first views, pausing for each review that falls due among them."""
        crowd, steering, made = self._crowd, self._steering, [NO_DECISIONS]
        banned = self._roster.banned()[votes["volunteer"]]
        if banned.any():
            self._set_aside.append((crowd.votes.size + np.cumsum(~banned)[banned], votes[banned]))
        counted, spent = np.flatnonzero(~banned), steering.spent
        while counted.size:
            count = min(CHUNK, steering.next_review - crowd.votes.size)
            rows, counted = counted[:count], counted[count:]
            part, position = votes.take(rows), crowd.votes.size + np.arange(rows.size)
            after = crowd.observe(part, steering.shift)
            new = steering.judge(part["subject"].astype(np.int64), after, position)
            made.append(new._replace(vote=rows[new.vote]))
            if crowd.votes.size == steering.next_review:
                steering.spent = spent + int(rows[-1]) + 1
                new = steering.review()
                made.append(new._replace(vote=np.full(new.vote.size, rows[-1])))
        steering.spent = spent + votes.size
        return Decisions(*map(np.concatenate, zip(*made, strict=True)))

    @property
    def _status(self) -> Statuses:
        return self._steering.status[: len(self._roster.subjects)]

    def _subject_table(self, subjects: Records, status: Statuses) -> pd.DataFrame:
        bar = self.config.retirement.detect_above
        return tables.subjects(self._roster, subjects, status, self._steering.retired_at, bar)

    def _votes_on_golds(self) -> int:
        volunteers = self._crowd.volunteers
        return int(volunteers["n_sims"].sum() + volunteers["n_duds"].sum())

    def _summary(self, subjects: Records, status: Statuses) -> dict[str, Any]:
        return {
            "votes": self._crowd.votes.size,
            "votes_on_golds": self._votes_on_golds(),
            "votes_banned": self._steering.spent - self._crowd.votes.size,
            "repeat_views": self._n_rows - self._steering.spent,
            "budget": self._inputs.budget,
            "volunteers": self._crowd.volunteers.size,
            **tables.yields(self._roster, subjects, status, self._steering.shift),
        }
