"""``swap-ensemble upload``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swap_ensemble.cli.common import progress
from swap_ensemble.cli.serve import StateOption, WorkflowOption, require_live

if TYPE_CHECKING:
    from swap_ensemble.jobs.upload import Uploaded

ListArgument = Annotated[
    Path, typer.Argument(metavar="LIST", help="A table of subjects, or a manifest from `select`.")
]
CutoutsOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder with ID.png for each subject.")
]
ImageOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN", help="Other file names: '{tile}/{subject_id}.png'. Repeatable."
    ),
]
GoldsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="TABLE", help="Sims and duds: subject_id or image, and gold (sim or dud)."
    ),
]


def upload(
    table: ListArgument,
    state: StateOption,
    config: Annotated[str, typer.Option(metavar="FILE", help="The config with [zooniverse].")],
    workflow: WorkflowOption = None,
    cutouts: CutoutsOption = None,
    image: ImageOption = None,
    golds: GoldsOption = None,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Go on even if the priors retire many candidates.")
    ] = False,
) -> None:
    """Upload subjects to the pool, and golds to the training set. Run it again to resume.

    Only a random id is published with each. What it stands for is kept in the key beside the list.
    """
    require_live()
    from swap_ensemble.config import Config
    from swap_ensemble.inputs.uploads import Material
    from swap_ensemble.jobs.upload import upload as job

    material = Material(table, cutouts, image or (), golds)
    with progress() as step:
        done = job(material, state, Config.load(config), workflow, confirm=confirm, progress=step)
    print_uploaded(done)


def print_uploaded(done: "Uploaded") -> None:
    verb = "Uploaded" if done.written else "With zooniverse.write = true, this would upload"
    typer.echo(
        f"{verb} {done.tests:,} subjects and {done.golds:,} golds. "
        f"Zooniverse already had {done.already:,}.\n"
        f"Public metadata: {', '.join(done.public)}. "
        f"The rest is in {done.key}: keep it private, and back it up."
    )
    for warning in done.warnings:
        typer.echo(f"Warning: {warning}", err=True)
