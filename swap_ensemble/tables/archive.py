"""Nested values, with tables among them, as a zip of one JSON file and a Parquet file a table.

In the JSON, ``{"#table": "3.parquet", ...}`` stands for a DataFrame or a Series. A column that
mixes integers and text, as ids may, holds each cell as JSON, so that 501 and "501" stay apart.
"""

import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from swap_ensemble.errors import InputError

CONTENTS, TABLE, INDEX = "contents.json", "#table", "#index"


def write_archive(contents: Any, path: Path) -> None:
    """``contents`` is of JSON's types, DataFrames, Series and arrays, which come back as Series."""
    with ZipFile(path, "w") as archive:

        def stored(value: Any) -> Any:
            return value.item() if isinstance(value, np.generic) else _write_table(archive, value)

        archive.writestr(CONTENTS, json.dumps(contents, default=stored, indent=1))


def read_archive(path: Path, *, tables: bool = True) -> Any:
    """The inverse of ``write_archive``. Each member is checked against its CRC as it is read."""
    with ZipFile(path) as archive:
        return json.loads(
            archive.read(CONTENTS),
            object_hook=lambda d: _read_table(archive, d) if tables and TABLE in d else d,
        )


def _write_table(archive: ZipFile, value: Any) -> dict[str, Any]:
    is_frame = isinstance(value, pd.DataFrame)
    table = value if is_frame else pd.Series(value).to_frame("value")
    flat = table.reset_index(names=INDEX)
    mixed = [name for name, kind in flat.dtypes.items() if kind == np.object_]
    for name in mixed:
        codes, distinct = pd.factorize(flat[name])
        flat[name] = pd.Categorical.from_codes(codes, pd.Index(map(_as_json, distinct), "str"))
    name = f"{len(archive.namelist())}.parquet"
    with archive.open(name, "w", force_zip64=True) as member:
        pq.write_table(pa.Table.from_pandas(flat), member, use_dictionary=mixed)
    return {TABLE: name, "series": not is_frame, "index": table.index.name, "json": mixed}


def _as_json(cell: Any) -> str:
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    if not isinstance(cell, str | int | float):
        raise InputError(
            f"Cannot save {cell!r}, which is a {type(cell).__name__}. Give ids as integers or text."
        )
    return json.dumps(cell)


def _read_table(archive: ZipFile, about: dict[str, Any]) -> pd.DataFrame | pd.Series:
    flat = pq.ParquetFile(pa.BufferReader(archive.read(about[TABLE]))).read().to_pandas()
    for name in about["json"]:
        codes, distinct = pd.factorize(flat[name])
        cells = json.loads(f"[{','.join([*distinct, 'null'])}]")
        flat[name] = pd.Series(np.array(cells, object)[codes], dtype=object)
    index = pd.Index(ids := flat.pop(INDEX), ids.dtype).rename(about["index"])
    return flat["value"].set_axis(index).rename(None) if about["series"] else flat.set_axis(index)
