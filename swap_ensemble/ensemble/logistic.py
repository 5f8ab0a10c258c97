"""Logistic regression with a Gaussian prior."""

import numpy as np

from swap_ensemble.arrays import Floats, expit, logit


def regress(
    design: Floats,
    truth: Floats,
    weight: Floats,
    precision: Floats,
    *,
    offset: Floats | float = 0.0,
    bounds: Floats | None = None,
    start: Floats | None = None,
) -> Floats:
    """The most probable coefficients b, by damped Newton steps on::

        sum_i w_i [ln(1 + exp(L_i)) - y_i L_i] + b' P b / 2,    L_i = offset_i + x_i b

    ``design`` has shape (n_subjects, n_coefficients), ``precision`` is the prior's P, and
    ``bounds`` holds the lowest b and the highest.
    """

    def cost(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = offset + design @ coefficients
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        misfit = weight @ (softplus - truth * log_odds)
        return float(misfit + coefficients @ precision @ coefficients / 2), log_odds

    coefficients = np.zeros(design.shape[1]) if start is None else start
    if bounds is not None:
        coefficients = coefficients.clip(*bounds)
    current, log_odds = cost(coefficients)
    for _ in range(100):
        gradient = design.T @ (weight * (expit(log_odds) - truth)) + precision @ coefficients
        hessian = _information(design, log_odds, weight) + precision
        step = _newton_step(gradient, hessian, None if bounds is None else bounds - coefficients)
        if -step @ gradient < 0.02:  # Within a seventh of an error, one more step settles it.
            return coefficients + step
        while (proposed := cost(coefficients + step))[0] > current:
            step /= 2
        coefficients, (current, log_odds) = coefficients + step, proposed
    return coefficients


def _information(design: Floats, log_odds: Floats, weight: Floats) -> Floats:
    """Fisher's information on the coefficients, ``X' diag(w p (1 - p)) X``."""
    prob = expit(log_odds)
    scaled = design * np.sqrt(weight * prob * (1 - prob))[:, np.newaxis]
    return scaled.T @ scaled


def covariance_of(
    design: Floats, coefficients: Floats, weight: Floats, precision: Floats
) -> Floats:
    """The coefficients' covariance, by Laplace's approximation."""
    hessian = _information(design, design @ coefficients, weight) + precision
    return np.asarray(np.linalg.inv(hessian), np.float64)


def _newton_step(gradient: Floats, hessian: Floats, room: Floats | None) -> Floats:
    from scipy.optimize import lsq_linear

    if room is None:
        return np.asarray(-np.linalg.solve(hessian, gradient), np.float64)
    root = np.linalg.cholesky(hessian)
    return lsq_linear(root.T, -np.linalg.solve(root, gradient), tuple(room), method="bvls").x


def shift_to_rate(log_odds: Floats, weight: Floats, rate: float) -> float:
    """The constant that, added to ``log_odds``, makes the mean probability ``rate``."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.average(expit(log_odds + shift), weights=weight) - rate)

    reach = np.abs(log_odds).max() + abs(logit(rate)) + 1
    return float(brentq(excess, -reach, reach))
