"""``swap-ensemble ensemble apply``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import progress

Tables = Annotated[
    list[Path],
    typer.Argument(metavar="TABLE...", help="Tables of scores, and folders that `score` wrote."),
]
IdOption = Annotated[
    str | None, typer.Option("--id", metavar="COLUMN", help="The column to join the tables on.")
]
OutOption = Annotated[
    Path, typer.Option(metavar="FILE", help="The table to write: .csv, .parquet or .fits.")
]
KeepOption = Annotated[
    str | None, typer.Option(metavar="RA,DEC", help="Columns to carry through to the output.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


def names(listed: str | None) -> list[str] | None:
    """The names in a comma-separated option."""
    return [name.strip() for name in listed.split(",") if name.strip()] if listed else None


def apply(
    model: Annotated[Path, typer.Argument(metavar="MODEL.json", help="From `ensemble fit`.")],
    tables: Tables,
    out: OutOption,
    keep: KeepOption = None,
    id_column: IdOption = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The columns that stand for the model's classifiers, in its order, "
            "where these tables name them otherwise.",
        ),
    ] = None,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add a 90% interval: prob_low and prob_high.")
    ] = False,
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add each classifier's share of the log-odds.")
    ] = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Give every subject its probability, and rank them, best first."""
    from swap_ensemble.jobs.apply import apply as run

    with progress() as step:
        applied = run(
            model,
            tables,
            out,
            id_column=id_column,
            columns=names(columns),
            keep=names(keep) or (),
            interval=interval,
            contributions=contributions,
            scheduler=scheduler,
            progress=step,
        )
    typer.echo("\n".join(applied.report.lines()))
    if applied.lens_rows:
        typer.echo(f"Rows expected to show a lens, with a 90% interval: {applied.lens_rows}.")
    typer.echo(f"Wrote {out}.")
