import numpy as np
import pytest
from numpy.testing import assert_allclose

from swap_ensemble.arrays import expit
from swap_ensemble.grading.em import normalised
from swap_ensemble.grading.ordered import APPEARANCE
from swap_ensemble.grading.outlook import PRIORS, Looks, Outlook


def looks_at(log_odds, x, shared, rng):
    """Subjects of an ordered logit in ``x``, whose appearance the votes give to 0.2 grades."""
    grade = (rng.random((x.size, 1)) < expit(x[:, np.newaxis] + [1, 0, -1.5])).sum(axis=1)
    seen = rng.normal(grade, np.hypot(shared, 0.2))[:, np.newaxis]
    return Looks(log_odds, np.exp(-(((APPEARANCE - seen) / 0.2) ** 2) / 2) + 1e-9)


@pytest.mark.parametrize("shared", [0.2, 0.55])
def test_it_learns_the_error_that_graders_share(shared):
    rng = np.random.default_rng(1)
    log_odds = rng.uniform(-5, 4, 1500)
    numbers = Outlook.fit(looks_at(log_odds, log_odds, shared, rng)).numbers
    assert np.exp(numbers["log_shared"]) == pytest.approx(shared, abs=0.06)


def test_it_follows_a_campaign_that_is_too_steep_below_and_too_flat_above():
    rng = np.random.default_rng(1)
    log_odds, at = rng.uniform(-6, 4, 4000), np.array([-5.0, -2.0, 0.0, 2.0])

    def true(log_odds):
        return np.where(log_odds < 0, 0.5, 1.5) * log_odds - 1

    outlook = Outlook.fit(looks_at(log_odds, true(log_odds), 0.3, rng))
    assert_allclose(outlook.grades(at)[:, 2:].sum(axis=1), expit(true(at)), rtol=0.25)


def test_its_draws_narrow_as_the_looks_grow():
    rng = np.random.default_rng(1)

    def width(size):
        looks = looks_at(np.zeros(size), np.zeros(size), 0.1, rng)
        draws = Outlook.fit(looks).draws(looks, 300, rng)
        return np.std([each.numbers["level"] for each in draws])

    # The error of a logit at even odds is 2 / sqrt(n).
    assert_allclose([width(0), width(400)], [PRIORS["level"][1], 0.1], rtol=0.25)


def test_refinement_moves_a_subject_but_not_the_mean_over_what_it_might_have_said():
    log_odds, before = np.full(4, -2.0), normalised(np.array([5.0, 3, 1.5, 0.5]))
    refined = np.stack([np.eye(4), np.tile(before, (4, 1))])
    lens = Outlook().grades(log_odds, refined)[:, 2:].sum(axis=1)
    assert (np.diff(lens) > 0.05).all()
    assert before @ lens == pytest.approx(expit(-2.0), rel=0.01)


@pytest.mark.parametrize("weight", [0.0, 1.0])
def test_the_looks_show_what_refinement_is_worth(weight):
    rng = np.random.default_rng(1)
    said = rng.integers(4, size=1000)
    looks = looks_at(np.zeros(1000), weight * (said - 1.5), 0.3, rng)
    refined = np.stack([np.eye(4)[said], np.full((1000, 4), 0.25)])
    fitted = Outlook.fit(looks._replace(refined=refined)).numbers["weight"]
    assert fitted == pytest.approx(weight, abs=0.25)
