"""Fetching classifications from the API."""

import time
from collections import deque
from collections.abc import Callable, Iterable

from pydantic_core import to_json

from swap_ensemble.live.intake import Intake
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import polled_note
from swap_ensemble.zooniverse.api import PAGE_SIZE, Zooniverse, chunks
from swap_ensemble.zooniverse.messages import Description, describe


class Poller:
    """Reads each classification twice: as soon as possible, and again ``overlap`` seconds later.

    A lower id can commit after a higher one, so only the second pass moves the stored cursor.
    """

    def __init__(
        self,
        store: Store,
        intake: Intake,
        api: Zooniverse,
        *,
        overlap: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._intake, self._api = store, intake, api
        self._overlap, self._clock = overlap, clock
        self._note = polled_note(api.workflow_id)
        self._head = self._settled = self._swept = store.note(self._note, 0)
        self._heads: deque[tuple[float, int]] = deque()

    def poll(self) -> bool:
        """Fetch a page for each pass. True where either may have more."""
        head, n_new = self._fetch(self._head)
        if head > self._head:
            self._head = head
            self._heads.append((self._clock(), head))
        while self._heads and self._heads[0][0] <= self._clock() - self._overlap:
            self._settled = self._heads.popleft()[1]
        if self._swept < self._settled:
            last, n_swept = self._fetch(self._swept)
            self._swept = min(last, self._settled) if n_swept else self._settled
            self._store.set_note(self._note, self._swept)
        # Staging caps a page at half the usual size.
        return n_new >= PAGE_SIZE // 2 or self._swept < self._settled

    def _fetch(self, after: int) -> tuple[int, int]:
        """Store the page that follows ``after``, and return its last id and its length."""
        page = self._api.classifications(after=after)
        messages = self._intake.read([to_json(row) for row in page], "poll")
        ids = {message.classification.subject_id for message in messages}
        described = {i for i, known in subjects.find(self._store, ids).items() if known.metadata}
        fetch_subjects(self._api, self._intake, ids - described)
        self._intake.add(messages, "poll")
        return max((int(row["id"]) for row in page), default=after), len(page)


def fetch_subjects(api: Zooniverse, intake: Intake, subject_ids: Iterable[int]) -> None:
    """Store the subjects' metadata. A deleted subject has none."""
    for ids in chunks(sorted(subject_ids)):
        intake.describe(
            [
                describe(subject) if subject else Description(subject_id, None, image="")
                for subject_id, subject in api.subjects_by_id(ids).items()
            ]
        )
