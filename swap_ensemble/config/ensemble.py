"""How classifiers are calibrated and fused."""

from typing import Literal

from swap_ensemble.config.section import Section


class EnsembleConfig(Section):
    """The fusion of classifiers, and the truth that it learns from."""

    method: Literal["stack", "product"] = "stack"
    """Our regularised stack, or the paper's isotonic calibration and Equation 1."""
    unlisted: Literal["unknown", "non-lens"] = "unknown"
    """What a subject is when the truth table does not list it."""
