"""Apply a fitted ensemble to tables of any size, and rank their subjects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from swap_ensemble.arrays import Floats
from swap_ensemble.catalogue import (
    Joined,
    JoinReport,
    Progress,
    keeping,
    model_feeds,
    open_catalogue,
)
from swap_ensemble.ensemble import Ensemble, scale
from swap_ensemble.ensemble.counts import Count, banded, count
from swap_ensemble.ensemble.given import columns_of
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.models import read_model
from swap_ensemble.tables import Readable, output_format

COLUMNS = ("subject_id", "prob", "log_odds", "rank")


@dataclass(frozen=True)
class Applied:
    report: JoinReport
    lens_rows: Count | None
    """The rows expected to show a lens, if the model knows its error. Twins count twice."""


def apply(
    model_path: Path | str,
    tables: Sequence[Readable],
    out: Path | str,
    *,
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    interval: bool = False,
    contributions: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Applied:
    """Write ``subject_id, prob, log_odds, rank`` to ``out``, best first and by id among ties.

    ``columns`` stand for the model's classifiers in order, where the tables name them otherwise.
    """
    out = Path(out)
    output_format(out)
    model = read_model(model_path)
    names = list(model.feature_names_in_)
    keep = [name for name in dict.fromkeys(keep) if name.lower() != "subject_id"]
    with open_catalogue(
        tables, id_column, near=out.parent, scheduler=scheduler, progress=progress
    ) as catalogue:
        feeds = keeping(model_feeds(catalogue.sources, _words(names, columns)), keep)
        # A `score` folder has one scale, though its range grows with the votes.
        crowds = [name for feed in feeds if feed.source.is_crowd for name in feed.scores]
        ranges = model.ranges_ * np.c_[~np.isin(names, crowds)]
        report, total = catalogue.rank(
            feeds,
            partial(_score, model, keep, interval, contributions),
            out,
            inputs=[Path(model_path)],
            check=lambda total: scale.require_same_scale(total[:, : len(names)], ranges, names),
        )
    errors = model.count_errors_
    return Applied(report, count(total[:, len(names) :], errors) if errors else None)


def _words(names: Sequence[str], columns: Sequence[str] | None) -> dict[str, str]:
    if columns is not None and len(columns) != len(names):
        raise InputError(
            f"--columns has {len(columns)} names. Give one for each of the model's "
            f"classifiers, in this order: {', '.join(names)}."
        )
    renamed = columns is not None and set(columns) != set(names)
    return dict(zip(names, columns if columns and renamed else names, strict=True))


def _score(
    model: Ensemble,
    keep: Sequence[str],
    interval: bool,
    contributions: bool,
    rows: Joined,
) -> tuple[pa.Table, Floats]:
    """A part of the catalogue, and side by side the tallies of its scores and of its lenses."""
    log_odds = model.decision_function(rows.scores)
    extras = [(name, rows.kept[name]) for name in keep]
    if interval:
        extras += model.interval(rows.scores).items()
    if contributions:
        extras += model.contributions(rows.scores).add_prefix("log_odds_").items()
    names = Counter(name.lower() for name in (*COLUMNS, *(name for name, _ in extras)))
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"The catalogue would have two columns {twice[0]}. Take it out of --keep.")
    table = pa.table({"subject_id": rows.ids, "log_odds": log_odds, **dict(extras)})
    scores = scale.tally(columns_of(rows.scores, list(model.feature_names_in_)), model.ranges_)
    return table, np.hstack([scores, banded(log_odds)])
