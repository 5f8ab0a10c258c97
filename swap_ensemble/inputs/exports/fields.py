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

_SESSION = r'"session"\s*:\s*"(?P<session>[^"]*)"'
_SESSION_WITHIN = 96  # Panoptes writes the session within this many bytes of the start.
_COORDINATE = r'"(?:[xy][12]?|[xy]_center|r[xy]?|angle|width|height)": ?-?[0-9][0-9.eE+-]*'


def parse_json(text: str, name: str) -> Any:
    """The value of the field ``name``."""
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        deep = "recursion limit" in str(error)
        fault = f"nested past the limit of {MAX_JSON_DEPTH} levels" if deep else "not valid JSON"
        raise InputError(f"{name} is {fault if text.strip() else 'empty'}") from None


def json_object(text: str, name: str) -> dict[str, Any]:
    if not isinstance(value := parse_json(text, name), dict):
        raise InputError(f"{name} is not a JSON object")
    return value


def sessions(metadata: pa.Array) -> pa.DictionaryArray:
    """The browser session of each classification, or null."""
    texts = metadata.cast(pa.binary())
    starts = pc.binary_slice(texts, 0, _SESSION_WITHIN).dictionary_encode()
    if (found := _session_in(starts.dictionary)).null_count:
        starts = pc.if_else(found.is_null().take(starts.indices), texts, starts).dictionary_encode()
        found = _session_in(starts.dictionary)
    return pc.if_else(pc.equal(found, ""), None, found).dictionary_encode().take(starts.indices)


def without_coordinates(annotations: pa.DictionaryArray) -> pa.DictionaryArray:
    """Annotations without the positions of marks, which makes nearly all of them repeats."""
    texts = pc.replace_substring_regex(annotations.dictionary, _COORDINATE, '"_":0')
    return texts.dictionary_encode().take(annotations.indices)


def once_each(read: Callable[[str], int]) -> Callable[[pa.Array], NDArray[np.int32]]:
    """``read`` for arrays of texts, which calls it only for those that it has not met."""
    # Texts are known by a 64-bit hash, since together they may fill gigabytes. The sorted
    # hashes end in a sentinel.
    known, results = np.array([np.iinfo(np.int64).max]), np.zeros(1, np.int32)

    def codes(texts: pa.Array) -> NDArray[np.int32]:
        nonlocal known, results
        strings = texts.to_numpy(zero_copy_only=False)
        hashes, inverse = np.unique(np.fromiter(map(hash, strings), np.int64), return_inverse=True)
        places, example = np.searchsorted(known, hashes), np.empty(hashes.size, int)
        found, new = results[places], known[places] != hashes
        example[inverse] = np.arange(inverse.size)
        rows = np.sort(example[new])
        found[inverse[rows]] = [*map(read, strings[rows])]
        known = np.insert(known, places[new], hashes[new])
        results = np.insert(results, places[new], found[new])
        return found[inverse]

    return codes


def _session_in(texts: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(texts, _SESSION), 0).cast(pa.string())
