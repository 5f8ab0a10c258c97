"""The campaign in memory, following the log."""

import logging
import threading
import time
from collections.abc import Collection, Sequence

import pandas as pd
import pyarrow as pa

from swap_ensemble.campaign.campaign import Campaign
from swap_ensemble.io.store import decisions, subjects
from swap_ensemble.io.store.decisions import Decision
from swap_ensemble.io.store.file import Store
from swap_ensemble.io.store.log import read_votes
from swap_ensemble.io.store.setup import Setup, affects_priors, campaign_inputs, recall
from swap_ensemble.io.store.subjects import Subject

COLUMNS = ("id", "subject_id", "volunteer_id", "vote")
SLICE = 1_000_000

log = logging.getLogger(__name__)


class Scorer:
    """Applies new votes, and stores the decisions that they cause.

    Whatever changes the past, or interrupts the scorer, leaves it stale. It then decides nothing
    until ``refresh`` has replayed the log. Hold ``lock`` to use ``campaign``.
    """

    def __init__(self, store: Store, reader: Store) -> None:
        """``reader`` is a second connection, so that long reads keep no vote waiting."""
        self._store, self._reader = store, reader
        self.lock = threading.RLock()
        self._replay()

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
            decisions.record(self._store, self._observe(votes), now=time.time())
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
        self._stale, start = True, time.monotonic()
        with self._reader.transaction(write=False):
            self._revision = self._reader.revision
            setup = recall(self._reader)
            roles, self._last_subject = subjects.roles(self._reader)
            votes, self._last_vote = read_votes(self._reader, columns=COLUMNS)
        inputs = campaign_inputs(setup, roles)
        self._priors = None if setup.priors is None else setup.priors.index
        self.campaign = Campaign(**inputs)
        self._golds = set(inputs["golds"].index.tolist())
        self.pool = {each.id for each in roles if each.pooled} - self._golds
        self.n_priors = None if inputs["priors"] is None else len(inputs["priors"])
        self._last_yes: dict[int, int] = {}
        self._n_observed = 0
        del roles
        latest: dict[int, Decision] = {}
        for offset in range(0, len(votes), SLICE):
            latest |= {each.subject_id: each for each in self._observe(votes.slice(offset, SLICE))}
        self._reconcile(latest)
        self._stale = False
        log.debug("Replayed %d votes in %.1f s", len(votes), time.monotonic() - start)

    def _reconcile(self, latest: dict[int, Decision]) -> None:
        """Store whichever decisions it takes to get from the stored ones to the campaign's."""
        stored = decisions.retired(self._reader)
        retired = {key for key, each in latest.items() if each.action == "retire"}
        made = [
            latest.get(key) or Decision(key, "unretire", "overturned", None)
            for key in sorted(retired ^ stored)
        ]
        decisions.record(self._store, made, now=time.time())

    def _add_subjects(self, roles: Sequence[Subject]) -> bool:
        """Take in subjects seen for the first time. False where they bear on the waiting list."""
        if roles and self._priors is not None and affects_priors(self._priors, roles):
            return False
        if new := [each for each in roles if each.gold is not None and each.id not in self._golds]:
            inputs = campaign_inputs(Setup(), new)
            self.campaign.add_golds(inputs["golds"], inputs["hard"])
            self._golds.update(each.id for each in new)
        self.pool.update(each.id for each in roles if each.pooled and each.id not in self._golds)
        return True

    def _observe(self, votes: pa.Table) -> list[Decision]:
        if not len(votes):
            return []
        ids, subject_ids, yes = (votes[name].to_numpy() for name in ("id", "subject_id", "vote"))
        volunteer_ids = votes["volunteer_id"].to_pandas()
        table = {"subject_id": subject_ids, "volunteer_id": volunteer_ids, "vote": yes}
        made = self.campaign.observe(pd.DataFrame(table, copy=False))
        causes = ids[made["vote"].to_numpy() - self._n_observed]
        self._n_observed += len(votes)
        self._last_yes.update(
            zip(subject_ids[yes == 1].tolist(), ids[yes == 1].tolist(), strict=True)
        )
        columns = (made[name].tolist() for name in ("subject_id", "action", "reason"))
        return [
            Decision(subject_id, action, reason if action == "retire" else "overturned", cause)
            for subject_id, action, reason, cause in zip(*columns, causes.tolist(), strict=True)
        ]
