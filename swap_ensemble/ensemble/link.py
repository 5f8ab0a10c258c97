"""The bend from the additive model's ``A`` to the log-odds, which sets the counts.

    L = A + h(A)

``h`` is linear in six segments. It lets the odds level off among the mimics at the top, and fall
faster or slower in the bulk. Where no grade tells, its prior is what widens a count's interval.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.ensemble.additive import INTERCEPT_SD, ramps
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.logistic import covariance_of, regress
from swap_ensemble.ensemble.lookup import stored_array

BREAKS = np.array([-60.0, -6, -4, -2, 0, 2, 60])  # in A, from the middle of the lenses
MIDDLES = np.arange(-7.0, 4, 2)
LEVELLING, SLOPE_SD, MEMORY = 0.06, 0.4, 8.0
"""The prior: h's slope falls by 0.06 per unit of A, give or take 0.4, and is correlated over 8
units. Tuned on scripts/benchmarks/truthful: skies with mimics ask for more, and others for less."""
UNCHECKED = np.array([0, 0.2, 0.2, 0.2, 0.1, 0, 0])
LEAN = 0.5  # of that error, towards fewer lenses; tuned between skies with mimics and without
"""Further error in the coefficients where only the tops were graded, since a subject that one
network loves is a poor guide to the bulk. Tuned so that such counts' intervals hold."""
MIN_SLOPE = -0.8  # so that L always rises with A
_PRECISION = np.diag(np.full(BREAKS.size, INTERCEPT_SD**-2))
_PRECISION[1:, 1:] = np.linalg.inv(SLOPE_SD**2 * np.exp(-np.abs(MIDDLES - np.c_[MIDDLES]) / MEMORY))
_LOWEST = np.append(-np.inf, np.full(MIDDLES.size, MIN_SLOPE))


@dataclass(frozen=True)
class Link:
    middle: float
    coefficients: Floats
    """A constant, then each segment's slope."""

    @classmethod
    def fit(cls, rows: Labelled, additive: Floats) -> tuple[Self, Floats]:
        """The bend of the log-odds ``additive`` that fits ``rows``, and its covariance."""
        middle = np.quantile(additive, 0.4, weights=rows.weight * rows.truth, method="inverted_cdf")
        link = cls(float(middle), np.append(0, -LEVELLING * MIDDLES))
        design, evidence = link.design(additive), rows.evidence
        bounds = np.stack([_LOWEST, np.full(BREAKS.size, np.inf)])
        fitted = regress(
            design,
            evidence,
            rows.weight,
            _PRECISION,
            offset=additive,
            mean=link.coefficients,
            bounds=bounds,
        )
        weight = rows.weight * rows.observed
        covariance = covariance_of(design, evidence, weight, _PRECISION, fitted, offset=additive)
        return cls(link.middle, fitted), covariance

    def __call__(self, additive: Floats) -> Floats:
        """``h(A)``."""
        knots = self.middle + BREAKS
        return np.interp(additive, knots, (self.design(knots) * self.coefficients).sum(axis=1))

    def design(self, additive: Floats) -> Floats:
        return np.column_stack([np.ones(additive.size), ramps(additive - self.middle, BREAKS)])

    def towards(self, total: float, additive: Floats, weight: Floats, covariance: Floats) -> Self:
        """The bend, changed where it is least sure, so that the subjects hold ``total`` lenses."""
        link, design = self, self.design(additive)
        for _ in range(8):
            prob = expit(additive + link(additive))
            gradient = (weight * prob * (1 - prob)) @ design / (weight @ prob)
            direction = covariance @ gradient
            step = np.clip(np.log(total / (weight @ prob)), -1, 1) / (gradient @ direction + 1e-9)
            link = replace(link, coefficients=(link.coefficients + step * direction).clip(_LOWEST))
        return link

    def to_dict(self) -> dict[str, Any]:
        return {"middle": self.middle, "coefficients": self.coefficients.tolist()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            float(stored_array(stored["middle"])), stored_array(stored["coefficients"], BREAKS.size)
        )


STRAIGHT = Link(0.0, np.zeros(BREAKS.size))
