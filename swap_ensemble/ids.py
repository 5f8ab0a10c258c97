"""Ids are labels: each gets an index, and comes back as it was first given."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swap_ensemble.arrays import Ints, grown
from swap_ensemble.errors import InputError

Ids = NDArray[Any]  # int64, or objects

_LARGEST_EXACT_FLOAT = 2**53


def as_ids(ids: Iterable[Any], name: str) -> Ids:
    """``ids`` as an array, refusing those that are missing or that a float has rounded."""
    array = np.asarray(ids if hasattr(ids, "dtype") else pd.Index(list(ids)))
    if array.dtype.kind == "i":
        return array.astype(np.int64, copy=False)
    if pd.isna(array).any():
        raise InputError(f"A {name} is missing. Fill it in, or drop that row.")
    if array.dtype.kind != "f":
        return array.astype(object, copy=False)
    if np.any((array % 1 != 0) | (abs(array) >= _LARGEST_EXACT_FLOAT)):
        raise InputError(f"Each {name} is a float, which loses digits. Read them as int or str.")
    return array.astype(np.int64)


def factorized(column: pd.Series) -> tuple[Ints, Ids]:
    """Codes for a column of ids, and its distinct ids in order of first appearance."""
    codes, distinct = pd.factorize(column.values)
    if codes.size and codes.min() < 0:
        raise InputError(f"A {column.name} is missing. Fill it in, or drop that row.")
    return codes, as_ids(distinct, str(column.name))


class Labels:
    """A growing list of distinct ids. Finding one takes constant time."""

    def __init__(self, ids: Ids | None = None) -> None:
        # A long list of integers, as a survey's priors have, stays in pandas' compact hash table.
        compact = ids is not None and ids.dtype == np.int64
        self._fixed = pd.Index(ids if compact else [], dtype=np.int64)
        self._index: dict[Any, int] = {}
        self._labels: Ids = self._fixed.to_numpy()
        if ids is not None and not compact:
            self.add(ids)

    def __len__(self) -> int:
        return len(self._fixed) + len(self._index)

    def __getitem__(self, indices: Ints | slice) -> Ids:
        return self._labels[: len(self)][indices]

    def find(self, ids: Ids) -> Ints:
        """The index of each id, or -1."""
        found = np.full(ids.size, -1)
        if len(self._fixed) and ids.dtype == np.int64:
            found = self._fixed.get_indexer(ids)
        elif len(self._fixed):
            keys = np.array(_keys(ids), object)
            whole = np.flatnonzero([_fits_int64(key) for key in keys])
            found[whole] = self._fixed.get_indexer(keys[whole].astype(np.int64))
        if self._index:
            rest = np.flatnonzero(found < 0)
            found[rest] = [self._index.get(key, -1) for key in _keys(ids[rest])]
        return found

    def add(self, ids: Ids) -> Ints:
        """The index of each id, giving new ones the next indices."""
        found = self.find(ids)
        new = np.flatnonzero(found < 0)
        if new.size:
            fixed, index = len(self._fixed), self._index
            found[new] = [index.setdefault(key, fixed + len(index)) for key in _keys(ids[new])]
            if ids.dtype != np.int64 and not all(map(_fits_int64, ids[new])):
                self._labels = self._labels.astype(object, copy=False)
            self._labels = grown(self._labels, len(self))
            self._labels[found[new][::-1]] = ids[new][::-1]
        return found


def _keys(ids: Ids) -> list[Any]:
    """What makes 501 and "501" one id, and "0501" another."""
    if ids.dtype == np.int64:
        return ids.tolist()
    return [int(label) if _spells_integer(label) else label for label in ids]


def _spells_integer(label: Any) -> bool:
    short = isinstance(label, str) and len(label) <= 20
    return short and label.removeprefix("-").isdecimal() and str(int(label)) == label


def _fits_int64(key: Any) -> bool:
    return isinstance(key, int | np.integer) and -(2**63) <= int(key) < 2**63
