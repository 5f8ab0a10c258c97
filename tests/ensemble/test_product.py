import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.isotonic import IsotonicRegression

from swap_ensemble import Config, Ensemble
from swap_ensemble.ensemble import forward_selection
from swap_ensemble.ensemble.lookup import BLOCK, Lookup
from swap_ensemble.ensemble.product import calibrate
from swap_ensemble.errors import InputError

Q1 = Config.load("euclid-q1")
numbers = st.floats(-1e6, 1e6).map(lambda x: round(x, 3))


@given(st.lists(numbers, min_size=1, max_size=70, unique=True), st.lists(numbers, max_size=150))
def test_a_lookup_interpolates_as_numpy_does(knots, scores):
    knots, scores = np.sort(knots), np.array([*scores, *knots, np.inf, -np.inf])
    lookup = Lookup(knots, np.sin(knots))
    assert_allclose(lookup(scores), np.interp(scores, knots, np.sin(knots)), atol=1e-12)
    assert np.isnan(lookup(np.array([np.nan]))).all()


@given(st.sets(st.floats(-1e307, 1e307), min_size=2), st.lists(st.floats()))
def test_the_compiled_lookup_gives_the_same_bits(knots, scores):
    knots, scores = np.sort(list(knots)), np.array([*scores, *knots])
    lookup = Lookup(knots, np.sin(np.arange(knots.size)))
    assert_array_equal(lookup(np.resize(scores, BLOCK))[: scores.size], lookup(scores))


@given(st.lists(st.tuples(st.integers(0, 20), st.booleans(), st.integers(1, 9)), min_size=1))
def test_calibration_matches_scikit_learn_with_ties_and_weights(rows):
    scores, truth, weights = np.array(rows, dtype=float).T
    peer = IsotonicRegression(out_of_bounds="clip").fit(scores, truth, weights)
    grid = np.linspace(-1, 21, 67)
    assert_allclose(calibrate(scores, truth, weights)(grid), peer.predict(grid), atol=1e-12)


def test_fusion_matches_the_published_product_form_with_gaps(world):
    known, new = world(rate=0.2, size=5000), world(rate=0.2, size=2000, seed=1)
    new.scores.loc[::2, "c"] = np.nan
    calibrated = new.scores.apply(
        lambda column: (
            IsotonicRegression(out_of_bounds="clip")
            .fit(known.scores[column.name], known.truth)
            .predict(column.fillna(0))
        )
    ).where(new.scores.notna())
    power = 1 - calibrated.count(axis=1)
    lens = 1000.0**power * calibrated.prod(axis=1)
    other = 4000.0**power * (1 - calibrated).prod(axis=1)
    defined = (calibrated.min(axis=1) > 1e-4) & (calibrated.max(axis=1) < 1 - 1e-4)

    prob = Ensemble(Q1).fit(known.scores, known.truth).predict(new.scores)

    assert defined.sum() > 500
    assert_allclose(prob[defined], (lens / (lens + other))[defined], rtol=1e-9)


def test_one_zero_is_no_veto_and_zero_with_one_is_defined(config):
    column = np.arange(200.0)
    scores = pd.DataFrame({"a": column, "b": column, "c": column})
    model = Ensemble(config).fit(scores, column >= 180)
    disputed, rejected = model.predict(np.array([[199, 199, 0], [0, 0, 0]]))
    assert 0 < 10 * rejected < disputed < 1


def test_tiny_swap_scores_do_not_tie(config):
    scores = pd.DataFrame({"swap": np.repeat([1e-300, 1e-30, 1e-17, 1.0], 100)})
    truth = np.tile(np.arange(100), 4) < np.repeat([2, 20, 60, 95], 100)
    prob = Ensemble(config).fit(scores, truth).predict(scores.drop_duplicates())
    assert_allclose(prob, [0.02, 0.2, 0.6, 0.95], atol=0.05)


def test_the_published_method_counts_the_unlisted_as_non_lenses(world):
    known = world(5000)
    full = Ensemble(Q1).fit(known.scores, known.truth).predict(known.scores)
    lenses_only = Ensemble(Q1).fit(known.scores, known.truth[known.truth == 1])
    assert (lenses_only.predict(known.scores) == full).all()


def test_a_stated_base_rate_replaces_the_prior_of_equation_1(world):
    known = world(2000, rate=0.5)
    rare = Q1.updated(ensemble={"base_rate": 0.001})
    even, shifted = (
        Ensemble(config).fit(known.scores, known.truth).decision_function(known.scores)
        for config in (Q1, rare)
    )
    assert_allclose(shifted - even, np.log(1 / 999))


def test_the_published_method_says_that_it_has_no_interval(world):
    known = world(500, rate=0.1)
    with pytest.raises(InputError, match="no interval"):
        Ensemble(Q1).fit(known.scores, known.truth).interval(known.scores)


def test_forward_selection_prefers_news_to_a_copy(world):
    known = world(rate=0.02)
    scores = pd.DataFrame({"a": known.scores["a"], "crowd": known.evidence()})
    steps = forward_selection(scores.assign(copy=scores["crowd"]), known.truth, Q1)
    assert steps["classifier"].tolist() == ["crowd", "a", "copy"]
    assert steps["chosen"].tolist() == [True, True, False]
