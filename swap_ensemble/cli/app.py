"""The ``swap-ensemble`` command: its subcommands, and how it fails."""

import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from swap_ensemble import __version__
from swap_ensemble.cli.apply import apply
from swap_ensemble.cli.backup import backup
from swap_ensemble.cli.change import add, ban, budget, changes, unban, undo
from swap_ensemble.cli.demo import demo
from swap_ensemble.cli.evaluate import evaluate
from swap_ensemble.cli.explain import explain
from swap_ensemble.cli.fit import fit
from swap_ensemble.cli.forecast import forecast
from swap_ensemble.cli.grade import grade
from swap_ensemble.cli.init import init
from swap_ensemble.cli.inspect import inspect
from swap_ensemble.cli.launch import launch
from swap_ensemble.cli.memory import reuse_freed_memory, within_memory_limit
from swap_ensemble.cli.publish import publish
from swap_ensemble.cli.rehearse import rehearse
from swap_ensemble.cli.score import score
from swap_ensemble.cli.select import select
from swap_ensemble.cli.serve import serve
from swap_ensemble.cli.simulate import simulate
from swap_ensemble.cli.status import status
from swap_ensemble.cli.upload import upload
from swap_ensemble.errors import InputError, SwapEnsembleError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
ensemble = typer.Typer(no_args_is_help=True, help="Calibrate classifiers and fuse them.")

command: Callable[..., None]
for command in (demo, inspect, init, score, explain, grade, publish, forecast, simulate):
    app.command()(command)
for command in (serve, status, backup, launch, upload, rehearse):
    app.command()(command)
for command in (add, ban, unban, budget, changes, undo):
    app.command()(command)
for command in (fit, apply, evaluate):
    ensemble.command()(command)
app.add_typer(ensemble, name="ensemble")
app.add_typer(select, name="select")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"swap-ensemble {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Score, calibrate, fuse and steer Zooniverse searches for rare objects."""
    if context.invoked_subcommand not in ("serve", "rehearse"):  # The service lives for months.
        reuse_freed_memory()


def main() -> None:
    """Exit with 0 on success, 2 on unusable input or flags, and 1 on any other failure."""
    # A batch system's request to stop unwinds the job, which removes its partial files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with within_memory_limit():
            app(prog_name="swap-ensemble")
    except (SwapEnsembleError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
