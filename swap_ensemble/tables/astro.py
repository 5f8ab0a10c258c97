"""VOTable, ECSV, IPAC and the journals' machine-readable tables, which astropy reads whole."""

import re
import warnings
from pathlib import Path
from typing import Any

import pyarrow as pa

from swap_ensemble.tables.binary import from_numpy, intact
from swap_ensemble.tables.reader import HeldFile, held

_SIGNS = {
    "votable": rb"\s*<(?s:.*)<(\w+:)?VOTABLE",
    "ascii.ecsv": rb"# %ECSV",
    "ascii.mrt": rb"(?s:.*)\n\s*Byte-by-byte Description",
    "ascii.ipac": rb"\\[\w ]|\|.*\n\|[- ]*(?i:char|int|long|double|float|real|[cildfr])\b",
}


def astro_format(start: bytes) -> str | None:
    """astropy's name for the format of a file that starts with these bytes."""
    start = start.removeprefix(b"\xef\xbb\xbf")
    return next((kind for kind, sign in _SIGNS.items() if re.match(sign, start)), None)


def open_astro(path: Path, kind: str) -> HeldFile:
    """The first table in the file, without its columns of arrays."""
    from astropy.table import Table

    options = {"table_id": 0, "use_names_over_ids": True} if kind == "votable" else {}
    with intact(path), warnings.catch_warnings(action="ignore"):  # They are about units.
        return held(path, flat_columns(Table.read(path, format=kind, **options)))


def flat_columns(table: Any) -> pa.Table:
    """An astropy table's positions and times become plain columns, as astropy stores them."""
    from astropy.table import represent_mixins_as_columns

    columns = represent_mixins_as_columns(table).columns
    return pa.table({name: from_numpy(c.data) for name, c in columns.items() if c.ndim == 1})
