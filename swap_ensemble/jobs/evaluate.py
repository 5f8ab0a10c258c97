"""Evaluate classifiers and their ensemble, and write the tables, figures and report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from swap_ensemble.catalogue import subjects_file
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation import Evaluation, Plan, Survey, evaluate
from swap_ensemble.inputs.random_subset import random_weights, read_random_subset
from swap_ensemble.jobs.fit import Training, load_training
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.report.evaluation import write_evaluation_report
from swap_ensemble.report.thumbnails import thumbnail
from swap_ensemble.tables import column_names, table_files, tidy_name, write_table

IMAGE_COLUMNS = ("image", "image_url", "locations")
ID_FIELD = "{subject_id}"


@dataclass(frozen=True)
class Request:
    """The files and columns of an evaluation."""

    tables: Sequence[Path]
    truth: Path
    out: Path
    id_column: str | None = None
    columns: Sequence[str] | None = None
    properties: Sequence[str] = ()
    image: str | None = None
    """A column of locations, or a pattern such as ``cutouts/{subject_id}.png``."""
    random: Path | None = None
    """A table of the subjects that the crowd was shown at random."""


def evaluate_tables(
    request: Request, config: Config, plan: Plan, progress: Callable[[str], None] = lambda _: None
) -> tuple[Evaluation, Training]:
    """Read, evaluate and write."""
    if request.out.resolve() in {path.resolve() for path in request.tables}:
        raise InputError(f"{request.out} is also an input. Write to another folder.")
    with output_folder(request.out) as folder:
        request, training = _load(request, config, progress)
        survey = Survey.of(
            training.scores,
            training.truth,
            training.config,
            weight=training.weight,
            grade=training.grades,
            inclusion=training.inclusion,
            random=_random_subset(request, training),
        )
        result = evaluate(survey, plan, _properties(request, training), progress)
        progress("Writing the report")
        write_evaluation_report(result, folder, _thumbnails(request, training))
        _write_tables(result, training, folder)
        write_summary(
            folder,
            config=training.config,
            inputs=[*request.tables, request.truth],
            plan=plan.model_dump(),
            join=training.read.report.to_dict(),
            truth=training.counts,
            headline=result.headline_figures,
            **result.facts,
        )
    return result, training


def _load(
    request: Request, config: Config, progress: Callable[[str], None]
) -> tuple[Request, Training]:
    """Read the tables, setting apart the columns that describe subjects and do not score them."""
    present = {
        name
        for path in request.tables
        if not subjects_file(path)
        for name in column_names(table_files(path)[0])
    }
    image = request.image or next((name for name in IMAGE_COLUMNS if name in present), None)
    keep = [*request.properties, *({"random"} & present)]
    keep += [image] if image and ID_FIELD not in image else []
    training = load_training(
        request.tables,
        request.truth,
        config,
        id_column=request.id_column,
        columns=request.columns,
        keep=list(dict.fromkeys(keep)),
        progress=progress,
    )
    apart = set() if request.columns else {tidy_name(name) for name in keep}
    names = [name for name in training.scores if tidy_name(name) not in apart]
    crowd = training.config.ensemble.crowd
    if not names:
        raise InputError("Every numeric column is a property. Name the classifiers with --columns.")
    if crowd is not None and crowd not in names:
        raise InputError(f"--crowd {crowd} is not among the classifiers: {', '.join(names)}.")
    read = replace(training.read, report=training.read.report.with_classifiers(names))
    return replace(request, image=image), replace(
        training, read=read, scores=training.scores[names]
    )


def _crowd_subjects(training: Training) -> pd.DataFrame:
    """The table of the crowd's ``score`` folder, empty if it came from elsewhere."""
    return training.read.crowd_subjects.get(str(training.config.ensemble.crowd), pd.DataFrame())


def _random_subset(request: Request, training: Training) -> pd.Series | None:
    subjects = training.scores.index
    if request.random:
        return read_random_subset(request.random, subjects, request.id_column)
    tables = [training.read.kept.filter(["random"]), _crowd_subjects(training)]
    return next((random_weights(table, subjects) for table in tables if "random" in table), None)


def _properties(request: Request, training: Training) -> pd.DataFrame:
    given = training.read.kept.loc[training.scores.index, list(dict.fromkeys(request.properties))]
    table = given.apply(pd.to_numeric, errors="coerce").astype(float)
    for name, column in given.items():
        if (words := column[table[name].isna()].dropna()).size:
            raise InputError(
                f"The property {name} of subject {words.index[0]} is {str(words.iloc[0])[:40]!r}, "
                "which is not a number. Correct it, or leave the cell empty."
            )
    return table


def _thumbnails(request: Request, training: Training) -> Callable[[object], str | None]:
    """From a subject's id to its image. A relative path starts beside a table, or here."""
    folders = [*(path.parent for path in request.tables), Path()]
    if (pattern := request.image) and ID_FIELD in pattern:
        return lambda subject: thumbnail(pattern.replace(ID_FIELD, str(subject)), folders)
    locations = training.read.kept.get(request.image, _crowd_subjects(training).get("image", {}))
    return lambda subject: thumbnail(locations.get(subject), folders)


def _write_tables(result: Evaluation, training: Training, folder: Path) -> None:
    for name, table in result.tables.items():
        write_table(table, folder / f"{name}.csv")
    for name, subjects in result.lists.items():
        write_table(subjects.drop(columns=["fold", "weight"]).reset_index(), folder / f"{name}.csv")
    predictions = result.predictions.assign(**_crowd_subjects(training).filter(["n_votes"]))
    write_table(predictions.reset_index(), folder / "predictions.parquet")
