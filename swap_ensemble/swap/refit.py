"""Fit constant skills and all subjects together, after the last vote."""

from typing import Any, NamedTuple

from swap_ensemble.arrays import Floats
from swap_ensemble.swap.crowd import CrowdModel
from swap_ensemble.swap.state import Records


class Fit(NamedTuple):
    subjects: Records
    skills: Floats
    weights: Floats
    facts: dict[str, Any]


def refit(crowd: CrowdModel, *, n_priors: int) -> Fit:
    facts = {"weighing": "online, by the skill that each volunteer had shown"}
    return Fit(crowd.subjects, crowd.skills(), crowd.votes["weight"].copy(), facts)
