"""Image locations from a user's table, turned into something that a page may show."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from swap_ensemble.report.page import data_uri

SIZE = (280, 280)
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF")
ID_FIELD = "{subject_id}"
"""Where a pattern of locations takes the id."""


def thumbnail(location: object, folders: Sequence[Path]) -> str | None:
    """An http(s) address as it is, or a local image shrunk into an address; otherwise None.

    A relative path is sought in each of ``folders``. A local file is decoded and encoded again,
    so nothing but a picture can get into a page that will be shared.
    """
    if not isinstance(location, str):
        return None
    location = _first_location(location.strip())
    if location.lower().startswith(("http://", "https://")):
        return location
    for path in (folder / location for folder in folders):
        with suppress(OSError, ValueError, Image.DecompressionBombError):
            if path.is_file():
                return _embedded(path)
    return None


def _first_location(text: str) -> str:
    """A subject export gives ``locations`` as JSON: {"0": address, ...}."""
    with suppress(ValueError, AttributeError, StopIteration, RecursionError):
        return str(next(iter(json.loads(text).values())))
    return text


def _embedded(path: Path) -> str:
    content = io.BytesIO()
    with Image.open(path, formats=FORMATS) as image:
        picture = image.point(lambda level: level / 256) if image.mode == "I;16" else image
        picture = picture.convert("RGB")
    picture.thumbnail(SIZE)
    picture.save(content, "JPEG", quality=85)
    return data_uri("image/jpeg", content.getvalue())
