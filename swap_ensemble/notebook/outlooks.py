"""Searches that have not been run: ``simulate`` and ``forecast``."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble.evaluation import Evaluation
from swap_ensemble.forecast import Forecast, Scenario
from swap_ensemble.jobs import forecast, simulate
from swap_ensemble.notebook.given import Settings, settings
from swap_ensemble.simulate.settings import World


def simulate_search(
    strategies: Mapping[str, Settings],
    budgets: Sequence[int],
    world: World | None = None,
    *,
    refinement_budget: int | None = None,
    out: Path | str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """What each strategy finds with each budget of votes, in a simulated world.

    ``options`` are ``seed``, ``top`` and ``looks``. ``out`` also writes the command's folder, with
    the campaign as a real search's files.
    """
    configs = {name: settings(config) for name, config in strategies.items()}
    folder = None if out is None else Path(out)
    return simulate.simulate(
        folder, configs, budgets, world or World(), refinement=refinement_budget, **options
    )


def forecast_survey(
    evaluation: Evaluation | None = None,
    *,
    config: Settings = None,
    world: World | None = None,
    adaptive: bool = True,
    out: Path | str | None = None,
    **scenario: Any,
) -> Forecast:
    """What budgets would deliver in a larger survey, from an evaluation or else the simulator.

    ``scenario`` may set ``scale``, ``votes``, ``grades``, ``looks``, ``votes_each``, ``lenses``,
    ``level`` and ``seed``. ``out`` also writes the command's folder, with the report.
    """
    plan = Scenario.parse(scenario, source="forecast_survey")
    return forecast.forecast_survey(
        evaluation, out, plan, settings(config), world or World(), adaptive=adaptive
    )
