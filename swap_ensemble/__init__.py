"""Score, calibrate, fuse and steer Zooniverse searches for rare objects.

Each batch command is a function here, on DataFrames: ``inspect``, ``score``, ``explain``, ``fit``,
``apply``, ``select``, ``grade``, ``evaluate``, ``forecast_survey``, ``simulate_search``,
``replay`` and ``publish``. ``Campaign``, ``ExpertStage`` and ``Ensemble`` are the objects behind
them, which ``save`` and ``load`` store.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swap_ensemble.campaign import Campaign
    from swap_ensemble.campaign.experts import ExpertStage
    from swap_ensemble.config import Config
    from swap_ensemble.ensemble import Ensemble
    from swap_ensemble.errors import InputError
    from swap_ensemble.inputs.saved import load, save
    from swap_ensemble.notebook.crowd import explain, grade, inspect, read_votes, replay, score
    from swap_ensemble.notebook.ensemble import apply, evaluate, fit, select
    from swap_ensemble.notebook.outlooks import forecast_survey, simulate_search
    from swap_ensemble.notebook.paper import publish
    from swap_ensemble.simulate.settings import World

__all__ = [
    "Campaign",
    "Config",
    "Ensemble",
    "ExpertStage",
    "InputError",
    "World",
    "apply",
    "evaluate",
    "explain",
    "fit",
    "forecast_survey",
    "grade",
    "inspect",
    "load",
    "publish",
    "read_votes",
    "replay",
    "save",
    "score",
    "select",
    "simulate_search",
]
__version__ = "0.2.0"
_EXPORTS = {
    "campaign": "Campaign",
    "campaign.experts": "ExpertStage",
    "config": "Config",
    "ensemble": "Ensemble",
    "errors": "InputError",
    "inputs.saved": "load save",
    "notebook.crowd": "explain grade inspect read_votes replay score",
    "notebook.ensemble": "apply evaluate fit select",
    "notebook.outlooks": "forecast_survey simulate_search",
    "notebook.paper": "publish",
    "simulate.settings": "World",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without numba or scikit-learn."""
    if name in _HOMES:
        return getattr(import_module(f"swap_ensemble.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'swap_ensemble' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
