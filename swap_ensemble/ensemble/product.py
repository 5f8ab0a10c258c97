"""The published fusion: isotonic calibration of each classifier, then Equation 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swap_ensemble.arrays import Floats, logit
from swap_ensemble.ensemble.lookup import Lookup, distinct_scores, stored_array
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.errors import InputError

N_DRAWS = 50


def calibrate(scores: Floats, truth: Floats, weights: Floats | None = None) -> Lookup:
    """One classifier's probability of a lens, by isotonic regression (Sect. 3.1).

    Only equal scores tie, so 1e-30 and 1e-17 stay apart. Rows with a NaN are left out. Where
    the truth is a probability, the curve is the mean over draws of a binary truth.

    >>> calibrate(np.array([1.0, 2, 3, 4]), np.array([0.0, 1, 0, 1]))(np.array([1, 1.5, 3, 9]))
    array([0.  , 0.25, 0.5 , 1.  ])
    """
    from scipy.optimize import isotonic_regression

    weights = np.ones(scores.size) if weights is None else weights
    used = ~np.isnan(scores) & ~np.isnan(truth) & (weights > 0)
    truth, weights = truth[used], weights[used]
    knots, position = distinct_scores(scores[used])
    total = np.bincount(position, weights)
    shares = [np.bincount(position, weights * truth) / total]
    if ((truth > 0) & (truth < 1)).any():
        rng = np.random.default_rng(0)
        trials = np.maximum(np.rint(total), 1).astype(np.int64)
        shares = [rng.binomial(trials, shares[0].clip(0, 1)) / trials for _ in range(N_DRAWS)]
    prob = np.mean([isotonic_regression(share, weights=total).x for share in shares], axis=0)
    corner = np.ones(knots.size, dtype=bool)
    corner[1:-1] = prob[:-2] != prob[2:]
    return Lookup(knots[corner], prob[corner])


@dataclass(frozen=True)
class Product:
    """Calibrated classifiers, assumed independent given the true class.

    Equation 1 of the Euclid Q1 ensemble paper, in log-odds::

        L = L0 + sum_i (L_i - L0)

    A classifier that never saw a subject adds nothing. Isotonic regression gives exact 0 and 1,
    where the equation is undefined, so probabilities stay half a subject away from both.
    """

    curves: list[Lookup]
    prior_log_odds: float
    margin: float
    baseline: float
    """The first L0 of the equation, which a stated base rate replaces."""

    @classmethod
    def fit(cls, sample: Sample, base_rate: float | None = None) -> Self:
        graded = sample.graded
        truth, weight = sample.truth[graded], sample.graded_weight
        prior = np.average(truth, weights=weight)
        silent = Lookup(np.zeros(1), np.array([prior]))
        curves = [
            silent if np.isnan(scores).all() else calibrate(scores, truth, weight)
            for scores in sample.scores[:, graded]
        ]
        margin = min(float(0.5 * weight.min() / weight.sum()), 0.25)
        return cls(curves, float(logit(prior)), margin, float(logit(base_rate or prior)))

    @property
    def n_columns(self) -> int:
        return len(self.curves)

    def terms(self, scores: Sequence[Floats]) -> list[Floats]:
        """The baseline, then each classifier's contribution. They sum to the log-odds."""
        terms = [np.full(scores[0].size, self.baseline)]
        for curve, column in zip(self.curves, scores, strict=True):
            term = curve(column)  # In place from here: this runs on every row of a survey.
            term.clip(self.margin, 1 - self.margin, out=term)
            term /= 1 - term
            np.log(term, out=term)
            term -= self.prior_log_odds
            term[np.isnan(term)] = 0
            terms.append(term)
        return terms

    def error(self, scores: Sequence[Floats]) -> Floats:
        raise InputError("Equation 1 gives no interval. Fit with the default method for one.")

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"curves": [curve.to_dict() for curve in self.curves]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        numbers = stored_array([stored[key] for key in ("prior_log_odds", "margin", "baseline")], 3)
        if not 0 < numbers[1] < 0.5:
            raise ValueError("the margin must lie between 0 and 0.5")
        return cls([Lookup.from_dict(curve) for curve in stored["curves"]], *numbers.tolist())
