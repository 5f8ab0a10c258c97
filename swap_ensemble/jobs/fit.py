"""Fit an ensemble to tables of scores and a table of truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from swap_ensemble.catalogue import Scores, read_scores, subjects_file
from swap_ensemble.config import Config
from swap_ensemble.ensemble import Ensemble, forward_selection
from swap_ensemble.ensemble.counts import Count
from swap_ensemble.ensemble.design import ambiguous
from swap_ensemble.ensemble.objects import merge_twins
from swap_ensemble.errors import InputError
from swap_ensemble.ids import by_object, id_kind, ids_like
from swap_ensemble.inputs.models import write_model
from swap_ensemble.inputs.positions import degrees_per_unit, in_degrees
from swap_ensemble.inputs.truth import read_truth
from swap_ensemble.tables import Readable, column_names, open_tables
from swap_ensemble.twins import position_columns


@dataclass(frozen=True)
class Training:
    """Scores and labels with the same rows. Subjects of an omitted grade C are in neither."""

    read: Scores
    scores: pd.DataFrame
    truth: pd.Series
    """NaN where the truth table does not list the subject."""
    grades: pd.Series | None
    weight: pd.Series
    inclusion: pd.Series | None
    config: Config
    """With the crowd's column filled in, if there is a ``score`` folder or a ``crowd`` column."""
    counts: dict[str, int]
    """The truth's rows: ``listed``, ``without_id``, ``matched``, ``omitted`` and ``lenses``; and
    the scores' ``twins``."""
    lacks_rejections: bool
    """Whether the unlisted hold subjects that the experts saw and rejected."""
    misgrading: float
    """The standard error of the lenses among the graded, where the truth has ``p_lens``."""

    @property
    def lacks_design(self) -> bool:
        """Whether nothing tells how the graded were chosen."""
        return self.inclusion is None and self.config.ensemble.chosen_by == "unknown"

    def lines(self) -> list[str]:
        """What was read and matched, for the user."""
        counts = self.counts
        omitted = f", {counts['omitted']:,} of grade C left out" if counts["omitted"] else ""
        without_id = f"Left out: {counts['without_id']:,} graded rows that have no id"
        twins = f"Left out: {counts['twins']:,} twins, at the position of another subject"
        return [
            *self.read.report.lines(),
            *([twins] if counts["twins"] else []),
            *([without_id] if counts["without_id"] else []),
            f"Truth: {counts['listed']:,} subjects, {counts['matched']:,} matched{omitted}, "
            f"{counts['lenses']:,} lenses. Unlisted subjects are {self.config.ensemble.unlisted}.",
        ]


@dataclass(frozen=True)
class Fitted:
    ensemble: Ensemble
    training: Training
    steps: pd.DataFrame | None
    """Those of the forward selection, if there was one."""


def load_training(
    tables: Sequence[Readable],
    truth_path: Readable,
    config: Config | None = None,
    *,
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    progress: Callable[[str], None] | None = None,
) -> Training:
    """Join the tables with the truth, which may be keyed by the catalogue's ids or Zooniverse's."""
    config = config or Config()
    listed = read_truth(truth_path, config.ensemble, id_column)
    counts = {"listed": len(listed), "without_id": listed.attrs["without_id"]}
    lacks_rejections = listed.attrs["lacks_rejections"]
    positions, per_unit = _positions(tables) if config.ensemble.radius else ([], [])
    keep = list(dict.fromkeys([*keep, *positions]))
    read = read_scores(tables, id_column, columns, keep, graded=listed.index, progress=progress)
    listed, translated = _by_catalogue_id(listed, read, truth_path)
    if translated and (read.weight > 1).any():  # The sample must hold every graded subject.
        read = read_scores(tables, id_column, columns, keep, graded=listed.index, progress=progress)

    # A grade C that is to be omitted ranks between a lens and a non-lens.
    worth = listed["truth"].fillna(0.5).reindex(read.table.index).to_numpy()
    places = in_degrees(read.kept[positions], per_unit)
    scores, stands = merge_twins(
        read.table, places, worth, read.weight.to_numpy(), config.ensemble.radius
    )
    if not all(table.classifiers for table in read.report.tables):
        scores = scores.dropna(how="all")  # A table that only describes subjects adds none.
    omitted = listed.index[listed["truth"].isna()]
    scores = scores[~scores.index.isin(omitted)] if omitted.size else scores
    labels = listed.reindex(scores.index)
    _refuse_candidates_alone(labels, config)
    crowds = read.crowd or [name for name in scores if name.lower() == "crowd"]
    if config.ensemble.crowd is None and crowds:
        config = config.updated(ensemble={"crowd": crowds[0]})
    counts |= {"matched": len(listed), "omitted": omitted.size, "twins": int((~stands).sum())}
    unlisted = labels["truth"].hasnans and config.ensemble.unlisted == "unknown"
    p_lens = labels.filter(["p_lens"])
    return Training(
        read,
        scores,
        labels["truth"],
        labels.get("grade"),
        read.weight.reindex(scores.index),
        labels.get("inclusion"),
        config,
        counts | {"lenses": int(labels["truth"].sum())},
        lacks_rejections and unlisted and config.ensemble.base_rate is None,
        float((p_lens * (1 - p_lens)).sum().sum()) ** 0.5,
    )


def fit(
    tables: Sequence[Readable],
    truth_path: Readable,
    out: Path | str,
    config: Config | None = None,
    *,
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    select: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Fitted:
    """Write the model of every row. With ``select``, of Equation 1's best subset of classifiers."""
    training = load_training(
        tables, truth_path, config, id_column=id_column, columns=columns, progress=progress
    )
    if progress:
        progress("Fitting")
    result = fitted(training, select=select)
    inputs, report = [*map(Path, tables), Path(truth_path)], training.read.report.to_dict()
    write_model(result.ensemble, out, inputs=inputs, join=report, truth=training.counts)
    return result


def fitted(training: Training, *, select: bool = False) -> Fitted:
    """The model that ``fit`` writes."""
    config, names, steps = training.config, list(training.scores), None
    settings, given = config.ensemble, (training.scores, training.truth)
    if select:
        steps = forward_selection(
            *given, config, training.weight, inclusion=training.inclusion, columns=names
        )
        crowd = [] if settings.ground_truth == "experts" else [str(settings.crowd)]
        names = [*steps["classifier"][steps["chosen"]], *crowd]
    is_default = (settings.method, settings.ground_truth) == ("stack", "experts")
    lenses = _lenses_by_default(training) if select or not is_default else None
    if is_default and lenses and lenses.high > lenses.low:
        # The classifiers that were dropped helped to choose the graded, so all set the level.
        config = config.updated(ensemble={"base_rate": lenses.best / training.weight.sum()})
    ensemble = Ensemble(config, names).fit(*given, training.weight, inclusion=training.inclusion)
    ensemble.expected_lenses_ = lenses or (ensemble.expected_lenses_ if is_default else None)
    if training.lacks_rejections:
        ensemble.expected_lenses_ = ensemble.count_errors_ = None
    elif ensemble.expected_lenses_:
        ensemble.expected_lenses_ = ensemble.expected_lenses_.widened(training.misgrading)
    if ensemble.count_errors_ and training.misgrading and training.lacks_design:
        ensemble.count_errors_ = ensemble.count_errors_.misgraded()
    return Fitted(ensemble, training, steps)


def _positions(tables: Sequence[Readable]) -> tuple[list[str], list[float]]:
    """The first table's columns of right ascension and declination, and the degrees in a unit."""
    for path in tables:
        if not subjects_file(path) and (names := position_columns(column_names(path))):
            return names, degrees_per_unit(next(open_tables(path)), names)
    return [], []


def _lenses_by_default(training: Training) -> Count | None:
    """The count from the experts' grades by the default method, which alone gives an interval."""
    if training.truth.notna().all() or training.config.ensemble.unlisted == "non-lens":
        found = float((training.truth * training.weight).sum())
        return Count(found, found, found)
    config = training.config.updated(ensemble={"method": "stack", "ground_truth": "experts"})
    stack = Ensemble(config, list(training.scores))
    try:
        stack.fit(training.scores, training.truth, training.weight, inclusion=training.inclusion)
    except InputError:
        return None
    return stack.expected_lenses_


def _refuse_candidates_alone(labels: pd.DataFrame, config: Config) -> None:
    """A published catalogue lists grades A to C, and leaves out what the experts rejected."""
    settings, grades = config.ensemble, labels.get("grade")
    if grades is None or settings.unlisted == "non-lens" or settings.base_rate is not None:
        return
    if labels["truth"].hasnans and (grades == "C").any() and not (grades == "X").any():
        raise ambiguous("the truth lists only candidates, with no grade X or D")


def _by_catalogue_id(listed: pd.DataFrame, read: Scores, path: object) -> tuple[pd.DataFrame, bool]:
    """The listed subjects that have scores, and whether their ids had to be translated.

    Several subjects of one object take its highest truth.
    """
    index, example = read.table.index, str(listed.index[0])[:40]
    links = [pd.Series(c.index, c["subject_id"].to_numpy()) for c in read.crowd_subjects.values()]
    translated = False
    for objects in [listed["object_id"]] if "object_id" in listed else links:
        if (id_kind(index, objects), id_kind(listed.index, objects)) == ("object_id", "subject_id"):
            listed = by_object(listed.sort_values("truth", ascending=False, kind="stable"), objects)
            listed, translated = listed[~listed.index.duplicated()], True
            break
    rows = index.get_indexer(ids_like(listed.index, index))
    if (rows < 0).all():
        raise InputError(
            f"No row of {path} (ids such as {example}) matched the scores "
            f"(such as {str(index[0])[:40]}). Name the columns to join on with --id."
        )
    return listed[rows >= 0].set_axis(index[rows[rows >= 0]]), translated
