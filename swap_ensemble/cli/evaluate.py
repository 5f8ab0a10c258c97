"""``swap-ensemble ensemble evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swap_ensemble.cli import fit
from swap_ensemble.cli.apply import IdOption, Tables, names
from swap_ensemble.cli.common import ConfigOption, SeedOption, painters, print_table, progress

if TYPE_CHECKING:
    from swap_ensemble.evaluation import Evaluation


def evaluate(
    tables: Tables,
    truth: fit.TruthOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    config: ConfigOption = None,
    id_column: IdOption = None,
    columns: fit.ColumnsOption = None,
    folds: Annotated[int, typer.Option(help="Parts, each predicted from the others.")] = 2,
    split: Annotated[
        bool, typer.Option("--split", help="Test on one part only, as the paper does.")
    ] = False,
    bootstraps: Annotated[int, typer.Option(help="Replicates behind each band.")] = 50,
    purity: Annotated[
        list[float] | None,
        typer.Option(help="Give completeness at this purity. May repeat. Default: 0.5 and 0.1."),
    ] = None,
    properties: Annotated[
        str | None, typer.Option(metavar="A,B", help="Columns to correlate the scores with.")
    ] = None,
    image: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN|PATTERN", help="Thumbnails, as in 'cutouts/{subject_id}.png'."
        ),
    ] = None,
    random: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="What the crowd saw at random, or `select`'s list."),
    ] = None,
    threshold: fit.ThresholdOption = None,
    grade_c: fit.GradeCOption = None,
    repeats: fit.RepeatsOption = None,
    unlisted: fit.UnlistedOption = None,
    chosen_by: fit.ChosenByOption = None,
    base_rate: fit.BaseRateOption = None,
    radius: fit.RadiusOption = None,
    ground_truth: fit.GroundTruthOption = None,
    crowd: fit.CrowdOption = None,
    crowd_threshold: fit.CrowdThresholdOption = None,
    seed: SeedOption = 0,
) -> None:
    """Judge the classifiers and their ensemble on held-out subjects, in one report."""
    from swap_ensemble.evaluation import EvaluationSettings
    from swap_ensemble.jobs.evaluate import evaluate_tables

    chosen = fit.with_options(
        config,
        threshold=threshold,
        grade_c=grade_c,
        repeats=repeats,
        unlisted=unlisted,
        chosen_by=chosen_by,
        base_rate=base_rate,
        radius=radius,
        ground_truth=ground_truth,
        crowd=crowd,
        crowd_threshold=crowd_threshold,
    )
    options = {"folds": folds, "split": split, "bootstraps": bootstraps, "seed": seed}
    settings = EvaluationSettings.parse(
        options | ({"purities": purity} if purity else {}), source="options"
    )
    with painters(3), progress() as step:
        result, training = evaluate_tables(
            tables,
            truth,
            out,
            chosen,
            settings,
            id_column=id_column,
            columns=names(columns),
            properties=names(properties) or (),
            image=image,
            random=random,
            progress=step,
        )
    typer.echo("\n".join(training.lines()))
    if training.lacks_rejections:
        typer.echo(
            f"Tested only the {len(training.scores):,} listed subjects: the truth lacks those that "
            "every expert rejected, so it cannot speak for the survey."
        )
    _print_figures(result)
    typer.echo(f"Wrote {out / 'report.html'}, with its tables and figures.")


def _print_figures(result: "Evaluation") -> None:
    from swap_ensemble.report.wording import percent, whole

    purities, facts = result.settings.purity_columns, result.facts
    print_table(
        ["Inputs", "Method", "Lenses", "P50"]
        + [f"Complete at {percent(purity)} purity" for purity in purities.values()]
        + ["Average precision"],
        [
            [row["inputs"], row["method"], whole(row["n_lenses"])]
            + [percent(row[name]) for name in ("p50", *purities)]
            + [f"{row['average_precision']:.3f}"]
            for row in result.tables["metrics"].to_dict("records")
        ],
    )
    main, partial = result.headline_figures, facts["n_graded"] < facts["n_subjects"]
    if partial:
        typer.echo(
            f"These are estimates for all {whole(main['n_subjects'])} subjects tested, "
            f"from {facts['n_graded']:,} grades."
        )
    if result.settings.bootstraps:
        lenses = f"{whole(main['n_lenses_low'])} to {whole(main['n_lenses_high'])} lenses, and "
        typer.echo(
            f"68% ranges: {lenses if partial else ''}the ensemble's P50 is "
            f"{percent(main['p50_low'])} to {percent(main['p50_high'])}."
        )
