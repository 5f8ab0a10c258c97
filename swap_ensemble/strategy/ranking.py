"""One order and one lottery for subjects, whatever order their rows arrive in."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.ids import ids_like


def best_first(merit: Floats, ids: Any) -> Ints:
    """Row positions by falling ``merit``, and by rising id among ties. ``merit`` has no NaN.

    >>> best_first(np.array([0.1, 0.7, 0.7]), pa.array([5, 9, -2]))
    array([2, 1, 0])
    """
    sample = merit[:: merit.size // 4096 + 1]
    if np.unique(sample).size == sample.size:  # Ties look rare, so only they are sorted by id.
        order = falling_order(merit)
        ranked = merit[order]
        ties = np.flatnonzero(ranked[1:] == ranked[:-1])
        tied = np.union1d(ties, ties + 1)
        order[tied] = order[tied][_by_merit_then_id(ranked[tied], ids.take(order[tied]))]
        return order
    return _by_merit_then_id(merit, ids)


def _by_merit_then_id(merit: Floats, ids: Any) -> Ints:
    by_id = id_order(ids)
    return by_id[falling_order(merit[by_id])]


def falling_order(merit: Floats) -> Ints:
    """Row positions by falling ``merit``, with ties in the order given."""
    # A float's bits sort as the float does, once those of negative numbers are reversed.
    bits = (0.0 - merit).view(np.int64)
    bits ^= (bits >> 63) & np.iinfo(np.int64).max
    return _stable_order(bits)


def nth_best(values: Floats, n: int) -> float:
    """The ``n``-th highest value, or minus infinity where there are fewer."""
    known = values[~np.isnan(values)]
    return float(np.partition(known, -n)[-n]) if 0 < n <= known.size else -np.inf


def id_order(ids: Any) -> Ints:
    """Row positions by rising id, for an Arrow array of integers or text."""
    if pa.types.is_integer(ids.type):
        return _stable_order(np.asarray(ids))
    return np.asarray(pc.sort_indices(ids), dtype=np.int64)


def _stable_order(keys: Ints) -> Ints:
    """``np.argsort(keys, kind="stable")``, several times faster on large arrays.

    Each key's leading bits share a word with its position, so that numpy's vectorised sort of
    plain values does nearly all the work. The stable sort then finishes in about one pass.
    """
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(keys.size)
    position_mask = np.uint64((1 << keys.size.bit_length()) - 1)
    words = (keys - keys.min()).view(np.uint64)
    words <<= np.uint64(64 - int(words.max()).bit_length())
    words &= ~position_mask
    words |= np.arange(keys.size, dtype=np.uint64)
    words.sort()
    words &= position_mask
    order = words.view(np.int64)
    rough = keys[order]
    return order if (rough[1:] >= rough[:-1]).all() else order[rough.argsort(kind="stable")]


def hash_ids(ids: Any) -> NDArray[np.uint64]:
    """Well-mixed 64 bits for each id, the same in every process."""
    return pd.util.hash_array(np.asarray(ids), categorize=False)


def lottery(ids: Any, seed: int) -> Floats:
    """A ticket for each id, uniform between 0 and 1, that depends on the id and seed alone.

    >>> bool(lottery([501], 0)[0] == lottery(["501", "J0501"], 0)[0])
    True
    """
    index = pd.Index(ids.to_pandas() if hasattr(ids, "to_pandas") else ids, copy=False)
    numbers = ids_like(index, pd.Index([0]))
    hashes = hash_ids(numbers.to_numpy(np.int64, na_value=0))
    if numbers.hasnans:
        hashes[numbers.isna()] = hash_ids(index[numbers.isna()].astype(str))
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return hash_ids(hashes ^ salt) / 2.0**64
