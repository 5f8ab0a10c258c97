import itertools
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from swap_ensemble import Campaign, Config
from swap_ensemble.errors import InputError
from tests.crowds import GOLDS, by_id, random_votes, table, trained

VOTES, TRUTH = random_votes(0, votes=4000)
PRIORS = pd.Series(np.random.default_rng(0).beta(0.5, 10, 2500))


def assert_same_state(one, other):
    assert_frame_equal(one.subjects(), other.subjects(), check_exact=True)
    assert_frame_equal(one.volunteers(), other.volunteers(), check_exact=True)
    assert_array_equal(one.queue(), other.queue())


def started(preset):
    return Campaign(Config.load(preset), priors=PRIORS, golds=GOLDS, budget=6000, banned=[3])


@cache
def in_one_batch(preset):
    return (campaign := started(preset)), campaign.observe(VOTES)


@pytest.mark.parametrize("preset", [None, "euclid-q1"])
@settings(max_examples=8)
@given(cuts=st.lists(st.integers(0, len(VOTES)), max_size=12))
def test_one_batch_equals_any_split(preset, cuts):
    (whole, decisions), split = in_one_batch(preset), started(preset)
    edges = [0, *sorted(cuts), len(VOTES)]

    parts = [split.observe(VOTES[start:stop]) for start, stop in itertools.pairwise(edges)]

    assert_same_state(whole, split)
    for name, column in decisions.items():
        assert_array_equal(column, np.concatenate([part[name] for part in parts]))


def test_a_second_run_of_the_same_votes_changes_nothing():
    once, twice = (Campaign(golds=GOLDS, priors=PRIORS, budget=6000) for _ in range(2))
    once.observe(VOTES)
    twice.observe(VOTES)

    assert twice.observe(VOTES.assign(vote=1 - VOTES.vote))["action"].size == 0
    assert_same_state(once, twice)


def test_decisions_add_up_to_the_retired_subjects():
    campaign = Campaign(golds=GOLDS, priors=PRIORS, budget=6000)
    last = pd.DataFrame(campaign.observe(VOTES)).groupby("subject_id").action.last()

    assert set(last.index[last == "retire"]) == set(campaign.retired().index) != set()


def test_a_ban_equals_never_having_had_their_votes_and_can_be_lifted():
    banned, without, plain = (Campaign(golds=GOLDS) for _ in range(3))
    banned.observe(VOTES)
    plain.observe(VOTES)
    without.observe(VOTES[VOTES.volunteer_id != 7])

    banned.ban(7)
    assert_frame_equal(by_id(banned), by_id(without), check_like=True)
    assert banned.volunteers().set_index("volunteer_id").flag[7] == "banned"
    banned.update(banned=[])
    assert_same_state(banned, plain)


def test_golds_given_late_equal_golds_given_at_the_start():
    early, late = Campaign(golds=GOLDS), Campaign()
    early.observe(VOTES)
    late.add_golds(GOLDS[::-2])
    late.observe(VOTES)
    late.add_golds(GOLDS[::2])

    assert_same_state(early, late)


def test_evidence_is_kept_apart_from_the_prior():
    campaign = Campaign(priors=pd.Series({1: 0.3, 2: 1e-9, 3: np.nan}))
    campaign.observe(table([(1, 1, 1), (2, 2, 1)]))

    subjects = by_id(campaign)
    assert_allclose(subjects.prior[[1, 2, 3]], [0.3, 1e-9, 5e-4])
    assert_allclose(
        subjects.log_odds - subjects.evidence, np.log(subjects.prior / (1 - subjects.prior))
    )
    assert subjects.evidence[3] == 0


def test_votes_can_overrule_priors_of_zero_and_one():
    campaign = trained(volunteers=8, golds_each=10, priors=pd.Series({1: 0.0, 2: 1.0}))
    assert set(campaign.queue()) == {1, 2}
    campaign.observe(table((s, who, s == 1) for s in (1, 2) for who in range(8)))

    subjects = by_id(campaign).loc[[1, 2]]
    assert np.isfinite(subjects.log_odds).all()
    assert subjects.evidence[1] > 3 > -3 > subjects.evidence[2]


def test_the_history_adds_up_to_each_score():
    campaign = Campaign(golds=GOLDS)
    campaign.observe(VOTES)
    results = campaign.results()

    for fit, subjects in ((None, campaign.subjects()), (results, results.subjects)):
        last = campaign.history(results=fit).groupby("subject_id").log_odds.last()
        assert_allclose(last[subjects.subject_id], subjects.log_odds, atol=1e-9)


@pytest.mark.parametrize(
    "ids",
    [
        [-(2**63), 2**63 - 1, 2**63 - 2],
        [2**64 - 1, 2**64 - 2, 1],
        ["007", "7", "ASW0001"],
        ["-5", "5", "9" * 30],
    ],
)
def test_ids_come_back_as_they_were_given(ids):
    campaign = Campaign(priors=pd.Series([0.3, 0.2], index=ids[:2]))
    campaign.observe(table(zip(ids, ids, [1, 0, 1], strict=True)))

    assert campaign.subjects().subject_id.tolist() == ids
    assert campaign.volunteers().volunteer_id.tolist() == ids
    assert set(campaign.queue().tolist()) == set(ids)


def test_an_id_is_the_same_as_a_number_and_as_text():
    campaign = Campaign(priors=pd.Series({501: 0.1}), golds=pd.Series({"502": 1}))
    campaign.observe(table([("501", "9", 1), ("502", "9", 1)]))
    campaign.observe(table([(501, 9, 1), (502, 9, 1)]))

    assert campaign.subjects().n_votes.tolist() == [1, 1]
    assert campaign.summary()["votes_on_golds"] == 1


@pytest.mark.parametrize(
    ("votes", "cause"),
    [
        (table([(1, 1, 2)]), "0 or 1"),
        (table([(1, 1, None)]), "0 or 1"),
        (table([(1, None, 1)]), "volunteer_id is missing"),
        (table([(1.23e17, 1, 1)]), "loses digits"),
        (pd.DataFrame({"subject_id": [1]}), "lack"),
    ],
)
def test_unusable_votes_are_refused_and_change_nothing(votes, cause):
    campaign = Campaign()
    with pytest.raises(InputError, match=cause):
        campaign.observe(votes)

    assert campaign.subjects().empty
    assert campaign.volunteers().empty


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"priors": pd.Series({1: 1.5})}, "from 0 to 1"),
        ({"priors": pd.Series([0.1, 0.2], [1, 1])}, "conflicting priors"),
        ({"golds": pd.Series({1: "sim"})}, "0 or 1"),
        ({"budget": 0}, "positive number"),
    ],
)
def test_unusable_arguments_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Campaign(**arguments)
