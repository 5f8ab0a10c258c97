"""Log-odds, and logistic regression with a Gaussian prior."""

import numpy as np

from swap_ensemble.arrays import Floats


def logit(prob: Floats) -> Floats:
    return np.log(prob / (1 - prob))


def expit(log_odds: Floats) -> Floats:
    """As scipy's, which takes longer to import than a small catalogue takes to rank."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def regress(
    design: Floats, truth: Floats, weight: Floats, precision: Floats, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """The most probable coefficients b, and their covariance, by damped Newton steps on::

        sum_i w_i [ln(1 + exp(x_i b)) - y_i x_i b] + b' P b / 2

    ``design`` has shape (n_subjects, n_coefficients), and ``precision`` is the prior's P.
    """

    def cost(coefficients: Floats) -> float:
        log_odds = design @ coefficients
        misfit = weight @ (np.logaddexp(0, log_odds) - truth * log_odds)
        return float(misfit + coefficients @ precision @ coefficients / 2)

    coefficients = np.zeros(design.shape[1]) if start is None else start
    current = cost(coefficients)
    for _ in range(100):
        prob = expit(design @ coefficients)
        gradient = design.T @ (weight * (prob - truth)) + precision @ coefficients
        scaled = design * np.sqrt(weight * prob * (1 - prob))[:, np.newaxis]
        covariance = np.linalg.inv(scaled.T @ scaled + precision)
        step = covariance @ gradient
        if step @ gradient < 1e-6:
            break
        while (proposed := cost(coefficients - step)) > current:
            step /= 2
        coefficients, current = coefficients - step, proposed
    return coefficients, covariance


def shift_to_rate(log_odds: Floats, weight: Floats, rate: float) -> float:
    """The constant that, added to ``log_odds``, makes the mean probability ``rate``."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.average(expit(log_odds + shift), weights=weight) - rate)

    reach = np.abs(log_odds).max() + abs(np.log(rate / (1 - rate))) + 1
    return float(brentq(excess, -reach, reach))
