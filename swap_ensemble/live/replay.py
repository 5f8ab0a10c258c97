"""The campaign that a state file's log gives. The service, a restart and `score` all use this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Ints
from swap_ensemble.campaign import Campaign
from swap_ensemble.live.lists import merged
from swap_ensemble.live.memory import release_memory
from swap_ensemble.live.register import Register
from swap_ensemble.live.store import changes, subjects
from swap_ensemble.live.store.changes import Change
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import read_votes

COLUMNS = ("position", "id", "subject_id", "volunteer_id", "vote")
SLICE = 1_000_000  # votes observed at once, which bounds the memory of a replay


class Ruling(NamedTuple):
    """Subjects that retire or come back, in order. ``cause`` is a classification's id, or 0."""

    subject_id: Ints
    action: Any
    reason: Any
    cause: Ints


class Replay:
    """Follows the log. ``campaign`` knows objects by key, and the methods here by subject."""

    def __init__(
        self, store: Store, proposed: Sequence[Change] = (), kind: type[Campaign] = Campaign
    ) -> None:
        """Replay the whole log, and then ``proposed`` changes that are not in it."""
        self._store = store
        with store.transaction(write=False):
            self.revision, config = store.revision, changes.recall_config(store)
            logged = changes.read(store)
            standing = changes.in_force([*logged, *changes.placed(store, proposed)])
            roles, self._last_subject = subjects.roles(store)
            for key in (change.tables["key"] for change in proposed if change.kind == "key"):
                roles = subjects.roles_under(store, key)
            votes = read_votes(store, columns=COLUMNS)
        self.last_change = logged[-1].id if logged else 0
        self.position = self._n_observed = 0
        self.banned = changes.banned(standing)
        self.last_yes: dict[int, int] = {}
        """The classification id of the latest yes, by key."""
        self.register = Register(store, standing, roles)
        self.objects, golds = self.register.objects, self.register.first_golds
        del roles
        release_memory()

        acting = [each for each in standing if each.kind in ("list", "pool", "budget")]
        acting.sort(key=lambda change: (change.position, change.id))
        first = [change for change in acting if not change.position]
        given = merged(self.register.offers(first))
        grades = given.pop("grades", None)
        release_memory()
        self.campaign = kind(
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
        self.rulings += self._play(votes, acting[len(first) :])

    def advance(self) -> list[Ruling] | None:
        """Take in what the log has gained. None where that alters the past: start afresh then."""
        with self._store.transaction(write=False):
            new = changes.read(self._store, self.last_change)
            if self._store.revision != self.revision or any(each.needs_replay for each in new):
                return None
            roles, self._last_subject = subjects.roles(self._store, self._last_subject)
            votes = read_votes(self._store, self.position, COLUMNS)
        if (rulings := self._new_subjects(roles) if len(roles) else []) is None:
            return None
        self.last_change += len(new)
        return rulings + self._play(votes, new)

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

    def _play(self, votes: pa.Table, acting: Sequence[Change]) -> list[Ruling]:
        positions = votes["position"].to_numpy()
        ends = positions.searchsorted([change.position for change in acting], "right").tolist()
        rulings, start = [], 0
        for end, change in zip([*ends, len(votes)], [*acting, None], strict=True):
            for offset in range(start, end, SLICE):
                rulings.append(self._observe(votes.slice(offset, min(SLICE, end - offset))))
            rulings += map(self._ruled, self._apply(change) if change else ())
            start = end
        self.position = int(positions[-1]) if positions.size else self.position
        return rulings

    def _apply(self, change: Change) -> list[dict[str, Any]]:
        if change.kind == "budget":
            return [self.campaign.set_budget(change.value)]
        given = merged(self.register.offers([change]))
        grades = given.pop("grades", None)
        made = [self.campaign.add_subjects(**given)] if given else []
        return made + self._grade(grades)

    def _grade(self, grades: pd.Series | None) -> list[dict[str, Any]]:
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
