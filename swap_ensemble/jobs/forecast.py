"""Forecast a larger survey, from an evaluation's folder or from the simulator."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation import Evaluation
from swap_ensemble.forecast import Forecast, Pilot, Scenario, forecast
from swap_ensemble.forecast.adaptive import AdaptiveQueue, borrow_appearance
from swap_ensemble.forecast.simulated import simulate_pilot
from swap_ensemble.forecast.strategies import Route
from swap_ensemble.output import output_folder, write_summary
from swap_ensemble.report.forecast import write_forecast_report
from swap_ensemble.simulate.settings import World
from swap_ensemble.tables import numbers, read_table, write_table

PREDICTIONS, DRAWN_LENSES = "predictions.parquet", "drawn_lenses.parquet"
NEEDED = ("weight", "truth", "log_odds", "best_network_score")
WITH_CROWD = ("networks_log_odds", "crowd_score", "n_votes")


def forecast_survey(
    evaluated: Evaluation | str | Path | None,
    out: str | Path | None,
    scenario: Scenario,
    config: Config,
    world: World,
    *,
    adaptive: bool = True,
    progress: Callable[[str], None] = lambda step: None,
) -> Forecast:
    """Forecast from an evaluation or its folder, or else a pilot of ``world`` under ``config``."""
    evaluation = Path(evaluated) if isinstance(evaluated, str | Path) else None
    out = Path(out) if out else None
    if evaluation and out and evaluation.resolve() == out.resolve():
        raise InputError(f"{out} holds the evaluation. Write the forecast to another folder.")
    seed = scenario.seed
    if evaluated is None:
        progress("Simulating a pilot search")
        predictions, sky = simulate_pilot(world, config, seed)
        pilot = Pilot.of(predictions)
    elif isinstance(evaluated, str | Path):
        pilot = _read_pilot(Path(evaluated))
    else:
        pilot = Pilot.of(evaluated.predictions, evaluated.drawn_lenses)

    def run_queue(votes: float) -> Route:
        progress(f"Running the adaptive queue for {votes:,.0f} votes")
        return queue(votes)

    if adaptive:
        appearance, golds = (
            borrow_appearance(pilot, world, seed)
            if evaluated
            else (sky.appearance[pilot.subjects].to_numpy(), sky.golds)
        )
        queue = AdaptiveQueue(pilot, appearance, golds, world, scenario.scale, seed)
    result = forecast(pilot, scenario, run_queue if adaptive else None)
    if out is not None:
        _write(result, out, evaluation, None if evaluated else config, world)
    return result


def _read_pilot(folder: Path) -> Pilot:
    path = folder / PREDICTIONS
    if not path.is_file():
        raise InputError(
            f"{folder} has no {PREDICTIONS}. Give the folder that `ensemble evaluate` wrote, "
            "or none to forecast from the simulator."
        )
    table = read_table(path, require=NEEDED)
    names = [name for name in (*NEEDED, *WITH_CROWD) if name in table]
    ids = table.get("subject_id")
    table = pd.DataFrame({name: numbers(table, name, path) for name in names}, ids)
    if not ((table["weight"] > 0).all() and (table["truth"] == 1).any()):
        raise InputError(
            f"{path} needs a lens, and weights above 0. Run `ensemble evaluate` again."
        )
    drawn, columns = folder / DRAWN_LENSES, ("draw", "subject_id", "weight")
    return Pilot.of(table, read_table(drawn, require=columns) if drawn.is_file() else None)


def _write(
    result: Forecast, out: Path, evaluation: Path | None, config: Config | None, world: World
) -> None:
    """``config`` is that of a simulated pilot."""
    with output_folder(out, "stages.csv") as folder:
        for name, table in result.tables.items():
            write_table(table.round(2), folder / f"{name}.csv")
        write_forecast_report(result, folder, simulated=config is not None)
        write_summary(
            folder,
            config=config,
            inputs=[evaluation] if evaluation else [],
            simulated=config is not None,
            scenario=result.scenario.model_dump(),
            world=world.model_dump(),
            **result.facts,
        )
