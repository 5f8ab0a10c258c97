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
    """The browser session of each classification, or an empty text."""
    starts = pc.binary_slice(metadata.cast(pa.binary()), 0, _SESSION_WITHIN).dictionary_encode()
    found = _session_in(starts.dictionary).cast(pa.string()).take(starts.indices)
    if found.null_count:
        elsewhere = _session_in(metadata.filter(found.is_null()))
        found = pc.replace_with_mask(found, found.is_null(), elsewhere)
    return found.fill_null("").dictionary_encode()


def without_coordinates(annotations: pa.DictionaryArray) -> pa.DictionaryArray:
    """Annotations without the positions of marks, which makes nearly all of them repeats."""
    texts = pc.replace_substring_regex(annotations.dictionary, _COORDINATE, '"_":0')
    return texts.dictionary_encode().take(annotations.indices)


class Distinct:
    """Numbers texts in order of first sight, and hands only the new ones to ``read``."""

    def __init__(self, read: Callable[[list[str]], None]) -> None:
        self._read = read
        self._codes: dict[int, int] = {}  # By 64-bit hash, since the texts may fill gigabytes.

    def encode(self, texts: pa.Array) -> Codes:
        known, before = self._codes, len(self._codes)
        strings = texts.to_numpy(zero_copy_only=False)
        numbers = [known.setdefault(key, len(known)) for key in map(hash, strings)]
        codes = np.array(numbers, np.int32)
        new = np.flatnonzero(codes >= before)
        if new.size:
            self._read(strings[new[np.unique(codes[new], return_index=True)[1]]].tolist())
        return codes


def _session_in(texts: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(texts, _SESSION), 0)
