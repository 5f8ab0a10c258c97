"""An additive model of the log-odds: one smooth monotone curve per classifier, fitted together.

    L = intercept + sum_j f_j(z_j),    f_j(gap) = a constant of its own

Each curve is linear between a few breaks. Its slopes have a Gaussian prior, under which they
share a common value and wander from it by a ``roughness`` that is learnt from the data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from swap_ensemble.arrays import Floats, logit
from swap_ensemble.ensemble.logistic import covariance_of, regress
from swap_ensemble.ensemble.rows import Rows

N_SEGMENTS = 10
MIN_SLOPE = 0.005
"""Curves are strictly monotone, so that they add no ties."""
FALLING = 1.5
"""A curve falls only if its straight-line slope is this many errors below 0. A weak network
then serves to subtract the noise that it shares with a strong one."""
INTERCEPT_SD, GAP_SD, SLOPE_SD = 30.0, 3.0, 1.5
ROUGH = 0.3
"""The roughness that we expect of a curve, as a share of its slope."""
MAX_ROUGHNESS = 10.0
"""Without a limit, a classifier that makes no mistake would get ever steeper."""


def linear_design(z: Floats) -> tuple[Floats, Floats]:
    """Columns for the intercept, each gap and each slope, and the precision of their priors."""
    design = np.column_stack([np.ones(z.shape[1]), np.isnan(z).T, np.nan_to_num(z).T])
    return design, np.repeat([INTERCEPT_SD, GAP_SD, SLOPE_SD], [1, len(z), len(z)]) ** -2.0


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
    covariance: Floats

    @classmethod
    def fit(cls, rows: Rows, spans: list[Floats], line: Floats) -> Self:
        """``spans`` holds each classifier's lowest and highest z, and ``line`` a linear fit."""
        breaks = [_breaks(z, rows, span) for z, span in zip(rows.z, spans, strict=True)]
        design, parts = spline_design(rows.z, breaks), _parts(breaks)
        fixed = parts[0].start
        coefficients = np.append(line[:fixed], np.repeat(line[fixed:], _sizes(breaks)))
        bounds = np.full((2, design.shape[1]), [[-np.inf], [np.inf]])
        for part, falls in zip(parts, _falling(rows, line), strict=True):
            bounds[int(falls), part] = -MIN_SLOPE if falls else MIN_SLOPE
        gap_sd = np.where(np.isnan(rows.z).any(axis=1), GAP_SD, 0.3)
        precision = np.zeros((design.shape[1], design.shape[1]))
        precision[:fixed, :fixed] = np.diag(np.append(INTERCEPT_SD, gap_sd) ** -2.0)
        roughness = np.full(len(parts), 0.5)
        for _ in range(4):
            for part, scale in zip(parts, roughness, strict=True):
                precision[part, part] = np.linalg.inv(SLOPE_SD**2 + scale**2 * _wander(part))
            coefficients = regress(
                design, logit(rows.truth), rows.weight, precision, bounds=bounds, start=coefficients
            )
            covariance = covariance_of(
                design, logit(rows.truth), rows.weight * rows.trust, precision, coefficients
            )
            roughness = np.array(
                [
                    _next_roughness(scale, part, coefficients, precision, covariance)
                    for part, scale in zip(parts, roughness, strict=True)
                ]
            )
        return cls(breaks, coefficients, covariance)

    def curve(self, classifier: int, z: Floats) -> Floats:
        """``f_j(z)``, NaN in the gaps."""
        slopes = self.coefficients[_parts(self.breaks)[classifier]]
        return np.where(np.isnan(z), np.nan, ramps(z, self.breaks[classifier]) @ slopes)


def _sizes(breaks: list[Floats]) -> list[int]:
    return [each.size - 1 for each in breaks]


def _parts(breaks: list[Floats]) -> list[slice]:
    """Where each curve's slopes lie among the coefficients."""
    ends = 1 + len(breaks) + np.cumsum(_sizes(breaks))
    return [slice(end - size, end) for end, size in zip(ends, _sizes(breaks), strict=True)]


def _breaks(z: Floats, rows: Rows, span: Floats) -> Floats:
    """Quantiles of an even mix of lenses and non-lenses, so that both get segments."""
    seen = ~np.isnan(z)
    if not seen.any():
        return np.unique(span)
    kind, weight = rows.truth[seen].astype(np.int64), rows.weight[seen]
    mix = weight / np.bincount(kind, weight)[kind]
    levels = np.arange(1, N_SEGMENTS) / N_SEGMENTS
    inner = np.quantile(z[seen], levels, weights=mix, method="inverted_cdf")
    return np.unique(np.append(span, inner))


def _falling(rows: Rows, line: Floats) -> list[bool]:
    design, precision = linear_design(rows.z)
    covariance = covariance_of(
        design, logit(rows.truth), rows.weight * rows.trust, np.diag(precision), line
    )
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
