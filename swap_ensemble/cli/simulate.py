"""``swap-ensemble simulate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swap_ensemble.cli import reading
from swap_ensemble.cli.common import SeedOption, print_table, progress
from swap_ensemble.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

BUDGETS = [10_000, 30_000, 80_000]


def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    config: Annotated[
        list[str],
        typer.Option(
            metavar="PRESET|FILE", help="A strategy, or `default` for ours. May be repeated."
        ),
    ] = ["default", "euclid-q1"],  # noqa: B006
    budget: Annotated[
        list[int] | None,
        typer.Option(
            metavar="VOTES",
            min=1,
            help="Votes in all, golds included. May be repeated.  [default: 10000, 30000, 80000]",
        ),
    ] = None,
    looks: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Also run the experts' stage, with so many looks."),
    ] = None,
    refinement_budget: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="With --looks: so many grades by volunteers first."),
    ] = None,
    world: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Changes to the sky, crowd, experts and lag, in TOML."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Count lenses among this many.")] = 1000,
    files: Annotated[
        bool, typer.Option(help="Also write the first strategy's exports, scores and grades.")
    ] = True,
    seed: SeedOption = 0,
    replay: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Replay your own votes instead, read with the options below. May be repeated.",
        ),
    ] = None,
    golds: reading.GoldsOption = None,
    hard_sims: reading.HardSimsOption = None,
    subjects: reading.SubjectsOption = None,
    priors: reading.PriorsOption = None,
    workflow: reading.WorkflowsOption = None,
    task: reading.TaskOption = None,
    yes: reading.YesOption = None,
    no: reading.NoOption = None,
) -> None:
    """Compare strategies on a simulated search, or replay your own votes under other rules."""
    from swap_ensemble.config import Config
    from swap_ensemble.simulate.settings import World

    if replay and budget:
        raise InputError("A replay has only the votes that were cast. Leave out --budget.")
    if replay and looks:
        raise InputError("A replay has no experts. Leave out --looks.")
    if refinement_budget and not looks:
        raise InputError("Refinement only chooses for the experts. Give --looks too.")
    if not replay and any((golds, hard_sims, subjects, priors, workflow, task, yes, no)):
        raise InputError("The options for reading your own files need --replay FILE.")
    answers = {"workflow": workflow, "task": task, "yes": yes, "no": no}
    strategies = {
        name: reading.reading_config(None if name == "default" else name, **answers) or Config()
        for name in config
    }
    settings = World.load(world)
    if replay:
        from swap_ensemble.jobs.replay import replay as run_replay

        sources = {"golds": golds, "hard_sims": hard_sims, "subjects": subjects, "priors": priors}
        with progress() as step:
            outcomes, notes = run_replay(
                replay, out, strategies, lag=settings.lag, progress=step, **sources
            )
        _print(outcomes)
        reading.warn(notes)
        typer.echo(f"Wrote replay.csv, and lost.csv with each lost subject, in {out}")
        return

    from swap_ensemble.jobs.simulate import simulate as run

    with progress() as step:
        outcomes = run(
            out,
            strategies,
            budget or BUDGETS,
            settings,
            seed=seed,
            top=top,
            files=files,
            looks=looks,
            refinement=refinement_budget,
            progress=step,
        )
    if looks:
        spent = ["votes", *["refinement_votes"] * bool(refinement_budget), "looks"]
        _print(outcomes[["strategy", *spent, "lenses_confirmed", "wrongly_confirmed"]])
        typer.echo("Simulated: true lenses and others, among those that experts graded A or B.")
    else:
        _print(outcomes[["strategy", "votes", "lenses_found", "false_positives", "lenses_lost"]])
        typer.echo(
            f"Simulated: lenses in the top {top:,}, and false positives at 50% completeness."
        )
    typer.echo(f"Wrote strategies.csv, strategies.svg and more in {out}")


def _print(outcomes: "pd.DataFrame") -> None:
    print_table(
        [name.replace("_", " ").capitalize() for name in outcomes.columns],
        ([name, *(f"{count:,.0f}" for count in counts)] for name, *counts in outcomes.to_numpy()),
    )
