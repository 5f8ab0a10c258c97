"""``swap-ensemble backup``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.serve import StateOption


def backup(
    state: StateOption,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file for the copy.")],
) -> None:
    """Copy a state file safely, even while the service runs."""
    from swap_ensemble.jobs.backup import backup as job

    typer.echo(f"Copied {job(state, out):,} votes to {out}.")
