"""An additive model of the log-odds: one smooth monotone curve per classifier, fitted together.

    A = intercept + sum_j f_j(z_j),    f_j(gap) = a constant of its own

Each curve is linear between a few breaks. Its slopes have a Gaussian prior, under which they
share a factor and wander from it by a ``roughness`` that is learnt from the data.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.logistic import covariance_of, regress

N_SEGMENTS = 10
N_CURVED = 12
"""Classifiers beyond the strongest dozen get straight lines, and share one line's prior."""
MIN_SLOPE = 0.005
"""Curves are strictly monotone, so that they add no ties."""
FALLING = 1.0
"""A curve falls only if its straight-line slope is this many errors below 0. A weak network
then serves to subtract the noise that it shares with a strong one."""
INTERCEPT_SD, GAP_SD, SLOPE_SD = 30.0, 3.0, 1.5  # wide: a strong network's slope is 2 or 3
STEEPENING = 0.45
"""The expected rise in ln(slope) per unit of z, since ranks squeeze a classifier's top scores
together. Tuned on scripts/benchmarks/truthful, where 0.3 to 0.6 do as well."""
STEEPENING_REACH = (-2.5, 2.0)  # in z, from the median lens
ROUGH = 0.5
"""The roughness that we expect of a curve, as a share of its slope."""
MAX_ROUGHNESS = 10.0
"""Without a limit, a classifier that makes no mistake would get ever steeper."""


def linear_design(z: Floats) -> tuple[Floats, Floats]:
    """Columns for the intercept, each gap and each slope, and the precision of their priors."""
    design = np.column_stack([np.ones(z.shape[1]), np.isnan(z).T, np.nan_to_num(z).T])
    slope_sd = SLOPE_SD * min(N_CURVED / len(z), 1)
    return design, np.repeat([INTERCEPT_SD, GAP_SD, slope_sd], [1, len(z), len(z)]) ** -2.0


def fit_line(rows: Labelled) -> Floats:
    """The coefficients of ``linear_design``: plain logistic regression on the normal scores."""
    few, _ = rows.thinned()
    design, precision = linear_design(few.z)
    return regress(design, few.evidence, few.weight, np.diag(precision))


def linear_log_odds(z: Floats, coefficients: Floats) -> Floats:
    """The straight-line model's log-odds, without building its design."""
    total = np.full(z.shape[1], coefficients[0])
    for column, gap, slope in zip(z, *coefficients[1:].reshape(2, -1), strict=True):
        total += np.where(np.isnan(column), gap, slope * column)
    return total


def ramps(z: Floats, breaks: Floats) -> Floats:
    """How far ``z`` has climbed each segment, counted from the median subject at z = 0.

    >>> ramps(np.array([-3.0, 1.5]), np.array([-2.0, 1, 4]))
    array([[-2. ,  0. ],
           [ 1. ,  0.5]])
    """
    low, high = breaks[:-1], breaks[1:]
    return z[:, np.newaxis].clip(low, high) - np.clip(0, low, high)


def spline_design(z: Floats, breaks: list[Floats]) -> Floats:
    """Columns for the intercept, each gap, and every segment of every curve."""
    segments = (np.nan_to_num(ramps(*pair)) for pair in zip(z, breaks, strict=True))
    return np.column_stack([np.ones(z.shape[1]), np.isnan(z).T, *segments])


@dataclass(frozen=True)
class Additive:
    breaks: list[Floats]
    coefficients: Floats
    """In the order of ``spline_design``."""

    @classmethod
    def fit(cls, rows: Labelled, spans: list[Floats], line: Floats) -> tuple[Self, Floats]:
        """The model and its covariance. ``spans`` holds each classifier's lowest and highest z."""
        fixed = 1 + len(spans)
        curved = np.argsort(np.argsort(-np.abs(line[fixed:]), kind="stable")) < N_CURVED
        # Segments go where subjects are in doubt, by about sqrt(p (1 - p)).
        doubt = rows.weight * np.exp(-np.abs(linear_log_odds(rows.z, line)).clip(0, 60) / 2)
        breaks = [
            _breaks(z, doubt, span) if is_curved else np.unique(span)
            for z, span, is_curved in zip(rows.z, spans, curved, strict=True)
        ]
        design, parts = spline_design(rows.z, breaks), _parts(breaks)
        coefficients = np.append(line[:fixed], np.repeat(line[fixed:], _sizes(breaks)))
        gap_sd = np.where(np.isnan(rows.z).any(axis=1), GAP_SD, 0.3)
        sd = np.full(design.shape[1], SLOPE_SD / max((~curved).sum(), N_CURVED))
        sd[:fixed] = np.append(INTERCEPT_SD, gap_sd)
        precision = np.diag(sd**-2.0)
        bounds = np.full((2, design.shape[1]), [[-np.inf], [np.inf]])
        falling, shapes = _falling(rows, line), {}
        for j in np.flatnonzero(curved):
            bounds[int(falling[j]), parts[j]] = -MIN_SLOPE if falling[j] else MIN_SLOPE
            shapes[j] = SLOPE_SD * _shape(rows.z[j], rows, breaks[j])
        roughness, evidence = dict.fromkeys(shapes, 0.5), rows.evidence
        for _ in range(4):
            for j, shape in shapes.items():
                prior = np.outer(shape, shape) + roughness[j] ** 2 * _wander(parts[j])
                precision[parts[j], parts[j]] = np.linalg.inv(prior)
            coefficients = regress(
                design, evidence, rows.weight, precision, bounds=bounds, start=coefficients
            )
            covariance = covariance_of(
                design, evidence, rows.weight * rows.observed, precision, coefficients
            )
            roughness = {
                j: _next_roughness(scale, parts[j], coefficients, precision, covariance)
                for j, scale in roughness.items()
            }
        return cls(breaks, coefficients), covariance

    @property
    def constants(self) -> Floats:
        """The intercept, then the term of each classifier's gap."""
        return self.coefficients[: 1 + len(self.breaks)]

    def curves(self, z: Iterable[Floats]) -> Iterator[Floats]:
        """``f_j(z_j)`` for each classifier, NaN in the gaps."""
        for column, breaks, part in zip(z, self.breaks, _parts(self.breaks), strict=True):
            heights = ramps(breaks, breaks) @ self.coefficients[part]
            yield np.where(np.isnan(column), np.nan, np.interp(column, breaks, heights))

    def log_odds(self, z: Floats) -> Floats:
        """``A``, without building the design."""
        total = np.full(z.shape[1], self.constants[0])
        for term, gap in zip(self.curves(z), self.constants[1:], strict=True):
            total += np.where(np.isnan(term), gap, term)
        return total


def _sizes(breaks: list[Floats]) -> list[int]:
    return [each.size - 1 for each in breaks]


def _parts(breaks: list[Floats]) -> list[slice]:
    """Where each curve's slopes lie among the coefficients."""
    ends = 1 + len(breaks) + np.cumsum(_sizes(breaks))
    return [slice(end - size, end) for end, size in zip(ends, _sizes(breaks), strict=True)]


def _breaks(z: Floats, weight: Floats, span: Floats) -> Floats:
    """Quantiles of ``z``, by ``weight``."""
    seen = ~np.isnan(z)
    if not seen.any():
        return np.unique(span)
    levels = np.arange(1, N_SEGMENTS) / N_SEGMENTS
    inner = np.quantile(z[seen], levels, weights=weight[seen], method="inverted_cdf")
    return np.unique(np.append(span, inner))


def _shape(z: Floats, rows: Labelled, breaks: Floats) -> Floats:
    """The slope that we expect of each segment, over that at the median lens."""
    lenses = z[(rows.truth > 0) & ~np.isnan(z)]
    middles = (breaks[1:] + breaks[:-1]) / 2 - (np.median(lenses) if lenses.size else 0)
    return np.exp(STEEPENING * middles.clip(*STEEPENING_REACH))


def _falling(rows: Labelled, line: Floats) -> list[bool]:
    design, precision = linear_design(rows.z)
    covariance = covariance_of(design, rows.evidence, rows.weight, np.diag(precision), line)
    errors = np.sqrt(np.diag(covariance))
    return (line < -FALLING * errors)[1 + len(rows.z) :].tolist()


def _wander(part: slice) -> Floats:
    """The prior correlation of a curve's slopes, which fades over half of the curve."""
    segment = np.arange(part.stop - part.start)
    return np.exp(-np.abs(segment - segment[:, np.newaxis]) / (N_SEGMENTS / 2))


def _next_roughness(
    scale: float, part: slice, coefficients: Floats, precision: Floats, covariance: Floats
) -> float:
    """One fixed-point step up the marginal likelihood: squared wander per degree of freedom.

    Half a degree of freedom goes to a guess in proportion to the slope, for when lenses are few.
    """
    slopes, prior, wander = coefficients[part], precision[part, part], scale**2 * _wander(part)
    pull = prior @ slopes
    freedom = np.trace((prior - prior @ covariance[part, part] @ prior) @ wander)
    guess = ROUGH * np.hypot(slopes.sum() / max(slopes.size, 1), 0.1)
    square = (scale**2 * pull @ wander @ pull + guess**2 / 2) / (freedom + 0.5)
    return min(float(np.sqrt(square)), MAX_ROUGHNESS)
