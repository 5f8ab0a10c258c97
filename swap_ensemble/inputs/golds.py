"""Which subjects are golds: from their metadata, in exports and live, or from a table."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import Target
from swap_ensemble.inputs.key import UPLOAD_ID_FIELD
from swap_ensemble.tables import Readable, locate, read_table

BINARY_WORDS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
_NOT_GOLD = -1  # As kSWAP writes a test subject.
_OURS = frozenset({UPLOAD_ID_FIELD, "#inclusion_prob", "#reason"})


class SubjectFacts(NamedTuple):
    """What a subject's metadata says."""

    gold: int | None = None
    hard: bool = False
    object_id: str | None = None
    image: str | None = None
    targets: tuple[Target, ...] = ()
    """Where a mark must fall to be a yes. Empty unless this is a sim and ``must_hit`` is set."""
    unknown: str | None = None
    """A value of the gold key that the settings do not list."""
    upload_id: str | None = None
    """The opaque id under which a key says what the subject is."""
    inclusion_prob: str | None = None
    reason: str | None = None
    """The chance that it had of being listed, and why it was, as older manifests published them."""


def subject_facts(metadata: Mapping[str, Any], settings: GoldsConfig) -> SubjectFacts:
    """Read one subject's metadata."""
    object_id = _text(metadata, settings.object_id_keys)
    image = _text(metadata, settings.image_keys)
    if settings.key not in metadata and _OURS.isdisjoint(metadata):  # As for most subjects.
        return SubjectFacts(None, False, object_id, image)
    value = _text(metadata, [settings.key])
    gold = 1 if value in settings.lens else 0 if value in settings.dud else None
    return SubjectFacts(
        gold,
        gold == 1 and _text(metadata, [settings.hard_key]) in settings.hard,
        object_id,
        image,
        _targets(metadata) if gold == 1 and settings.must_hit else (),
        value if gold is None and value not in settings.test else None,
        _text(metadata, [UPLOAD_ID_FIELD]),
        _text(metadata, ["#inclusion_prob"]),
        _text(metadata, ["#reason"]),
    )


def read_golds(path: Readable, settings: GoldsConfig) -> pd.DataFrame:
    """``gold`` (0 or 1) and ``hard`` by subject id, from ``subject_id, gold[, hard]``."""
    table = read_table(path, require=("subject_id", "gold"))
    words = BINARY_WORDS | {str(_NOT_GOLD): _NOT_GOLD}
    for values, meaning in ((settings.test, _NOT_GOLD), (settings.dud, 0), (settings.lens, 1)):
        words = {value.lower(): meaning for value in values} | words
    gold = _decoded(table, "gold", words, path)
    hard = _decoded(table, "hard", BINARY_WORDS, path) if "hard" in table else 0
    golds = pd.DataFrame({"subject_id": table["subject_id"], "gold": gold, "hard": hard == 1})
    golds = golds[gold >= 0]
    if golds.empty:
        raise InputError(f"{path} lists no gold. Write 1 for a sim and 0 for a dud under gold.")
    if (nameless := golds.index[golds["subject_id"].isna()]).size:
        raise InputError(f"{locate(path, nameless[0])}: a gold has no subject_id. Fill it in.")
    distinct = golds.drop_duplicates(["subject_id", "gold"])
    if (clashes := distinct["subject_id"][distinct["subject_id"].duplicated()]).size:
        raise InputError(
            f"{locate(path, clashes.index[0])}: subject {clashes.iloc[0]} has conflicting gold "
            "values, both 0 and 1. Keep the right one."
        )
    golds = golds.groupby("subject_id", sort=False).max().astype({"gold": np.int64})
    return golds.set_axis(pd.Index(golds.index.to_numpy(), name="subject_id"))


def read_subject_ids(path: Readable) -> pd.Index:
    """The ``subject_id`` column of a table, such as kSWAP's list of hard sims."""
    ids = read_table(path, require=("subject_id",))["subject_id"]
    return pd.Index(ids.dropna().to_numpy(), name="subject_id").unique()


def decode(cells: pd.Series, words: Mapping[str, int]) -> pd.Series:
    """Each cell's meaning in ``words``, whatever its case or type; NaN where it has none."""
    codes, values = pd.factorize(cells)
    spellings = (str(value).lower().removesuffix(".0").removesuffix(",0") for value in values)
    meanings = np.array([*(words.get(spelling, np.nan) for spelling in spellings), np.nan])
    return pd.Series(meanings[codes], index=cells.index)


def _decoded(
    table: pd.DataFrame, column: str, words: Mapping[str, int], path: Readable
) -> pd.Series:
    meanings = decode(table[column], words)
    if (unknown := table[column][meanings.isna() & table[column].notna()]).size:
        raise InputError(
            f"{locate(path, unknown.index[0])}: {column} is {str(unknown.iloc[0])[:40]!r}. "
            "Write 1 or 0, or leave the cell empty."
        )
    return meanings


def _text(metadata: Mapping[str, Any], keys: list[str]) -> str | None:
    """The first of these keys' values that is not blank."""
    for key in keys:
        if key in metadata and (value := metadata[key]) is not None:
            text = str(value).lower() if isinstance(value, bool) else str(value).strip()
            if text:
                return text
    return None


def _targets(metadata: Mapping[str, Any]) -> tuple[Target, ...]:
    targets = []
    for number in count(1):
        if f"#feedback_{number}_x" not in metadata:
            break
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            values = [float(metadata[f"#feedback_{number}_{name}"]) for name in Target._fields]
            if all(map(math.isfinite, values)):
                targets.append(Target(*values))
    return tuple(targets)
