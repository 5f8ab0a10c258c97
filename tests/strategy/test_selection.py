import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, rel_entr

from swap_ensemble.ensemble.counts import N_BANDS, CountErrors
from swap_ensemble.strategy import lists, selection
from swap_ensemble.strategy.consensus import Consensus
from swap_ensemble.strategy.shortlist import Shortlist


def catalogue(n=2000, decimals=6):
    rng = np.random.default_rng(0)
    log_odds, a, b = rng.normal(-3, 2, (3, n)).round(decimals)
    columns = {"log_odds": log_odds, "prob": expit(log_odds), "score_a": a, "score_b": b}
    return pd.DataFrame({"subject_id": rng.permutation(n), **columns})


def draw(rows, strata, seed=0, n_parts=1):
    shortlist = Shortlist(strata, seed)
    for k in range(n_parts):
        part = rows.iloc[k::n_parts]
        shortlist.add(shortlist.sieve(part), len(part))
    return shortlist.draw()


def test_volunteers_get_the_top_and_a_random_share_of_the_rest():
    rows = catalogue()

    listed = draw(rows, selection.top_of_ensemble(100, random_share=0.2))

    top, random = listed[:80], listed[80:]
    assert top["subject_id"].tolist() == rows.nlargest(80, "prob")["subject_id"].tolist()
    assert set(zip(top["reason"], top["inclusion_prob"], strict=True)) == {("top", 1)}
    assert random["reason"].tolist() == ["random"] * 20
    assert set(random["inclusion_prob"]) == {20 / 1920}
    assert listed["subject_id"].is_unique


@given(count=st.integers(1, 400), n_parts=st.integers(2, 6), seed=st.integers(0, 9))
def test_a_list_does_not_depend_on_how_tied_rows_are_ordered_or_split(count, n_parts, seed):
    rows = catalogue(300, decimals=0)
    strata = Consensus.of(rows[["score_a", "score_b"]], np.ones(300)).pilot(count)

    whole, split = draw(rows, strata, seed), draw(rows[::-1], strata, seed, n_parts)

    pd.testing.assert_frame_equal(whole, split)
    assert whole["subject_id"].nunique() == len(whole) == min(count, 300)


def test_a_count_beyond_the_catalogue_lists_everything_with_certainty():
    listed = draw(catalogue(50), selection.top_of_ensemble(52, random_share=0.2))

    assert len(listed) == 50
    assert (listed["inclusion_prob"] == 1).all()


@pytest.mark.parametrize("kind", ["pilot", "experts"])
def test_weighting_a_list_by_its_inclusion_probabilities_gives_unbiased_totals(kind):
    rows = catalogue()
    table = rows[["subject_id", "score_a", "score_b"]] if kind == "pilot" else rows
    drawn = [getattr(lists, kind)(table, 300, seed=seed) for seed in range(40)]
    value = rows.set_index("subject_id").eval("exp(score_a / 4)" if kind == "pilot" else "prob")

    totals = [value[each["subject_id"]].to_numpy() @ (1 / each["inclusion_prob"]) for each in drawn]

    assert np.mean(totals) == pytest.approx(value.sum(), rel=0.04)
    assert all((each["inclusion_prob"] < 1).sum() >= 25 for each in drawn)


def test_fluxes_and_columns_that_agree_with_no_network_get_no_places():
    rng = np.random.default_rng(0)
    shared, noise = rng.normal(size=5000), rng.normal(size=(4, 5000))
    scores = pd.DataFrame({"net": expit(shared + noise[0]), "logit": shared + noise[1]})

    listed = lists.pilot(scores.assign(FLUX_VIS=shared, npix=np.exp(noise[2])), 200)

    assert listed["subject_id"].tolist() == lists.pilot(scores, 200)["subject_id"].tolist()
    assert {"top of net", "top of logit"} <= set(listed["reason"])


def test_volunteers_get_from_raw_scores_what_any_network_likes_best():
    scores = pd.DataFrame({"a": np.arange(100.0), "b": np.roll(np.arange(100.0), 50)})

    listed = lists.volunteers(scores, 4, random_share=0)

    assert set(listed["subject_id"]) == {48, 49, 98, 99}


def test_the_q1_list_takes_each_network_in_turn_and_those_past_the_crowd_cut():
    rows = pd.DataFrame(
        {
            "subject_id": [1, 2, 3, 4, 5, 6],
            "score_a": [9, 8, 7, 0, 0, 0],
            "score_b": [9, 0, 0, 8, 0, np.nan],
            selection.CROWD: [1, 1e-9, np.nan, np.nan, 1e-5, 2e-5],
        }
    )

    listed = draw(rows, selection.top_of_each(4, 0, ["a", "b"], crowd_cut=1e-5))

    assert listed["subject_id"].tolist() == [1, 2, 6, 3]
    assert listed["reason"].tolist() == ["top of a", "top of a", "crowd cut", "top of a"]


def test_the_most_informative_subjects_are_those_nearest_even_odds():
    rows = catalogue()

    listed = draw(rows, selection.training(30, against_networks=False))

    nearest = rows["subject_id"][(rows["prob"] - 0.5).abs().nsmallest(10).index]
    assert listed.query("reason == 'uncertain'")["subject_id"].tolist() == nearest.tolist()


def test_the_networks_are_most_wrong_where_the_divergence_is_greatest():
    rows = catalogue().rename(columns={"score_a": selection.NETWORKS})
    p, q = rows["prob"], expit(rows[selection.NETWORKS])
    worst = rows["subject_id"][(rel_entr(p, q) + rel_entr(1 - p, 1 - q)).nlargest(10).index]

    listed = draw(rows, selection.training(30, against_networks=True))

    assert listed.query("reason == 'networks wrong'")["subject_id"].tolist() == worst.tolist()


def test_the_expected_yield_sums_probabilities_by_reason():
    listed = pd.DataFrame({"reason": ["top", "top", "random"], "log_odds": logit([0.5, 0.9, 0.1])})

    exact = CountErrors(np.ones((400, N_BANDS)), np.ones(N_BANDS), 0)

    yields = {why: lenses.best for why, lenses in lists.expected_yield(listed, exact).items()}

    assert yields == pytest.approx({"top": 1.4, "random": 0.1})
