"""The campaign that a state file's log gives. The service, a restart and `score` all use this."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Ints
from swap_ensemble.campaign import Campaign
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.live.lists import merged
from swap_ensemble.live.memory import release_memory
from swap_ensemble.live.register import Register
from swap_ensemble.live.store import changes, subjects
from swap_ensemble.live.store.changes import UNITS, Budget, Change
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import Look, read_looks, read_votes
from swap_ensemble.live.store.workflows import followed

COLUMNS = ("position", "id", "subject_id", "volunteer_id", "vote")
SLICE = 1_000_000  # votes observed at once, which bounds the memory of a replay
GRADING_BUDGETS: tuple[Budget, Budget] = ("looks", "refinement")

Made = list[dict[str, Any]]
"""Decisions, as the campaign gives them."""


class Ruling(NamedTuple):
    """Subjects that retire or come back, in order. ``cause`` is a classification's id, or 0."""

    subject_id: Ints
    action: Any
    reason: Any
    cause: Ints


class Replay:
    """Follows the log. ``campaign`` and ``stage`` know objects by key, the methods by subject.

    There is a stage where the campaign has a workflow or a budget for grading.
    """

    campaign_type, stage_type = Campaign, ExpertStage

    def __init__(self, store: Store, proposed: Sequence[Change] = ()) -> None:
        """Replay the whole log, and then ``proposed`` changes that are not in it."""
        self._store = store
        with store.transaction(write=False):
            self.revision, config = store.revision, changes.recall_config(store)
            logged = changes.read(store)
            standing = changes.in_force([*logged, *changes.placed(store, proposed)])
            roles, self.last_subject = subjects.roles(store)
            for key in (change.tables["key"] for change in proposed if change.kind == "key"):
                roles = subjects.roles_under(store, key)
            self.workflows = followed(store)
            votes = read_votes(store, columns=COLUMNS)
            looks = read_looks(store)
        self.last_change = logged[-1].id if logged else 0
        self.position = self._n_observed = 0
        self.banned = changes.banned(standing)
        self.graders: set[str] = set()
        """Everyone who has made a look."""
        self.last_yes: dict[int, int] = {}
        """The classification id of the latest yes, by key."""
        self.register = Register(store, standing, roles)
        self.objects, golds = self.register.objects, self.register.first_golds
        del roles
        release_memory()

        acting = [each for each in standing if each.kind in ("list", "pool", *UNITS)]
        acting.sort(key=lambda change: (change.position, change.id))
        first = [c for c in acting if not c.position and c.kind not in GRADING_BUDGETS]
        given = merged(self.register.offers(first))
        grades = given.pop("grades", None)
        release_memory()
        self.campaign = self.campaign_type(
            config,
            **given,
            golds=golds["gold"],
            hard=golds.index[golds["hard"] == 1],
            banned=sorted(self.banned),
            budget=changes.budget(first),
            skills=changes.skills(store, standing),
        )
        del given
        self.rulings = [*map(self._ruled, self._grade(grades))]
        self.stage: ExpertStage | None = None
        if self.workflows.grading or any(change.kind in GRADING_BUDGETS for change in acting):
            self.stage = self.stage_type(self.campaign)
        applied = {change.id for change in first}
        self.rulings += self._play(votes, looks, [c for c in acting if c.id not in applied])

    def advance(self) -> list[Ruling] | None:
        """Take in what the log has gained. None where that alters the past: start afresh then."""
        with self._store.transaction(write=False):
            new = changes.read(self._store, self.last_change)
            if self._store.revision != self.revision or any(each.needs_replay for each in new):
                return None
            if not self.stage and any(each.kind in GRADING_BUDGETS for each in new):
                return None
            roles, self.last_subject = subjects.roles(self._store, self.last_subject)
            votes = read_votes(self._store, self.position, COLUMNS)
            looks = read_looks(self._store, self.position)
        if (rulings := self._new_subjects(roles) if len(roles) else []) is None:
            return None
        self.last_change += len(new)
        return rulings + self._play(votes, looks, new)

    @property
    def progress(self) -> tuple[int, int, int]:
        """How far it has read the log. While this is the same, so is the campaign."""
        return self.revision, self.last_change, self.position

    def subjects(self) -> pd.DataFrame:
        """``Campaign.subjects``, with each object under the lowest of its subject ids."""
        return self.objects.named(self.campaign.subjects())

    def retired(self) -> pd.Series:
        """Why each retired subject is retired, by id."""
        retired = self.campaign.retired()
        rows, ids = self.objects.subjects(retired.index.to_numpy(np.int64))
        return retired.iloc[rows].set_axis(pd.Index(ids, name="subject_id"))

    def queue(self) -> Ints:
        """Every known subject of the objects that are in the queue."""
        return self.objects.subjects(np.asarray(self.campaign.queue(), np.int64))[1]

    def _new_subjects(self, roles: pa.Table) -> list[Ruling] | None:
        """Take in subjects seen for the first time. One whose object is retired retires too."""
        if (learnt := self.register.learn(roles)) is None:
            return None
        golds, joining = learnt
        if len(golds):
            self.campaign.add_golds(golds["gold"], golds.index[golds["hard"] == 1])
        if not joining.size:
            return []
        reasons = self.campaign.retired().reindex(self.objects.keys(joining)).set_axis(joining)
        reasons = reasons.dropna()
        action, cause = np.full(len(reasons), "retire"), np.zeros(len(reasons), np.int64)
        return [Ruling(reasons.index.to_numpy(), action, reasons.to_numpy(), cause)]

    def _play(self, votes: pa.Table, looks: list[Look], acting: Sequence[Change]) -> list[Ruling]:
        positions = votes["position"].to_numpy()
        reached = max(
            [self.position, *positions[-1:].tolist(), *(each.position for each in looks[-1:])]
        )
        rulings, start = [], 0
        for place, act in self._stops(self._counted(looks), acting):
            end = int(positions.searchsorted(min(place, reached), "right"))
            for offset in range(start, end, SLICE):
                rulings.append(self._observe(votes.slice(offset, min(SLICE, end - offset))))
            rulings += map(self._ruled, act())
            start = end
        self.position = reached
        return rulings

    def _stops(
        self, looks: list[Look], acting: Sequence[Change]
    ) -> Iterator[tuple[float, Callable[[], Made]]]:
        """Each position at which the votes must pause, and what is to be done there."""
        for change in [*acting, None]:
            end = change.position if change else math.inf
            while looks and looks[0].position <= end:
                turn = self._turn(looks, end)
                looks = looks[len(turn) :]
                yield turn[-1].position, partial(self._look, turn)
            yield end, partial(self._apply, change) if change else list

    def _counted(self, looks: list[Look]) -> list[Look]:
        """Without those at golds, and those of the banned."""
        if not looks:
            return looks
        self.graders.update(look.volunteer_id for look in looks)
        golds = self.register.is_gold(np.array([look.subject_id for look in looks]))
        pairs = zip(looks, golds, strict=True)
        return [look for look, gold in pairs if not gold and look.volunteer_id not in self.banned]

    def _turn(self, looks: list[Look], end: float) -> list[Look]:
        """The next looks, up to the one that may bring a review. No other meets the votes."""
        assert self.stage
        left = {
            self.workflows.experts: self.stage.looks_until_review,
            self.workflows.refinement: self.stage.refinement_until_review,
        }
        for number, look in enumerate(looks):
            if look.position > end or 0 in left.values():
                return looks[:number]
            left[look.workflow_id] -= 1
        return looks

    def _look(self, turn: list[Look]) -> Made:
        """The workflow of the last look goes second, since its review draws on both."""
        assert self.stage
        table, made = pd.DataFrame(turn), []
        table["subject_id"] = self.objects.keys(table["subject_id"].to_numpy())
        last = table["workflow_id"] == turn[-1].workflow_id
        for part in filter(len, (table[~last], table[last])):
            if part["workflow_id"].iloc[0] == self.workflows.experts:
                made += self.stage.observe(part)
            else:
                self.stage.observe_refinement(part)
        return made

    def _apply(self, change: Change) -> Made:
        if change.kind == "budget":
            return [self.campaign.set_budget(change.value)]
        if self.stage and change.kind == "looks":
            return self.stage.set_budget(change.value)
        if self.stage and change.kind == "refinement":
            self.stage.set_refinement_budget(change.value)
            return []
        given = merged(self.register.offers([change]))
        grades = given.pop("grades", None)
        made = [self.campaign.add_subjects(**given)] if given else []
        return made + self._grade(grades)

    def _grade(self, grades: pd.Series | None) -> Made:
        """The campaign refuses grades of none but strangers, which must not stop a replay."""
        if grades is None:
            return []
        known = self.campaign.subjects()["subject_id"]
        strangers = len(known) and not known.isin(grades.index).any()
        return [] if strangers else [self.campaign.add_grades(grades)]

    def _observe(self, votes: pa.Table) -> Ruling:
        ids, subject_ids, yes = (votes[name].to_numpy() for name in ("id", "subject_id", "vote"))
        keys, volunteer_ids = self.objects.keys(subject_ids), votes["volunteer_id"].to_pandas()
        table = {"subject_id": keys, "volunteer_id": volunteer_ids.array, "vote": yes}
        made = self.campaign.observe(pd.DataFrame(table, copy=False))
        causes = ids[made["vote"] - self._n_observed]
        self._n_observed += len(votes)
        self.last_yes.update(zip(keys[yes == 1].tolist(), ids[yes == 1].tolist(), strict=True))
        return self._ruled(made, causes)

    def _ruled(self, made: dict[str, Any], causes: Ints | None = None) -> Ruling:
        """The campaign's decisions, for every subject of their objects."""
        rows, ids = self.objects.subjects(np.asarray(made["subject_id"], np.int64))
        cause = np.zeros(rows.size, np.int64) if causes is None else causes[rows]
        return Ruling(ids, made["action"][rows], made["reason"][rows], cause)
