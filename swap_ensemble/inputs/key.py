"""The key: the private table that says what each uploaded subject is.

Anyone can read all of a subject's metadata through Zooniverse's API, ``#`` or not. So a subject
carries only a random id, and its object id, prior, position and gold status stay in the key.
"""

import secrets
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from swap_ensemble.errors import InputError
from swap_ensemble.ids import among
from swap_ensemble.tables import locate, numbers, read_table, write_table

UPLOAD_ID_FIELD = "#upload_id"
ID_BYTES = 8  # derived: among ten million subjects, two share an id once in 370,000 campaigns


def key_beside(path: Path) -> Path:
    """Where the key of a list or a manifest is kept. A key is its own.

    >>> {key_beside(Path(name)).name for name in ("top.fits", "top-manifest.csv", "top-key.csv")}
    {'top-key.csv'}
    """
    stem = Path(path.name.removesuffix(".gz")).stem
    return path.with_name(f"{stem.removesuffix('-manifest').removesuffix('-key')}-key.csv")


def is_opaque(columns: Collection[str]) -> bool:
    """Whether a table with these tidy column names means nothing without its key."""
    return "upload_id" in columns and not {"subject_id", "object_id"} & {*columns}


def read_key(paths: Sequence[Path]) -> pd.DataFrame:
    """The rows of one or more keys, by upload id. A list or a manifest stands for its key.

    ``subject_id`` is the catalogue's id, ``gold`` is 1, 0 or NaN, and ``hard`` is a boolean.
    The other columns are the list's.
    """
    key = joined_tables([_read_one(path) for path in paths])
    key = key[~key.duplicated(["upload_id", "subject_id", "gold"])]
    if (clashes := key["upload_id"][key["upload_id"].duplicated()]).size:
        raise InputError(
            f"Upload id {clashes.iloc[0]} stands for two different subjects in "
            f"{', '.join(map(str, paths))}. Keep the right row."
        )
    return key.set_index("upload_id")


def extend_key(listed: pd.DataFrame, path: Path, *, inputs: Iterable[Path] = ()) -> pd.DataFrame:
    """Enter ``listed`` in the key at ``path``, and return it by upload id.

    A subject keeps the id that it has, and no row is dropped, since it may have been uploaded.
    """
    earlier = read_key([path]).reset_index() if path.exists() else None
    known = {}
    if earlier is not None:
        known = dict(zip(identities(earlier).tolist(), earlier["upload_id"].tolist(), strict=True))
    names = identities(listed).tolist()
    ids = [known.get(each) or f"u{secrets.token_hex(ID_BYTES)}" for each in names]
    first = ["upload_id", "subject_id"]
    rows = listed.assign(upload_id=ids)
    rows = rows[[*first, *rows.columns.drop(first)]]
    whole = rows
    if earlier is not None:
        whole = joined_tables([rows, earlier[~among(earlier["upload_id"], rows["upload_id"])]])
    if "gold" in whole and whole["gold"].isna().all():
        whole = whole.drop(columns=["gold", "hard"], errors="ignore")
    write_table(whole, path, inputs=inputs)
    return rows.set_index("upload_id")


def identities(listed: pd.DataFrame) -> pd.Series:
    """What makes two rows one subject: the object and, since sims may share one, a gold's image."""
    ids = listed["subject_id"].astype(str)
    if not {"gold", "image_1"} <= {*listed}:
        return ids
    names = listed["image_1"].astype(str).str.rpartition("/")[2]
    return ids.where(listed["gold"].isna(), ids + "/" + names)


def joined_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The tables end to end. A column whose type differs among them loses no digit."""
    nullable = [
        table.astype(dict.fromkeys(table.select_dtypes("integer"), "Int64")) for table in tables
    ]
    joined = pd.concat(nullable, ignore_index=True)
    if "hard" in joined:
        joined["hard"] = joined["hard"].isin([True])
    mixed = [name for name, kind in joined.dtypes.items() if kind == "object"]
    return joined.astype(dict.fromkeys(mixed, "string"))


def _read_one(path: Path) -> pd.DataFrame:
    table = read_table(path, ids=["upload_id"])
    if not {"upload_id", "subject_id"} <= {*table}:
        if not (beside := key_beside(path)).exists():
            raise InputError(f"{path} needs its key, {beside}, which is missing. Put it back.")
        path = beside
        table = read_table(path, ids=["upload_id"], require=["upload_id", "subject_id"])
    if (blank := table.index[table[["upload_id", "subject_id"]].isna().any(axis=1)]).size:
        raise InputError(f"{locate(path, blank[0])}: an id is missing. Restore it from a copy.")
    gold = pd.Series(numbers(table, "gold", path) if "gold" in table else None, table.index, float)
    if (odd := gold.index[gold.notna() & ~gold.isin([0, 1])]).size:
        raise InputError(f"{locate(path, odd[0])}: gold must be 1, 0 or empty. Correct it.")
    hard = "hard" in table and table["hard"].astype(str).str.lower().isin(["true", "1", "1.0"])
    return table.assign(upload_id=table["upload_id"].astype(str), gold=gold, hard=hard)
