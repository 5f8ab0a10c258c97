import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.settings import SkySettings
from swap_ensemble.simulate.sky import simulate_sky

TABLE_1 = {
    "1": 2.1,
    "2a": 0.36,
    "2b": 0.34,
    "3a": 0.14,
    "3b": 0.08,
    "3c": 0.07,
    "4": 7.3,
    "5": 0.15,
}


@pytest.fixture(scope="module")
def sky():
    return simulate_sky(seed=1000)


def test_the_default_sky_has_the_papers_counts(sky):
    grades = sky.galaxies["grade"].value_counts()
    assert len(sky.galaxies) == 1_090_000
    assert sky.truth.sum() == grades["A"] + grades["B"] == grades["C"] == 497


def test_each_network_has_its_published_p50_within_sampling_error():
    skies = (simulate_sky(seed=seed) for seed in range(1000, 1004))
    in_top = [
        [
            Curve.of(sky.truth, sky.scores[f"model_{model}"]).lenses_in_top(248.5 * 100 / percent)
            for model, percent in TABLE_1.items()
        ]
        for sky in skies
    ]
    # A list of 248.5 / P50 galaxies should hold half of the 497 lenses.
    assert_allclose(np.mean(in_top, axis=0), 248.5, atol=3 * np.sqrt(497 / 4) / np.sqrt(4))


def test_networks_correlate_as_in_the_paper(sky):
    overall = sky.scores[:50_000].corr("spearman")
    among_lenses = sky.scores[sky.truth == 1].corr("spearman")
    assert overall.at["model_1", "model_4"] == pytest.approx(0.56, abs=0.02)
    assert among_lenses.at["model_1", "model_4"] == pytest.approx(0.25, abs=0.12)
    assert min(overall.at["model_2a", "model_2b"], overall.at["model_3a", "model_3c"]) > 0.6
    assert overall.at["model_2a", "model_5"] < 0.2


def test_better_grades_look_more_like_lenses_and_sims_more_than_real_ones(sky):
    means = sky.galaxies.groupby("kind", observed=True)["appearance"].mean()
    assert means[["ordinary", "mimic", "C", "B", "A"]].is_monotonic_increasing
    sims = sky.golds.query("gold == 1")["appearance"]
    assert sims.mean() > sky.galaxies.query("truth == 1")["appearance"].mean() + 0.3


def test_object_ids_are_distinct_and_too_long_for_a_float(sky):
    ids = sky.galaxies["object_id"]
    assert ids.is_unique
    assert ids.abs().min() > 2**53
    assert 0.5 < (ids < 0).mean() < 0.8


@given(st.integers(100, 2000), st.floats(1e-4, 0.25), st.floats(0, 0.4), st.integers(0, 2**40))
def test_any_sky_is_a_function_of_its_settings_and_seed(galaxies, lenses, mimics, seed):
    settings = SkySettings(galaxies=galaxies, lens_share=lenses, mimic_share=mimics, golds=10)
    first, again, other = (simulate_sky(settings, seed=each) for each in (seed, seed, seed + 1))
    assert_frame_equal(first.scores, again.scores)
    assert not first.scores.equals(other.scores)
    assert first.truth.sum() == round(galaxies * lenses)
    assert first.appearance.index.is_unique
