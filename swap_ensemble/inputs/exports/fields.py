"""The JSON in an export's fields. Most of it repeats, and each text is parsed only once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic_core import from_json

from swap_ensemble.errors import InputError

MAX_JSON_DEPTH = 200
"""The limit of pydantic's parser."""

Codes = NDArray[np.int32]

_SESSION = r'"session"\s*:\s*"(?P<session>[^"]*)"'
_SESSION_WITHIN = 96  # Panoptes writes the session within this many bytes of the start.
_COORDINATE = r'"(?:[xy][12]?|[xy]_center|r[xy]?|angle|width|height)": ?-?[0-9][0-9.eE+-]*'


def parse_json(text: str, name: str) -> Any:
    """The value of the field ``name``."""
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise InputError(
                f"{name} is nested past the limit of {MAX_JSON_DEPTH} levels"
            ) from None
        raise InputError(f"{name} is {'not valid JSON' if text.strip() else 'empty'}") from None


def sessions(metadata: pa.Array) -> pa.DictionaryArray:
    """The browser session of each classification, or null."""
    starts = pc.binary_slice(metadata.cast(pa.binary()), 0, _SESSION_WITHIN).dictionary_encode()
    found = _session_in(starts.dictionary).cast(pa.string()).take(starts.indices)
    if found.null_count:
        elsewhere = _session_in(metadata.filter(found.is_null()))
        found = pc.replace_with_mask(found, found.is_null(), elsewhere)
    return pc.if_else(pc.equal(found, ""), None, found).dictionary_encode()


def without_coordinates(annotations: pa.DictionaryArray) -> pa.DictionaryArray:
    """Annotations without the positions of marks, which makes nearly all of them repeats."""
    texts = pc.replace_substring_regex(annotations.dictionary, _COORDINATE, '"_":0')
    return texts.dictionary_encode().take(annotations.indices)


class Distinct:
    """Numbers texts from 0, and hands each to ``read`` once, in the order of their numbers."""

    def __init__(self, read: Callable[[list[str]], None]) -> None:
        self._read = read
        # Texts are known by a 64-bit hash, since together they may fill gigabytes.
        self._hashes = np.array([np.iinfo(np.int64).max])  # Sorted, and closed by a sentinel.
        self._codes = np.array([-1], np.int32)

    def encode(self, texts: pa.Array) -> Codes:
        strings = texts.to_numpy(zero_copy_only=False)
        hashes, inverse = np.unique(np.fromiter(map(hash, strings), np.int64), return_inverse=True)
        places = np.searchsorted(self._hashes, hashes)
        codes = self._codes[places]
        if (new := np.flatnonzero(self._hashes[places] != hashes)).size:
            example = np.empty(hashes.size, np.intp)
            example[inverse] = np.arange(inverse.size)
            in_order = new[np.argsort(example[new])]
            codes[in_order] = self._codes.size - 1 + np.arange(new.size)
            self._hashes = np.insert(self._hashes, places[new], hashes[new])
            self._codes = np.insert(self._codes, places[new], codes[new])
            self._read(strings[example[in_order]].tolist())
        return codes[inverse]


def _session_in(texts: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(texts, _SESSION), 0)
