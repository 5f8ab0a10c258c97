"""The campaign that batch scoring, the service and the simulator all drive."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats, Ints, expit, logit
from swap_ensemble.campaign.inputs import Inputs, checked_golds, checked_votes
from swap_ensemble.campaign.labels import Labels, as_ids
from swap_ensemble.campaign.steering import Decisions, Steering
from swap_ensemble.campaign.tables import Results, subject_columns, volunteer_columns
from swap_ensemble.campaign.views import Views
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.strategy.retirement import GOLD, OPEN, REASONS, REJECTED, WAITING
from swap_ensemble.strategy.sample import random_sample
from swap_ensemble.strategy.training import training_chance
from swap_ensemble.strategy.worth import CANDIDATE
from swap_ensemble.swap.crowd import CHUNK, CrowdModel
from swap_ensemble.swap.refit import refit
from swap_ensemble.swap.state import DUD, HARD_SIM, SIM, TEST, VOTE, Records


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

    def observe(self, votes: pd.DataFrame) -> pd.DataFrame:
        """Apply a table of ``subject_id, volunteer_id, vote`` in row order.

        Returns the decisions that it caused: ``vote`` (the position, among all rows ever observed,
        of the cause), ``subject_id``, ``action`` ("retire" or "unretire") and ``reason``.
        """
        yes = checked_votes(votes)
        subject = self._subject_ids.encode(votes["subject_id"])
        volunteer = self._volunteer_ids.encode(votes["volunteer_id"])
        self._make_room()
        rows = np.flatnonzero(self._views.add(subject, volunteer))
        fresh = np.zeros(rows.size, VOTE)
        fresh["subject"], fresh["volunteer"], fresh["yes"] = (
            subject[rows],
            volunteer[rows],
            yes[rows],
        )
        cause, changed, status = self._apply(fresh)
        self._n_rows += len(votes)
        decisions = {
            "vote": self._n_rows - len(votes) + rows[cause],
            "subject_id": self._subject_ids[changed],
            "action": np.array(["retire", "unretire"], object)[(status == OPEN).astype(np.intp)],
            "reason": REASONS[status],
        }
        return pd.DataFrame(decisions, copy=False)

    def update(self, **changes: Any) -> None:
        """Replace any of the constructor's arguments, and recompute from the first vote."""
        inputs = Inputs.checked(**{**vars(self._inputs), **changes})
        log = self._crowd.votes
        if self._set_aside:
            places = np.concatenate([places for places, _ in self._set_aside])
            log = np.insert(log, places, np.concatenate([votes for _, votes in self._set_aside]))
        votes, n_rows = self._vote_table(log), self._n_rows
        self._start(inputs)
        self.observe(votes)
        self._n_rows = n_rows

    def ban(self, *volunteer_ids: Any) -> None:
        """Recompute without these volunteers."""
        self.update(banned=[*self._inputs.banned, *volunteer_ids])

    def add_golds(self, golds: pd.Series, hard: Iterable[Any] = ()) -> None:
        """Add or correct golds. Only those with votes or priors cause a recomputation."""
        golds, hard = checked_golds(golds), as_ids(hard, "hard sim's id")
        known = self._inputs.golds
        merged = _joined(known[~known.index.isin(golds.index)], golds)
        hard = pd.Index([*self._inputs.hard, *hard]).unique()
        self._inputs = replace(self._inputs, golds=merged, hard=hard)
        before = self._crowd.subjects["kind"].copy() if len(golds) else np.zeros(0)
        changed = np.flatnonzero(self._mark_golds()[: before.size] != before)
        if np.any((changed < len(self._inputs.priors)) | (self._n_votes(changed) > 0)):
            self.update()

    def queue(self) -> Any:
        """The ids of the test subjects that should be on the platform now, as an array."""
        return self._subject_ids[self._steering.queue()]

    def training_chance(self, n_seen: ArrayLike) -> Floats:
        """The chance of showing a gold to volunteers who have seen ``n_seen`` subjects."""
        return training_chance(n_seen, self.config.training)

    def retired(self) -> pd.Series:
        """Why each retired subject is retired, by id."""
        retired = np.flatnonzero(self._steering.status > OPEN)
        ids = pd.Index(self._subject_ids[retired], name="subject_id")
        return pd.Series(REASONS[self._steering.status[retired]], ids, name="retired_as")

    def subjects(self) -> pd.DataFrame:
        """The online scores of every subject that has a vote or a prior."""
        return self._subject_table(self._crowd.subjects, self._status)

    def volunteers(self) -> pd.DataFrame:
        """The online skills of every volunteer who has voted."""
        return self._volunteer_table(self._crowd.skills())

    def history(
        self, subject_ids: Iterable[Any] | None = None, results: Results | None = None
    ) -> pd.DataFrame:
        """Each counted vote, its weight and the log-odds after it: online, or as in ``results``."""
        votes = self._crowd.votes
        rows = np.arange(votes.size)
        if subject_ids is not None:
            wanted = self._subject_ids.find(as_ids(subject_ids, "subject id"))
            rows = rows[np.isin(votes["subject"], wanted)]
        subject = votes["subject"][rows]
        weight = (votes["weight"] if results is None else results.weights)[rows]
        prior = self._crowd.subjects["prior"][subject]
        if results is not None:
            shown = self._subject_ids.find(pd.Index(results.subjects["subject_id"]))
            prior = logit(results.subjects["prior"].set_axis(shown)[subject].to_numpy())
        table = self._vote_table(votes[rows])
        table.insert(0, "position", rows)
        evidence = pd.Series(weight).groupby(subject).cumsum()
        return table.assign(weight=weight, log_odds=prior + evidence)

    def summary(self) -> dict[str, Any]:
        """Counts, and the lenses expected among the found, the lost and the unseen."""
        return self._summary(self._crowd.subjects, self._status)

    def results(self) -> Results:
        """The final tables: refitted on every vote, unless the model is online SWAP."""
        crowd = self._crowd
        if self.config.crowd.model != "appeal" and not self.summary()["votes_on_golds"]:
            raise InputError(
                "No vote is on a gold subject, so published SWAP can learn no skill and weigh no "
                "vote. Give golds (--golds, --subjects, or the [golds] settings), or use the "
                "default config, which needs none."
            )
        fit = refit(crowd, self._has_prior())
        status = np.where(self._steering.overturned(fit.subjects), OPEN, self._status)
        status = np.where(self._status > OPEN, status, self._status)
        summary = self._summary(fit.subjects, status) | fit.facts
        subjects = self._subject_table(fit.subjects, status)
        return Results(subjects, self._volunteer_table(fit.skills), summary, fit.weights)

    def _start(self, inputs: Inputs) -> None:
        config, priors = inputs.config, inputs.priors
        self._inputs = inputs
        self._subject_ids, self._volunteer_ids = Labels(priors.index), Labels()
        if len(self._subject_ids) < len(priors):
            raise InputError("The priors list a subject both as a number and as text. Keep one.")
        self._banned_ids, self._banned = Labels(inputs.banned.unique()), np.zeros(0, bool)
        self._views = Views()
        self._set_aside: list[tuple[Ints, Records]] = []  # banned votes, and their places
        self._n_rows = 0

        self._crowd = CrowdModel(config.crowd)
        log_odds = _finite_log_odds(
            priors.fillna(expit(self._crowd.base_log_odds).item()).to_numpy()
        )
        votes_each = config.queue.random_votes
        whole = inputs.budget / votes_each if inputs.budget else config.queue.size
        size = config.queue.random_share * min(whole, len(priors))
        self._random, self._inclusion = random_sample(
            priors.index, expit(log_odds), size, config.queue.seed
        )
        self._steering = Steering(config, self._crowd, log_odds, self._random, inputs.budget)
        self._make_room()
        if config.crowd.model == "appeal" or config.crowd.prior is None:
            self._crowd.subjects["prior"] = log_odds
        self._mark_golds()
        self._steering.review()

    def _make_room(self) -> None:
        self._crowd.make_room(len(self._subject_ids), len(self._volunteer_ids))
        self._steering.make_room(len(self._subject_ids))
        if len(self._banned_ids) and self._banned.size < len(self._volunteer_ids):
            new = pd.Index(self._volunteer_ids[self._banned.size :])
            self._banned = np.append(self._banned, self._banned_ids.find(new) >= 0)

    def _mark_golds(self) -> Any:
        golds = self._inputs.golds
        index = self._subject_ids.add(golds.index)
        self._make_room()
        hard = np.isin(index, self._subject_ids.find(self._inputs.hard))
        sim = np.where(hard & self.config.crowd.forgive_hard_sims, HARD_SIM, SIM)
        self._crowd.subjects["kind"][index] = np.where(golds, sim, DUD)
        self._steering.status[index] = GOLD
        return self._crowd.subjects["kind"]

    def _has_prior(self) -> Any:
        given = self._inputs.priors.notna().to_numpy()
        return np.pad(given, (0, len(self._subject_ids) - given.size))

    def _n_votes(self, subject: Ints) -> Any:
        return self._crowd.subjects["n_votes"][subject]

    def _apply(self, votes: Records) -> Decisions:
        """Count first views, pausing for each review that falls due among them."""
        crowd, steering = self._crowd, self._steering
        made = [Decisions(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.int8))]
        start = 0
        while start < votes.size:
            stop = min(start + CHUNK, start + steering.next_review - steering.spent, votes.size)
            rows, part = np.arange(start, stop), votes[start:stop]
            if self._banned.size and (banned := self._banned[part["volunteer"]]).any():
                places = crowd.votes.size + np.cumsum(~banned)[banned]
                self._set_aside.append((places, part[banned]))
                rows, part = rows[~banned], part[~banned]
            position = crowd.votes.size + np.arange(part.size)
            new = steering.judge(part["subject"].astype(np.int64), crowd.observe(part), position)
            made.append(new._replace(vote=rows[new.vote]))
            steering.spent += stop - start
            if steering.spent == steering.next_review:
                new = steering.review()
                made.append(new._replace(vote=np.full(new.vote.size, stop - 1)))
            start = stop
        return Decisions(*map(np.concatenate, zip(*made, strict=True)))

    @property
    def _status(self) -> Any:
        return self._steering.status[: len(self._subject_ids)]

    def _vote_table(self, votes: Records) -> pd.DataFrame:
        columns = {
            "subject_id": self._subject_ids[votes["subject"]],
            "volunteer_id": self._volunteer_ids[votes["volunteer"]],
            "vote": votes["yes"].astype(np.int8),
        }
        return pd.DataFrame(columns, copy=False)

    def _subject_table(self, subjects: Records, status: Any) -> pd.DataFrame:
        others = (0, subjects.size - self._random.size)
        table = pd.DataFrame({"subject_id": self._subject_ids[:], **subject_columns(subjects)})
        table.insert(7, "retired_as", REASONS[status])
        retired_at = self._steering.retired_at[: subjects.size].copy()
        table["retired_at"] = pd.arrays.IntegerArray(retired_at, status <= OPEN)
        table["detected"] = table["score"] > self.config.retirement.detect_above
        table["random"] = np.pad(self._random, others) & (subjects["kind"] == TEST)
        table["inclusion_prob"] = np.pad(self._inclusion, others)
        listed = (subjects["n_votes"] > 0) | (np.arange(subjects.size) < self._random.size)
        return table[listed].reset_index(drop=True).infer_objects()

    def _volunteer_table(self, skills: Floats) -> pd.DataFrame:
        columns = volunteer_columns(self._crowd.volunteers, skills)
        columns["flag"][np.flatnonzero(self._banned)] = "banned"
        return pd.DataFrame({"volunteer_id": self._volunteer_ids[:], **columns})

    def _summary(self, subjects: Records, status: Any) -> dict[str, Any]:
        prob = expit(subjects["prior"] + subjects["evidence"])
        volunteers = self._crowd.volunteers
        listed = np.arange(status.size) < self._random.size
        found = (status >= OPEN) & (status != REJECTED) & (prob >= CANDIDATE)
        return {
            "votes": self._crowd.votes.size,
            "votes_on_golds": int(volunteers["n_sims"].sum() + volunteers["n_duds"].sum()),
            "votes_banned": self._steering.spent - self._crowd.votes.size,
            "repeat_views": self._n_rows - self._steering.spent,
            "budget": self._inputs.budget,
            "volunteers": volunteers.size,
            "subjects_voted": int(np.count_nonzero(subjects["n_votes"])),
            "subjects_retired": int(np.count_nonzero(status > OPEN)),
            "subjects_waiting": int(np.count_nonzero(listed & (status == WAITING))),
            "candidates": int(found.sum()),
            "expected_lenses_found": float(prob[found].sum()),
            "expected_lenses_lost": float(prob[(status > OPEN) & ~found].sum()),
            "expected_lenses_unseen": float(prob[listed & (status == WAITING)].sum()),
        }


def _joined(first: pd.Series, second: pd.Series) -> pd.Series:
    return pd.concat([first, second]) if len(first) and len(second) else max(first, second, key=len)


def _finite_log_odds(prob: Floats) -> Floats:
    """Log-odds, with 0 and 1 taken as "beyond the others" so that votes can still overrule them."""
    between = prob[(prob > 0) & (prob < 1)]
    return logit(np.clip(prob, between.min(initial=1e-6), between.max(initial=1 - 1e-3)))
