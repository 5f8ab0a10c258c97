"""Keeping the queue set equal to the queue plus the retired subjects.

Nobody is shown a retired subject, and the project's public progress counts it only while it is
in a linked set.
"""

import logging
import math
import time
from collections.abc import Collection, Sequence
from itertools import islice

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.live.delivery import PLATFORM_REASONS
from swap_ensemble.live.listing import CHECKS_PER_STEP, Listing, Removals, copied_note
from swap_ensemble.live.review import Plan
from swap_ensemble.live.store import decisions, subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.status import note_unsent
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.messages import Description

RECHECK_SECONDS = 86_400
RETIRED_PER_STEP = 1000

log = logging.getLogger(__name__)


class QueueSet:
    """Each step first brings the set into line, and then does a little checking.

    It works from its own record of the members, so that the queue waits for no listing. A member
    that has gone without our doing was taken out by a person. So the record on disk may lack a
    member, but never holds one that we may have unlinked.
    """

    def __init__(
        self, store: Store, removals: Removals, apis: Sequence[Zooniverse], config: ZooniverseConfig
    ) -> None:
        """``apis`` are those of the workflows that show the set."""
        assert config.queue_set and config.pool_set
        self._store, self._removals, self._config = store, removals, config
        self._apis, self._api = apis, apis[0]
        self._set, self._pool_set = config.queue_set, config.pool_set
        self._note, self._copied = f"members_of_{self._set}", copied_note(config)
        self._listing = Listing(self._api, self._set, seconds=config.poll_seconds)
        self._recorded: set[int] = set(store.note(self._note, []))
        self._members = set(self._recorded)
        self._leaving: set[int] = set()
        self._touched: set[int] = set()
        """Those linked or unlinked during this pass, about which its pages may be wrong."""
        self._missing: set[int] = set()
        self._page: list[Description] = []
        self._synced: Plan | None = None
        self._to_recheck: list[int] = []
        self._rechecked_at = -math.inf
        self.listed = False
        """Whether the whole set has been read since the service started."""
        if not config.write:
            store.set_note(self._copied, None)

    def step(self, plan: Plan | None) -> bool:
        """True where there is more to do at once."""
        if plan and plan is not self._synced:
            self._sync(plan)
        if self._missing:
            self._look_for(set(islice(self._missing, CHECKS_PER_STEP)))
        elif self._listing.due:
            self._read_page()
        if plan:
            self._recheck(plan)
        return bool(self._missing or self._to_recheck or not self._listing.starting)

    def _sync(self, plan: Plan) -> None:
        """Golds stay in the set, and so do subjects that are newer than the plan."""
        removed, bit = self._removals.all(), self._removals.pool_bit
        retired = (
            plan.shown_from(bit, plan.retired.intersection(plan.scores.index)) - removed.keys()
        )
        queue = plan.shown_from(bit, plan.queue) - removed.keys()
        spare = self._members - queue - retired
        remove = set(plan.pool.index.intersection([*spare]).tolist())
        remove |= {each for each in spare if removed.get(each) == self._pool_set}
        add = queue - self._members
        unlinked = retired - self._members if self.listed else set()
        if self._config.write:
            turn = set(islice(unlinked, RETIRED_PER_STEP))
            try:
                self._link(add | turn)  # First, since a set that is emptied goes on being shown.
            finally:
                self._record(self._members - retired)
            self._look_for(remove - removed.keys())  # Once unlinked, there would be no telling.
            self._record(self._members - remove - retired)
            self._unlink(remove)
            if add or remove:
                log.info("Queue: added %d subjects, removed %d", len(add), len(remove))
            add, remove, unlinked = set(), set(), unlinked - turn
        note_unsent(self._store, self._set, add=len(add | unlinked), remove=len(remove))
        if not (unlinked and self._config.write):
            self._synced = plan

    def _link(self, subject_ids: set[int]) -> None:
        self._touched |= subject_ids
        self._leaving -= subject_ids
        deleted = self._api.add(self._set, subject_ids)
        self._members |= subject_ids.difference(deleted)
        self._removals.add(deleted, self._pool_set)

    def _unlink(self, subject_ids: set[int]) -> None:
        self._members -= subject_ids
        self._missing -= subject_ids
        self._leaving |= subject_ids
        self._touched |= self._leaving
        self._api.remove(self._set, self._leaving)
        self._leaving = set()

    def _record(self, members: set[int]) -> None:
        if members != self._recorded:
            self._store.set_note(self._note, sorted(members))
            self._recorded = members

    def _read_page(self) -> None:
        if self._listing.starting:
            self._touched = set()
        self._page = self._page or self._listing.next_page()
        if self._page:
            self._adopt(self._page)
            self._page = []
            return
        found = self._listing.members - self._touched
        self._missing = self._members - found - self._touched
        self._members |= found
        self.listed, self._synced = True, None
        if self._config.write:
            self._store.set_note(self._copied, self._pool_set)

    def _adopt(self, page: list[Description]) -> None:
        """What people put in the set joins the pool set too, where it waits when not queued."""
        ids: Collection[int] = [each.id for each in page]
        if self._store.note(self._copied) == self._pool_set:
            known, bit = subjects.find(self._store, ids), self._removals.pool_bit
            ids = [each for each in ids if each not in known or not known[each].pooled & bit]
        if self._config.write:
            removed = self._removals.all()
            self._api.add(self._pool_set, [i for i in ids if removed.get(i) != self._pool_set])
        self._removals.admit(page, self._set)

    def _look_for(self, subject_ids: set[int]) -> None:
        gone = self._api.absent(self._set, subject_ids)
        with self._store.transaction():
            self._removals.add(gone, self._set)
            self._record(self._recorded - gone)
        self._members -= gone
        self._missing -= subject_ids

    def _recheck(self, plan: Plan) -> None:
        """Look for queued subjects that are retired, as after a restore or another program.

        Nobody would see them again. One that a person retired, for another reason, is left.
        """
        if plan.queue and time.monotonic() - self._rechecked_at > RECHECK_SECONDS:
            self._rechecked_at = time.monotonic()
            voted = plan.scores.index.intersection([*plan.queue])
            self._to_recheck = sorted(plan.shown_from(self._removals.pool_bit, voted))
        for subject_id in plan.queue.intersection(self._to_recheck[:CHECKS_PER_STEP]):
            if any(api.retirement(subject_id) in PLATFORM_REASONS.values() for api in self._apis):
                decisions.reclaim(self._store, subject_id, now=time.time())
        del self._to_recheck[:CHECKS_PER_STEP]
