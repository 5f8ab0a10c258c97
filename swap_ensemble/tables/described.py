"""Tables that say what their columns mean, and where they came from."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from astropy.io import fits, votable
from astropy.table import Column, MaskedColumn, Table, represent_mixins_as_columns

from swap_ensemble.ids import LARGEST_EXACT_FLOAT
from swap_ensemble.tables.binary import intact
from swap_ensemble.tables.files import file_format
from swap_ensemble.tables.header import tidy_name
from swap_ensemble.tables.writing import ABOUT, output_format, write_table

PROVENANCE = "PROVENAN"
"""The keyword of the record, within the eight letters of FITS."""
_OPTIONS: dict[str, dict[str, Any]] = {
    "fits": {"memmap": True},
    "parquet": {"schema_only": True},
    "votable": {"table_id": 0, "use_names_over_ids": True},
}


class Meaning(NamedTuple):
    description: str = ""
    unit: str = ""
    ucd: str = ""
    """The Virtual Observatory's word for the quantity."""


def read_meanings(path: Path) -> dict[str, Meaning]:
    """What a file says of its columns, by their tidy names. Plain text says nothing."""
    kind = file_format(path)
    if kind == "text":
        return {}
    if kind == "parquet":
        from pyarrow import parquet

        if b"table_meta_yaml" not in ((schema := parquet.read_schema(path)).metadata or {}):
            return {
                tidy_name(field.name): Meaning(
                    *(about.get(key.encode(), b"").decode(errors="replace") for key in ABOUT)
                )
                for field in schema
                if (about := field.metadata)
            }
    with intact(path), warnings.catch_warnings(action="ignore"):  # They are about odd units.
        table = Table.read(path, format=kind, **_OPTIONS.get(kind, {}))
        return meanings_of(table, _fits_cards(path) if kind == "fits" else {})


def meanings_of(table: Table, cards: Mapping[str, Meaning] = {}) -> dict[str, Meaning]:
    """What an astropy table says of its columns, or else ``cards`` do, by their tidy names."""
    meanings = {}
    for name, column in represent_mixins_as_columns(table).columns.items():
        description, unit, ucd = cards.get(name, Meaning())
        meanings[tidy_name(name)] = Meaning(
            " ".join((column.description or description).split()),
            unit if column.unit is None else str(column.unit),
            (column.meta or {}).get("ucd", ucd),
        )
    return meanings


def write_described(
    frame: pd.DataFrame,
    path: Path,
    meanings: Mapping[str, Meaning],
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """Write ``frame`` with its columns' meanings and, as JSON, its provenance. CSV has neither."""
    kind = output_format(path, len(frame))
    if kind == "text":
        write_table(frame, path)
        return
    record = {PROVENANCE: json.dumps(provenance)} if provenance else {}
    with warnings.catch_warnings(action="ignore"):  # A unit that a standard lacks stays as text.
        table = Table([_column(frame[name], meanings[name], kind) for name in frame], meta=record)
        if kind == "votable":
            document = votable.from_table(table)
            for name, value in record.items():
                document.resources[0].infos.append(votable.tree.Info(name=name, value=value))
            document.to_xml(str(path), tabledata_format="tabledata")
        else:
            table.write(path, format=kind)
        if kind == "fits" and any(map(any, meanings.values())):
            _add_fits_cards(path, [meanings[name] for name in frame])


def _fits_cards(path: Path) -> dict[str, Meaning]:
    """The keywords that TOPCAT and the archives use, and astropy passes over."""
    with fits.open(path) as file:
        header = next(h for h in file if isinstance(h, fits.BinTableHDU | fits.TableHDU)).header
    return {
        header.get(f"TTYPE{n}"): Meaning(
            *(str(header.get(f"{key}{n}", "")) for key in ("TCOMM", "TUNIT", "TUCD"))
        )
        for n in range(1, header["TFIELDS"] + 1)
    }


def _column(values: pd.Series, meaning: Meaning, kind: str) -> Column:
    about = {
        "name": _ascii(str(values.name)) if kind == "fits" else values.name,
        "description": meaning.description or None,
        "unit": meaning.unit or None,
        "meta": {"ucd": meaning.ucd} if meaning.ucd else None,
    }
    if values.dtype == object:  # Such as flags with gaps.
        values = values.astype(float) if values.isna().all() else values.convert_dtypes()
    if values.dtype.kind in "iu" and (values.dtype.itemsize == 1 or kind == "votable"):
        values = values.astype("Int64")  # FITS would make int8 a flag, and VOTable lacks most.
    if pd.api.types.is_float_dtype(values):
        return Column(values.to_numpy(na_value=np.nan), **about)
    if not pd.api.types.is_numeric_dtype(values):
        text = np.array(values.astype("string").fillna("").tolist(), str)
        return Column(np.char.encode(text, "utf-8") if kind == "fits" else text, **about)
    if not values.hasnans:
        return Column(values.to_numpy(), **about)
    if kind == "parquet" and values.astype(float).abs().max() < LARGEST_EXACT_FLOAT:
        # astropy would store a mask beside a filler, which other programs take for a value.
        return Column(values.to_numpy(float, na_value=np.nan), **about)
    blank = np.iinfo(np.int64).min
    whole = values.astype("Int64").to_numpy(np.int64, na_value=blank)
    return MaskedColumn(whole, mask=values.isna().to_numpy(), fill_value=blank, **about)


def _add_fits_cards(path: Path, meanings: list[Meaning]) -> None:
    with fits.open(path, mode="update") as file:
        for n, meaning in enumerate(meanings, 1):
            for key, text in zip(("TCOMM", "TUNIT", "TUCD"), meaning, strict=True):
                if text and f"{key}{n}" not in file[1].header:
                    file[1].header[f"{key}{n}"] = _ascii(text)


def _ascii(text: str) -> str:
    """What a FITS header can hold."""
    return text.encode("ascii", "backslashreplace").decode()
