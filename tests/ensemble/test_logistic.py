"""The likelihood that the ensemble and the campaign share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from swap_ensemble.arrays import expit, logit
from swap_ensemble.ensemble.logistic import covariance_of, regress

PRECISION = np.diag([0.01, 0.5])


def observed(seed, size=3000, clarity=1.5):
    """Subjects seen through Gaussian noise, whose evidence is an exact log-likelihood ratio."""
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(size), rng.normal(size=size)])
    is_lens = rng.random(size) < expit(design @ [-3.0, 1.5])
    return design, clarity * (rng.normal(size=size) + clarity * (is_lens - 0.5)), is_lens


def cost(b, design, evidence):
    prob = expit(design @ b)
    return b @ PRECISION @ b / 2 - np.log(1 - prob + prob * np.exp(evidence)).sum()


@pytest.mark.parametrize("start", [[0, 0], [-12, 0], [6, -4], [-20, 9]])
def test_finds_the_maximum_from_where_the_likelihood_is_not_concave(start):
    design, evidence, _ = observed(0)
    expected = minimize(cost, [-3, 1.5], (design, evidence), method="Nelder-Mead").x

    fitted = regress(design, evidence, np.ones(3000), PRECISION, start=np.array(start, float))

    assert_allclose(fitted, expected, atol=0.01)


def test_covariance_is_the_inverse_of_the_numerical_hessian():
    design, evidence, _ = observed(1)
    fitted, steps = regress(design, evidence, np.ones(3000), PRECISION), 1e-3 * np.eye(2)
    corners = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    hessian = [
        [
            sum(i * j * cost(fitted + i * a + j * b, design, evidence) for i, j in corners) / 4e-6
            for a in steps
        ]
        for b in steps
    ]

    covariance = covariance_of(design, evidence, np.ones(3000), PRECISION, fitted)

    assert_allclose(covariance, np.linalg.inv(hessian), rtol=1e-3)


def test_a_grade_is_overwhelming_evidence_and_an_unseen_subject_is_none():
    design, _, is_lens = observed(2)
    graded = regress(design[:2000], logit(is_lens[:2000] * 1.0), np.ones(2000), PRECISION)
    evidence = np.where(is_lens, 60.0, -60.0) * (np.arange(3000) < 2000)

    assert_allclose(regress(design, evidence, np.ones(3000), PRECISION), graded, atol=0.01)


def test_with_no_evidence_the_prior_stands():
    design, mean = observed(3)[0], np.array([-4.0, 1.0])

    fitted = regress(design, np.zeros(3000), np.ones(3000), PRECISION, mean=mean)

    assert_allclose(fitted, mean)


def test_floors_and_ceilings_give_the_maximum_of_a_bounded_search():
    design, evidence, _ = observed(2)
    for limits in ([(-2.0, np.inf), (-np.inf, 0.5)], [(-9.0, np.inf), (2.5, np.inf)]):
        expected = minimize(cost, [-2, 0.5], (design, evidence), bounds=limits).x
        fitted = regress(design, evidence, np.ones(3000), PRECISION, bounds=np.array(limits).T)
        assert_allclose(fitted, expected, atol=0.01)
