"""The properties of sims, from a table or from the metadata in a subject export."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from swap_ensemble.ensemble.columns import is_score_name
from swap_ensemble.errors import InputError
from swap_ensemble.ids import by_subject, find_id, ids_like
from swap_ensemble.inputs.exports.fields import json_object
from swap_ensemble.tables import (
    Readable,
    cells,
    column_names,
    locate,
    numbers,
    read_table,
    tidy_name,
)

MOST_PROPERTIES = 24


def read_sim_properties(
    path: Readable, objects: pd.Series, names: Sequence[str] = ()
) -> pd.DataFrame:
    """The properties in ``names``, or all that are numbers and vary, by subject id.

    ``objects`` has the object id, or NA, of each sim that is wanted. The table may go by either.
    Columns are named as they were written.
    """
    key = find_id(path, column_names(path))
    table = read_table(path, ids=[key]).dropna(subset=key)
    headers = table.attrs["headers"]
    if "metadata" in table:
        table = table[table[key].isin(ids_like(objects.index, table[key]).dropna())]
        described, headers = _from_metadata(table.drop_duplicates(key), path)
        table = described.assign(**{key: table[key]})
    asked = [*dict.fromkeys(map(tidy_name, names))]
    for name, values in table.drop(columns=key).items():
        wanted = name in asked if asked else _is_property(name)
        if wanted and 2 * pd.to_numeric(values, errors="coerce").count() > values.count():
            table[name] = numbers(table, name, path)  # Or a stray cell would make it words.
    table = table.drop_duplicates()
    table = table.set_axis(pd.Index(table.pop(key).to_numpy()))
    if (twice := table.index[table.index.duplicated()]).size:
        raise InputError(f"{path} has two different rows for {twice[0]}. Give one for each sim.")
    table = by_subject(table, objects)
    rows = table.index.get_indexer(ids_like(objects.index, table.index))
    if (rows < 0).all():
        raise InputError(
            f"{path} names none of the sims that have votes, such as {objects.index[0]}. Give a "
            "table by their subject_id, or the subject export."
        )
    table = table.iloc[rows[rows >= 0]].set_axis(objects.index[rows >= 0])
    chosen = asked or [
        name
        for name, values in table.select_dtypes("number").items()
        if _is_property(name) and values.nunique() > 1
    ]
    if not 0 < len(chosen) <= MOST_PROPERTIES or not {*chosen} <= {*table}:
        why = "" if chosen else "No column of numbers varies among the sims. "
        raise InputError(
            f"{why}Name from 1 to {MOST_PROPERTIES} properties of the sims with --property. "
            f"{path} has {', '.join(table)[:400] or 'none'}."
        )
    return table[chosen].rename(columns=lambda name: headers.get(name, name).strip("#! \t"))


def _is_property(name: str) -> bool:
    """False for ids, coordinates and the platform's settings for feedback."""
    return is_score_name(name) and not name.startswith("feedback_")


def _from_metadata(export: pd.DataFrame, path: Readable) -> tuple[pd.DataFrame, dict[str, str]]:
    """A column for each key, by its tidy name, and how each was written."""
    rows = []
    headers: dict[str, str] = {}
    for row, text in export["metadata"].fillna("{}").items():
        try:
            metadata = json_object(str(text), "metadata")
        except InputError as error:
            raise InputError(f"{locate(path, row)}: {error}. Export the subjects again.") from None
        headers |= {tidy_name(key): key for key in metadata}
        rows.append({tidy_name(k): str(v) for k, v in metadata.items() if v is not None})
    texts = pd.DataFrame(rows, dtype="string")
    typed = {
        name: cells.to_series(cells.typed(cells.tidy_text(pa.array(column, pa.string()))))
        for name, column in texts.items()
    }
    return pd.DataFrame(typed, texts.index).set_axis(export.index), headers
