"""The campaign that a state file's log gives. The service, a restart and `score` all use this."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Bools, Ints
from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.ids import Labels
from swap_ensemble.live.lists import ListedTable, Offer, by_subject_id, merged
from swap_ensemble.live.objects import INTEGERS, Objects, codes
from swap_ensemble.live.store import changes, subjects
from swap_ensemble.live.store.changes import Change
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import read_votes
from swap_ensemble.live.store.parts import read_ids

COLUMNS = ("position", "id", "subject_id", "volunteer_id", "vote")
SLICE = 1_000_000  # votes observed at once, which bounds the memory of a replay


class Ruling(NamedTuple):
    """Subjects that retire or come back, in order. ``cause`` is a classification's id, or 0."""

    subject_id: Ints
    action: Any
    reason: Any
    cause: Ints


class Replay:
    """Follows the log. ``campaign`` knows objects by their keys, and the methods here by subject.

    Where there is a pool, a listed object waits for votes only once a subject of it is in the pool,
    since no other can be queued.
    """

    def __init__(
        self, store: Store, proposed: Sequence[Change] = (), kind: type[Campaign] = Campaign
    ) -> None:
        """Replay the whole log, and then ``proposed`` changes that are not in it."""
        self._store = store
        with store.transaction(write=False):
            self._revision, config = store.revision, changes.recall_config(store)
            logged = changes.read(store)
            standing = changes.in_force([*logged, *changes.placed(store, proposed)])
            roles, self._last_subject = subjects.roles(store)
            for key in (change.tables["key"] for change in proposed if change.kind == "key"):
                roles = subjects.roles_under(store, key)
            votes = read_votes(store, columns=COLUMNS)
        self.last_change = logged[-1].id if logged else 0
        self.position = self._n_observed = 0
        self.banned = changes.banned(standing)
        self.has_pool = any(change.kind == "pool" for change in standing)
        self.last_yes: dict[int, int] = {}
        self.admitted: pd.Index = INTEGERS
        self._withdrawals = [each for each in standing if each.kind == "withdrawal"]
        self.lists, self._gold_tables = (_tables(store, standing, k) for k in ("list", "golds"))
        self._reached: list[ListedTable] = []
        self.objects = Objects(self._is_key)
        self._listed_golds = pd.DataFrame({"gold": [], "hard": []}, INTEGERS)
        self._gold_ids = Labels()
        golds = self._first_subjects(roles)
        del roles

        acting = [each for each in standing if each.kind in ("list", "pool", "budget")]
        if not hasattr(Campaign, "add_subjects"):  # PENDING
            acting = [change._replace(position=0) for change in acting]
            for table in self.lists:
                table.change = table.change._replace(position=0)
        acting.sort(key=lambda change: (change.position, change.id))
        first = [change for change in acting if not change.position]
        self._reached = [table for table in self.lists if not table.change.position]
        given = merged(self._offers(self._reached, self._admit(first)))
        grades = given.pop("grades", None)
        if not hasattr(Campaign, "add_subjects"):  # PENDING
            given.pop("sample", None)
        self.campaign = kind(
            config,
            **given,
            golds=golds["gold"],
            hard=golds.index[golds["hard"] == 1],
            banned=sorted(self.banned),
            budget=changes.budget(first),
        )
        del given
        self.rulings = [] if grades is None else [self._ruled(self.campaign.add_grades(grades))]
        self.rulings += self._play(votes, acting[len(first) :])

    @property
    def outdated(self) -> bool:
        """Whether the log holds a change that this has not taken in."""
        store = self._store
        return (store.revision, changes.last_id(store)) != (self._revision, self.last_change)

    def advance(self) -> list[Ruling] | None:
        """Take in what the log has gained. None where that alters the past: start afresh then."""
        with self._store.transaction(write=False):
            new = changes.read(self._store, self.last_change)
            if new and not hasattr(Campaign, "add_subjects"):  # PENDING
                return None
            if self._store.revision != self._revision or any(each.needs_replay for each in new):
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

    def unmatched(self) -> list[ListedTable]:
        """The tables whose ids name no known subject."""
        tables = (*self.lists, *self._gold_tables)
        return [table for table in tables if not table.is_matched and table.name != "sample"]

    def unlisted(self) -> int:
        """How many subjects of the pool are missing from lists that rank the others."""
        if self._n_unlisted is None:
            ids = self.admitted.to_numpy()
            named = self.objects.object_codes(ids)
            ranking = [table for table in self.lists if table.name in ("priors", "scores")]
            listed = np.any([table.rows(ids, named) >= 0 for table in ranking], axis=0)
            self._n_unlisted = int(np.sum(~listed)) if listed.any() else 0
        return self._n_unlisted

    def is_gold(self, subject_ids: Ints) -> Bools:
        return self._gold_ids.find(subject_ids) >= 0

    def _first_subjects(self, roles: pa.Table) -> pd.DataFrame:
        """Take in the subjects known at the start, and return all the golds."""
        ids, named = self._match(roles)
        tables = [by_subject_id(table.read()) for table in self._gold_tables if not table.by_object]
        listed = pd.concat([self._listed_golds, *(table.astype(float) for table in tables)])
        self._listed_golds = listed[~listed.index.duplicated(keep="last")]
        golds = self._golds_among(roles, ids, named)
        golds = pd.concat([golds, self._listed_golds.drop(golds.index, errors="ignore")])
        self._gold_ids = Labels(golds.index.to_numpy(np.int64))
        self._learn_objects(ids, named)
        return golds

    def _new_subjects(self, roles: pa.Table) -> list[Ruling] | None:
        """Take in subjects seen for the first time. One whose object is retired retires too."""
        tables = [*self.lists, *self._gold_tables]
        readings = [table.by_object for table in tables]
        ids, named = self._match(roles)
        if readings != [table.by_object for table in tables]:
            return None
        golds = self._golds_among(roles, ids, named)
        known = self._listed_golds.index.intersection(golds.index)
        if len(known) and not golds.loc[known].equals(self._listed_golds.loc[known]):
            return None
        golds = golds.drop(known)
        self._gold_ids.add(golds.index.to_numpy(np.int64))
        if not self._learn_objects(ids, named):
            return None
        joining = ids[self.objects.keys(ids) != ids]
        if self._waits_alone(np.append(joining, golds.index)):
            return None
        if len(golds):
            self.campaign.add_golds(golds["gold"], golds.index[golds["hard"] == 1])
        if not joining.size:
            return []
        reasons = self.campaign.retired().reindex(self.objects.keys(joining)).set_axis(joining)
        reasons = reasons.dropna()
        action, cause = np.full(len(reasons), "retire"), np.zeros(len(reasons), np.int64)
        return [Ruling(reasons.index.to_numpy(), action, reasons.to_numpy(), cause)]

    def _match(self, roles: pa.Table) -> tuple[Ints, Ints]:
        """The subjects' ids and their objects' codes, or 0, which every table is shown."""
        ids, objects = roles["id"].to_numpy(), pd.Index(roles["object_id"].to_pandas())
        named = np.zeros(ids.size, np.int64)
        named[objects.notna()] = codes(objects.dropna())
        for table in (*self.lists, *self._gold_tables):
            table.learn(ids, named)
        return ids, named

    def _golds_among(self, roles: pa.Table, ids: Ints, named: Ints) -> pd.DataFrame:
        """A table of golds overrules the metadata, and any earlier table."""
        values = np.column_stack([roles[name].to_numpy() for name in ("gold", "hard")])
        values = values.astype(float)
        for table in self._gold_tables:
            if (found := (rows := table.rows(ids, named)) >= 0).any():
                values[found] = table.read(rows[found]).to_numpy(float)
        gold = ~np.isnan(values[:, 0])
        return pd.DataFrame(values[gold], ids[gold], ["gold", "hard"])

    def _learn_objects(self, ids: Ints, named: Ints) -> bool:
        """A gold stands alone, since a sim may carry the id of the galaxy it was painted on."""
        tests = (named != 0) & ~self.is_gold(ids)
        return self.objects.learn(ids[tests], named[tests])

    def _is_key(self, object_codes: Ints) -> Bools:
        found = np.zeros(object_codes.size, bool)
        for table in () if self.has_pool else self.lists:
            found |= table.by_object and table.holds(object_codes)
        return found

    def _waits_alone(self, ids: Ints) -> bool:
        """Whether any of these subjects was put on the waiting list as an object of its own."""
        by_subject = [table for table in self.lists if not (table.by_object or self.has_pool)]
        return any((table.rows(ids, ids) >= 0).any() for table in by_subject)

    def _admit(self, made: Sequence[Change]) -> Ints:
        """Note the test subjects that these changes bring into the pool, and return them."""
        joining = INTEGERS
        for change in (each for each in made if each.kind == "pool"):
            ids = read_ids(self._store, change.tables["subjects"])
            for later in (each for each in self._withdrawals if each.id > change.id):
                ids = ids.difference(read_ids(self._store, later.tables["subjects"]))
            joining = joining.append(ids)
        new = np.unique(joining.to_numpy(np.int64))
        new = new[~self.is_gold(new)]
        self.admitted = self.admitted.union(new)
        self._n_unlisted: int | None = None
        return new

    def _offers(self, tables: Sequence[ListedTable], joining: Ints | None = None) -> list[Offer]:
        """What ``tables`` say of the pool, or of subjects ``joining`` it, or else of everything."""
        if not self.has_pool:
            return [{table.name: table.whole(self.objects)} for table in tables]
        ids = self.admitted.to_numpy() if joining is None else joining
        offers = [{table.name: table.of_subjects(ids, self.objects)} for table in tables]
        if joining is None:
            return offers
        unknown = pd.DataFrame({"priors": np.nan}, pd.unique(self.objects.keys(ids)))
        return [{"priors": unknown}, *offers]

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
        if change.kind == "pool":
            given = merged(self._offers(self._reached, self._admit([change])))
        else:
            tables = [table for table in self.lists if table.change.id == change.id]
            self._reached += tables
            given = merged(self._offers(tables))
        grades = given.pop("grades", None)
        made = [self.campaign.add_subjects(**given)] if given else []
        return made if grades is None else [*made, self.campaign.add_grades(grades)]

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


def _tables(store: Store, standing: Sequence[Change], kind: str) -> list[ListedTable]:
    wanted = (change for change in standing if change.kind == kind)
    return [ListedTable(store, change, name) for change in wanted for name in change.tables]
