"""``swap-ensemble serve``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import ConfigOption
from swap_ensemble.cli.reading import (
    FeaturesOption,
    GoldsOption,
    GradesOption,
    KeyOption,
    PriorsOption,
    ScoresOption,
)
from swap_ensemble.errors import require_extra

StateOption = Annotated[Path, typer.Option(metavar="FILE", help="The campaign's state file.")]
WorkflowOption = Annotated[
    int | None,
    typer.Option(metavar="ID", min=1, max=2**63 - 1, help="Needed for a new state file."),
]
ConfirmOption = Annotated[
    bool, typer.Option("--confirm", help="Go ahead even if many candidates would retire.")
]


def serve(
    state: StateOption,
    workflow: Annotated[
        list[int] | None,
        typer.Option(metavar="ID", min=1, max=2**63 - 1, help="Needed for a new state file."),
    ] = None,
    config: ConfigOption = None,
    priors: PriorsOption = None,
    scores: ScoresOption = None,
    features: FeaturesOption = None,
    grades: GradesOption = None,
    key: KeyOption = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="VOTES", min=0, help="Votes in all. 0 removes the budget."),
    ] = None,
    golds: GoldsOption = None,
    banned: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="The volunteer_id of each banned volunteer."),
    ] = None,
    export: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A classification export to start from. Repeatable."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    confirm: ConfirmOption = False,
) -> None:
    """Run a live campaign: take in votes, score them, and steer Zooniverse.

    Caesar posts to /caesar/$SWAP_ENSEMBLE_TOKEN. The dashboard's password is
    $SWAP_ENSEMBLE_DASHBOARD_TOKEN. The state file remembers every table and setting, apart
    from [live] and [zooniverse]. While it runs, change things with add, ban, budget and undo.
    """
    import logging

    require_live()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("swap_ensemble").setLevel(logging.INFO)
    from swap_ensemble.jobs import serve as job
    from swap_ensemble.jobs.change import Tables

    tables = Tables(priors, scores or (), features, grades, golds, key or ())
    sources = job.Sources(config, workflow or (), tables, banned, budget, export or ())
    job.serve(state, sources, host=host, port=port, confirm=confirm)


def require_live() -> None:
    for module in ("starlette", "uvicorn", "prometheus_client", "boto3"):
        require_extra("live", module)
