"""The one likelihood: logistic regression on whatever has been observed of each subject.

A subject's *evidence* is ``e = ln P(observed | lens) - ln P(observed | non-lens)``. Votes give a
finite one, a grade gives plus or minus infinity, and a subject that nobody saw has 0. With
``p = expit(offset + x b)``, the coefficients ``b`` maximise::

    sum_i w_i ln(1 - p_i + p_i exp(e_i)) - (b - mean)' P (b - mean) / 2

Whom we chose to observe drops out, as long as we chose by scores or votes that are in the model.
"""

import numpy as np

from swap_ensemble.arrays import Floats, expit, logit

MAX_STEPS, MAX_HALVINGS = 100, 40
SETTLED = 0.02  # nats; derived: within a seventh of an error, where one more step is enough
MIN_CURVATURE = 0.01  # of the curvature that true labels would give; it caps a step's length


def regress(
    design: Floats,
    evidence: Floats,
    weight: Floats,
    precision: Floats,
    *,
    offset: Floats | float = 0.0,
    mean: Floats | float = 0.0,
    bounds: Floats | None = None,
    start: Floats | None = None,
) -> Floats:
    """The most probable coefficients, by damped Newton steps uphill from ``start`` or ``mean``.

    ``design`` has shape (n_subjects, n_coefficients), ``precision`` and ``mean`` are the Gaussian
    prior's, and ``bounds`` holds the lowest coefficients and the highest, of which each may have
    one. For a truth of 0 or 1, the evidence is ``logit(truth)``.
    """
    side, strength = np.where(evidence > 0, -1.0, 1.0), np.abs(evidence)

    def cost(coefficients: Floats) -> tuple[float, Floats]:
        log_odds, away = offset + design @ coefficients, coefficients - mean
        against = side * log_odds  # The log-odds that the evidence points the wrong way.
        misfit = _softplus(against) - _softplus(against - strength)
        return float(weight @ misfit + away @ precision @ away / 2), log_odds

    coefficients = np.zeros(design.shape[1]) + (mean if start is None else start)
    if bounds is not None:
        coefficients = coefficients.clip(*bounds)
    current, log_odds = cost(coefficients)
    for _ in range(MAX_STEPS):
        surprise = expit(log_odds) - expit(log_odds + evidence)
        gradient = design.T @ (weight * surprise) + precision @ (coefficients - mean)
        hessian = _curvature(design, log_odds, evidence, weight, precision)
        step = _newton_step(gradient, hessian, None if bounds is None else bounds - coefficients)
        settled = -step @ gradient < SETTLED
        for _ in range(MAX_HALVINGS):
            if (proposed := cost(coefficients + step))[0] <= current:
                break
            step /= 2
        else:
            break
        coefficients, (current, log_odds) = coefficients + step, proposed
        if settled:
            break
    return coefficients


def covariance_of(
    design: Floats,
    evidence: Floats,
    weight: Floats,
    precision: Floats,
    coefficients: Floats,
    *,
    offset: Floats | float = 0.0,
) -> Floats:
    """The covariance of what ``regress`` returned, by Laplace's approximation."""
    hessian = _curvature(design, offset + design @ coefficients, evidence, weight, precision)
    return np.asarray(np.linalg.inv(hessian), np.float64)


def square_root(covariance: Floats) -> Floats:
    """The symmetric ``R`` with ``R R' = covariance``."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes * np.sqrt(variances.clip(0)) @ axes.T, np.float64)


def _curvature(
    design: Floats, log_odds: Floats, evidence: Floats, weight: Floats, precision: Floats
) -> Floats:
    """The cost's Hessian, ``X' diag(w [p (1 - p) - r (1 - r)]) X + P``, made positive.

    ``r`` is the probability after the evidence, so the second term is the information that is
    lost while labels are in doubt. It can outweigh the first, and is then cut back.
    """
    known = _gram(design, weight, log_odds) + precision
    doubtful = np.isfinite(evidence)
    if not doubtful.any():
        return known
    lost = _gram(design[doubtful], weight[doubtful], (log_odds + evidence)[doubtful])
    root = np.linalg.cholesky(known)
    shares, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, lost).T))
    scaled = root @ axes * np.sqrt(np.maximum(np.abs(1 - shares), MIN_CURVATURE))
    return np.asarray(scaled @ scaled.T, np.float64)


def _gram(design: Floats, weight: Floats, log_odds: Floats) -> Floats:
    """``X' diag(w p (1 - p)) X``."""
    odds = np.exp(-np.abs(log_odds))
    scaled = design * (np.sqrt(weight * odds) / (1 + odds))[:, np.newaxis]
    return scaled.T @ scaled


def _softplus(x: Floats) -> Floats:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _newton_step(gradient: Floats, hessian: Floats, room: Floats | None) -> Floats:
    step = np.asarray(-np.linalg.solve(hessian, gradient), np.float64)
    if room is None or ((room[0] <= step) & (step <= room[1])).all():
        return step
    from scipy.optimize import nnls

    # The free coefficients follow the bounded ones, which leaves a smaller problem.
    bounded = np.isfinite(room).any(axis=0)
    covariance = np.linalg.inv(hessian)[:, bounded]
    whiten = np.linalg.inv(np.linalg.cholesky(covariance[bounded]))
    low, high = room[:, bounded]
    edge, inward = np.where(np.isfinite(low), low, high), np.where(np.isfinite(low), 1, -1)
    inside = edge + inward * nnls(whiten * inward, whiten @ (step[bounded] - edge))[0]
    step += covariance @ (whiten.T @ (whiten @ (inside - step[bounded])))
    step[bounded] = inside
    return step


def shift_to_rate(log_odds: Floats, weight: Floats, rate: float) -> float:
    """The constant that, added to ``log_odds``, makes the mean probability ``rate``."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.average(expit(log_odds + shift), weights=weight) - rate)

    reach = np.abs(log_odds).max() + abs(logit(rate)) + 1
    return float(brentq(excess, -reach, reach))
