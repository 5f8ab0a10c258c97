"""The campaign in memory, following the log."""

import threading
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.live.store import decisions, subjects
from swap_ensemble.live.store.decisions import Decision
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import read_votes
from swap_ensemble.live.store.setup import Setup, affects_priors, campaign_inputs, recall

COLUMNS = ("id", "subject_id", "volunteer_id", "vote")
SLICE = 1_000_000
OVERTURNED = "overturned"


class Scorer:
    """Applies new votes, and stores the decisions that they cause.

    It starts stale, and whatever changes the past or interrupts it leaves it so. It then decides
    nothing until ``refresh`` has replayed the log. Hold ``lock`` to use ``campaign``.
    """

    def __init__(self, store: Store, reader: Store) -> None:
        """``reader`` is a second connection, so that long reads keep no vote waiting."""
        self._store, self._reader = store, reader
        self.lock = threading.RLock()
        self._revision = self._last_subject = self._last_vote = 0
        self._stale = True

    @property
    def stale(self) -> bool:
        with self.lock:
            return self._stale or self._revision != self._reader.revision

    def catch_up(self) -> None:
        with self.lock:
            if self.stale:
                return
            with self._reader.transaction(write=False):
                roles, last_subject = subjects.roles(self._reader, self._last_subject)
                votes, last_vote = read_votes(self._reader, self._last_vote, COLUMNS)
                outdated = self._revision != self._reader.revision
            self._stale = True
            if outdated or not self._add_subjects(roles):
                return
            if len(votes):
                decisions.record(self._store, _listed(self._observe(votes)), now=time.time())
            self._last_subject, self._last_vote, self._stale = last_subject, last_vote, False

    def refresh(self) -> None:
        """Bring the campaign up to date, by a replay if need be."""
        with self.lock:
            self.catch_up()
            if self.stale:
                self._replay()

    def promote(self, candidates: Collection[int]) -> None:
        """Decide to pass on new candidates, and withdraw unsent ones that have fallen back."""
        with self.lock, self._store.transaction():
            decisions.withdraw_promotions(self._store, keep=candidates)
            new = sorted(set(candidates) - decisions.promoted(self._store, candidates))
            made = [Decision(key, "promote", "candidate", self._last_yes.get(key)) for key in new]
            decisions.record(self._store, made, now=time.time())

    def _replay(self) -> None:
        self._stale = True
        with self._reader.transaction(write=False):
            self._revision = self._reader.revision
            setup = recall(self._reader)
            roles, self._last_subject = subjects.roles(self._reader)
            votes, self._last_vote = read_votes(self._reader, columns=COLUMNS)
        inputs = campaign_inputs(setup, roles)
        self.campaign = Campaign(**inputs)
        self._prior_ids = None if setup.priors is None else setup.priors.index
        self.with_priors: pd.Index | None = None if setup.priors is None else inputs["priors"].index
        self.banned = set(inputs["banned"])
        self._golds: pd.Index = inputs["golds"].index
        self.pool: pd.Index = _pooled(roles).difference(self._golds)
        self._last_yes: dict[int, int] = {}
        self._n_observed = 0
        slices = (votes.slice(offset, SLICE) for offset in range(0, len(votes) or 1, SLICE))
        with ThreadPoolExecutor(1) as beside:
            stored = beside.submit(decisions.retired, self._reader)
            made = pd.concat([pd.DataFrame(self._observe(part)) for part in slices])
        self._reconcile(made, pd.Index(np.array(stored.result(), np.int64)))
        self._stale = False
        del votes, roles
        pa.default_memory_pool().release_unused()

    def _reconcile(self, made: pd.DataFrame, stored: pd.Index) -> None:
        """Store the decisions that lead from the ``stored`` retirements to those ``made``."""
        latest = made.drop_duplicates("subject_id", keep="last")
        differs = latest["subject_id"].isin(stored) != (latest["action"] == "retire")
        unfounded = stored[~stored.isin(latest["subject_id"])].tolist()
        returns = [Decision(key, "unretire", OVERTURNED, None) for key in unfounded]
        decisions.record(self._store, _listed(latest[differs]) + returns, now=time.time())

    def _add_subjects(self, roles: pa.Table) -> bool:
        """Take in subjects seen for the first time. False where they bear on the waiting list."""
        if not len(roles):
            return True
        if self._prior_ids is not None and affects_priors(self._prior_ids, roles):
            return False
        if roles["gold"].null_count < len(roles):
            inputs = campaign_inputs(Setup(), roles)
            new = inputs["golds"].drop(self._golds, errors="ignore")
            self.campaign.add_golds(new, inputs["hard"].intersection(new.index))
            self._golds = self._golds.append(new.index)
        if len(pooled := _pooled(roles)):
            self.pool = self.pool.union(pooled.difference(self._golds))
        return True

    def _observe(self, votes: pa.Table) -> dict[str, Any]:
        """The decisions that ``votes`` cause, with a classification's id as each one's ``vote``."""
        ids, subject_ids, yes = (votes[name].to_numpy() for name in ("id", "subject_id", "vote"))
        volunteer_ids = votes["volunteer_id"].to_pandas().array
        table = {"subject_id": subject_ids, "volunteer_id": volunteer_ids, "vote": yes}
        made = self.campaign.observe(pd.DataFrame(table, copy=False))
        made["vote"] = ids[made["vote"] - self._n_observed]
        self._n_observed += len(votes)
        self._last_yes.update(
            zip(subject_ids[yes == 1].tolist(), ids[yes == 1].tolist(), strict=True)
        )
        return made


def _listed(made: pd.DataFrame | dict[str, Any]) -> list[Decision]:
    columns = (made[name].tolist() for name in ("subject_id", "action", "reason", "vote"))
    return [
        Decision(subject_id, action, reason if action == "retire" else OVERTURNED, cause)
        for subject_id, action, reason, cause in zip(*columns, strict=True)
    ]


def _pooled(roles: pa.Table) -> pd.Index:
    return pd.Index(roles["id"].to_numpy()[roles["pooled"].to_numpy() == 1])
