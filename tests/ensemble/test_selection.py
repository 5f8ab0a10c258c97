import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from swap_ensemble import Config, Ensemble
from swap_ensemble.ensemble.cuts import chance_of_grading


@pytest.fixture(scope="module")
def sky(world):
    return world(100_000, rate=0.004)


def tops(sky, count=300):
    return (sky.scores.rank(ascending=False) <= count).any(axis=1)


def counted(sky, graded, config=None, scores=None, **options):
    """The sum of the probabilities, over the true number of lenses."""
    scores = sky.scores if scores is None else scores
    model = Ensemble(config).fit(scores, sky.truth[graded], **options)
    return model.predict(scores).sum() / sky.truth.sum()


def lottery(sky, chance):
    return np.random.default_rng(1).random(len(sky.truth)) < chance


def test_the_cuts_are_found_and_chance_makes_none():
    z = np.random.default_rng(0).normal(size=(3, 20_000))
    chosen, weight = (z[0] > 2) | (z[2] > 1.5), np.ones(20_000)
    assert np.abs(chance_of_grading(z, chosen, weight) - chosen).mean() < 1e-3
    assert_allclose(chance_of_grading(z, np.arange(20_000) % 4 == 0, weight), 0.25)


def test_the_ungraded_are_not_counted_as_non_lenses(sky):
    graded = tops(sky)
    assert sky.truth[graded].sum() < 0.65 * sky.truth.sum()
    assert 0.8 < counted(sky, graded) < 1.25


def test_those_picked_by_a_crowd_that_we_cannot_see_are_not_taken_as_typical(sky):
    graded = tops(sky) | ((sky.evidence() > 2) & (sky.scores["a"] > 1))
    assert 0.8 < counted(sky, graded) < 1.3


def test_subjects_that_neither_crowd_nor_experts_saw_are_counted_within_a_factor_3(sky):
    scores = sky.scores.assign(crowd=pd.Series(sky.evidence()).where(sky.scores["a"] > 2))
    graded = scores["crowd"].notna() & (tops(sky) | (scores["crowd"] > 0))
    unseen = scores["crowd"].isna()
    prob = Ensemble().fit(scores, sky.truth[graded]).predict(scores)
    assert 1 / 3 < prob[unseen].sum() / sky.truth[unseen].sum() < 3
    assert prob[~unseen].sum() == pytest.approx(sky.truth[~unseen].sum(), rel=0.15)


def test_a_random_sample_is_taken_as_typical(sky):
    graded = lottery(sky, 0.3)
    expected = sky.truth[graded].mean() / sky.truth.mean()
    assert counted(sky, graded) == pytest.approx(expected, rel=0.1)


def test_inclusion_probabilities_undo_a_selection_on_the_truth_itself(sky):
    inclusion = sky.truth.map({1: 1.0, 0: 0.05})
    ratio = counted(sky, lottery(sky, inclusion), inclusion=inclusion)
    assert ratio == pytest.approx(1, rel=0.15)


def test_inclusion_probabilities_that_leave_most_out_are_not_trusted_alone(sky):
    graded = tops(sky)
    assert counted(sky, graded, inclusion=np.ones(len(graded))) == counted(sky, graded)


def test_one_lucky_lens_in_a_thin_random_sample_does_not_swamp_the_rest(sky):
    inclusion = pd.Series(np.where(tops(sky), 1, 0.002))
    graded = lottery(sky, inclusion) & ((sky.truth == 0) | tops(sky))
    graded.iloc[sky.scores["a"][sky.truth == 1].idxmin()] = True
    assert (sky.truth / inclusion)[graded].sum() > 1.7 * sky.truth.sum()
    assert 0.7 < counted(sky, graded, inclusion=inclusion) < 1.4


def test_a_stated_base_rate_sets_the_sum(sky):
    config = Config().updated(ensemble={"base_rate": 0.008})
    assert counted(sky, tops(sky), config) == pytest.approx(2, rel=0.05)


def test_a_base_rate_carries_an_enriched_table_over_to_the_survey(sky, world):
    enriched = world(3000, rate=0.3, seed=2)
    model = Ensemble(Config().updated(ensemble={"base_rate": 0.004}))
    prob = model.fit(enriched.scores, enriched.truth).predict(sky.scores)
    assert prob.sum() == pytest.approx(sky.truth.sum(), rel=0.25)


def test_a_weighted_sample_of_the_ungraded_stands_for_them_all(sky):
    graded = tops(sky)
    weight = pd.Series(np.where(tops(sky, 3000), 1.0, 10.0))
    kept = lottery(sky, 1 / weight)
    model = Ensemble().fit(sky.scores[kept], sky.truth[graded], weight)
    ratio = model.predict(sky.scores).sum() / sky.truth.sum()
    assert ratio == pytest.approx(counted(sky, graded), rel=0.1)
