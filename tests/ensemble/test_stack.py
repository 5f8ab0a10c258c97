import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from swap_ensemble import Config, Ensemble
from swap_ensemble.arrays import expit, logit
from swap_ensemble.ensemble.logistic import regress
from swap_ensemble.metrics import Curve, log_loss

Q1 = Config.load("euclid-q1")


@pytest.fixture(scope="module")
def known(world):
    return world()


@pytest.fixture(scope="module")
def new(world):
    return world(60_000, seed=1)


@pytest.fixture(scope="module")
def model(known):
    return Ensemble().fit(known.scores, known.truth)


def excess_loss(new, prob, best):
    """How much worse ``prob`` is than the exact log-odds ``best``, as a share of their log loss."""
    return log_loss(new.truth, prob) / log_loss(new.truth, expit(best)) - 1


def test_the_regression_matches_scikit_learn(world):
    known = world(500, rate=0.3)
    weight = np.linspace(0.5, 2, 500)
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-9)
    peer.fit(known.scores, known.truth, weight)
    ours = regress(known.scores.to_numpy(), logit(known.truth.to_numpy()), weight, 2 * np.eye(3))
    assert_allclose(ours, peer.coef_[0], atol=1e-3)


def test_correlated_networks_are_fused_almost_exactly(model, new):
    assert excess_loss(new, model.predict(new.scores), new.log_odds()) < 0.03
    assert model.predict(new.scores).sum() == pytest.approx(new.truth.sum(), rel=0.1)


def test_a_copied_classifier_is_not_counted_twice(known, new):
    def copied(scores):
        return scores.assign(again=scores["a"], thrice=scores["a"])

    stack, product = (
        Ensemble(config).fit(copied(known.scores), known.truth).predict(copied(new.scores))
        for config in (None, Q1)
    )
    assert excess_loss(new, stack, new.log_odds()) < 0.03
    assert excess_loss(new, product, new.log_odds()) > 1


def test_the_networks_are_not_counted_twice_where_the_crowd_saw_their_favourites(world):
    known, new = world(), world(60_000, seed=1)
    tables = [w.scores.assign(crowd=w.evidence()) for w in (known, new)]
    for table in tables:
        table.loc[table["a"] < 1.5, "crowd"] = np.nan
    prob = Ensemble().fit(tables[0], known.truth).predict(tables[1])
    assert excess_loss(new, prob, new.log_odds() + tables[1]["crowd"].fillna(0)) < 0.1


@pytest.mark.parametrize(
    "transform",
    [np.exp, lambda x: expit(3 * x), lambda x: 1e-300 * np.exp(40 * x + 200), lambda x: x**3 - 1e4],
)
def test_the_scale_of_a_score_does_not_matter(model, known, new, transform):
    other = Ensemble().fit(transform(known.scores), known.truth)
    change = other.predict(transform(new.scores)) - model.predict(new.scores)
    assert np.abs(change).max() < 0.03
    assert np.abs(change).sum() < 0.01 * new.truth.sum()


def test_the_order_of_the_rows_does_not_matter(model, known, new):
    shuffled = Ensemble().fit(known.scores.sample(frac=1, random_state=0), known.truth)
    assert_allclose(shuffled.predict(new.scores), model.predict(new.scores), rtol=1e-6)


@pytest.mark.parametrize("left", ["bc", "c", "a"])
def test_a_gap_never_seen_in_training_is_filled_by_the_others(model, new, left):
    scores = new.scores[list(left)].reindex(columns=list("abc"))
    assert excess_loss(new, model.predict(scores), new.log_odds(left)) < 0.05


def test_a_subject_that_nobody_saw_gets_the_base_rate(model):
    assert model.predict(np.full((1, 3), np.nan)) == pytest.approx(0.01, rel=0.1)


def test_many_classifiers_with_random_gaps_stay_calibrated():
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.05
    scores = (1.5 * truth + 0.6 * rng.normal(size=truth.size))[:, np.newaxis]
    scores = scores + rng.normal(size=(truth.size, 11))
    scores[rng.random(scores.shape) < 0.3] = np.nan
    prob = Ensemble().fit(scores[::2], truth[::2]).predict(scores[1::2])
    mean = np.nanmean(scores[1::2], axis=1)
    assert prob.sum() == pytest.approx(truth[1::2].sum(), rel=0.15)
    ours, best = (Curve.of(truth[1::2], each).average_precision for each in (prob, mean))
    assert ours > 0.9 * best


def test_a_models_size_grows_in_proportion_to_its_classifiers():
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.3
    tables = (truth[:, np.newaxis] + 3 * rng.normal(size=(300, width)) for width in (60, 240))
    models = (Ensemble().fit(table, truth, other_gaps=False) for table in tables)
    narrow, wide = (len(json.dumps(model.to_dict())) for model in models)
    assert wide < 4 * narrow


def test_two_dozen_lenses_are_enough(world, new):
    for seed in range(3):
        few = world(2400, seed=seed)
        prob = Ensemble().fit(few.scores, few.truth).predict(new.scores)
        assert excess_loss(new, prob, new.log_odds()) < 0.2


def test_one_classifier_keeps_its_order(known):
    scores = known.scores[["c"]].sort_values("c")
    assert (np.diff(Ensemble().fit(scores, known.truth).decision_function(scores)) > 0).all()


def test_a_weak_network_subtracts_the_noise_that_it_shares(known):
    shared = np.random.default_rng(5).normal(size=len(known.truth))
    scores = pd.DataFrame({"strong": known.scores["a"] + shared, "weak": shared})
    prob = Ensemble().fit(scores, known.truth).predict(scores)
    assert excess_loss(known, prob, known.log_odds("a")) < 0.1


def test_intervals_cover_the_exact_probability_and_narrow_with_data(world, model, new):
    likely = new.log_odds() > -5
    scores, exact = new.scores[likely], expit(new.log_odds()[likely])
    small = [world(3000, seed=seed) for seed in range(5)]
    bands = [Ensemble().fit(each.scores, each.truth).interval(scores) for each in small]
    covered = [(band["prob_low"] < exact) & (exact < band["prob_high"]) for band in bands]
    assert 0.8 < np.mean(covered) < 0.99
    widths = [band.diff(axis=1)["prob_high"].mean() for band in (bands[0], model.interval(scores))]
    assert widths[1] < widths[0] / 2


def test_the_stack_beats_equation_1_on_real_networks_and_people(shared):
    scores = pd.read_csv(shared / "fusion/cifar10h-deer.csv", index_col="subject_id")
    truth = scores.pop("truth")
    stack, product = (
        Ensemble(config).fit(scores[::2], truth).predict(scores[1::2]) for config in (None, Q1)
    )
    assert log_loss(truth[1::2], product) > 4 * log_loss(truth[1::2], stack)
    assert (
        Curve.of(truth[1::2], stack).average_precision
        > Curve.of(truth[1::2], product).average_precision
    )
