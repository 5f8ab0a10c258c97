"""The tables that changes brought, matched to subjects. Only their ids stay in memory."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Ints
from swap_ensemble.ids import ids_like, kind_of_matches
from swap_ensemble.live.objects import INTEGERS, SIGN, Objects, codes
from swap_ensemble.live.store.changes import FRAMES, Change
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.parts import read_ids, read_table

Offer = dict[str, pd.DataFrame]
"""Tables by name, each indexed by the campaign's keys."""


class ListedTable:
    """One table of a change. The subjects seen so far tell whether its ids are objects'."""

    def __init__(self, store: Store, change: Change, name: str) -> None:
        self.change, self.name = change, name
        self._store, self._table = store, change.tables[name]
        ids = read_ids(store, self._table)
        self.presumed_by_object = not (ids_like(ids, INTEGERS).fillna(0) > 0).all()
        """How to read it until it names a known subject."""
        listed = codes(ids)
        self._order = np.argsort(listed, kind="stable")
        self._sorted = listed[self._order]
        self._matched = np.zeros((2, len(ids)), bool)  # as a subject's id, and as an object's
        self._kind: str | None = None

    @property
    def is_matched(self) -> bool:
        return self._kind is not None

    @property
    def by_object(self) -> bool:
        return self._kind == "object_id" if self._kind else self.presumed_by_object

    def learn(self, subject_ids: Ints, object_codes: Ints) -> None:
        for matched, named in zip(self._matched, (subject_ids | SIGN, object_codes), strict=True):
            rows = self._rows(named)
            matched[rows[rows >= 0]] = True
        as_subjects, as_objects = (int(np.count_nonzero(each)) for each in self._matched)
        self._kind = kind_of_matches(as_subjects, as_objects, self._order.size)

    def rows(self, subject_ids: Ints, object_codes: Ints) -> Ints:
        """Each subject's row, or -1."""
        return self._rows(object_codes if self.by_object else subject_ids | SIGN)

    def of_subjects(self, subject_ids: Ints, objects: Objects) -> pd.DataFrame:
        """The rows of these test subjects, by key."""
        rows = self.rows(subject_ids, objects.object_codes(subject_ids))
        found = np.flatnonzero(rows >= 0)
        found = found[np.argsort(rows[found], kind="stable")]
        table = read_table(self._store, self._table, rows[found])
        return _by_key(table, objects.keys(subject_ids[found]))

    def whole(self, objects: Objects) -> pd.DataFrame:
        """Every row, by key, whether or not its subject has been seen."""
        table = self.read()
        if self.by_object:
            return _by_key(table, codes(table.index))
        table = by_subject_id(table)
        return _by_key(table, objects.keys(table.index.to_numpy()))

    def read(self) -> pd.DataFrame:
        return read_table(self._store, self._table)

    def _rows(self, named: Ints) -> Ints:
        if not self._sorted.size:
            return np.full(named.size, -1)
        places, order = np.empty(named.size, np.int64), np.argsort(named)
        places[order] = self._sorted[:-1].searchsorted(named[order])  # In order, it is far faster.
        return np.where(self._sorted[places] == named, self._order[places], -1)


def by_subject_id(table: pd.DataFrame) -> pd.DataFrame:
    """The rows whose ids could be Zooniverse's."""
    ids = ids_like(table.index, INTEGERS).to_numpy(np.int64, na_value=0)
    return table.set_axis(ids) if (ids > 0).all() else table[ids > 0].set_axis(ids[ids > 0])


def merged(offers: Sequence[Offer]) -> dict[str, Any]:
    """The offers as ``Campaign`` takes them, with later values laid over earlier ones."""
    tables: dict[str, Any] = {}
    for name in dict.fromkeys(name for offer in offers for name in offer):
        if parts := [offer[name] for offer in offers if len(offer.get(name, ()))]:
            table = reduce(_overlaid, parts)
            tables[name] = table if name in FRAMES else table[name]
    return tables


def _overlaid(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    if {*earlier} - {*later}:
        return later.combine_first(earlier)
    return pd.concat([earlier[~earlier.index.isin(later.index)], later])


def _by_key(table: pd.DataFrame, keys: Ints) -> pd.DataFrame:
    """Of an object's several rows, the first stands."""
    table = table.set_axis(pd.Index(keys))
    repeated = pd.Index(keys).duplicated()
    return table[~repeated] if repeated.any() else table
