"""``swap-ensemble serve``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import ConfigOption
from swap_ensemble.errors import require_extra

StateOption = Annotated[Path, typer.Option(metavar="FILE", help="The campaign's state file.")]
WorkflowOption = Annotated[
    int | None,
    typer.Option(metavar="ID", min=1, max=2**63 - 1, help="Needed for a new state file."),
]


def serve(
    state: StateOption,
    workflow: WorkflowOption = None,
    config: ConfigOption = None,
    priors: Annotated[
        Path | None,
        typer.Option(metavar="RANKED", help="Network probabilities, by object id or subject id."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="VOTES", min=0, help="Votes in all. 0 removes the budget."),
    ] = None,
    golds: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="subject_id, gold, and optionally hard.")
    ] = None,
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
) -> None:
    """Run a live campaign: take in votes, score them, and steer Zooniverse.

    Caesar posts to /caesar/$SWAP_ENSEMBLE_TOKEN. The dashboard's password is
    $SWAP_ENSEMBLE_DASHBOARD_TOKEN. To change priors, golds, bans or settings, restart with new
    ones. The state file remembers them all, apart from [live] and [zooniverse].
    """
    import logging

    require_live()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("swap_ensemble").setLevel(logging.INFO)
    from swap_ensemble.jobs import serve as job

    sources = job.Sources(config, workflow, priors, golds, banned, budget, export or ())
    job.serve(state, sources, host=host, port=port)


def require_live() -> None:
    for module in ("starlette", "uvicorn", "prometheus_client", "boto3"):
        require_extra("live", module)
