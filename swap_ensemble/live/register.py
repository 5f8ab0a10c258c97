"""What the log says of subjects: their objects, which are golds, and what is listed of them."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Bools, Ints
from swap_ensemble.ids import Labels
from swap_ensemble.live.lists import ListedTable, Offer, by_subject_id
from swap_ensemble.live.objects import INTEGERS, Objects, codes
from swap_ensemble.live.store.changes import Change
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.parts import read_ids

GOLD_COLUMNS = ["gold", "hard"]


class Register:
    """Turns changes, which name subjects or objects, into tables by the campaign's keys.

    Where there is a pool, a listed object waits for votes only once a subject of it is in the pool,
    since no other can be queued.
    """

    def __init__(self, store: Store, standing: Sequence[Change], roles: pa.Table) -> None:
        self._store = store
        self._lists, self._gold_tables = (_tables(store, standing, k) for k in ("list", "golds"))
        self._withdrawals = [change for change in standing if change.kind == "withdrawal"]
        self._reached: list[ListedTable] = []
        self.has_pool = any(change.kind == "pool" for change in standing)
        self.admitted: pd.Index = INTEGERS
        """The test subjects that have joined the pool so far."""
        self.objects = Objects(partial(_is_key, [] if self.has_pool else self._lists))

        ids, named = self._match(roles)
        golds = self._golds_among(roles, ids, named)
        unseen = [by_subject_id(table.read()) for table in self._gold_tables if not table.by_object]
        golds = pd.concat([*unseen, golds]).astype(float)
        self.first_golds = golds[~golds.index.duplicated(keep="last")]
        self._gold_ids = Labels(self.first_golds.index.to_numpy(np.int64))
        self._learn_objects(ids, named)

    def learn(self, roles: pa.Table) -> tuple[pd.DataFrame, Ints] | None:
        """Take in new subjects. Returns the new golds, and the subjects whose key is not their id.

        None where they show that earlier subjects, or rows of a list, were given the wrong key.
        """
        tables = [*self._lists, *self._gold_tables]
        readings = [table.by_object for table in tables]
        ids, named = self._match(roles)
        golds = self._golds_among(roles, ids, named)
        foreseen = golds.index[self.is_gold(golds.index.to_numpy())]
        if len(foreseen) and not golds.loc[foreseen].equals(self.first_golds.loc[foreseen]):
            return None
        golds = golds.drop(foreseen)
        self._gold_ids.add(golds.index.to_numpy(np.int64))
        if not self._learn_objects(ids, named) or readings != [t.by_object for t in tables]:
            return None
        joining = ids[self.objects.keys(ids) != ids]
        return None if self._waits_alone(np.append(joining, golds.index)) else (golds, joining)

    def offers(self, made: Sequence[Change]) -> list[Offer]:
        """What these changes tell the campaign: the first ones together, later ones singly."""
        numbers = {change.id for change in made}
        new = [table for table in self._lists if table.change.id in numbers]
        self._reached += new
        vars(self).pop("n_unlisted", None)
        if not self.has_pool:
            return [{table.name: table.whole(self.objects)} for table in new]
        if (joining := self._admit(made)).size:
            unknown = pd.DataFrame({"priors": np.nan}, pd.unique(self.objects.keys(joining)))
            return [{"priors": unknown}, *self._rows_of(joining, self._reached)]
        return self._rows_of(self.admitted.to_numpy(), new)

    def is_gold(self, subject_ids: Ints) -> Bools:
        return self._gold_ids.find(subject_ids) >= 0

    def unmatched(self) -> list[ListedTable]:
        """The tables whose ids name no known subject."""
        tables = (*self._lists, *self._gold_tables)
        return [table for table in tables if not table.is_matched and table.name != "sample"]

    @cached_property
    def n_unlisted(self) -> int:
        """How many subjects of the pool are missing from the lists that rank the others."""
        ids = self.admitted.to_numpy()
        named = self.objects.object_codes(ids)
        ranking = [table for table in self._lists if table.name in ("priors", "scores")]
        listed = np.any([table.rows(ids, named) >= 0 for table in ranking], axis=0)
        return int(np.sum(~listed)) if listed.any() else 0

    def _match(self, roles: pa.Table) -> tuple[Ints, Ints]:
        """The subjects' ids and their objects' codes, or 0, which every table is shown."""
        ids, objects = roles["id"].to_numpy(), pd.Index(roles["object_id"].to_pandas())
        named = np.zeros(ids.size, np.int64)
        named[objects.notna()] = codes(objects.dropna())
        for table in (*self._lists, *self._gold_tables):
            table.learn(ids, named)
        if any(table.is_matched and table.by_object for table in self._lists):
            for table in self._lists:
                table.presumed_by_object = True
        return ids, named

    def _golds_among(self, roles: pa.Table, ids: Ints, named: Ints) -> pd.DataFrame:
        """A table of golds overrules the metadata, and any earlier table."""
        values = np.column_stack([roles[name].to_numpy() for name in GOLD_COLUMNS]).astype(float)
        for table in self._gold_tables:
            if (found := (rows := table.rows(ids, named)) >= 0).any():
                values[found] = table.read().to_numpy(float)[rows[found]]
        gold = ~np.isnan(values[:, 0])
        return pd.DataFrame(values[gold], ids[gold], GOLD_COLUMNS)

    def _learn_objects(self, ids: Ints, named: Ints) -> bool:
        """A gold stands alone, since a sim may carry the id of the galaxy it was painted on."""
        tests = (named != 0) & ~self.is_gold(ids)
        return self.objects.learn(ids[tests], named[tests])

    def _waits_alone(self, ids: Ints) -> bool:
        """Whether any of these subjects was put on the waiting list as an object of its own."""
        by_subject = [table for table in self._lists if not (table.by_object or self.has_pool)]
        return any((table.rows(ids, ids) >= 0).any() for table in by_subject)

    def _admit(self, made: Sequence[Change]) -> Ints:
        """The test subjects that these changes bring into the pool, unless later withdrawn."""
        joining = INTEGERS
        for change in (each for each in made if each.kind == "pool"):
            ids = read_ids(self._store, change.tables["subjects"])
            for later in (each for each in self._withdrawals if each.id > change.id):
                ids = ids.difference(read_ids(self._store, later.tables["subjects"]))
            joining = joining.append(ids)
        new = joining.unique().sort_values().to_numpy(np.int64)
        new = new[~self.is_gold(new)]
        self.admitted = self.admitted.union(new)
        return new

    def _rows_of(self, subject_ids: Ints, tables: Sequence[ListedTable]) -> list[Offer]:
        return [{table.name: table.of_subjects(subject_ids, self.objects)} for table in tables]


def _is_key(lists: Sequence[ListedTable], object_codes: Ints) -> Bools:
    found = np.zeros(object_codes.size, bool)
    for table in lists:
        found |= table.by_object and table.rows(object_codes, object_codes) >= 0
    return found


def _tables(store: Store, standing: Sequence[Change], kind: str) -> list[ListedTable]:
    wanted = (change for change in standing if change.kind == kind)
    return [ListedTable(store, change, name) for change in wanted for name in change.tables]
