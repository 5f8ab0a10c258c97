"""The order of classifications where ids cannot give it, and holes in a run of ids."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from swap_ensemble.arrays import Bools, Ints
from swap_ensemble.errors import InputError
from swap_ensemble.tables.ledger import Sieve


def time_order(texts: pd.Series, notes: list[str]) -> Ints:
    """Positions that sort ``created_at``, for the exports from before March 2016 that lack ids."""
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


def note_holes(ids: Ints, files: Any, again: Bools, sieve: Sieve) -> None:
    """Name each export that overlaps another, yet lacks some of its ids within its own range.

    ``ids`` are sorted, and ``again`` marks those equal to the one before.
    """
    if len(sieve.paths) < 2:
        return
    distinct = ids[~again]
    shared = np.append(False, again[1:] & (files[1:] != files[:-1]))
    for file in np.unique(files[shared | np.roll(shared, -1)]):
        own = ids[files == file]
        within = distinct[np.searchsorted(distinct, own[0]) : np.searchsorted(distinct, own[-1])]
        if (missing := within[own[np.searchsorted(own, within)] != within]).size:
            sieve.ledger.counts["rows_filling_holes"] += missing.size
            sieve.ledger.notes.append(
                f"{sieve.paths[file]} has a hole: it is missing {missing.size:,} classifications, "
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
    if texts.empty or texts.hasnans:
        return []
    texts = texts.str.removesuffix(" UTC")
    with suppress(ValueError):  # A spreadsheet's serial numbers, or seconds since 1970.
        return [pd.to_numeric(texts).to_numpy()]
    with suppress(ValueError):
        return [_parsed(texts, "ISO8601")]
    readings = []
    for dayfirst in (False, True):
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            if form := guess_datetime_format(texts.iloc[0], dayfirst=dayfirst):
                readings.append(_parsed(texts, form))
    return readings


def _parsed(texts: pd.Series, form: str) -> Any:
    return pd.to_datetime(texts, format=form, utc=True).dt.tz_localize(None).to_numpy()
