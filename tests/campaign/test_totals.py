"""The ranges of a campaign's expected numbers."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from swap_ensemble import Campaign, Config
from swap_ensemble.campaign.totals import total
from tests.crowds import GOLDS, by_id, even_votes, play


def test_a_range_follows_its_equation():
    prob = expit(-5.0)
    best = 10_000 * prob * 0.5
    error = math.hypot(0.3 * (1 - prob), 0.4 * 0.5, 0.08, 0.16 * 5 * (1 - prob))
    scatter = 1.645 * math.sqrt(best * (1 - prob / 2))
    low = best - math.hypot(best - best / math.exp(1.645 * error), scatter)
    high = best + math.hypot(best * math.exp(1.645 * error) - best, scatter)

    found = total(np.full(10_000, -5.0), 0.3, 0.5, 0.4)

    assert found == (pytest.approx(best), math.floor(low), math.ceil(high))


@given(st.lists(st.floats(-40, 40), max_size=30), st.floats(0, 4))
@settings(max_examples=50, derandomize=True, deadline=None)
def test_a_range_holds_its_best_value_and_no_more_than_all_subjects(log_odds, error):
    best, low, high = total(np.array(log_odds), error)

    assert 0 <= low <= best <= high + 1e-9
    assert high <= len(log_odds)


def test_the_range_of_the_unseen_holds_lenses_that_the_networks_ranked_low():
    rng = np.random.default_rng(0)
    truth = pd.Series((rng.random(20_000) < 0.015).astype(int))
    noticed = truth * (rng.random(truth.size) < 0.8)
    scores = pd.DataFrame({"net": rng.normal(size=truth.size) + 2.5 * noticed})
    campaign = Campaign(scores=scores, golds=GOLDS, budget=3000)
    play(campaign, seed=1, budget=3000, truth=truth, p_yes=(0.02, 0.9))
    summary, unseen = campaign.summary(), by_id(campaign).n_votes[truth.index] == 0

    low, high = summary["expected_lens_like_unseen_range"]
    assert 1.3 * summary["expected_lens_like_unseen"] < truth[unseen].sum()
    assert low < truth[unseen].sum() < high
    low, high = summary["expected_lens_like_found_range"]
    assert high < 1.5 * low


def test_the_range_of_the_lost_holds_lenses_that_the_crowd_cannot_see():
    rng = np.random.default_rng(0)
    truth = pd.Series((rng.random(5000) < 0.05).astype(int))
    scores = pd.DataFrame({"net": rng.normal(size=truth.size) + 2 * truth})
    seen_as = truth * (rng.random(truth.size) < 0.9)
    campaign = Campaign(scores=scores, golds=GOLDS, budget=6000)
    play(campaign, seed=1, budget=6000, truth=seen_as, p_yes=(0.02, 0.95))
    summary, lost = campaign.summary(), by_id(campaign).retired_as[truth.index] == "rejected"

    low, high = summary["expected_lens_like_lost_range"]
    assert low <= 4 * summary["expected_lens_like_lost"] < truth[lost].sum() < high


def test_one_vote_each_and_no_golds_leave_the_total_in_wide_doubt():
    truth = pd.Series(np.arange(4000) % 10 == 0).astype(int)
    widths = []
    for votes_each in (1, 6):
        campaign = Campaign()
        campaign.observe(even_votes(0, truth, votes_each))
        low, high = campaign.results().summary["expected_lens_like_found_range"]
        widths.append(high / max(low, 1))

    assert widths[0] > 3 > 1.5 > widths[1]


def test_the_published_method_states_no_range():
    campaign = Campaign(Config.load("euclid-q1"), golds=GOLDS)
    campaign.observe(even_votes(0, GOLDS[:20], 3))

    assert campaign.summary()["expected_lens_like_found_range"] is None
