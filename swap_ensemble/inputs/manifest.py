"""Upload manifests: one row per subject, with its upload id and its images.

A manifest holds only what may be public. The rest is in its key (see ``inputs.key``).
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.key import UPLOAD_ID_FIELD, extend_key, is_opaque, key_beside
from swap_ensemble.tables import column_names, tidy_name, write_table

WEB = ("http://", "https://")
_IMAGE_COLUMN = re.compile(r"image(_url|_name)?(_\d+)?")
_FIELD = re.compile(r"\{([^{}]*)\}")


def write_manifest(
    listed: pd.DataFrame, images: Sequence[str], path: Path, *, inputs: Iterable[Path] = ()
) -> None:
    """Write a list's manifest and key, and a link to each local image under its upload id.

    ``images`` are patterns such as ``cutouts/{subject_id}.png``. By default they are the list's
    own columns called ``image``, ``image_url``, ``image_1`` and so on.
    """
    if path.is_file() and not _is_ours(column_names(path)):
        raise InputError(f"{path} is in the way of this list's manifest. Choose another --out.")
    inputs = list(inputs)
    listed = with_images(listed.rename(columns=tidy_name), images)
    # In order of the random ids, so that Zooniverse's subject ids do not follow the ranks.
    key = extend_key(listed, key_beside(path), inputs=inputs).sort_index()
    folder = path.with_name(f"{path.stem.removesuffix('-manifest')}-images")
    columns: dict[str, list[str | None]] = {UPLOAD_ID_FIELD: key.index.tolist()}
    for frame, name in enumerate(image_columns(key), 1):
        if not key[name].str.startswith(WEB).any():
            columns[f"#{name}"] = _link(key[name], folder, frame)
    write_table(pd.DataFrame(columns), path, inputs=inputs)


def image_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if _IMAGE_COLUMN.fullmatch(name)]


def with_images(listed: pd.DataFrame, patterns: Sequence[str]) -> pd.DataFrame:
    """``listed`` with columns ``image_1`` and so on: from ``patterns``, or else from its own."""
    own = image_columns(listed)
    places = [_filled(each, listed) for each in patterns] or [listed[name] for name in own]
    named = {f"image_{n}": place.astype("string") for n, place in enumerate(places, 1)}
    return listed.drop(columns=own).assign(**named)


def _is_ours(columns: Sequence[str]) -> bool:
    return is_opaque(columns) or {"object_id", "reason"} <= {*columns}


def _link(places: pd.Series, folder: Path, frame: int) -> list[str | None]:
    """Link to each image under a name that tells nothing. The images may be made later."""
    folder.mkdir(exist_ok=True)
    names = {}
    for upload_id, place in places.dropna().items():
        link = folder / f"{upload_id}-{frame}{Path(place).suffix}"
        link.unlink(missing_ok=True)
        link.symlink_to(".." / Path(place))
        names[upload_id] = f"{folder.name}/{link.name}"
    return [names.get(upload_id) for upload_id in places.index]


def _filled(pattern: str, listed: pd.DataFrame) -> pd.Series:
    """``pattern`` for each row, with every ``{column}`` replaced by its value."""
    columns = {"object_id": "subject_id"} | {name: name for name in listed}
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
