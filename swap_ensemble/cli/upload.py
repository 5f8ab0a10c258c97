"""``swap-ensemble upload``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import progress
from swap_ensemble.cli.serve import StateOption, WorkflowOption, require_live


def upload(
    manifest: Annotated[Path, typer.Argument(help="An upload manifest from `select`.")],
    state: StateOption,
    config: Annotated[str, typer.Option(metavar="FILE", help="The config with [zooniverse].")],
    workflow: WorkflowOption = None,
) -> None:
    """Upload a manifest's subjects to the pool set. Run it again to resume."""
    require_live()
    from swap_ensemble.jobs.upload import upload as job

    with progress() as report:
        listed, missing, written = job(manifest, state, config, workflow, report)
    done = "Uploaded" if written else "With zooniverse.write = true, this would upload"
    typer.echo(f"{done} {missing:,} subjects. The pool already had {listed - missing:,}.")
