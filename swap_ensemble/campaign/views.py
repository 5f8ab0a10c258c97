"""Who has seen what, so that only a volunteer's first vote on a subject counts."""

import numpy as np

from swap_ensemble.arrays import Bools, Ints
from swap_ensemble.swap.vote import compiled

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2^64 / phi, for Fibonacci hashing


class Views:
    """A set of (subject, volunteer) pairs, at a sixth of the memory of Python's."""

    def __init__(self) -> None:
        self._table = np.zeros(1024, np.int64)
        self._size = 0

    def add(self, subject: Ints, volunteer: Ints) -> Bools:
        """Add the pairs in order, and tell which were new."""
        needed = 3 * (self._size + subject.size) // 2
        if needed > self._table.size:
            pairs = self._table[self._table != 0]
            self._table = np.zeros(1 << needed.bit_length(), np.int64)
            _insert(self._table, pairs)
        new = _insert(self._table, (subject + 1) << 32 | volunteer)
        self._size += int(new.sum())
        return new


@compiled
def _insert(table: Ints, keys: Ints) -> Bools:
    """Open addressing with linear probing. Zero marks a free slot."""
    new = np.empty(keys.size, np.bool_)
    mask, shift = table.size - 1, np.uint64(64 - round(np.log2(table.size)))
    for i in range(keys.size):
        slot = np.int64(np.uint64(keys[i]) * _GOLDEN_RATIO >> shift)
        while table[slot] != 0 and table[slot] != keys[i]:
            slot = (slot + 1) & mask
        new[i] = table[slot] == 0
        table[slot] = keys[i]
    return new
