"""Each classification once, in the order in which they were made, and the holes among them."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Ints
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.exports.classifications import NO_ID, Export
from swap_ensemble.tables import column_names


def put_in_order(export: Export) -> None:
    """Sort by id, and leave out repeated ids. Exports from before March 2016 go by time."""
    nameless = export.rows["classification_id"] == NO_ID
    lacking = any("classification_id" not in column_names(path) for path in export.paths)
    by_time = nameless.any() and (lacking or nameless.all())
    if not by_time:
        export.skip(nameless, "there is no classification id")
    if not (np.diff(export.rows["classification_id"]) > 0).all():
        export.rows = rows = export.rows.sort_values("classification_id", kind="stable")
        ids, subjects = rows["classification_id"].to_numpy(), rows["subject_id"].cat.codes
        again = np.append(False, np.diff(ids) == 0) & (ids != NO_ID)
        if (clashes := ids[again & np.append(False, np.diff(subjects) != 0)]).size:
            export.ledger.notes.append(
                f"{clashes.size:,} rows repeat an id, such as {clashes[0]}, "
                "with another subject. Only the first counts: check that no id was edited."
            )
        if again.any() and len(export.paths) > 1:
            for _, same in rows[ids != NO_ID].groupby("workflow_id", observed=True):
                _note_holes(export, same["classification_id"].to_numpy(), same["file"].to_numpy())
        export.leave_out(again, "repeated classification id")
    if by_time and "created_at" in export.rows:
        times = export.rows["created_at"].astype("string").reset_index(drop=True)
        export.rows = export.rows.iloc[_time_order(times, export.ledger.notes)]


def _time_order(texts: pd.Series, notes: list[str]) -> Ints:
    orders = [np.argsort(times, kind="stable") for times in _readings(texts)]
    as_listed = np.arange(len(texts))
    if not orders:
        notes.append("Without classification ids or readable times, rows count in their own order.")
    if not orders or any(np.array_equal(order, as_listed) for order in orders):
        return as_listed
    if not np.array_equal(orders[0], orders[-1]):
        raise InputError(
            f"There are no classification ids, and dates such as {texts.iloc[0]} could start with "
            "the day or the month. Save created_at as 2016-01-31 12:00:00."
        )
    return orders[0]


def _note_holes(export: Export, ids: Ints, files: Ints) -> None:
    """Name each file that overlaps another, yet lacks some of these sorted ids within its range."""
    for file in np.unique(files):
        own = ids[files == file]
        span = slice(np.searchsorted(ids, own[0]), np.searchsorted(ids, own[-1], "right"))
        others = ids[span][files[span] != file]
        shared = own[np.searchsorted(own, others)] == others
        if shared.any() and (missing := np.unique(others[~shared])).size:
            export.ledger.counts["rows_filling_holes"] += missing.size
            export.ledger.notes.append(
                f"{export.paths[file]} has a hole: it is missing {missing.size:,} classifications, "
                f"with ids from {missing[0]} to {missing[-1]}, that another export has. They were "
                "counted from there, but it may lack others too: export it again."
            )


def id_counts(ids: Ints) -> dict[str, int]:
    """How many classifications lie at or below a few of their ids, for a later run to check."""
    ordered = np.sort(ids[ids >= 0])
    counts = np.unique(np.linspace(1, ordered.size, min(ordered.size, 11)).astype(int))
    return {str(ordered[count - 1]): int(count) for count in counts}


def holes_since(earlier: Mapping[str, int], ids: Ints) -> list[str]:
    """A note for the first stretch in which ``ids`` are fewer than ``id_counts`` once found."""
    marks, counts = np.array(list(map(int, earlier)), np.int64), np.array(list(earlier.values()))
    missing = np.diff(counts) - np.diff(np.searchsorted(np.sort(ids), marks, "right"))
    return [
        f"The export has a hole: {missing[at]:,} classifications with ids from {marks[at]} to "
        f"{marks[at + 1]} were in the last run into this folder, and are now missing. Give the "
        "earlier export as well."
        for at in np.flatnonzero((missing > 0) & np.isin(marks, ids).any())[:1]
    ]


def _readings(texts: pd.Series) -> list[Any]:
    """The times under each format that fits them all."""
    if texts.hasnans:
        return []
    texts, readings = texts.str.removesuffix(" UTC"), []
    with suppress(ValueError):  # A spreadsheet's serial numbers, or seconds since 1970.
        return [pd.to_numeric(texts).to_numpy()]
    for style in ({"format": "ISO8601"}, {"dayfirst": False}, {"dayfirst": True}):
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            readings.append(pd.to_datetime(texts, utc=True, **style).astype(np.int64).to_numpy())
            if "format" in style:
                break
    return readings
