"""What budgets of votes and grades would deliver in a larger survey.

A ``Pilot`` holds an evaluation's predictions, or those of a ``simulated`` search. Each of the
``strategies`` ranks it twice, for volunteers and for experts, and a ``funnel`` counts what passes
both stages in many possible surveys. The ``adaptive`` queue has no fixed ranking, so it is run,
and then the campaign's own experts' stage tells what a budget of looks has ``confirmed``.
"""

from swap_ensemble.forecast.pilot import Pilot
from swap_ensemble.forecast.strategies import Forecast, Scenario, forecast

__all__ = ["Forecast", "Pilot", "Scenario", "forecast"]
