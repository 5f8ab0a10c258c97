"""Entering in the log the subjects that have joined or left the pool."""

import json

import numpy as np
import pandas as pd
from pydantic_core import from_json

from swap_ensemble.arrays import Ints
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.file import IN_LIST, Store, is_running

NOTABLE_GROWTH = 0.1  # chosen: a pool that is filled a hundredfold then takes 50 changes
MOVES = "FROM pool_moves"


class Admissions:
    """Every replay pays for each change, so a pool that is being filled grows in large steps."""

    def __init__(self, store: Store, reader: Store) -> None:
        self._store, self._reader = store, reader
        self._n_moves = 0
        self._pooled: pd.Series | None = None

    def pool(self, replay: Replay) -> pd.Series:
        """``Subject.pooled`` of the test subjects that may be queued, by id."""
        if self._pooled is None:
            query = (
                "SELECT json_group_array(id), json_group_array(pooled) FROM subjects WHERE pooled"
            )
            ids, bits = (
                np.array(from_json(each), np.int64) for each in self._reader.rows(query)[0]
            )
            self._pooled = pd.Series(bits, ids).sort_index()
        return self._pooled[self._pooled.index.isin(replay.register.admitted)]

    def log_moves(self, replay: Replay) -> bool:
        """Log the pool's changes, unless more are on their way. True if it did."""
        n_before, self._n_moves = self._n_moves, self._reader.value(f"SELECT count(*) {MOVES}")
        filling = self._n_moves > n_before or is_running(self._store.path, "upload")
        if not self._n_moves:
            return False
        n_waiting = replay.register.has_pool and replay.campaign.summary()["subjects_waiting"]
        if filling and self._n_moves < NOTABLE_GROWTH * n_waiting:
            return False
        moved = f"id FROM subjects WHERE id IN (SELECT subject_id {MOVES}) AND"
        with self._reader.transaction(write=False):
            joined, left = (self._ids(f"{moved} {test}") for test in ("pooled", "NOT pooled"))
        voted = replay.campaign.subjects(voted=True)["subject_id"].to_numpy(np.int64)
        early, late = _joining(replay, joined, voted)
        unseen = left[~pd.Index(replay.objects.keys(left.to_numpy())).isin(voted)]
        with self._store.transaction():
            for ids, at_start in ((early, True), (late, False)):
                if len(ids):
                    changes.record(self._store, [changes.pooling("pool", ids)], at_start=at_start)
            if len(leaving := unseen.intersection(replay.register.admitted)):
                changes.record(self._store, [changes.pooling("withdrawal", leaving)])
            self._store.write(  # One that has moved again meanwhile stays.
                f"DELETE {MOVES} WHERE subject_id {IN_LIST} "
                "AND ? = (SELECT pooled > 0 FROM subjects WHERE id = subject_id)",
                [(json.dumps(joined.tolist()), 1), (json.dumps(left.tolist()), 0)],
            )
        self._n_moves, self._pooled = 0, None
        return True

    def _ids(self, selection: str) -> pd.Index:
        listed = self._reader.value(f"SELECT json_group_array(id) FROM (SELECT {selection})")
        return pd.Index(from_json(listed), np.int64).sort_values()


def _joining(replay: Replay, joined: pd.Index, voted: Ints) -> tuple[pd.Index, pd.Index]:
    """Those that count as pooled from the start, so that no vote lacks its prior, and the rest.

    The first pool takes in whatever has votes, which would otherwise lose its prior.
    """
    if not replay.register.has_pool:
        seen = pd.Index(replay.objects.subjects(voted)[1] if len(joined) else joined)
        return joined.union(seen[~replay.register.is_gold(seen.to_numpy())]), joined[:0]
    new = joined.difference(replay.register.admitted)
    keys = pd.Index(replay.objects.keys(new.to_numpy()))
    early = keys.isin(voted) & ~keys.isin(replay.objects.keys(replay.register.admitted.to_numpy()))
    return new[early], new[~early]
