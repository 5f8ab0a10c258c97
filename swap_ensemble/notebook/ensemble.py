"""Classifiers' scores: ``fit``, ``apply``, ``evaluate`` and ``select``.

``tables`` is one table or a list of them, joined by id. What ``score`` returned is a classifier.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.models import write_model
from swap_ensemble.jobs import apply as apply_job
from swap_ensemble.jobs import select as select_job
from swap_ensemble.jobs.fit import fitted, load_training
from swap_ensemble.notebook.given import (
    Settings,
    Table,
    a_model,
    labels,
    listed,
    readable,
    readables,
    settings,
    with_lists,
)
from swap_ensemble.tables import read_table

if TYPE_CHECKING:
    from swap_ensemble.evaluation import Evaluation

Audience = Literal["pilot", "volunteers", "refinement", "experts", "training"]


def fit(
    tables: Table,
    truth: Table,
    config: Settings = None,
    *,
    columns: Sequence[str] | None = None,
    id_column: str | None = None,
    select: bool = False,
    **rules: Any,
) -> Ensemble:
    """Fuse the classifiers. ``truth`` has letter grades, or 0 and 1, for any of the subjects.

    ``rules`` are settings of ``[ensemble]``, such as ``threshold`` and ``unlisted``.
    """
    training = load_training(
        readables(tables, "tables"),
        labels(truth, "truth"),
        settings(config, ensemble=rules),
        id_column=id_column,
        columns=listed(columns),
    )
    return fitted(training, select=select).ensemble


def apply(
    model: Ensemble | Path | str,
    tables: Table,
    *,
    columns: Sequence[str] | None = None,
    id_column: str | None = None,
    keep: Sequence[str] = (),
    interval: bool = False,
    contributions: bool = False,
) -> pd.DataFrame:
    """``subject_id, prob, log_odds, rank``, best first. ``attrs["lens_rows"]`` counts lenses."""
    # The job sorts on disk, whatever the size.
    with TemporaryDirectory() as scratch:
        write_model(a_model(model), stored := Path(scratch, "model.json"))
        applied = apply_job.apply(
            stored,
            readables(tables, "tables"),
            ranked := Path(scratch, "ranked.parquet"),
            columns=listed(columns),
            id_column=id_column,
            keep=listed(keep),
            interval=interval,
            contributions=contributions,
        )
        ranking = read_table(ranked)
    ranking = ranking.rename(columns=ranking.attrs["headers"])
    ranking.attrs = {"lens_rows": applied.lens_rows}
    return ranking


def evaluate(
    tables: Table,
    truth: Table,
    config: Settings = None,
    *,
    columns: Sequence[str] | None = None,
    id_column: str | None = None,
    properties: Sequence[str] = (),
    random: Table = None,
    image: str | None = None,
    out: Path | str | None = None,
    **options: Any,
) -> "Evaluation":
    """Judge the classifiers and their fusions on held-out subjects.

    ``options`` are ``folds``, ``split``, ``bootstraps``, ``purities``, ``seed``, and the rules of
    ``fit``. ``out`` also writes the command's folder, with the report.
    """
    from swap_ensemble.evaluation import EvaluationSettings
    from swap_ensemble.jobs.evaluate import evaluate_tables, evaluated

    given = readables(tables, "tables"), labels(truth, "truth")
    plan = {name: options.pop(name) for name in EvaluationSettings.model_fields if name in options}
    rules = settings(config, ensemble=options), EvaluationSettings.parse(plan, source="evaluate")
    options = with_lists({"columns": columns, "id_column": id_column, "properties": properties})
    options["random"] = readable(random, "random")
    if out is None:
        return evaluated(*given, *rules, **options)[0]
    return evaluate_tables(*given, out, *rules, image=image, **options)[0]


def select(
    audience: Audience,
    tables: Table,
    count: int,
    *,
    exclude: Table = None,
    model: Ensemble | Path | str | None = None,
    radius: float = select_job.Request.radius,
    seed: int = 0,
    id_column: str | None = None,
    out: Path | str | None = None,
    image: str | Sequence[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Who inspects what next. ``attrs["expected_lenses"]`` is the yield, given a ``model``.

    ``options`` are the command's others for that ``audience``, such as ``random_share``. ``out``
    also writes the list, with its manifest and key.
    """
    from swap_ensemble.strategy.selection import CROWD_CUT

    defaults: dict[str, dict[str, Any]] = {
        "pilot": {},
        "volunteers": {},
        "refinement": {"crowd": None, "crowd_cut": CROWD_CUT},
        "experts": {},
        "training": {"networks": None},
    }
    if audience not in defaults:
        raise InputError(f"There is no list for {audience!r}. Choose from {', '.join(defaults)}.")
    options |= {name: readable(options[name], name) for name in {"crowd", "networks"} & {*options}}
    options |= {name: readables(options[name], name) for name in {"scores"} & {*options}}
    raw = audience in ("pilot", "volunteers")
    left_out = readables(exclude, "exclude")
    request = select_job.Request(
        count, out, left_out, listed(image), seed, id_column, model=model, radius=radius
    )
    chosen = getattr(select_job, audience)(
        (readables if raw else readable)(tables, "tables"),
        request,
        **defaults[audience] | with_lists(options),
    )
    chosen.listed.attrs = {"expected_lenses": chosen.in_list}
    return chosen.listed
