"""``swap-ensemble launch``."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import progress
from swap_ensemble.cli.serve import (
    ExpertsWorkflowOption,
    LooksOption,
    RefinementBudgetOption,
    RefinementWorkflowOption,
    WorkflowsOption,
    require_live,
)
from swap_ensemble.cli.upload import (
    CutoutsOption,
    GoldsOption,
    ImageOption,
    ListArgument,
    print_uploaded,
)

ScoresOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="TABLE", help="The networks' raw scores, by the list's ids. Repeatable."),
]


def launch(
    table: ListArgument,
    workflow: WorkflowsOption = None,
    experts_workflow: ExpertsWorkflowOption = None,
    refinement_workflow: RefinementWorkflowOption = None,
    cutouts: CutoutsOption = None,
    image: ImageOption = None,
    golds: GoldsOption = None,
    scores: ScoresOption = None,
    budget: Annotated[
        int | None, typer.Option(metavar="VOTES", min=1, help="Votes in all.")
    ] = None,
    looks: LooksOption = None,
    refinement_budget: RefinementBudgetOption = None,
    state: Annotated[Path, typer.Option(metavar="FILE", help="The state file to make.")] = Path(
        "campaign.db"
    ),
    config: Annotated[
        Path, typer.Option(metavar="FILE", help="The config to make, or to complete.")
    ] = Path("campaign.toml"),
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before making changes.")] = False,
) -> None:
    """Make the subject sets, set up the workflows, and upload a list with its golds.

    It first shows what it would do, and asks. Run it again to resume.
    """
    require_live()
    from swap_ensemble.inputs.uploads import Material
    from swap_ensemble.jobs.launch import Launch
    from swap_ensemble.live.store.changes import Budgets
    from swap_ensemble.live.store.workflows import Workflows

    material = Material(table, cutouts, image or (), golds)
    workflows = Workflows(workflow or (), refinement_workflow, experts_workflow)
    budgets = Budgets(budget, looks, refinement_budget)
    job = Launch(material, state, config, workflows, budgets=budgets, scores=scores or ())
    typer.echo("\n  - ".join(["The launch will:", *job.steps()]))
    if not (yes or (sys.stdin.isatty() and typer.confirm("Go ahead?"))):
        typer.echo("Nothing was changed. To go ahead, add --yes.")
        return
    with progress() as step:
        uploaded, left_to_do = job.run(step)
    print_uploaded(uploaded)
    for task in left_to_do:
        typer.echo(f"Still to do: {task}")
    serve = ["swap-ensemble", "serve", "--state", str(state), "--config", str(config)]
    typer.echo(f"Now fill the queue and take in votes:\n  {shlex.join(serve)}")
