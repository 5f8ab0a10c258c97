"""``swap-ensemble ensemble fit``, and the options that it shares with ``evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swap_ensemble.cli.apply import IdOption, Tables, names
from swap_ensemble.cli.common import ConfigOption, print_table, progress

if TYPE_CHECKING:
    from swap_ensemble.config import Config

TruthOption = Annotated[
    Path,
    typer.Option("--truth", metavar="TABLE", help="subject_id, with truth (0 or 1) or grade."),
]
ColumnsOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="The classifiers. Default: the numeric columns.")
]
ThresholdOption = Annotated[
    float | None, typer.Option(metavar="GRADE", help="The lowest numeric grade that is a lens.")
]
GradeCOption = Annotated[
    str | None, typer.Option(metavar="non-lens|lens|omit", help="What a subject of grade C is.")
]
RepeatsOption = Annotated[
    str | None,
    typer.Option(metavar="agree|highest", help="What to do with a subject that is graded twice."),
]
UnlistedOption = Annotated[
    str | None,
    typer.Option(metavar="unknown|non-lens", help="What a subject that is not in the truth is."),
]
ChosenByOption = Annotated[
    str | None,
    typer.Option(
        metavar="unknown|scores", help="`scores` if only these and chance chose who was graded."
    ),
]
BaseRateOption = Annotated[
    float | None, typer.Option(metavar="SHARE", help="The share of all subjects that are lenses.")
]
RadiusOption = Annotated[
    float | None,
    typer.Option(metavar="ARCSEC", help="Rows this close are one object. Default: 0.5."),
]
GroundTruthOption = Annotated[
    str | None,
    typer.Option(metavar="experts|crowd-draws|crowd-threshold", help="Whose word to learn from."),
]
CrowdOption = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The crowd's column, if it is not a `score` folder."),
]
CrowdThresholdOption = Annotated[
    float | None, typer.Option(metavar="SCORE", help="The cut on the crowd, for crowd-threshold.")
]


def with_options(source: str | None, **options: object) -> "Config":
    """``--config`` with the flags for ``[ensemble]`` laid over it."""
    from swap_ensemble.config import Config

    given = {name: value for name, value in options.items() if value is not None}
    return Config.load(source).updated(ensemble=given)


def fit(
    tables: Tables,
    truth: TruthOption,
    out: Annotated[Path, typer.Option(metavar="MODEL.json", help="The model to write.")],
    config: ConfigOption = None,
    id_column: IdOption = None,
    columns: ColumnsOption = None,
    threshold: ThresholdOption = None,
    grade_c: GradeCOption = None,
    repeats: RepeatsOption = None,
    unlisted: UnlistedOption = None,
    chosen_by: ChosenByOption = None,
    base_rate: BaseRateOption = None,
    radius: RadiusOption = None,
    ground_truth: GroundTruthOption = None,
    crowd: CrowdOption = None,
    crowd_threshold: CrowdThresholdOption = None,
    select: Annotated[
        bool, typer.Option("--select", help="Keep only Equation 1's best subset of classifiers.")
    ] = False,
) -> None:
    """Learn how to turn the classifiers' scores into one probability."""
    from swap_ensemble.jobs.fit import fit as run

    settings = with_options(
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
    with progress() as step:
        fitted = run(
            tables,
            truth,
            out,
            settings,
            id_column=id_column,
            columns=names(columns),
            select=select,
            progress=step,
        )
    typer.echo("\n".join(fitted.training.lines()))
    if fitted.steps is not None:
        print_table(
            ["Added", "Average precision", "P50", "Kept"],
            [
                (name, f"{precision:.3f}", f"{p50:.1%}", "yes" if chosen else "no")
                for name, precision, p50, chosen in fitted.steps.itertuples(index=False)
            ],
        )
    used = ", ".join(fitted.ensemble.feature_names_in_)
    typer.echo(f"Wrote {out}: the {settings.ensemble.method} of {used}.")
    if lenses := fitted.ensemble.expected_lenses_:
        n_graded = fitted.training.counts["lenses"]
        expected = f"Expected lenses, with the {n_graded:,} graded:"
        if lenses.best > 2 * lenses.low and fitted.training.lacks_design:
            typer.echo(
                f"{expected} {lenses.low:,.0f} to {lenses.high:,.0f} at 90%. The truth does not "
                "say how the graded were chosen. To narrow that range, give inclusion_prob, "
                "--base-rate, or `--chosen-by scores` for a random sample."
            )
        elif lenses.high > n_graded:
            typer.echo(f"{expected} {lenses} at 90%.")
    elif fitted.training.lacks_rejections:
        typer.echo(
            "No count of lenses: the lowest mean grade is above the foot of any scale, so the "
            "subjects that every expert rejected are missing. List them too."
        )
