"""The subjects that have been inspected already, from whatever record there is of them."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from swap_ensemble.catalogue.crowd import subjects_file
from swap_ensemble.ids import find_id
from swap_ensemble.inputs.key import is_opaque, read_key
from swap_ensemble.inputs.subjects import read_objects
from swap_ensemble.tables import Readable, numbers, read_table
from swap_ensemble.tables.cells import exact_ids


def inspected_ids(
    path: Readable,
    keys: Sequence[Path],
    id_names: Sequence[str],
    key_of: Callable[[pd.DataFrame], str],
) -> pa.Array:
    """Catalogue ids in a table, a manifest or a subject export, or with votes in a score folder."""
    file = subjects_file(path)
    table = read_table(file or path, ids=id_names)
    if file:
        table = table[(numbers(table, "n_votes", file) > 0) | table["gold"].isin([0, 1])]
    elif is_opaque(table.columns):
        table = read_key([Path(path)]).filter(table["upload_id"], axis="index")[["subject_id"]]
    elif "metadata" in table:
        table = read_objects(Path(path), keys)
    key = find_id(path, table.columns, [] if file else id_names)
    key = key_of(table) if key == "subject_id" else key
    return exact_ids(pa.array(table[key].dropna()), lambda _: str(path))
