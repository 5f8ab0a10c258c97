"""``swap-ensemble forecast``."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from swap_ensemble.cli.common import ConfigOption, SeedOption, painters, print_table, progress


def forecast(
    evaluation: Annotated[
        Path | None,
        typer.Argument(help="A folder from `ensemble evaluate`. Without one, Q1 is simulated."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the report and tables.")] = None,
    scale: Annotated[float, typer.Option(help="The survey's size over the pilot's.")] = 36,
    votes: Annotated[int, typer.Option(help="Volunteers' votes, golds included.")] = 800_000,
    grades: Annotated[int, typer.Option(help="Subjects that experts can grade.")] = 5000,
    looks: Annotated[
        int | None, typer.Option(help="Experts' looks in all.  [default: ten for each grade]")
    ] = None,
    lenses: Annotated[int | None, typer.Option(help="Find the budget for this many.")] = None,
    votes_each: Annotated[
        int | None, typer.Option(help="Votes that a subject costs, if not as in the pilot.")
    ] = None,
    level: Annotated[float, typer.Option(help="The coverage of the intervals.")] = 0.9,
    adaptive: Annotated[bool, typer.Option(help="Simulate the adaptive queue too.")] = True,
    world: Annotated[Path | None, typer.Option(help="A TOML file of simulator settings.")] = None,
    config: ConfigOption = None,
    seed: SeedOption = 0,
) -> None:
    """Forecast the lenses that budgets of votes and experts' time bring in a larger survey."""
    from swap_ensemble.config import Config
    from swap_ensemble.forecast import Scenario
    from swap_ensemble.jobs.forecast import forecast_survey
    from swap_ensemble.simulate.settings import World

    budgets = {"votes": votes, "grades": grades, "lenses": lenses, "votes_each": votes_each}
    scenario = Scenario.parse(
        budgets | {"looks": looks, "scale": scale, "level": level, "seed": seed}, source="options"
    )
    with painters(2 * bool(out)), progress() as step:
        result = forecast_survey(
            evaluation,
            out,
            scenario,
            Config.load(config),
            World.load(world),
            adaptive=adaptive,
            progress=step,
        )
    facts = result.facts
    typer.echo(
        f"A survey of {scale:g} times {evaluation or 'the simulated pilot'} holds "
        f"{_ranged(facts, 'n_lenses')} lenses. Ranges are {level:.0%} intervals."
    )
    if share := facts["ungraded_lens_share"]:
        typer.echo(f"{share:.0%} of the lenses are expected among the ungraded, and not known.")
    print_table(
        ["Strategy", "Picked", "Lenses among them", f"Lenses in {grades:,} grades"],
        [
            (
                row["strategy"],
                f"{row['inspected']:,.0f}",
                _ranged(row, "lenses_inspected"),
                _ranged(row, "lenses_delivered"),
            )
            for row in result.tables["stages"].to_dict("records")
        ],
    )
    if facts["best_strategy"]:
        typer.echo(f"Best strategy: {facts['best_strategy']}.")
    else:
        typer.echo(f"The pilot cannot tell which is best of: {', '.join(facts['leaders'])}.")
    if both := facts["confirmed"]:
        typer.echo(
            f"\nBoth stages in one campaign, with simulated people: {votes:,} votes "
            f"and {both['looks']:,} looks confirm {_ranged(both, 'lenses_confirmed')} lenses."
        )
    if lenses:
        typer.echo(f"\nTo deliver {lenses:,} lenses:")
        print_table(
            ["Strategy", f"Grades, with {votes:,} votes", f"Votes, with {grades:,} grades"],
            [
                (row["strategy"], _ranged(row, "grades"), _ranged(row, "votes"))
                for row in result.tables["needs"].to_dict("records")
            ],
        )
        if both:
            needed = _ranged(both, "looks_needed", "more than the budget")
            typer.echo(f"Looks needed to confirm them, with {votes:,} votes: {needed}.")
    if out:
        typer.echo(f"Wrote {out / 'report.html'}, with its tables and figures.")


def _ranged(row: Mapping[Any, Any], name: str, endless: str = "out of reach") -> str:
    if math.isnan(row.get(name, math.nan)):
        return "uses none"
    value, low, high = (
        endless if math.isinf(count) else f"{count:,.0f}"
        for count in (row[name], row[f"{name}_low"], row[f"{name}_high"])
    )
    return value if math.isinf(row[name]) else f"{value} ({low} to {high})"
