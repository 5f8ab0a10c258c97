"""Tables in the state file: Parquet with a checksum, in parts that are read one at a time."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from swap_ensemble.arrays import Ints
from swap_ensemble.live.store.file import Store, damaged

PART_ROWS = 16_384  # 4 MiB at 64 features, so that no write keeps a vote waiting for long
ID_COLUMN = "#id"
CHECKSUM_BYTES = 4


class ChecksumError(ValueError):
    """Stored bytes are not those that were written."""


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=["session", "volunteer_id"], write_statistics=False)
    data = sink.getvalue().to_pybytes()
    return data + _checksum(data)


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(_checked(data))).read(columns, use_threads=False)


def digest(table: pd.DataFrame) -> str:
    """Names a table by its content."""
    hashed = hashlib.sha256(repr([str(name) for name in table]).encode())
    for part in _split(table):
        hashed.update(pd.util.hash_pandas_object(part).to_numpy())
    return hashed.hexdigest()[:32]


def save_table(store: Store, table: pd.DataFrame) -> str:
    """Store a table that is indexed by id, a part at a time, and return its digest."""
    name = digest(table)
    for number, part in enumerate(_split(table)):
        flat = part.rename(columns=str).reset_index(names=ID_COLUMN)
        data = to_parquet(pa.Table.from_pandas(flat, nthreads=1).replace_schema_metadata())
        store.write("REPLACE INTO table_parts VALUES (?, ?, ?)", [(name, number, data)])
    return name


def read_ids(store: Store, table: pd.DataFrame | str) -> pd.Index:
    """The ids of a table, which is given whole or by its digest."""
    if not isinstance(table, str):
        return table.index
    parts = (_part(store, table, number, [ID_COLUMN]) for number in _numbers(store, table))
    return pd.Index(pa.concat_tables(parts)[ID_COLUMN].to_pandas())


def read_table(store: Store, table: pd.DataFrame | str, rows: Ints | None = None) -> pd.DataFrame:
    """A table, or some of its ``rows``, which must ascend. Only their parts are read."""
    if not isinstance(table, str):
        return table if rows is None or len(rows) == len(table) else table.iloc[rows]
    rows = np.arange(len(read_ids(store, table))) if rows is None else rows
    numbers, starts = np.unique(rows // PART_ROWS, return_index=True)
    parts = (
        _part(store, table, number).take(wanted % PART_ROWS).to_pandas(use_threads=False)
        for number, wanted in zip(numbers.tolist() or [0], np.split(rows, starts[1:]), strict=True)
    )
    return _joined((part.set_index(ID_COLUMN) for part in parts), len(rows))


def _joined(parts: Iterator[pd.DataFrame], n_rows: int) -> pd.DataFrame:
    """Features fill one array as they come, since two copies of them may not fit in memory."""
    first = next(parts)
    if {*first.dtypes} != {np.dtype(np.float32)}:
        return pd.concat([first, *parts])
    values, ids, start = np.empty((n_rows, first.shape[1]), np.float32), [], 0
    for part in chain([first], parts):
        values[start : start + len(part)] = part.to_numpy()
        ids.append(part.index)
        start += len(part)
    return pd.DataFrame(values, ids[0].append(ids[1:]), first.columns, copy=False)


def verify_tables(store: Store) -> None:
    for (name,) in store.rows("SELECT DISTINCT each.value FROM changes, json_each(tables) each"):
        read_ids(store, name)


def _split(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.iloc[start : start + PART_ROWS] for start in range(0, len(table) or 1, PART_ROWS))


def _numbers(store: Store, name: str) -> range:
    last = store.value("SELECT coalesce(max(part), 0) FROM table_parts WHERE digest = ?", name)
    return range(last + 1)


def _part(store: Store, name: str, number: int, columns: Sequence[str] | None = None) -> pa.Table:
    data = store.value("SELECT data FROM table_parts WHERE digest = ? AND part = ?", name, number)
    try:
        return from_parquet(data, columns)
    except ChecksumError:
        raise damaged(store.path, "a stored list fails its checksum") from None


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(CHECKSUM_BYTES)


def _checked(data: object) -> memoryview:
    if not isinstance(data, bytes) or len(data) <= CHECKSUM_BYTES:
        raise ChecksumError
    body = memoryview(data)[:-CHECKSUM_BYTES]
    if _checksum(body) != data[-CHECKSUM_BYTES:]:
        raise ChecksumError
    return body
