"""``swap-ensemble serve``."""

from pathlib import Path
from typing import Annotated, Any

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
_ID: dict[str, Any] = {"metavar": "ID", "min": 1, "max": 10**18 - 1}
_SIZE: dict[str, Any] = {"metavar": "N", "min": 0, "max": 10**12}
WorkflowOption = Annotated[
    int | None, typer.Option(**_ID, help="For a new state file, or a workflow with its own sets.")
]
WorkflowsOption = Annotated[
    list[int] | None, typer.Option(**_ID, help="Where volunteers vote yes or no. Repeatable.")
]
ExpertsWorkflowOption = Annotated[
    int | None, typer.Option(**_ID, help="Where experts grade A, B, C or X.")
]
RefinementWorkflowOption = Annotated[
    int | None, typer.Option(**_ID, help="Where volunteers grade candidates, before the experts.")
]
LooksOption = Annotated[
    int | None, typer.Option(**_SIZE, help="Experts' looks in all. 0 removes that budget.")
]
RefinementBudgetOption = Annotated[
    int | None, typer.Option(**_SIZE, help="Refinement votes in all. 0 removes that budget.")
]
ConfirmOption = Annotated[
    bool, typer.Option("--confirm", help="Go ahead even if many candidates would retire.")
]


def serve(
    state: StateOption,
    workflow: WorkflowsOption = None,
    experts_workflow: ExpertsWorkflowOption = None,
    refinement_workflow: RefinementWorkflowOption = None,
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
    looks: LooksOption = None,
    refinement_budget: RefinementBudgetOption = None,
    golds: GoldsOption = None,
    skills: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="An earlier campaign's volunteers.csv, to start from."),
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
    confirm: ConfirmOption = False,
) -> None:
    """Run a live campaign: take in votes, score them, and steer Zooniverse.

    Caesar posts to /caesar/$SWAP_ENSEMBLE_TOKEN. The dashboard's password is
    $SWAP_ENSEMBLE_DASHBOARD_TOKEN. The state file remembers every workflow, table and setting,
    apart from [live] and [zooniverse]. While it runs, change things with add, ban, budget and undo.
    """
    import logging

    require_live()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("swap_ensemble").setLevel(logging.INFO)
    from swap_ensemble.jobs import serve as job
    from swap_ensemble.jobs.change import Tables
    from swap_ensemble.live.store.changes import Budgets
    from swap_ensemble.live.store.workflows import Workflows

    tables = Tables(priors, scores or (), features, grades, golds, key or ())
    workflows = Workflows(workflow or (), refinement_workflow, experts_workflow)
    budgets = Budgets(budget, looks, refinement_budget)
    sources = job.Sources(config, workflows, tables, banned, budgets, export or (), skills)
    job.serve(state, sources, host=host, port=port, confirm=confirm)


def require_live() -> None:
    for module in ("starlette", "uvicorn", "prometheus_client", "boto3"):
        require_extra("live", module)
