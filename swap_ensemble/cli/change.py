"""``swap-ensemble add``, ``ban``, ``unban``, ``budget``, ``changes`` and ``undo``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swap_ensemble.cli.common import print_table
from swap_ensemble.cli.reading import (
    FeaturesOption,
    GoldsOption,
    GradesOption,
    KeyOption,
    PriorsOption,
    ScoresOption,
)
from swap_ensemble.cli.serve import ConfirmOption, LooksOption, RefinementBudgetOption, StateOption

if TYPE_CHECKING:
    from swap_ensemble.jobs.change import Outcome

DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")]
VolunteersArgument = Annotated[
    list[str], typer.Argument(metavar="VOLUNTEER...", help="Ids or logins.")
]
LoginsOption = Annotated[
    list[Path] | None,
    typer.Option("--export", metavar="FILE", help="Look logins up in this classification export."),
]
SiteOption = Annotated[
    str | None,
    typer.Option("--config", metavar="FILE", help="Look logins up at this config's [zooniverse]."),
]


def add(
    state: StateOption,
    priors: PriorsOption = None,
    scores: ScoresOption = None,
    features: FeaturesOption = None,
    grades: GradesOption = None,
    golds: GoldsOption = None,
    key: KeyOption = None,
    dry_run: DryRunOption = False,
    confirm: ConfirmOption = False,
) -> None:
    """Add subjects, scores, features, grades or golds to a live campaign."""
    from swap_ensemble.jobs import change as job

    tables = job.Tables(priors, scores or (), features, grades, golds, key or ())
    _show(job.change(state, job.adding(tables), dry_run=dry_run, confirm=confirm), dry_run)


def ban(
    volunteers: VolunteersArgument,
    state: StateOption,
    export: LoginsOption = None,
    config: SiteOption = None,
    dry_run: DryRunOption = False,
    confirm: ConfirmOption = False,
) -> None:
    """Leave out all votes of these volunteers, past and future."""
    from swap_ensemble.jobs import change as job

    proposal = job.banning("ban", volunteers, exports=export or (), config=config)
    _show(job.change(state, proposal, dry_run=dry_run, confirm=confirm), dry_run)


def unban(
    volunteers: VolunteersArgument,
    state: StateOption,
    export: LoginsOption = None,
    config: SiteOption = None,
    dry_run: DryRunOption = False,
    confirm: ConfirmOption = False,
) -> None:
    """Count all votes of these volunteers again."""
    from swap_ensemble.jobs import change as job

    proposal = job.banning("unban", volunteers, exports=export or (), config=config)
    _show(job.change(state, proposal, dry_run=dry_run, confirm=confirm), dry_run)


def budget(
    state: StateOption,
    votes: Annotated[
        int | None, typer.Argument(min=0, max=10**12, help="In all. 0 removes the budget.")
    ] = None,
    looks: LooksOption = None,
    refinement_budget: RefinementBudgetOption = None,
    dry_run: DryRunOption = False,
    confirm: ConfirmOption = False,
) -> None:
    """Set a live campaign's budget of votes or of looks, those already made included."""
    from swap_ensemble.jobs import change as job
    from swap_ensemble.live.store.changes import Budgets

    proposal = job.budgeting(Budgets(votes, looks, refinement_budget))
    _show(job.change(state, proposal, dry_run=dry_run, confirm=confirm), dry_run)


def undo(
    number: Annotated[int, typer.Argument(help="As `changes` lists it.")],
    state: StateOption,
    dry_run: DryRunOption = False,
    confirm: ConfirmOption = False,
) -> None:
    """Recompute a live campaign as though a change had never been made."""
    from swap_ensemble.jobs import change as job

    _show(job.change(state, job.undoing(number), dry_run=dry_run, confirm=confirm), dry_run)


def changes(
    state: StateOption,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
) -> None:
    """List what was changed in a live campaign, and when."""
    import json

    from swap_ensemble.jobs import change as job

    logged = job.listed(state)
    if as_json:
        typer.echo(json.dumps(logged, indent=2))
    elif logged:
        print_table(("Change", "Made (UTC)", "After", "By", "What", "Now"), map(_row, logged))
    else:
        typer.echo("Nothing has been added or changed.")


def _row(change: dict[str, Any]) -> tuple[object, ...]:
    from time import gmtime, strftime

    gone = f"undone by {change['undone_by']}" if change["undone_by"] else "replaced"
    return (
        change["id"],
        strftime("%Y-%m-%d %H:%M", gmtime(change["made_at"])),
        f"classification {change['position']:,}" if change["position"] else "the start",
        {"flag": "a flag of serve", "command": "a command"}.get(change["source"], "the service"),
        change["summary"],
        "" if change["in_force"] else gone,
    )


def _show(outcome: "Outcome", dry_run: bool) -> None:
    for change in outcome.changes:
        typer.echo(f"{'Proposed' if dry_run else f'Change {change.id}'}: {change.summary}.")
    typer.echo("\n".join(outcome.effect.sentences()))
    if dry_run:
        typer.echo("Nothing was changed.")
    else:
        when = "takes it up now" if outcome.served else "is stopped, and takes it up when it starts"
        typer.echo(f"The service {when}.")
