"""Reading subject sets a page at a time, since people change them too."""

import logging
import math
import time
from collections import deque
from collections.abc import Collection, Sequence

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.subjects import removed_by_hand
from swap_ensemble.zooniverse.api import PAGE_SIZE, Zooniverse
from swap_ensemble.zooniverse.messages import Description, describe

LEAST_REST = 12
"""Between two listings of a set comes a polling interval for each page, and at least so many."""
MOST_HELD = 25 * PAGE_SIZE
"""The most subjects stored at once, which keeps votes waiting for about a tenth of a second."""
CHECKS_PER_STEP = 20

log = logging.getLogger(__name__)


def copied_note(config: ZooniverseConfig) -> str:
    """The note that names the pool set, once all of the queue set is in it."""
    return f"queue_set_in_pool:{config.queue_set}"


class Listing:
    """Goes through a set again and again. A failed page is asked for again, and no other."""

    def __init__(self, api: Zooniverse, subject_set: int, *, seconds: float) -> None:
        self._api, self._seconds = api, seconds
        self.subject_set = subject_set
        self.members: set[int] = set()
        """Those seen so far in this pass. A page can miss some if the set changes meanwhile."""
        self._n_pages = 0
        self._next_pass = -math.inf

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next_pass

    @property
    def starting(self) -> bool:
        return self._n_pages == 0

    def next_page(self) -> list[Description]:
        """An empty page ends the pass."""
        page = [describe(each) for each in self._api.page_of(self.subject_set, self._n_pages + 1)]
        if self.starting:
            self.members = set()
        self.members.update(each.id for each in page)
        self._n_pages += 1
        if not page:
            self._next_pass = time.monotonic() + max(self._n_pages, LEAST_REST) * self._seconds
            self._n_pages = 0
        return page


class Removals:
    """The subjects that people took out of a set. Each stays out until it is put back there."""

    def __init__(self, store: Store, intake: Intake, pool_bit: int) -> None:
        self._store, self._intake = store, intake
        self.pool_bit = pool_bit
        """That of the pool to which it admits."""

    def all(self) -> dict[int, int]:
        return removed_by_hand(self._store)

    def add(self, subject_ids: Collection[int], subject_set: int) -> None:
        if subject_ids:
            with self._store.transaction():
                self._intake.withdraw(subject_ids)
                self._save(self.all() | dict.fromkeys(subject_ids, subject_set))
            log.info("Leaving out %s, taken out of set %d", sorted(subject_ids), subject_set)

    def admit(self, found: Sequence[Description], subject_set: int) -> None:
        """Pool what was ``found`` in a set, but for subjects that were taken out of another."""
        with self._store.transaction():
            removed = self.all()
            welcome = [each for each in found if removed.get(each.id, subject_set) == subject_set]
            self._intake.describe(welcome, pooled=self.pool_bit)
            if [each for each in welcome if removed.pop(each.id, None)]:
                self._save(removed)

    def _save(self, removed: dict[int, int]) -> None:
        self._store.set_note("removed_by_hand", [*removed.items()])


class TrainingSets:
    """Learns the golds before anyone votes on them."""

    def __init__(self, intake: Intake, api: Zooniverse, config: ZooniverseConfig) -> None:
        self._intake = intake
        own = (each for sets in config.workflows.values() for each in sets.training_sets)
        self._listings = deque(
            Listing(api, each, seconds=config.poll_seconds)
            for each in dict.fromkeys([*config.training_sets, *own])
        )

    def step(self) -> bool:
        listing = next((each for each in self._listings if each.due), None)
        if listing is None:
            return False
        self._intake.describe(page := listing.next_page())
        if not page:
            self._listings.rotate(-1)
        return bool(page)


class PoolSet:
    """Keeps the campaign's pool equal to the pool set."""

    def __init__(
        self, store: Store, removals: Removals, api: Zooniverse, config: ZooniverseConfig
    ) -> None:
        assert config.pool_set
        self._store, self._removals, self._api, self._config = store, removals, api, config
        self._listing = Listing(api, config.pool_set, seconds=config.poll_seconds)
        self._held: list[Description] = []
        self._missing: list[int] = []
        self._was_whole = False
        """Whether the set should have held every pooled subject when this pass began."""
        self.listed = False
        """Whether the whole set has been read since the service started."""

    def step(self) -> bool:
        if self._missing:
            turn, pool_set = self._missing[:CHECKS_PER_STEP], self._listing.subject_set
            self._removals.add(self._api.absent(pool_set, turn), pool_set)
            del self._missing[:CHECKS_PER_STEP]
        elif self._listing.due:
            self._read_page()
        return bool(self._missing) or not self._listing.starting

    def _read_page(self) -> None:
        """The first pages are stored early, so that a new campaign soon has a queue."""
        listing = self._listing
        if listing.starting:
            copied = self._store.note(copied_note(self._config)) == listing.subject_set
            self._was_whole = copied or not self._config.queue_set
        self._held += (page := listing.next_page())
        if not page or len(self._held) >= min(len(listing.members) / 2, MOST_HELD):
            self._removals.admit(self._held, listing.subject_set)
            self._held = []
        if not page:
            self.listed = True
            if self._was_whole:
                query = "SELECT id FROM subjects WHERE pooled & ? AND gold ISNULL"
                pooled = self._store.rows(query, self._removals.pool_bit)
                self._missing = [each for (each,) in pooled if each not in listing.members]
