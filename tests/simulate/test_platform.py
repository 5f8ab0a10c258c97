import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.errors import InputError
from swap_ensemble.simulate.platform import NOTHING, Platform, deal_votes, run_campaign
from swap_ensemble.simulate.sky import FIRST_SUBJECT_ID

FIRST, SECOND = FIRST_SUBJECT_ID + np.arange(8000).reshape(2, -1)


class Script:
    """A campaign that swaps its queue once it has heard 1,000 votes."""

    def __init__(self, before=FIRST, after=SECOND, chance=0.0):
        self.before, self.after, self.chance, self.heard = before, after, chance, []

    def observe(self, votes):
        self.heard.append(votes)

    def queue(self):
        return self.after if sum(map(len, self.heard)) >= 1000 else self.before

    def training_chance(self, n_seen):
        return np.where(n_seen < 5, 1.0, self.chance)


@pytest.mark.parametrize("lag", [100, 500])
def test_a_decision_takes_effect_one_lag_later(small_sky, small_crowd, lag):
    votes = run_campaign(Script(), small_sky, small_crowd, budget=3000, lag=lag).votes
    assert votes.index[votes["subject_id"].isin(FIRST)].max() in range(990 + lag, 1000 + lag)
    assert votes.index[votes["subject_id"].isin(SECOND)].min() in range(1000 + lag, 1010 + lag)


def test_the_campaign_hears_exactly_the_votes_of_the_run(small_sky, small_crowd):
    script = Script()
    run = run_campaign(script, small_sky, small_crowd, budget=1234)
    heard = pd.concat(script.heard)
    assert run.spent == len(heard) == 1234
    assert (heard.to_numpy() == run.votes[heard.columns].to_numpy()).all()


def test_only_logged_in_volunteers_follow_the_training_schedule(small_sky, small_crowd):
    votes = run_campaign(Script(chance=0.1), small_sky, small_crowd).votes.assign(
        gold=lambda votes: votes["subject_id"].isin(small_sky.golds.index),
        n_seen=small_crowd.turns["n_seen"],
    )
    assert votes.query("volunteer_id > 0 and n_seen < 5")["gold"].all()
    later = votes.query("volunteer_id > 0 and n_seen >= 5")
    assert later["gold"].mean() == pytest.approx(0.1, abs=0.015)
    anonymous = votes.query("volunteer_id < 0 and n_seen < 5")
    assert anonymous["gold"].mean() == pytest.approx(400 / 4400, abs=0.07)


def test_every_strategy_meets_the_same_volunteers_in_the_same_order(small_sky, small_crowd):
    one, other = (
        run_campaign(script, small_sky, small_crowd, budget=2000).votes
        for script in (Script(), Script(SECOND, FIRST, chance=0.3))
    )
    assert one["volunteer_id"].equals(other["volunteer_id"])


def test_the_run_ends_when_the_platform_has_an_empty_queue(small_sky, small_crowd):
    assert run_campaign(Script(after=[]), small_sky, small_crowd).spent == 1500


def test_a_small_queue_starves_keen_volunteers_and_still_costs_their_turns(small_sky, small_crowd):
    run = run_campaign(Script(FIRST[:20], FIRST[:20]), small_sky, small_crowd)
    assert run.starved > run.spent - len(run.votes) > 0
    assert run.spent == 10_000


@given(st.integers(1, 400), st.integers(1, 20), st.floats(0, 1), st.integers(0, 99))
def test_a_logged_in_volunteer_sees_everything_once_before_nothing(n_queue, n_golds, chance, seed):
    total = n_queue + n_golds
    platform = Platform(np.arange(n_queue, total), np.random.default_rng(seed))
    shown = platform.show(np.ones(total + 2, int), np.arange(n_queue), np.full(total + 2, chance))
    assert sorted(shown[:total]) == list(range(total))
    assert shown[total:].tolist() == [NOTHING, NOTHING]


def test_dealt_votes_give_each_subject_its_number(small_sky, small_crowd):
    counts = deal_votes(small_sky, small_crowd, FIRST[:100], votes_each=7)["subject_id"]
    assert (counts.value_counts()[FIRST[:100]] == 7).all()
    assert counts.isin(small_sky.golds.index).sum() == 70


def test_a_budget_beyond_the_crowd_is_refused(small_sky, small_crowd):
    with pytest.raises(InputError, match="offers 10,000"):
        run_campaign(Script(), small_sky, small_crowd, budget=10_001)
