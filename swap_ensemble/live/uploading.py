"""Uploading subjects so that a run can stop anywhere, and the next creates no duplicates."""

import mimetypes
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.key import UPLOAD_ID_FIELD
from swap_ensemble.inputs.uploads import Upload
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.listing import Removals
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.subjects import pool_bit
from swap_ensemble.live.worker import backoff
from swap_ensemble.zooniverse.api import IDS_PER_CALL, Zooniverse
from swap_ensemble.zooniverse.messages import Description, describe
from swap_ensemble.zooniverse.session import PlatformError

MARKER_FIELDS = (UPLOAD_ID_FIELD, "#upload")
"""The second is in subjects whose upload a state file of format 1 left unfinished."""
MOST_FAILURES = 8
"""In a row. After so many the platform is taken to be down, and the run stops."""
FIRST_PAUSE = 0.05
"""In units of ``poll_seconds``. By default the pauses add up to 24 s before the run stops."""


class Begun(NamedTuple):
    """An upload in the journal. Its marker finds the subject again if the reply was lost."""

    marker: str
    subject_id: int | None = None
    complete: bool = False


class Uploader:
    """A subject joins its set only once all of its images have arrived."""

    def __init__(
        self, store: Store, intake: Intake, api: Zooniverse, config: ZooniverseConfig
    ) -> None:
        """It uploads to the sets of the workflow whose ``api`` this is."""
        self._store, self._intake, self._api = store, intake, api
        self._config = config.of(api.workflow_id)
        self._removals = Removals(store, intake, pool_bit(store, config, api.workflow_id))
        self._n_failures = 0
        self.n_strangers = 0
        """The subjects found in the sets whose upload ids are in no key that is known here."""

    def missing(self, uploads: Sequence[Upload]) -> list[Upload]:
        """Those that are not on Zooniverse yet, whoever put the others there.

        One that was uploaded and then taken out of its set is not sent again.
        """
        for subject_set in filter(None, [self._config.pool_set, *self._config.training_sets]):
            for page in self._api.subjects(subject_set):
                self._learn([describe(each) for each in page], subject_set)
        rows = self._store.rows(
            "SELECT id, object_id, gold NOTNULL, pooled, json_extract(metadata, ?) FROM subjects",
            f'$."{UPLOAD_ID_FIELD}"',
        )
        removed, journal = self._removals.all(), self._journal()
        self.n_strangers = sum(name is None and bool(marker) for _, name, _, _, marker in rows)
        sent = {marker for *_, marker in rows}
        bit, ours = self._removals.pool_bit, (self._config.pool_set, self._config.queue_set)
        here = [row for row in rows if row[3] & bit or removed.get(row[0], 0) in ours]
        tests = {name for _, name, gold, *_ in here if not gold}
        elsewhere = {marker for *_, pooled, marker in rows if pooled} - {row[4] for row in here}
        if any(upload.upload_id in elsewhere for upload in uploads):
            raise InputError(
                "This list has been uploaded to another workflow's pool. For subjects of its own, "
                f"workflow {self._api.workflow_id} needs a copy of the list, under another name."
            )
        golds = {name for _, name, gold, pooled, marker in rows if gold and not (pooled or marker)}
        return [
            upload
            for upload in uploads
            if upload.object_id not in (golds if upload.is_gold else tests)
            and (upload.upload_id not in sent or _entry(upload) in journal)
        ]

    def upload(self, uploads: Sequence[Upload], progress: Callable[[str], None]) -> None:
        """Golds go first. What fails is tried again once the rest is done."""
        left, n_done = sorted(uploads, key=lambda upload: not upload.is_gold), 0
        while left:
            journal, turn, left = self._recovered(), left, []
            for start in range(0, len(turn), IDS_PER_CALL):
                progress(f"Uploading subject {n_done + 1:,} of {len(uploads):,}")
                batch = turn[start : start + IDS_PER_CALL]
                sent = [(each, self._try(each, journal.get(_entry(each)))) for each in batch]
                left += [upload for upload, subject in sent if subject is None]
                done = [(upload, subject) for upload, subject in sent if subject]
                self._place(done)
                n_done += len(done)

    def _place(self, done: Sequence[tuple[Upload, Description]]) -> None:
        for is_gold in {upload.is_gold for upload, _ in done}:
            subject_set = self._config.training_sets[0] if is_gold else self._config.pool_set
            assert subject_set
            ours = [(upload, subject) for upload, subject in done if upload.is_gold == is_gold]
            if self._api.add(subject_set, [subject.id for _, subject in ours]):
                raise InputError(f"Set {subject_set} refused new subjects. Check its project.")
            with self._store.transaction():
                self._learn([subject for _, subject in ours], subject_set)
                entries = [(_entry(upload),) for upload, _ in ours]
                self._store.write("DELETE FROM uploads WHERE object_id = ?", entries)

    def _learn(self, found: Sequence[Description], subject_set: int) -> None:
        if subject_set == self._config.pool_set:
            self._removals.admit(found, subject_set)
        else:
            self._intake.describe(found)

    def _journal(self) -> dict[str, Begun]:
        return {key: Begun(*rest) for key, *rest in self._store.rows("SELECT * FROM uploads")}

    def _recovered(self) -> dict[str, Begun]:
        """The journal, with the ids of subjects that were made though no reply came."""
        journal = self._journal()
        unsure = {begun.marker: key for key, begun in journal.items() if begun.subject_id is None}
        for page in self._api.subjects() if unsure else ():
            for subject in page:
                for marker in (str(subject["metadata"].get(field)) for field in MARKER_FIELDS):
                    if marker in unsure:
                        journal[unsure[marker]] = Begun(marker, int(subject["id"]))
        return journal

    def _try(self, upload: Upload, begun: Begun | None) -> Description | None:
        try:
            subject = self._send(upload, begun)
        except PlatformError as error:
            self._n_failures += 1
            if not error.transient or self._n_failures >= MOST_FAILURES:
                raise PlatformError(f"{error} To resume, run the same command.") from None
            time.sleep(backoff(FIRST_PAUSE * self._config.poll_seconds, self._n_failures - 1))
            return None
        self._n_failures = 0
        return subject

    def _send(self, upload: Upload, begun: Begun | None) -> Description:
        marker, subject_id, complete = begun or Begun(upload.upload_id)

        def note(subject_id: int | None, complete: bool = False) -> None:
            row = (_entry(upload), upload.upload_id, subject_id, complete)
            self._store.write("REPLACE INTO uploads VALUES (?, ?, ?, ?)", [row])

        if subject_id is None or not complete or marker != upload.upload_id:
            media = [self._medium(image, upload.links_images) for image in upload.images]
            note(subject_id)
            subject_id = self._api.save_subject(
                upload.metadata, media, subject_id=subject_id, on_saved=note
            )
            note(subject_id, complete=True)
        return Description(subject_id, upload.metadata)

    def _medium(self, image: Path | str, linked: bool) -> tuple[str, bytes | str]:
        """Zooniverse gives a file a name of its own, whereas an address may name the object."""
        local = isinstance(image, Path)
        kind = str(mimetypes.guess_type(str(image) if local else urlsplit(str(image)).path)[0])
        if isinstance(image, Path):
            return kind, image.read_bytes()
        return kind, image if linked else self._api.download(image)


def _entry(upload: Upload) -> str:
    """Its name in the journal. Golds may share an object."""
    return upload.upload_id if upload.is_gold else upload.object_id
