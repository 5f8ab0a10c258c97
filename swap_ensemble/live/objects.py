"""Which subjects show one object, and the key under which the campaign knows that object.

A key is the id of the object's first subject. Only where there is no pool must an object be on the
waiting list before any subject of it is known. Its key is then its code, which is negative, and so
no subject's id. Either way a key is settled when the subject is first seen.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Ints, grown
from swap_ensemble.ids import MOST_SUBJECTS_PER_OBJECT, Labels, ids_like

SIGN = np.int64(-(2**63))
INTEGERS = pd.Index([], dtype=np.int64)
_OBJECT = np.dtype([("key", np.int64), ("first", np.int64), ("n_subjects", np.int64)])


def codes(ids: pd.Index) -> Ints:
    """A negative integer for each id: its own bits or, for text, a hash, with the sign set.

    Among a million ids, two share a code once in 20 million campaigns.

    >>> (codes(pd.Index([-7, 501])) == codes(pd.Index(["-7", "501"]))).all().item()
    True
    """
    integers = ids_like(ids, INTEGERS)
    bits = integers.to_numpy(np.int64, na_value=0, copy=True)
    if (text := np.asarray(integers.isna())).any():
        words = ids[text].astype(str).to_numpy(object)
        bits[text] = pd.util.hash_array(words, categorize=False).view(np.int64)
    return bits | SIGN


class Objects:
    """The test subjects that name their object. Any other subject is its own key."""

    def __init__(self, is_listed: Callable[[Ints], Bools]) -> None:
        """``is_listed`` tells which codes are keys."""
        self._is_listed = is_listed
        self._subjects, self._object_of = Labels(), np.zeros(0, np.int64)
        self._codes, self._objects = Labels(), np.zeros(0, _OBJECT)
        self._later: defaultdict[int, list[int]] = defaultdict(list)  # subjects, by key
        self._plain = True  # Every key is the one subject's id.

    def learn(self, subject_ids: Ints, object_codes: Ints) -> bool:
        """Take in new subjects. False where an id proves a placeholder, and earlier keys wrong."""
        n_subjects, n_objects = len(self._subjects), len(self._codes)
        if not n_subjects:
            self._subjects, self._codes = Labels(subject_ids), Labels(pd.unique(object_codes))
        self._subjects.add(subject_ids)
        index = self._codes.add(object_codes)
        self._object_of = grown(self._object_of, len(self._subjects))
        self._object_of[n_subjects : len(self._subjects)] = index
        self._objects = objects = grown(self._objects, len(self._codes))
        first = (index >= n_objects) & ~pd.Index(index).duplicated()
        ids, named = subject_ids[first], object_codes[first]
        objects["first"][index[first]] = ids
        objects["key"][index[first]] = np.where(self._is_listed(named), named, ids)

        before = objects["n_subjects"][index]
        np.add.at(objects["n_subjects"], index, 1)
        shared = objects["n_subjects"][index] <= MOST_SUBJECTS_PER_OBJECT
        keys, later = objects["key"][index], shared & ~first
        for key, subject_id in zip(keys[later].tolist(), subject_ids[later].tolist(), strict=True):
            self._later[key].append(subject_id)
        self._plain &= bool((keys == subject_ids)[shared].all())
        return not np.any(~shared & (before > 0) & (before <= MOST_SUBJECTS_PER_OBJECT))

    def keys(self, subject_ids: Ints) -> Ints:
        if self._plain:
            return subject_ids
        places, distinct = pd.factorize(subject_ids)
        rows, index = self._find(distinct)
        objects = self._objects[index]
        shared = objects["n_subjects"] <= MOST_SUBJECTS_PER_OBJECT
        distinct[rows[shared]] = objects["key"][shared]
        return distinct[places]

    def object_codes(self, subject_ids: Ints) -> Ints:
        """The code of each subject's object, or 0."""
        found = np.zeros(subject_ids.size, np.int64)
        rows, index = self._find(subject_ids)
        found[rows] = self._codes[index]
        return found

    def subjects(self, keys: Ints) -> tuple[Ints, Ints]:
        """Every known subject of these keys: the ascending places in ``keys``, and the ids."""
        ids = keys.copy()
        coded = np.flatnonzero(keys < 0)
        index = self._codes.find(keys[coded])
        index = index[known := index >= 0]
        shared = self._objects["n_subjects"][index] <= MOST_SUBJECTS_PER_OBJECT
        ids[coded[known][shared]] = self._objects["first"][index[shared]]
        rows = np.flatnonzero(ids > 0)
        if not self._later:
            return rows, ids[rows]
        several = np.flatnonzero(pd.Index(keys).isin(self._later.keys())).tolist()
        pairs = [(row, later) for row in several for later in self._later[int(keys[row])]]
        more_rows, more_ids = np.array(pairs, np.int64).reshape(-1, 2).T
        rows, ids = np.append(rows, more_rows), np.append(ids[rows], more_ids)
        order = np.argsort(rows, kind="stable")
        return rows[order], ids[order]

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a campaign's table whose object has a subject, under the lowest such id."""
        keys = table["subject_id"].to_numpy(np.int64)
        if self._plain and keys.min(initial=1) > 0:
            return table
        rows, ids = self.subjects(keys)
        rows, starts = np.unique(rows, return_index=True)
        lowest = np.minimum.reduceat(ids, starts)
        return table.iloc[rows].assign(subject_id=lowest).reset_index(drop=True)

    def _find(self, subject_ids: Ints) -> tuple[Ints, Ints]:
        """The places of those subjects that name an object, and the index of each one's."""
        index = self._subjects.find(subject_ids)
        rows = np.flatnonzero(index >= 0)
        return rows, self._object_of[index[rows]]
