"""The default fusion: a regularised logistic stack on each classifier's ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.ensemble.logistic import regress
from swap_ensemble.ensemble.lookup import Lookup, stored_array
from swap_ensemble.ensemble.ranks import normal_scores
from swap_ensemble.ensemble.sample import Sample


@dataclass(frozen=True)
class Stack:
    curves: list[Lookup]
    coefficients: Floats
    covariance: Floats
    shift: float = 0.0

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        z, curves = zip(*(normal_scores(s, sample.weight) for s in sample.scores), strict=True)
        graded = sample.graded
        design = _design([column[graded] for column in z])
        precision = np.diag([1e-4] + [0.25] * (design.shape[1] - 1))
        fitted = regress(design, sample.truth[graded], sample.weight[graded], precision)
        return cls(list(curves), *fitted)

    def _design(self, scores: Sequence[Floats]) -> Floats:
        return _design([curve(s) for curve, s in zip(self.curves, scores, strict=True)])

    def terms(self, scores: Sequence[Floats]) -> list[Floats]:
        parts = (self._design(scores) * self.coefficients).T
        return [parts[0] + self.shift, *(parts[1::2] + parts[2::2])]

    def error(self, scores: Sequence[Floats]) -> Floats:
        design = self._design(scores)
        return np.sqrt(((design @ self.covariance) * design).sum(axis=1))

    def to_dict(self) -> dict[str, Any]:
        return {
            "curves": [curve.to_dict() for curve in self.curves],
            "coefficients": self.coefficients.tolist(),
            "covariance": self.covariance.tolist(),
            "shift": self.shift,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        curves = [Lookup.from_dict(curve) for curve in stored["curves"]]
        size = 1 + 2 * len(curves)
        return cls(
            curves,
            stored_array(stored["coefficients"], size),
            stored_array(stored["covariance"], size, size),
            float(stored["shift"]),
        )


def _design(z: Sequence[Floats]) -> Floats:
    pairs = [part for column in z for part in (np.nan_to_num(column), ~np.isnan(column))]
    return np.column_stack([np.ones(z[0].size), *pairs])
