"""``swap-ensemble rehearse``."""

from pathlib import Path
from typing import Annotated

import typer

from swap_ensemble.cli.common import ConfigOption, SeedOption, print_table, progress
from swap_ensemble.cli.serve import require_live
from swap_ensemble.errors import SwapEnsembleError


def rehearse(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the state file and the log here.")
    ] = None,
    config: ConfigOption = None,
    votes: Annotated[int, typer.Option(min=100, max=200_000, help="The budget.")] = 5000,
    kills: Annotated[int, typer.Option(min=0, help="Kill the service this many times.")] = 0,
    rate: Annotated[float, typer.Option(min=1, help="Votes a second, at most.")] = 500,
    seed: SeedOption = 0,
) -> None:
    """Run a whole campaign on this machine, against a stand-in Zooniverse and a simulated crowd.

    To watch, set SWAP_ENSEMBLE_DASHBOARD_TOKEN, lower --rate, and open the address that is printed.
    The seed fixes the survey and the crowd, but not the timing, so runs differ a little.
    """
    require_live()
    from swap_ensemble.config import Config
    from swap_ensemble.jobs.rehearse import rehearse as job

    with progress() as step:
        report = job(
            out, Config.load(config), votes=votes, kills=kills, rate=rate, seed=seed, progress=step
        )
    typer.echo(
        "Simulated: {classifications:,} classifications retired {retired:,} subjects and passed on "
        "{candidates:,} candidates, which hold {lenses_among_candidates:,} of the "
        "{lenses_uploaded:,} lenses uploaded.".format(**report)
    )
    trouble = ", ".join(f"{name} {count:,}" for name, count in report["trouble"].items())
    typer.echo(f"Along the way: {trouble}.\n")
    print_table(("Check", "Faults"), report["faults"].items())
    if any(report["faults"].values()):
        raise SwapEnsembleError(
            "The rehearsal found faults. --out keeps serve.log, which may say why."
        )
