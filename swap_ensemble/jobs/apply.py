"""Apply a fitted ensemble to tables of any size, and rank their subjects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from swap_ensemble.arrays import expit
from swap_ensemble.catalogue import Catalogue, JoinReport
from swap_ensemble.catalogue.align import Rows
from swap_ensemble.catalogue.feeds import keeping, model_feeds
from swap_ensemble.catalogue.sort import Run, spill_run
from swap_ensemble.catalogue.workers import Progress, start_workers
from swap_ensemble.catalogue.writing import require_writable, write_ranked
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.models import read_model
from swap_ensemble.output import output_file
from swap_ensemble.tables import output_format

COLUMNS = ("subject_id", "prob", "log_odds", "rank")


@dataclass(frozen=True)
class Applied:
    report: JoinReport
    expected_lenses: float


def apply(
    model_path: Path,
    tables: Sequence[Path],
    out: Path,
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
    output_format(out)
    model = read_model(model_path)
    words = _words(list(model.feature_names_in_), columns)
    keep = [name for name in dict.fromkeys(keep) if name.lower() != "subject_id"]
    with start_workers(out.parent, scheduler, progress) as workers:
        catalogue = Catalogue(tables, workers, id_column)
        feeds = keeping(model_feeds(catalogue.sources, words), keep)
        with output_file(out, inputs=[model_path, *catalogue.files]) as partial_out:
            join = catalogue.join(feeds)
            require_writable(out, join.n_rows)
            score = partial(_score, model, keep, interval, contributions, workers.scratch)
            results = list(join.map("Scoring", lambda: score))
            report = catalogue.report(join)
            write_ranked([run for run, _ in results], _with_prob, partial_out, workers)
    return Applied(report, sum(lenses for _, lenses in results))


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
    scratch: Path,
    rows: Rows,
) -> tuple[Run, float]:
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
    return spill_run(table, scratch), float(expit(log_odds).sum())


def _with_prob(rows: pa.Table) -> pa.Table:
    return rows.add_column(1, "prob", pa.array(expit(np.asarray(rows["log_odds"]))))
