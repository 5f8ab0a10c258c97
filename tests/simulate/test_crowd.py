import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.errors import InputError
from swap_ensemble.simulate.crowd import HOSTILE, simulate_crowd
from swap_ensemble.simulate.settings import CrowdSettings, World

BLANK, OBVIOUS = -50.0, 50.0


@pytest.fixture(scope="module")
def crowd():
    return simulate_crowd(CrowdSettings(hostile=0.1), seed=1)


def answers(crowd, appearance):
    """Every turn, with the volunteer's kind and their vote on a subject of that appearance."""
    turns = crowd.turns.join(crowd.volunteers, on="person")
    return turns.assign(vote=crowd.vote(slice(None), np.array(appearance)))


def test_effort_is_heavy_tailed(crowd):
    effort = crowd.volunteers["effort"]
    assert effort.sum() == 800_000
    assert 25 <= effort.median() <= 35
    assert effort.nlargest(10).sum() > 0.35 * 800_000


@pytest.mark.parametrize(
    ("kind", "on_blank", "on_obvious"),
    [
        ("steady", 0.01, 0.99),
        ("careless", 0.25, 0.75),
        ("yes-to-all", 1, 1),
        ("no-to-all", 0, 0),
        ("random", 0.5, 0.5),
        ("contrary", 0.99, 0.01),
    ],
)
def test_each_kind_says_yes_at_its_own_rate(crowd, kind, on_blank, on_obvious):
    turns = np.flatnonzero(crowd.volunteers["kind"].eq(kind)[crowd.turns["person"]])
    assert crowd.vote(turns, BLANK).mean() == pytest.approx(on_blank, abs=0.03)
    assert crowd.vote(turns, OBVIOUS).mean() == pytest.approx(on_obvious, abs=0.03)


def test_a_turned_volunteer_is_good_for_half_of_their_turns(crowd):
    turned = answers(crowd, OBVIOUS).query("kind == 'turned'")
    assert turned.query("n_seen < effort / 2")["vote"].mean() > 0.95
    assert turned.query("n_seen >= effort / 2")["vote"].mean() < 0.05


def test_improving_volunteers_raise_fewer_false_alarms_with_practice(crowd):
    turns = answers(crowd, 0.0).query("kind == 'improving'")
    assert (
        turns.query("n_seen < 20")["vote"].mean() > 2 * turns.query("n_seen > 300")["vote"].mean()
    )


def test_a_hostile_tenth_includes_a_tenth_of_the_keenest(crowd):
    hostile = crowd.volunteers["kind"].isin(HOSTILE)
    assert hostile.sum() == pytest.approx(100, abs=2)
    assert hostile[:50].sum() == pytest.approx(5, abs=1)


def test_an_anonymous_volunteer_has_a_new_id_in_each_session(crowd):
    anonymous = crowd.turns.query("volunteer_id < 0")
    assert not crowd.volunteers["logged_in"][anonymous["person"].unique()].any()
    assert anonymous["volunteer_id"].nunique() == anonymous["session"].nunique()
    assert anonymous["session"].nunique() > anonymous["person"].nunique()


@given(st.integers(1, 60), st.integers(1, 500), st.integers(0, 1000))
def test_any_crowd_offers_its_votes_in_order_of_time(volunteers, votes, seed):
    turns = simulate_crowd(CrowdSettings(volunteers=volunteers, votes=votes), seed=seed).turns
    assert len(turns) == votes
    assert turns["seconds"].is_monotonic_increasing


def test_a_world_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "world.toml").write_text("lag = 50\n[crowd]\nhostile = 0.1\nnoise = 2\n")
    assert World.load(tmp_path / "world.toml") == World(
        lag=50, crowd=CrowdSettings(hostile=0.1, noise=2.0)
    )


@pytest.mark.parametrize(
    ("text", "fault"),
    [("[crowd]\nhostile = 0.9", "add up to 1"), ("[sky]\nstars = 3", "sky.stars"), ("[", "TOML")],
)
def test_a_bad_world_file_is_refused_with_its_fault(tmp_path, text, fault):
    (tmp_path / "world.toml").write_text(text)
    with pytest.raises(InputError, match=fault):
        World.load(tmp_path / "world.toml")
