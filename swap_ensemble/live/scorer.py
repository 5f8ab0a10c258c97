"""The campaign in memory, following the log, and the decisions that it stores."""

import logging
import threading
import time
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.live.memory import release_memory
from swap_ensemble.live.replay import Replay, Ruling
from swap_ensemble.live.store import changes, decisions
from swap_ensemble.live.store.decisions import Decision
from swap_ensemble.live.store.file import Store

OVERTURNED = "overturned"
NO_RULING = Ruling(*np.zeros((len(Ruling._fields), 0), np.int64))

log = logging.getLogger(__name__)


class Scorer:
    """Applies what the log gains, and replays it after whatever alters the past or interrupts.

    Hold ``lock`` to use what ``refresh`` returns.
    """

    def __init__(self, store: Store, reader: Store) -> None:
        """``reader`` is a second connection, so that long reads keep no vote waiting."""
        self._store, self._reader = store, reader
        self.lock = threading.RLock()
        self._replay: Replay | None = None
        self._taken_in: tuple[int, int] | None = None  # the revision, and the last change
        self.position = 0
        """The place in the log up to which every decision is stored."""

    @property
    def stale(self) -> bool:
        """Whether the stored decisions may be about to be overturned. It waits for no review."""
        return self._taken_in != (self._store.revision, changes.last_id(self._store))

    def refresh(self) -> Replay:
        """Bring the campaign up to date, and store the decisions that this causes."""
        with self.lock:
            replay, self._replay = self._replay, None
            if replay is not None and (rulings := replay.advance()) is not None:
                decisions.record(self._store, _listed(rulings), now=time.time())
            else:
                del replay  # Two campaigns need not fit in memory.
                replay = Replay(self._reader)
                self._reconcile(replay)
                release_memory()
            if self._taken_in and self._taken_in[1] != replay.last_change:
                log.info("Took in the changes up to number %d", replay.last_change)
            self._taken_in = replay.revision, replay.last_change
            self._replay, self.position = replay, replay.position
            return replay

    def promote(self, candidates: Collection[int]) -> None:
        """Decide to pass on new candidates, and withdraw unsent ones that have fallen back.

        Experts need to see an object once, so any subject of it stands for the others.
        """
        assert self._replay
        objects, last_yes = self._replay.objects, self._replay.last_yes
        ids = np.array([*candidates], np.int64)
        rows, siblings = objects.subjects(keys := objects.keys(ids))
        with self.lock, self._store.transaction():
            decisions.withdraw_promotions(self._store, keep=siblings.tolist())
            done = rows[np.isin(siblings, [*decisions.promoted(self._store, siblings.tolist())])]
            new = zip(np.delete(ids, done).tolist(), np.delete(keys, done).tolist(), strict=True)
            made = [Decision(each, "promote", "candidate", last_yes.get(key)) for each, key in new]
            decisions.record(self._store, sorted(made), now=time.time())

    def story(self, subject_id: int) -> tuple[dict[str, Any] | None, pd.DataFrame, set[int]]:
        """An object's row of ``Campaign.subjects``, if it has one, its votes and its subjects."""
        with self.lock:
            replay = self.refresh()
            campaign, (key,) = replay.campaign, replay.objects.keys(np.array([subject_id]))
            table = campaign.subjects()
            rows = replay.objects.named(table[table["subject_id"] == key]).to_dict("records")
            row = {**rows[0], "queued": key in campaign.queue()} if rows else None
            shown_as = {*replay.objects.subjects(np.array([key]))[1].tolist()}
            return row, replay.objects.named(campaign.history([key])), shown_as

    def _reconcile(self, replay: Replay) -> None:
        """Store the decisions that lead from the stored retirements to those of ``replay``."""
        stored = pd.Index(np.array(decisions.retired(self._reader), np.int64))
        rulings, replay.rulings = replay.rulings or [NO_RULING], []
        made = Ruling(*map(np.concatenate, zip(*rulings, strict=True)))
        ids = pd.Index(made.subject_id)
        due = ~ids.duplicated(keep="last") & (ids.isin(stored) != (made.action == "retire"))
        unfounded = stored[~stored.isin(ids)].tolist()
        returns = [Decision(key, "unretire", OVERTURNED, None) for key in unfounded]
        changed = _listed([Ruling(*(column[due] for column in made))])
        decisions.record(self._store, changed + returns, now=time.time())


def _listed(rulings: Sequence[Ruling]) -> list[Decision]:
    return [
        Decision(subject_id, action, reason if action == "retire" else OVERTURNED, cause or None)
        for ruling in rulings
        for subject_id, action, reason, cause in zip(*(c.tolist() for c in ruling), strict=True)
    ]
