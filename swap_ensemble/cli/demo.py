"""``swap-ensemble demo``."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import SeedOption
from swap_ensemble.report.funnel import funnel_lines


def demo(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the files stay.")] = Path("demo"),
    seed: SeedOption = 0,
) -> None:
    """Run the whole path on a small simulated search, and keep its files as templates."""
    from swap_ensemble.jobs.demo import demo as run_demo

    def run_command(command: str) -> None:
        typer.echo(f"  $ swap-ensemble {command}")
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            context.find_root().command.main(command.split(), standalone_mode=False)

    figures = run_demo(out, run_command, seed=seed, progress=typer.echo)
    typer.echo("\n".join(["", *funnel_lines(figures["funnel"])]))
    typer.echo(
        "Simulated: {lenses_confirmed} of the {funnel[confirmed]} confirmed are true lenses, of "
        "{lenses} in the survey. Their grades are in scores/grades.csv.".format(**figures)
    )
    typer.echo(f"\nThe files are in {out}, where the commands above run as they stand.")
