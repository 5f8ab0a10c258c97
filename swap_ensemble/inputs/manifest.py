"""Zooniverse upload manifests: one row per subject, naming its images and its metadata.

Zooniverse hides metadata whose key starts with ``#``. Every key here does, since a file name or
an object id can give away a position, and a prior would sway the vote.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from swap_ensemble.errors import InputError
from swap_ensemble.strategy.ranking import lottery
from swap_ensemble.tables import column_names, locate, read_table, write_table
from swap_ensemble.tables.layout import tidy_name

IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif")
_IMAGE_COLUMN = re.compile(r"image(_url|_name)?(_\d+)?")
_FIELD = re.compile(r"\{([^{}]*)\}")
_WEB = ("http://", "https://")
_ORDER_SEED = 2**31 + 1


class Upload(NamedTuple):
    object_id: str
    images: list[Path | str]
    """A path is a local file; text is a web address."""
    metadata: dict[str, str]


def write_manifest(
    listed: pd.DataFrame, images: Sequence[str], path: Path, *, inputs: Iterable[Path] = ()
) -> None:
    """Write a list as a manifest, shuffled so that the platform's ids do not follow the ranks.

    ``images`` are patterns such as ``cutouts/{subject_id}.png``. By default they are the list's
    own columns called ``image``, ``image_url``, ``image_1`` and so on.
    """
    if path.is_file() and not {"object_id", "reason"} <= set(column_names(path)):
        raise InputError(f"{path} is in the way of this list's manifest. Choose another --out.")
    listed = listed.iloc[lottery(listed["subject_id"], _ORDER_SEED).argsort()]
    own = [name for name in listed if _IMAGE_COLUMN.fullmatch(tidy_name(name))]
    patterns = images or [f"{{{name}}}" for name in own]
    columns = {"object_id": listed["subject_id"]}
    columns |= {f"image_{n}": _filled(pattern, listed) for n, pattern in enumerate(patterns, 1)}
    if patterns and columns["image_1"].str.startswith(_WEB).all():
        columns["image_url"] = columns["image_1"]
    for name, values in listed.drop(columns=["subject_id", *own]).items():
        columns.setdefault(tidy_name(name), values)
    write_table(pd.DataFrame(columns).add_prefix("#"), path, inputs=inputs)


def read_manifest(path: Path) -> list[Upload]:
    """The subjects of a manifest. Local images are looked for beside it, and must exist."""
    table = read_table(path, require=["object_id"])
    ids = table["object_id"]
    if (unusable := table.index[ids.isna() | ids.duplicated()]).size:
        raise InputError(f"{locate(path, unusable[0])}: #object_id is empty or repeated. Mend it.")
    image_columns = [name for name in table if _IMAGE_COLUMN.fullmatch(name)]
    keys = {name: "#" + table.attrs["headers"][name].lstrip("#!") for name in table}
    uploads = []
    for row, values in enumerate(table.convert_dtypes().astype("string").to_dict("records")):
        cells = {name: text for name, text in values.items() if pd.notna(text)}
        places = dict.fromkeys(cells[name] for name in image_columns if name in cells)
        images = [text if text.startswith(_WEB) else path.parent / text for text in places]
        if fault := _fault(images):
            raise InputError(f"{locate(path, row)}: {fault}")
        metadata = {keys[name]: text for name, text in cells.items() if name != "object_id"}
        uploads.append(
            Upload(cells["object_id"], images, {"#object_id": cells["object_id"]} | metadata)
        )
    return uploads


def _fault(images: Sequence[Path | str]) -> str | None:
    if not images:
        return "the subject has no image. Run `select` with --image, or add a column #image_1."
    for image in images:
        if isinstance(image, Path) and image.suffix.lower() not in IMAGE_ENDINGS:
            return f"{image} is not an image. Use one of {', '.join(IMAGE_ENDINGS)}."
        if isinstance(image, Path) and not image.is_file():
            return f"{image} does not exist. Paths start from the manifest's folder."
    return None


def _filled(pattern: str, listed: pd.DataFrame) -> pd.Series:
    """``pattern`` for each row, with every ``{column}`` replaced by its value."""
    columns = {"object_id": "subject_id"} | {tidy_name(name): name for name in listed}
    start, *rest = _FIELD.split(pattern)
    if not rest or any(tidy_name(field) not in columns for field in rest[::2]):
        raise InputError(
            f"--image {pattern} must name columns of the list in braces, as in "
            f"cutouts/{{subject_id}}.png. The list has {', '.join(listed.columns)}."
        )
    text = pd.Series(start, listed.index, dtype="string")
    for field, after in zip(rest[::2], rest[1::2], strict=True):
        text += listed[columns[tidy_name(field)]].convert_dtypes().astype("string") + after
    return text
