"""Finding each subject's images in a folder."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from swap_ensemble.errors import InputError

IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif")


def find_cutouts(folder: Path, ids: pd.Series) -> pd.DataFrame:
    """Columns ``image_1`` and so on: the images in or below ``folder`` that belong to each id.

    They are called ``ID.png`` or ``ID_anything.png``, or lie in a folder ``ID``. A minus sign may
    be spelt NEG, as in Euclid's names. Several images of a subject come in order of name.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give --cutouts the one that holds the images.")
    names = ids.astype(str)
    owners = {name.replace("-", "NEG"): name for name in names} | {name: name for name in names}
    found = defaultdict(list)
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() in IMAGE_ENDINGS and not file.name.startswith("."):
            words = file.stem.split("_")
            starts = ("_".join(words[:n]) for n in range(len(words), 0, -1))
            inside = [file.parent.name] if file.parent != folder else []
            if owner := next((owners[n] for n in (*inside, *starts) if n in owners), None):
                found[owner].append(str(file))
    return image_table([found[name] for name in names], ids.index)


def image_table(images: Sequence[Sequence[str]], index: pd.Index) -> pd.DataFrame:
    """Each row's images, however many, in columns ``image_1`` and so on."""
    columns = {f"image_{n}": frame for n, frame in enumerate(zip_longest(*images), 1)}
    return pd.DataFrame(columns, index, dtype="string")
