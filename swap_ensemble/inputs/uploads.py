"""What is to be uploaded: a list or a manifest, its images, and sims and duds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.errors import InputError
from swap_ensemble.ids import among, find_id
from swap_ensemble.inputs.cutouts import IMAGE_ENDINGS, find_cutouts, image_table
from swap_ensemble.inputs.golds import BINARY_WORDS, decode
from swap_ensemble.inputs.key import (
    UPLOAD_ID_FIELD,
    extend_key,
    identities,
    is_opaque,
    joined_tables,
    key_beside,
    read_key,
)
from swap_ensemble.inputs.manifest import WEB, image_columns, with_images
from swap_ensemble.tables import column_names, locate, read_table, tidy_name

_TEST = -1
_KINDS = {"sim": 1, "lens": 1, "dud": 0, "test": _TEST, str(_TEST): _TEST}
_KIND_COLUMNS = ("type", "kind", "label", "is_lens")
_FILE_COLUMNS = ("file", "filename", "file_name", "path")


@dataclass(frozen=True)
class Material:
    """What a campaign's lead has. ``images`` are patterns, from ``cutouts`` if that is given."""

    table: Path
    cutouts: Path | None = None
    images: Sequence[str] = ()
    golds: Path | None = None


class Upload(NamedTuple):
    upload_id: str
    object_id: str
    is_gold: bool
    images: list[Path | str]
    """A path is a local file; text is a web address."""
    metadata: dict[str, str]
    """All that is made public."""
    links_images: bool = False
    """Whether web addresses are published as they are. Otherwise the files are copied."""


def read_material(material: Material, settings: GoldsConfig, *, pictured: bool) -> pd.DataFrame:
    """A row for each subject, as a key has it. If ``pictured``, each must have its images.

    Paths start from the table's folder. A gold with a test subject's image takes its place.
    """
    listed = _read_rows(material.table, material, settings, pictured=pictured)
    if material.golds is None:
        return listed
    golds = _read_rows(material.golds, material, settings, pictured=pictured)
    if pictured:
        listed = listed[~listed["image_1"].isin(golds["image_1"])]
    return joined_tables([listed, golds])


def prepare(material: Material, config: Config) -> tuple[pd.DataFrame, list[Upload]]:
    """Enter the subjects in the table's key. Returns their rows of it, and the uploads in order."""
    listed = read_material(material, config.golds, pictured=True)
    columns = column_names(material.table)
    if "upload_id" in listed and not (material.cutouts or material.images or material.golds):
        key = listed.set_index("upload_id")
    else:
        key = extend_key(
            listed.drop(columns="upload_id", errors="ignore"), key_beside(material.table)
        )
    names = {name: "object_id" if name == "subject_id" else name for name in key}
    patterns = [tidy_name(pattern) for pattern in config.zooniverse.publish]
    public = [name for name in key if any(fnmatchcase(names[name], each) for each in patterns)]
    links_images = "image_1" in public
    public += columns if is_opaque(columns) else []  # What was added to a manifest is for all.
    public = [name for name in key if name in public and name not in image_columns(key)]
    if config.golds.must_hit and (key["gold"] == 1).any() and "feedback_1_x" not in public:
        raise InputError(
            "golds.must_hit reads each sim's position from its metadata. Give the sims "
            '#feedback_1_x, _y and _tolerance, and add "feedback_*" to zooniverse.publish.'
        )
    # Zooniverse numbers subjects as they come, so ranks and kinds must not come in order.
    ordered = key.sort_index() if "prob" in key or key["gold"].notna().any() else key
    cells = ordered.convert_dtypes().astype("string").to_dict("index")
    frames = image_columns(key)
    return key, [
        Upload(
            upload_id,
            row["subject_id"],
            pd.notna(row["gold"]),
            [_place(row[name], material.table.parent) for name in frames if pd.notna(row[name])],
            {UPLOAD_ID_FIELD: upload_id}
            | {f"#{names[name]}": row[name] for name in public if pd.notna(row[name])},
            links_images,
        )
        for upload_id, row in cells.items()
    ]


def _read_rows(
    path: Path, material: Material, settings: GoldsConfig, *, pictured: bool
) -> pd.DataFrame:
    table, all_golds = read_table(path, ids=["upload_id", "id"]), path == material.golds
    if table.empty:
        raise InputError(f"{path} lists no subject. Check that it is the right file.")
    if is_opaque(table.columns):
        table = _through_key(table, path)
    for name in (name for name in _FILE_COLUMNS if name in table and not image_columns(table)):
        if table[name].astype(str).str.lower().str.endswith(IMAGE_ENDINGS).any():
            table = table.rename(columns={name: "image"})
    table = _with_ids(table, path, named_by_file=all_golds)
    table = table.assign(**_kinds(table, path, settings, required=all_golds))
    table = _with_images(table, path, material) if pictured else with_images(table, ())
    if (bad := table.index[table["subject_id"].isna() | identities(table).duplicated()]).size:
        raise InputError(f"{locate(path, bad[0])}: the id is empty or repeated. Mend it.")
    return table


def _through_key(manifest: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The key's rows for a manifest, with any images and columns that were added by hand."""
    key, ids = read_key([path]), manifest["upload_id"].astype(str)
    if (strange := ids.index[~among(ids, key.index)]).size:
        raise InputError(
            f"{locate(path, strange[0])}: this upload id is not in {key_beside(path)}. "
            "Restore the key that was written with the manifest."
        )
    rows = key.loc[ids].reset_index(names="upload_id")
    for name in manifest.columns.drop("upload_id"):
        ours = manifest[name].astype(str).str.contains(r"-images/u[0-9a-f]+-\d+\.\w+$")
        rows[name] = manifest[name].mask(ours, rows[name]) if name in rows else manifest[name]
    return rows


def _with_ids(table: pd.DataFrame, path: Path, *, named_by_file: bool) -> pd.DataFrame:
    """With the catalogue's ids as ``subject_id``. Sims often have only a file's name."""
    frames = image_columns(table)
    if named_by_file and frames and not {"subject_id", "object_id", "id"} & {*table}:
        return table.assign(subject_id=[Path(str(name)).stem for name in table[frames[0]]])
    name = find_id(path, table.columns.drop("upload_id", errors="ignore"))
    return table.drop(columns=name).assign(subject_id=table[name])


def _kinds(
    table: pd.DataFrame, path: Path, settings: GoldsConfig, *, required: bool
) -> dict[str, pd.Series]:
    """``gold`` and ``hard``, from columns of those names or as subjects' metadata would say."""
    words = _KINDS | BINARY_WORDS
    for values, meaning in ((settings.test, _TEST), (settings.dud, 0), (settings.lens, 1)):
        words |= {value.lower(): meaning for value in values}
    names = ("gold", tidy_name(settings.key), *_KIND_COLUMNS * required)
    name = next((name for name in names if name in table), None)
    if name is None and required:
        raise InputError(f"{path} has no column gold. Add it, with sim or dud (or 1 or 0).")
    cells = table[name] if name else pd.Series(np.nan, table.index)
    gold = decode(cells, words)
    if (odd := table.index[~(gold >= 0) if required else gold.isna() & cells.notna()]).size:
        raise InputError(
            f"{locate(path, odd[0])}: {name} is {str(cells[odd[0]])[:40]!r}. Write sim or dud "
            "(or 1 or 0), or list the word in [golds]."
        )
    hard = pd.Series(False, table.index)
    for column in {"hard", tidy_name(settings.hard_key)} & {*table}:
        hard |= decode(table[column], BINARY_WORDS | {w.lower(): 1 for w in settings.hard}) == 1
    return {"gold": gold.where(gold >= 0), "hard": hard & (gold == 1)}


def _with_images(table: pd.DataFrame, path: Path, material: Material) -> pd.DataFrame:
    """With images that exist, each named from the folder of ``material.table``."""
    own, cutouts = image_columns(table), material.cutouts
    patterns = () if own and path == material.golds else material.images
    if cutouts and not (own or patterns):
        table = table.join(find_cutouts(cutouts.absolute(), table["subject_id"]))
    elif not (own or patterns) and key_beside(path).exists():  # As `select --image` left it.
        key = read_key([key_beside(path)])
        key = key.set_axis(identities(key))[image_columns(key)].groupby(level=0).first()
        table = table.join(key.reindex(identities(table)).set_axis(table.index))
    table = with_images(table, patterns)
    folders = [cutouts, path.parent] if cutouts else [path.parent]
    frames, home = image_columns(table), material.table.parent.resolve()
    found, faults = [], []
    for row, cells in enumerate(table[frames].to_numpy().tolist()):
        places = [_found(text, folders) for text in dict.fromkeys(filter(pd.notna, cells))]
        if fault := _fault(places):
            faults.append((row, fault))
        found.append([p if isinstance(p, str) else os.path.relpath(p, home) for p in places])
    if faults:
        more = f" More rows at fault: {len(faults) - 1:,}." if len(faults) > 1 else ""
        raise InputError(f"{locate(path, faults[0][0])}: {faults[0][1]}{more}")
    return table.drop(columns=frames).join(image_table(found, table.index))


def _found(text: str, folders: Sequence[Path]) -> Path | str:
    if text.startswith(WEB):
        return text
    places = [folder.resolve() / text for folder in folders]
    return next((place for place in places if place.is_file()), places[0])


def _place(text: str, folder: Path) -> Path | str:
    return text if text.startswith(WEB) else folder / text


def _fault(images: Sequence[Path | str]) -> str | None:
    if not images:
        return (
            "the subject has no image. Give --cutouts a folder with ID.png for each, or --image a "
            "pattern, or add a column image."
        )
    for image in images:
        name = urlsplit(image).path if isinstance(image, str) else image.name
        if not name.lower().endswith(IMAGE_ENDINGS):
            return f"{image} is not an image. Use one of {', '.join(IMAGE_ENDINGS)}."
        if isinstance(image, Path) and not image.is_file():
            return f"{image} does not exist. Make it, or remove the row."
    return None
