"""The subjects that have been inspected already, from whatever record there is of them."""

from pathlib import Path

import pyarrow as pa

from swap_ensemble.io.catalogue.catalogue import Catalogue
from swap_ensemble.io.catalogue.crowd import matching_key, subjects_file
from swap_ensemble.io.catalogue.sources import find_id
from swap_ensemble.io.cells import exact_ids
from swap_ensemble.io.tables import numbers, read_table


def read_inspected(path: Path, catalogue: Catalogue) -> pa.Array:
    """Catalogue ids in an earlier list, a manifest or grades, or voted on in a ``score`` folder."""
    file = subjects_file(path)
    table = read_table(file or path, ids=catalogue.id_names)
    if file:
        table = table[(numbers(table, "n_votes", file) > 0) | table["gold"].isin([0, 1])]
    key = find_id(path, table.columns, [] if file else catalogue.id_names)
    if key == "subject_id":
        key = matching_key(table, catalogue.ids())
    return exact_ids(pa.array(table[key].dropna()), lambda _: str(path))
