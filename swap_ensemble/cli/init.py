"""``swap-ensemble init``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli import reading
from swap_ensemble.cli.common import ConfigOption, progress
from swap_ensemble.errors import InputError


def init(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[EXPORT]...", help="Exports to fit it to.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write this new file, instead of printing.")
    ] = None,
    config: ConfigOption = None,
    workflow: reading.WorkflowsOption = None,
    task: reading.TaskOption = None,
    yes: reading.YesOption = None,
    no: reading.NoOption = None,
) -> None:
    """Print a commented config, fitted to an export if one is given."""
    from swap_ensemble.config import Config
    from swap_ensemble.jobs import init as job
    from swap_ensemble.output import output_file

    if out and out.exists():
        raise InputError(f"{out} exists, and may hold your own settings. Choose another name.")
    settings = reading.reading_config(config, workflow=workflow, task=task, yes=yes, no=no)
    with progress() as step:
        text, notes = job.init(files or [], settings or Config(), step)
    if out:
        with output_file(out) as partial:
            partial.write_text(text, encoding="utf-8")
        typer.echo(f"Wrote {out}. Use it with --config {out}")
    else:
        typer.echo(text.encode(), nl=False)
    reading.warn(notes)
