"""What an id is, which columns hold ids, and whether a table's are subjects' or objects'.

An id is a label: a 64-bit integer or a text, never a float. 501 and "501" are one id, and "0501"
is another. A *subject* is an upload to Zooniverse, and an *object* is the catalogue's galaxy that
it shows. Below, ``objects`` is always a Series of object ids (NA where unknown) by subject id.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Ints, grown
from swap_ensemble.errors import InputError

Ids = NDArray[Any]  # int64, or objects
IdKind = Literal["subject_id", "object_id"]
Keyed = TypeVar("Keyed", pd.Series, pd.DataFrame)

LARGEST_EXACT_FLOAT = 2**53
OUR_IDS = ("subject_id", "object_id", "volunteer_id")
USUAL_IDS = ("subject_id", "object_id", "id")
"""The columns that identify a table's rows, in order of preference."""
SUBJECT_IDS = ("subject_id", "subject_ids", "subjectid", "zooid")
VOLUNTEER_IDS = ("volunteer_id", "grader_id", "expert_id", "user_id")
VOLUNTEER_COLUMNS = (*VOLUNTEER_IDS, "volunteer", "grader", "expert", "user_name")
ID_NAMES = {*USUAL_IDS, *SUBJECT_IDS, *VOLUNTEER_IDS, "objid", "objectid", "sourceid", "targetid"}
MOST_SUBJECTS_PER_OBJECT = 20
"""An object id on more subjects than this is a tile's, or a placeholder such as -1."""
ENOUGH_MATCHES = 1_000
"""Telling subjects from objects stops here, so that it need not read a whole survey."""

_LIKE_AN_ID = re.compile(r"(.*[_.-])?ids?|id_.*")


def is_id_name(name: str) -> bool:
    """Whether a column with this tidy name holds labels, and so no measurement."""
    return name in ID_NAMES or bool(_LIKE_AN_ID.fullmatch(name))


def find_id(table: object, columns: Collection[str], preferred: Sequence[str] = ()) -> str:
    """The column that identifies the rows of ``table``: preferred, usual, or the only likely."""
    known = [name for name in (*preferred, *USUAL_IDS) if name in columns]
    likely = known[:1] or list(filter(is_id_name, columns))
    if len(likely) != 1:
        raise InputError(
            f"Cannot tell which column of {table} holds the ids. It has "
            f"{', '.join(columns)[:300]}. Name one with --id."
        )
    return likely[0]


def ids_like(ids: pd.Index, other: pd.Index | pd.Series) -> pd.Index:
    """``ids`` in the type of ``other``, to look them up there. Those that cannot be are NA."""
    if not pd.api.types.is_integer_dtype(other.dtype):
        return ids.astype(str)
    if pd.api.types.is_integer_dtype(ids.dtype):
        return ids
    texts = ids.astype(str)
    fits = np.array(texts.str.fullmatch(r"0|-?[1-9][0-9]{0,18}"), bool)
    digits = texts.str.lstrip("-")
    fits &= (digits.str.len() < 19) | (digits < str(2**63))
    values = np.zeros(len(ids), np.int64)
    values[fits] = texts[fits].astype(np.int64)
    return pd.Index(pd.arrays.IntegerArray(values, ~fits))


def among(ids: pd.Index | pd.Series, others: pd.Index | pd.Series) -> Bools:
    """``ids.isin(others)``. On text, pandas' own takes four seconds for a million ``others``.

    >>> among(pd.Index(["a", "b"]), pd.Series(["b", "c"])).tolist()
    [False, True]
    """
    if all(isinstance(each.dtype, pd.StringDtype) for each in (ids, others)):
        texts = (pa.array(each.array, pa.large_string()) for each in (ids, others))
        return np.array(pc.is_in(*texts), bool)
    return np.array(ids.isin(others), bool)


def look_up(values: pd.Series, ids: pd.Series | pd.Index) -> Any:
    """The value for each of ``ids``, whether they are integers or text; NA where there is none."""
    keys = values.index.astype(str) if values.index.dtype == object else values.index
    rows = keys.get_indexer(ids_like(pd.Index(ids), keys))
    return values.array.take(rows, allow_fill=True)


def id_kind(ids: pd.Index | Iterator[pd.Index], objects: pd.Series) -> IdKind | None:
    """Whose ids these are, given whole or in batches; None if they name no subject either way.

    Small integers match by chance, and golds have no place in a catalogue. So they are objects'
    unless that matches under half as many, or only the subjects account for every one of them.

    >>> objects = pd.Series({1: 2, 2: 30, 3: 40})
    >>> id_kind(pd.Index([2, 30, 99]), objects), id_kind(pd.Index([1, 2]), objects)
    ('object_id', 'subject_id')
    """
    sides, counts = (objects.index, pd.Index(objects.dropna())), np.zeros(3, np.int64)
    for batch in [ids] if isinstance(ids, pd.Index) else ids:
        matches = (among(batch, ids_like(side, batch).dropna()).sum() for side in sides)
        counts += (*matches, len(batch))
        if counts[:2].max() >= ENOUGH_MATCHES:
            break
    return kind_of_matches(*counts)


def kind_of_matches(as_subjects: int, as_objects: int, n_ids: int) -> IdKind | None:
    """The rule of ``id_kind``, given how many of ``n_ids`` are subjects' and how many objects'."""
    if as_objects and 2 * as_objects >= as_subjects and not as_objects < as_subjects == n_ids:
        return "object_id"
    return "subject_id" if as_subjects else None


def by_subject(table: Keyed, objects: pd.Series) -> Keyed:
    """``table`` by subject id. If it came by distinct objects, each subject takes its object's."""
    if id_kind(table.index, objects) != "object_id":
        return table
    objects = objects.dropna().sort_index()
    rows = table.index.get_indexer(ids_like(pd.Index(objects), table.index))
    return table.iloc[rows[rows >= 0]].set_axis(objects.index[rows >= 0])


def by_object(table: Keyed, objects: pd.Series) -> Keyed:
    """``table`` by object id. If it came by subject, ids may repeat, and rows without one go."""
    if id_kind(table.index, objects) != "subject_id":
        return table
    found = pd.Index(look_up(objects, table.index))
    return table[found.notna()].set_axis(pd.Index(found.dropna().to_numpy()))


def first_subjects(objects: pd.Series, golds: pd.Index) -> pd.Series:
    """For each test subject that shares its object with another, the lowest of their subject ids.

    A gold stands alone, since a sim may carry the id of the galaxy that it was painted on.

    >>> first_subjects(pd.Series({4: "a", 3: "a", 2: "a", 1: "b"}), pd.Index([2])).to_dict()
    {3: 3, 4: 3}
    """
    tests = objects[~objects.index.isin(ids_like(golds, objects.index).dropna())].dropna()
    tests = tests[tests.duplicated(keep=False)].sort_index()
    groups = tests.index.to_series().groupby(tests.to_numpy())
    return groups.transform("first")[groups.transform("size") <= MOST_SUBJECTS_PER_OBJECT]


def as_ids(ids: Iterable[Any], name: str) -> Ids:
    """``ids`` as an array, refusing those that are missing or that a float has rounded."""
    array = np.asarray(ids if hasattr(ids, "dtype") else pd.Index(list(ids)))
    if array.dtype.kind == "i":
        return array.astype(np.int64, copy=False)
    if pd.isna(array).any():
        raise InputError(f"A {name} is missing. Fill it in, or drop that row.")
    if array.dtype.kind != "f":
        return array.astype(object, copy=False)
    if np.any((array % 1 != 0) | (abs(array) >= LARGEST_EXACT_FLOAT)):
        raise InputError(f"Each {name} is a float, which loses digits. Read them as int or str.")
    return array.astype(np.int64)


def factorized(column: pd.Series) -> tuple[Ints, Ids]:
    """Codes for a column of ids, and its distinct ids in order of first appearance."""
    codes, distinct = pd.factorize(column.values)
    if codes.size and codes.min() < 0:
        raise InputError(f"A {column.name} is missing. Fill it in, or drop that row.")
    return codes, as_ids(distinct, str(column.name))


class Labels:
    """A growing list of distinct ids. Finding one takes constant time."""

    def __init__(self, ids: Ids | None = None) -> None:
        # A long list of integers, as a survey's priors have, stays in pandas' compact hash table.
        compact = ids is not None and ids.dtype == np.int64
        self._fixed = pd.Index(ids if compact else [], dtype=np.int64)
        self._index: dict[Any, int] = {}
        self._labels: Ids = self._fixed.to_numpy()
        if ids is not None and not compact:
            self.add(ids)

    def __len__(self) -> int:
        return len(self._fixed) + len(self._index)

    def __getitem__(self, indices: Ints | slice) -> Ids:
        return self._labels[: len(self)][indices]

    def find(self, ids: Ids) -> Ints:
        """The index of each id, or -1."""
        found = np.full(ids.size, -1)
        if len(self._fixed) and ids.dtype == np.int64:
            found = self._fixed.get_indexer(ids)
        elif len(self._fixed):
            keys = np.array(_keys(ids), object)
            whole = np.flatnonzero([_fits_int64(key) for key in keys])
            found[whole] = self._fixed.get_indexer(keys[whole].astype(np.int64))
        if self._index:
            rest = np.flatnonzero(found < 0)
            found[rest] = [self._index.get(key, -1) for key in _keys(ids[rest])]
        return found

    def add(self, ids: Ids) -> Ints:
        """The index of each id, giving new ones the next indices."""
        found = self.find(ids)
        new = np.flatnonzero(found < 0)
        if new.size:
            fixed, index = len(self._fixed), self._index
            found[new] = [index.setdefault(key, fixed + len(index)) for key in _keys(ids[new])]
            if ids.dtype != np.int64 and not all(map(_fits_int64, ids[new])):
                self._labels = self._labels.astype(object, copy=False)
            self._labels = grown(self._labels, len(self))
            self._labels[found[new][::-1]] = ids[new][::-1]
        return found


def _keys(ids: Ids) -> list[Any]:
    """What makes 501 and "501" one id, and "0501" another."""
    if ids.dtype == np.int64:
        return ids.tolist()
    return [int(label) if _spells_integer(label) else label for label in ids]


def _spells_integer(label: Any) -> bool:
    short = isinstance(label, str) and len(label) <= 20
    return short and label.removeprefix("-").isdecimal() and str(int(label)) == label


def _fits_int64(key: Any) -> bool:
    return isinstance(key, int | np.integer) and -(2**63) <= int(key) < 2**63
