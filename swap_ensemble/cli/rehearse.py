"""``swap-ensemble rehearse``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import ConfigOption, SeedOption, print_table, progress
from swap_ensemble.cli.launch import ScoresOption
from swap_ensemble.cli.serve import require_live
from swap_ensemble.cli.upload import GoldsOption
from swap_ensemble.errors import InputError, SwapEnsembleError
from swap_ensemble.report.funnel import funnel_lines


def rehearse(
    table: Annotated[
        Path | None,
        typer.Argument(metavar="[LIST]", help="Your own list or manifest. Its truth is simulated."),
    ] = None,
    golds: GoldsOption = None,
    scores: ScoresOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the state file and the log here.")
    ] = None,
    config: ConfigOption = None,
    votes: Annotated[int, typer.Option(min=100, max=200_000, help="The budget.")] = 5000,
    looks: Annotated[
        int | None,
        typer.Option(
            min=0, max=20_000, help="Experts' looks: a tenth of the votes, or 0 for none."
        ),
    ] = None,
    refinement_budget: Annotated[
        int | None,
        typer.Option(min=0, max=20_000, help="Refinement votes: a tenth too, or 0 for none."),
    ] = None,
    kills: Annotated[int, typer.Option(min=0, help="Kill the service this many times.")] = 0,
    changes: Annotated[
        bool, typer.Option("--changes", help="Upload, ban, add and undo while it runs.")
    ] = False,
    rate: Annotated[float, typer.Option(min=1, help="Votes a second, at most.")] = 500,
    seed: SeedOption = 0,
) -> None:
    """Run a whole campaign on this machine, against a stand-in Zooniverse and a simulated crowd.

    It has a web, a mobile, a refinement and an experts' workflow.
    To watch, set SWAP_ENSEMBLE_DASHBOARD_TOKEN, lower --rate, and open the address that is printed.
    The seed fixes the survey and the crowd, but not the timing, so runs differ a little.
    """
    require_live()
    from swap_ensemble.config import Config
    from swap_ensemble.inputs.uploads import Material
    from swap_ensemble.jobs.rehearse import rehearse as job
    from swap_ensemble.rehearsal.run import Conditions

    if table is None and (golds or scores):
        raise InputError("--golds and --scores go with your own list. Name that too.")
    conditions = Conditions(votes, kills, changes, rate, seed, looks, refinement_budget)
    material = Material(table, golds=golds) if table else None
    with progress() as step:
        report = job(out, Config.load(config), conditions, material, scores or (), step)
    typer.echo(
        "Simulated: {classifications:,} classifications retired {retired:,} subjects and passed on "
        "{candidates:,} candidates, which hold {lenses_among_candidates:,} of the "
        "{lenses_uploaded:,} lenses uploaded.".format(**report)
    )
    if funnel := report.get("funnel"):
        typer.echo("\n".join(funnel_lines(funnel)))
        typer.echo(
            f"  By the simulated truth, {report['lenses_confirmed']:,} of the confirmed are lenses."
        )
    for note in report["notes"]:
        typer.echo(note)
    trouble = ", ".join(f"{name} {count:,}" for name, count in report["trouble"].items())
    typer.echo(f"Along the way: {trouble}.\n")
    print_table(("Check", "Faults"), report["faults"].items())
    if any(report["faults"].values()):
        raise SwapEnsembleError(
            "The rehearsal found faults. --out keeps serve.log, which may say why."
        )
