"""Ids are labels: each gets an index, and comes back as it was first given."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Ints, grown
from swap_ensemble.errors import InputError

_LARGEST_EXACT_FLOAT = 2**53


def as_ids(ids: Iterable[Any], name: str) -> pd.Index:
    """``ids`` as an index, refusing those that are missing or that a float has rounded."""
    index = pd.Index(ids if hasattr(ids, "dtype") else list(ids))
    if index.hasnans:
        raise InputError(f"A {name} is missing. Fill it in, or drop that row.")
    if index.dtype.kind != "f":
        return index
    if np.any((index % 1 != 0) | (abs(index) >= _LARGEST_EXACT_FLOAT)):
        raise InputError(f"Each {name} is a float, which loses digits. Read them as int or str.")
    return index.astype(np.int64)


def _key(label: Any) -> Any:
    """What makes 501 and "501" one id, and "0501" another."""
    if isinstance(label, str) and len(label) <= 20 and label.removeprefix("-").isdecimal():
        return int(label) if str(int(label)) == label else label
    return label


class Labels:
    """A growing list of distinct ids. Finding one takes constant time."""

    def __init__(self, ids: pd.Index | None = None) -> None:
        # A long list of integers, as a survey's priors have, stays in pandas' compact hash table.
        compact = ids is not None and ids.dtype == np.int64
        self._fixed = ids if compact else pd.Index([], dtype=np.int64)
        self._index: dict[Any, int] = {}
        self._labels: Any = self._fixed.to_numpy()
        self._size = len(self._labels)
        if ids is not None and not compact:
            self.add(ids)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, indices: Any) -> Any:
        return self._labels[: self._size][indices]

    def find(self, ids: pd.Index) -> Ints:
        """The index of each id, or -1."""
        if ids.dtype == np.int64:
            found = self._fixed.get_indexer(ids)
            rest = np.flatnonzero(found < 0)
            keys = ids.to_numpy()[rest].tolist()
        else:
            keys = [_key(label) for label in ids.tolist()]
            found = np.full(len(keys), -1)
            if len(self._fixed):
                whole = [i for i, key in enumerate(keys) if _fits_int64(key)]
                found[whole] = self._fixed.get_indexer(np.array([keys[i] for i in whole], np.int64))
            rest = np.flatnonzero(found < 0)
            keys = [keys[i] for i in rest.tolist()]
        found[rest] = [self._index.get(key, -1) for key in keys]
        return found

    def add(self, ids: pd.Index) -> Ints:
        """The index of each id, giving new ones the next indices."""
        found = self.find(ids)
        new = np.flatnonzero(found < 0)
        if new.size:
            labels = ids[new].tolist()
            fixed, index = len(self._fixed), self._index
            found[new] = [index.setdefault(_key(label), fixed + len(index)) for label in labels]
            if ids.dtype.kind != "i" and not all(map(_fits_int64, labels)):
                self._labels = self._labels.astype(object, copy=False)
            self._size = fixed + len(index)
            self._labels = grown(self._labels, self._size)
            self._labels[found[new]] = labels
        return found

    def encode(self, column: pd.Series) -> Ints:
        """``add`` for a long column with repeats."""
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        return self.add(as_ids(np.asarray(distinct), str(column.name)))[codes]


def _fits_int64(key: Any) -> bool:
    return isinstance(key, int | np.integer) and -(2**63) <= key < 2**63
