"""The subjects that have been inspected already, from whatever record there is of them."""

from pathlib import Path

import pyarrow as pa

from swap_ensemble.catalogue.catalogue import Catalogue
from swap_ensemble.catalogue.crowd import matching_key, subjects_file
from swap_ensemble.catalogue.sources import find_id
from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.inputs.exports.subjects import combine, read_subject_export
from swap_ensemble.tables import numbers, read_table
from swap_ensemble.tables.cells import exact_ids


def read_inspected(path: Path, catalogue: Catalogue) -> pa.Array:
    """Catalogue ids in a table or a subject export, or with votes in a ``score`` folder."""
    file = subjects_file(path)
    table = read_table(file or path, ids=catalogue.id_names)
    if file:
        table = table[(numbers(table, "n_votes", file) > 0) | table["gold"].isin([0, 1])]
    elif "metadata" in table:
        table = combine([read_subject_export(path, GoldsConfig())], None, []).reset_index()
    key = find_id(path, table.columns, [] if file else catalogue.id_names)
    if key == "subject_id":
        key = matching_key(table, catalogue.ids())
    return exact_ids(pa.array(table[key].dropna()), lambda _: str(path))
