"""The votes of a campaign, in order. Only a volunteer's first vote on a subject is kept."""

import numpy as np

from swap_ensemble.arrays import Bools, Ints, grown
from swap_ensemble.swap.state import VOTE, Records
from swap_ensemble.swap.vote import compiled

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2^64 / phi, for Fibonacci hashing


class VoteLog:
    """The votes that count, and apart from them those of banned volunteers."""

    def __init__(self) -> None:
        self.n_rows = 0
        """Rows observed, repeat views included."""
        self.spent = 0
        """First views, which is what a budget counts."""
        self._store, self._size = np.zeros(0, VOTE), 0
        self._banned: list[tuple[Ints, Records]] = []  # with their places among the counted
        self._seen = np.zeros(1024, np.int64)  # a hash set, at a sixth of the memory of Python's

    @property
    def counted(self) -> Records:
        return self._store[: self._size]

    def first_views(self, subject: Ints, volunteer: Ints) -> Bools:
        """Note these rows, and tell which of them pair a subject and a volunteer anew."""
        self.n_rows += subject.size
        needed = 3 * (self.spent + subject.size) // 2
        if needed > self._seen.size:
            pairs = self._seen[self._seen != 0]
            self._seen = np.zeros(1 << needed.bit_length(), np.int64)
            _insert(self._seen, pairs)
        return _insert(self._seen, (subject + 1) << 32 | volunteer)

    def append(self, votes: Records, banned: Bools) -> Records:
        """Add first views, and return the log's own records of those that count."""
        start, self.spent = self.counted.size, self.spent + votes.size
        if banned.any():
            self._banned.append((start + np.cumsum(~banned)[banned], votes[banned]))
            votes = votes[~banned]
        self._store = grown(self._store, start + votes.size)
        self._size += votes.size
        self.counted[start:] = votes
        return self.counted[start:]

    def whole(self) -> Records:
        """Every first view, banned or not."""
        if not self._banned:
            return self.counted
        places, votes = map(np.concatenate, zip(*self._banned, strict=True))
        return np.insert(self.counted, places, votes)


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
