"""Uploading subjects so that a run can stop anywhere, and the next creates no duplicates."""

import mimetypes
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.manifest import Upload
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.store.file import Store
from swap_ensemble.zooniverse.api import IDS_PER_CALL, Zooniverse
from swap_ensemble.zooniverse.messages import Description, describe

MARKER = "#upload"


class Begun(NamedTuple):
    """An upload in the journal. Its marker finds the subject again if the reply was lost."""

    marker: str
    subject_id: int | None = None
    complete: bool = False


class Uploader:
    """A subject joins the pool only once all of its images have arrived."""

    def __init__(self, store: Store, intake: Intake, api: Zooniverse, pool_set: int) -> None:
        self._store, self._intake, self._api, self._pool_set = store, intake, api, pool_set

    def missing(self, uploads: Sequence[Upload]) -> list[Upload]:
        """Those whose object is not in the pool yet, whoever put the others there."""
        listed = [describe(each) for page in self._api.subjects(self._pool_set) for each in page]
        self._intake.describe(listed, pooled=True)
        pooled = {key for (key,) in self._store.rows("SELECT object_id FROM subjects WHERE pooled")}
        missing = [upload for upload in uploads if upload.object_id not in pooled]
        for image in (image for upload in missing for image in upload.images):
            _media_type(image)
        return missing

    def upload(self, uploads: Sequence[Upload], progress: Callable[[str], None]) -> None:
        journal = self._journal()
        for start in range(0, len(uploads), IDS_PER_CALL):
            progress(f"Uploading subject {start + 1:,} of {len(uploads):,}")
            batch = uploads[start : start + IDS_PER_CALL]
            sent = [self._send(upload, journal.get(upload.object_id)) for upload in batch]
            refused = self._api.add(self._pool_set, [subject.id for subject in sent])
            if refused:
                raise InputError(f"Set {self._pool_set} refused new subjects. Check its project.")
            with self._store.transaction():
                self._intake.describe(sent, pooled=True)
                done = [(upload.object_id,) for upload in batch]
                self._store.write("DELETE FROM uploads WHERE object_id = ?", done)

    def _journal(self) -> dict[str, Begun]:
        journal = {key: Begun(*rest) for key, *rest in self._store.rows("SELECT * FROM uploads")}
        unsure = {begun.marker: key for key, begun in journal.items() if begun.subject_id is None}
        for page in self._api.subjects() if unsure else ():
            for subject in page:
                if (marker := str(subject["metadata"].get(MARKER))) in unsure:
                    journal[unsure[marker]] = Begun(marker, int(subject["id"]))
        return journal

    def _send(self, upload: Upload, begun: Begun | None) -> Description:
        marker, subject_id, complete = begun or Begun(secrets.token_hex(8))
        metadata = {**upload.metadata, MARKER: marker}

        def note(subject_id: int | None, complete: bool = False) -> None:
            row = (upload.object_id, marker, subject_id, complete)
            self._store.write("REPLACE INTO uploads VALUES (?, ?, ?, ?)", [row])

        if subject_id is None or not complete:
            note(subject_id)
            media = [
                (_media_type(image), image.read_bytes() if isinstance(image, Path) else image)
                for image in upload.images
            ]
            subject_id = self._api.save_subject(
                metadata, media, subject_id=subject_id, on_saved=note
            )
            note(subject_id, complete=True)
        return Description(subject_id, metadata)


def _media_type(image: Path | str) -> str:
    kind, _ = mimetypes.guess_type(image.name if isinstance(image, Path) else urlsplit(image).path)
    if not (kind and kind.startswith("image/")):
        raise InputError(f"{image} does not end as an image does. Use .png, .jpg or .gif.")
    return kind
