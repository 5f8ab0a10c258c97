"""How classifiers are calibrated and fused."""

from typing import Literal

from pydantic import Field

from swap_ensemble.config.section import Probability, Section


class EnsembleConfig(Section):
    """The fusion of classifiers, and the truth that it learns from."""

    method: Literal["stack", "product"] = "stack"
    """Our regularised stack, or the paper's isotonic calibration and Equation 1."""
    unlisted: Literal["unknown", "non-lens"] = "unknown"
    """What a subject is when the truth table does not list it."""
    chosen_by: Literal["unknown", "scores"] = "unknown"
    """Say `scores` if only the given scores and chance chose the graded, and no record shows it."""
    base_rate: Probability | None = None
    """The share of all subjects that are lenses, if known. The probabilities then average to it."""
    threshold: float | None = None
    """The lowest numeric grade that makes a lens. Letter grades need none: A and B are lenses."""
    grade_c: Literal["non-lens", "lens", "omit"] = "non-lens"
    """What a subject of grade C is."""
    repeats: Literal["agree", "highest"] = "agree"
    """A subject listed twice in the truth must agree with itself, or takes its highest grade."""
    radius: float = Field(0.5, ge=0, le=30)
    """Rows within this many arcsec show one object, and count once. 0 keeps all."""
    ground_truth: Literal["experts", "crowd-draws", "crowd-threshold"] = "experts"
    """Learn from expert grades, from the crowd's calibrated probabilities, or from a cut on it."""
    crowd: str | None = None
    """The crowd's column. Not needed where one table is a `score` folder."""
    crowd_threshold: float | None = None
    """The cut on the crowd's column. Unset, it passes as many subjects as experts call lenses."""
