"""Evaluate classifiers and their ensemble, and write the tables, figures and report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from swap_ensemble.catalogue import subjects_file
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation import Evaluation, EvaluationSettings, evaluate
from swap_ensemble.inputs.random_subset import random_weights, read_random_subset
from swap_ensemble.jobs.fit import Training, load_training
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.report.evaluation import write_evaluation_report
from swap_ensemble.report.thumbnails import ID_FIELD, thumbnail
from swap_ensemble.tables import Readable, column_names, tidy_name, write_table

IMAGE_COLUMNS = ("image", "image_url", "locations")


def evaluate_tables(
    tables: Sequence[Readable],
    truth: Readable,
    out: str | Path,
    config: Config | None = None,
    settings: EvaluationSettings | None = None,
    *,
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    properties: Sequence[str] = (),
    image: str | None = None,
    random: Readable | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[Evaluation, Training]:
    """Read, evaluate and write. The arguments are the options of ``ensemble evaluate``."""
    paths, out = [Path(table) for table in tables], Path(out)
    if out.resolve() in {path.resolve() for path in paths}:
        raise InputError(f"{out} is also an input. Write to another folder.")
    with output_folder(out, "metrics.csv") as folder:
        present = _column_names(tables)
        image = image or next((name for name in IMAGE_COLUMNS if name in present), None)
        result, training = evaluated(
            tables,
            truth,
            config,
            settings,
            id_column=id_column,
            columns=columns,
            properties=properties,
            random=random,
            keep=[image] if image and ID_FIELD not in image else [],
            progress=progress,
        )
        progress("Writing the report")
        write_evaluation_report(result, folder, _thumbnails(training, image, paths))
        _write_tables(result, folder)
        write_summary(
            folder,
            config=training.config,
            inputs=[*paths, truth],
            plan=result.settings.model_dump(),
            join=training.read.report.to_dict(),
            truth=training.counts,
            headline=result.headline_figures,
            **result.facts,
        )
    return result, training


def evaluated(
    tables: Sequence[Readable],
    truth: Readable,
    config: Config | None = None,
    settings: EvaluationSettings | None = None,
    *,
    id_column: str | None = None,
    columns: Sequence[str] | None = None,
    properties: Sequence[str] = (),
    random: Readable | None = None,
    keep: Sequence[str] = (),
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[Evaluation, Training]:
    """The analysis that ``evaluate_tables`` writes. The columns in ``keep`` are carried along."""
    keep = [*properties, *({"random"} & _column_names(tables)), *keep]
    training = load_training(
        tables,
        truth,
        config,
        id_column=id_column,
        columns=columns,
        keep=list(dict.fromkeys(keep)),
        progress=progress,
    )
    training = _without(training, [] if columns else keep)
    if training.lacks_rejections:  # No model can fill in the others, so the listed are the survey.
        training = replace(training, scores=training.scores[training.truth.notna()])
    result = evaluate(
        training.scores,
        training.truth,
        training.config,
        settings,
        columns=list(training.scores),
        grades=training.grades,
        inclusion=training.inclusion,
        sample_weight=training.weight,
        random=_random_subset(training, random, id_column),
        properties=_properties(training, properties),
        progress=progress,
    )
    predictions = result.predictions.assign(**_crowd_subjects(training).filter(["n_votes"]))
    return replace(result, predictions=predictions), training


def _column_names(paths: Sequence[Readable]) -> set[str]:
    plain = (path for path in paths if not subjects_file(path))
    return {name for path in plain for name in column_names(path)}


def _without(training: Training, columns: Sequence[str]) -> Training:
    """Set apart the columns that describe subjects and do not score them."""
    apart = {tidy_name(name) for name in columns}
    names = [name for name in training.scores if tidy_name(name) not in apart]
    crowd = training.config.ensemble.crowd
    if not names:
        raise InputError("Every numeric column is a property. Name the classifiers with --columns.")
    if crowd is not None and crowd not in names:
        raise InputError(f"--crowd {crowd} is not among the classifiers: {', '.join(names)}.")
    read = replace(training.read, report=training.read.report.with_classifiers(names))
    return replace(training, read=read, scores=training.scores[names])


def _crowd_subjects(training: Training) -> pd.DataFrame:
    """The table of the crowd's ``score`` folder, empty if it came from elsewhere."""
    return training.read.crowd_subjects.get(str(training.config.ensemble.crowd), pd.DataFrame())


def _random_subset(
    training: Training, path: Readable | None, id_column: str | None
) -> pd.Series | None:
    subjects = training.scores.index
    if path:
        return read_random_subset(path, subjects, id_column)
    tables = [training.read.kept.filter(["random"]), _crowd_subjects(training)]
    return next((random_weights(table, subjects) for table in tables if "random" in table), None)


def _properties(training: Training, names: Sequence[str]) -> pd.DataFrame:
    given = training.read.kept.loc[training.scores.index, list(dict.fromkeys(names))]
    table = given.apply(pd.to_numeric, errors="coerce").astype(float)
    for name, column in given.items():
        if (words := column[table[name].isna()].dropna()).size:
            raise InputError(
                f"The property {name} of subject {words.index[0]} is {str(words.iloc[0])[:40]!r}, "
                "which is not a number. Correct it, or leave the cell empty."
            )
    return table


def _thumbnails(
    training: Training, image: str | None, tables: Sequence[Path]
) -> Callable[[object], str | None]:
    """From a subject's id to its image. A relative path starts beside a table, or here."""
    folders = [*(path.parent for path in tables), Path()]
    if (pattern := image) and ID_FIELD in pattern:
        return lambda subject: thumbnail(pattern.replace(ID_FIELD, str(subject)), folders)
    locations = training.read.kept.get(image, _crowd_subjects(training).get("image", {}))
    return lambda subject: thumbnail(locations.get(subject), folders)


def _write_tables(result: Evaluation, folder: Path) -> None:
    for name, table in result.tables.items():
        write_table(table, folder / f"{name}.csv")
    for name, subjects in result.lists.items():
        write_table(subjects.drop(columns=["fold", "weight"]).reset_index(), folder / f"{name}.csv")
    write_table(result.predictions.reset_index(), folder / "predictions.parquet")
    if result.drawn_lenses is not None:
        write_table(result.drawn_lenses, folder / "drawn_lenses.parquet")
