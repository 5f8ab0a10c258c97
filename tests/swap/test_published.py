"""The presets against the published equations, written out here in plain Python."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from swap_ensemble import Campaign, Config
from swap_ensemble.errors import InputError
from swap_ensemble.swap.information import information
from tests.crowds import by_id, table, trained

GOLDS = pd.Series({0: 1, 1: 1, 2: 1, 3: 0, 4: 0, 5: 0})
streams = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 4), st.integers(0, 1)), min_size=1)


def by_hand(rows, *, g, limit, hard=()):
    right, seen, evidence = defaultdict(int), defaultdict(int), defaultdict(float)
    views = set()
    for subject, who, vote in rows:
        if (subject, who) in views:
            continue
        views.add((subject, who))
        pd_, pl = (
            np.clip((right[who, truth] + g) / (seen[who, truth] + 2 * g), 1 - limit, limit)
            for truth in (0, 1)
        )
        evidence[subject] += math.log(pl / (1 - pd_) if vote else (1 - pl) / pd_)
        if subject in GOLDS and (vote or subject not in hard):
            seen[who, GOLDS[subject]] += 1
            right[who, GOLDS[subject]] += vote == GOLDS[subject]
    return pd.Series(evidence)


@pytest.mark.parametrize(
    ("preset", "prior", "rules"),
    [
        ("euclid-q1", 5e-4, {"g": 1, "limit": 1, "hard": [2]}),
        ("marshall-2016", 2e-4, {"g": 2, "limit": 0.99}),
    ],
)
@given(rows=streams)
def test_presets_follow_the_published_update(preset, prior, rules, rows):
    campaign = Campaign(Config.load(preset), golds=GOLDS, hard=[2])
    campaign.observe(table(rows))

    expected = by_hand(rows, **rules)
    assert_allclose(by_id(campaign).log_odds[expected.index], logit(prior) + expected, atol=1e-11)


def test_scores_match_kswap_on_real_votes(shared):
    folder = shared / "votes" / "proton_beam"
    golds = pd.read_csv(folder / "golds.csv", index_col=0).gold
    campaign = Campaign(Config.load("euclid-q1"), golds=golds)
    campaign.observe(pd.read_csv(folder / "votes.csv"))

    expected = pd.read_csv(folder / "kswap-scores.csv", index_col=0).score
    assert_allclose(by_id(campaign).score[expected.index], expected, rtol=1e-6)


def test_thirty_yes_then_fifteen_no_is_not_capped():
    campaign = trained(Config.load("euclid-q1"), volunteers=45, golds_each=8)  # PL = PD = 0.9
    campaign.observe(table((1, who, who < 30) for who in range(45)))

    assert_allclose(by_id(campaign).log_odds[1], logit(5e-4) + 15 * math.log(9))


def test_a_thousand_votes_neither_overflow_nor_lose_precision():
    campaign = trained(Config.load("euclid-q1"), volunteers=1000, golds_each=8)
    campaign.observe(table((1, who, who < 600) for who in range(1000)))

    assert_allclose(by_id(campaign).evidence[1], 200 * math.log(9))


def test_marshall_clips_skill():
    campaign = trained(Config.load("marshall-2016"), volunteers=1, golds_each=500)
    campaign.observe(table([(1, 0, 1)]))

    assert_allclose(by_id(campaign).evidence[1], math.log(99))


def test_contribution_is_skill_summed_over_test_subjects():
    campaign = trained(Config.load("euclid-q1"), volunteers=1, golds_each=8)
    campaign.observe(table((subject, 0, 0) for subject in range(3)))

    bits = 1 + 0.9 * math.log2(0.9) + 0.1 * math.log2(0.1)
    row = campaign.volunteers().iloc[0]
    assert (row.effort, row.experience) == (3, 16)
    assert_allclose([row.p_lens, row.skill_bits, row.contribution], [0.9, bits, 3 * bits])


@given(*[st.floats(0.01, 0.99)] * 3)
def test_information_is_the_mutual_information_of_vote_and_truth(pl, pd_, p):
    joint = np.array([[p * pl, p * (1 - pl)], [(1 - p) * (1 - pd_), (1 - p) * pd_]])
    expected = np.sum(joint * np.log2(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0))))

    assert_allclose(information(np.array(pl), np.array(pd_), p), expected, atol=1e-12)


@pytest.mark.parametrize("model", ["online", "offline"])
def test_published_swap_refuses_to_report_without_golds(model):
    campaign = Campaign(Config.load("euclid-q1").updated(crowd={"model": model}))
    campaign.observe(table([(1, 1, 1)]))

    with pytest.raises(InputError, match="No vote is on a gold"):
        campaign.results()


def test_offline_swap_reaches_the_fixed_point_of_plain_em():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    yes = rng.random((200, 6)) < np.where(truth[:, None], 0.8, 0.15)
    known = np.arange(200) < 30
    config = Config.load("euclid-q1").updated(crowd={"model": "offline", "prior": 0.3})
    campaign = Campaign(config, golds=pd.Series(truth[known]))
    campaign.observe(table((s, v, yes[s, v]) for s in range(200) for v in range(6)))

    prob = np.where(known, truth, 0.3)
    for _ in range(500):
        pl = (prob @ yes + 1) / (prob.sum() + 2)
        pd_ = ((1 - prob) @ ~yes + 1) / ((1 - prob).sum() + 2)
        evidence = yes @ np.log(pl / (1 - pd_)) + ~yes @ np.log((1 - pl) / pd_)
        prob = np.where(known, truth, expit(logit(0.3) + evidence))
    assert_allclose(campaign.results().subjects.evidence, evidence, atol=1e-4)
