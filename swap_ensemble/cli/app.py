"""The ``swap-ensemble`` command: its subcommands, and how it fails."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from swap_ensemble import __version__
from swap_ensemble.errors import InputError, SwapEnsembleError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
ensemble = typer.Typer(no_args_is_help=True, help="Calibrate classifiers and fuse them.")
app.add_typer(ensemble, name="ensemble")

for group, names in (
    (app, "demo inspect init score explain select grade forecast simulate serve status rehearse"),
    (app, "backup upload"),
    (ensemble, "fit apply evaluate"),
):
    for name in names.split():
        if find_spec(f"swap_ensemble.cli.{name}"):
            command = getattr(import_module(f"swap_ensemble.cli.{name}"), name)
            if isinstance(command, typer.Typer):
                group.add_typer(command, name=name)
            else:
                group.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"swap-ensemble {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Score, calibrate, fuse and steer Zooniverse searches for rare objects."""


def main() -> None:
    """Exit with 0 on success, 2 on unusable input or flags, and 1 on any other failure."""
    try:
        app(prog_name="swap-ensemble")
    except (SwapEnsembleError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
