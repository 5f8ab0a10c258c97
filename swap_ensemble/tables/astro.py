"""VOTable, ECSV, IPAC and the journals' machine-readable tables, which astropy reads whole."""

import re
import warnings
from pathlib import Path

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
    from astropy.table import Table, represent_mixins_as_columns

    options = {"table_id": 0, "use_names_over_ids": True} if kind == "votable" else {}
    with intact(path), warnings.catch_warnings(action="ignore"):  # They are about units.
        table = Table.read(path, format=kind, **options)
        # Positions and times become plain columns, as astropy itself stores them.
        table = represent_mixins_as_columns(table)
        flat = {name: column for name, column in table.columns.items() if column.ndim == 1}
        return held(path, pa.table({name: from_numpy(c.data) for name, c in flat.items()}))
