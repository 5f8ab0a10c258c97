import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from swap_ensemble import publishing
from swap_ensemble.ensemble.counts import N_BANDS, N_DRAWS, CountErrors
from swap_ensemble.errors import InputError
from swap_ensemble.publishing.basis import Basis
from swap_ensemble.publishing.known import grades_by_object
from swap_ensemble.publishing.objects import with_twins
from swap_ensemble.publishing.recovery import voted_sims

NO_ERRORS = CountErrors(np.ones((N_DRAWS, N_BANDS)), np.ones(N_BANDS), 0.0)


def test_the_twin_of_which_most_is_known_stands_for_the_object():
    ranking = pd.DataFrame(
        {
            "prob": [0.6, 0.01, 0.9, 0.3, 0.5, 0.4, 0.2],
            "n_votes": [0, 8, 5, 2, 0, 0, 0],
            "is_lens": [np.nan, np.nan, np.nan, 1, np.nan, np.nan, np.nan],
            "ra": [1.111, 1.111, 2.222, 2.222, 3.333, 3.333, 4.444],
            "dec": 0.0,
        },
        index=[*"abcdefe"],
    )
    for rows in (ranking, ranking[::-1]):
        objects = publishing.one_row_each(rows)
        assert list(objects["twin_ids"].items()) == [("e", "f"), ("d", "c"), ("b", "a")]


def test_the_subjects_of_a_twin_show_the_object_that_stands_for_it():
    ranking = pd.DataFrame(
        {"prob": [0.9, 0.8, 0.7], "ra": 1.111, "dec": 0.0}, ["J 1", "J 2", "J 3"]
    )
    shown = pd.Series({10: "J 3", 11: "J 1", 12: "J 9"})
    assert with_twins(shown, publishing.one_row_each(ranking)).to_dict() == {10: "J 1", 11: "J 1"}


def test_a_cut_counts_grades_in_place_of_probabilities_and_keeps_ties_whole():
    objects = pd.DataFrame({"prob": [0.9, 0.8, 0.5, 0.5, 0.1], "is_lens": [0, 1, None, None, 1]})
    cut = publishing.choose_cut(objects, completeness=0.4)
    assert (cut.threshold, cut.n_objects, cut.purity.best) == (0.5, 4, 0.5)
    assert cut.completeness.best == pytest.approx(2 / 3)
    assert publishing.choose_cut(objects, purity=0.6).n_objects == 5
    with pytest.raises(InputError, match=r"best is 60\.0%"):
        publishing.choose_cut(objects, purity=0.7)


def test_the_intervals_of_a_cut_cover_nine_surveys_in_ten():
    rng = np.random.default_rng(0)
    prob = rng.beta(0.1, 2, 5000)
    cut = publishing.choose_cut(pd.DataFrame({"prob": prob}), purity=0.5, errors=NO_ERRORS)
    lenses, kept = rng.random((400, prob.size)) < prob, prob >= cut.threshold
    found = lenses[:, kept].sum(axis=1)

    assert kept.sum() == cut.n_objects
    for share, true in (
        (cut.purity, found / kept.sum()),
        (cut.completeness, found / lenses.sum(1)),
    ):
        assert share.best == pytest.approx(true.mean(), abs=0.005)
        assert 0.85 < np.mean((share.low <= true) & (true <= share.high)) < 0.96


def test_the_chances_of_graded_objects_err_together():
    chances = {"prob": 0.5, "prob_graded": 0.9, "graded_prob_low": 0.8, "graded_prob_high": 0.93}
    objects = pd.DataFrame(chances, range(10_000))
    cut = publishing.choose_cut(objects, min_prob=0.5, errors=NO_ERRORS)
    assert cut.purity == pytest.approx((0.9, 0.8, 0.93), abs=0.015)  # From 400 draws.


def test_a_stages_ranges_are_those_of_its_own_counts_for_the_confirmed():
    objects = pd.DataFrame({"prob": 0.9, "prob_graded": 0.9, "is_lens": 1}, range(100))
    funnel = {"expected_lenses_confirmed": [80, 90, 96], "expected_lenses_missed": [10, 30, 90]}
    basis = Basis(False, summary={"score_counts": "lenses", "funnel": funnel | {"looks": 300}})
    cut, _ = basis.cut(objects, min_prob=0.5)

    assert cut.purity == pytest.approx((0.9, 0.8, 0.96))
    assert cut.completeness == pytest.approx((90 / 120, 90 / 180, 90 / 100), abs=0.005)


def test_the_selection_function_finds_a_step_with_wilsons_band():
    radius = pd.Series(np.linspace(0.02, 2, 100))
    sims = pd.DataFrame({"recovered": radius > 0.8, "n_votes": 4, "n_yes": 1})
    shape = pd.Series(["ring"] * 60 + [None] * 40)
    table = publishing.selection_function(sims, pd.DataFrame({"radius": radius, "shape": shape}))

    assert table["n_sims"].tolist() == [25, 25, 25, 25, 40, 60]
    assert table["n_recovered"].tolist() == [0, 10, 25, 25, 40, 20]
    assert table["kind"].dropna().tolist() == ["(not given)", "ring"]
    band = binomtest(10, 25).proportion_ci(0.9, "wilson")
    assert table.loc[1, ["share_low", "share_high"]].tolist() == pytest.approx(band)


def test_a_stray_click_and_a_busy_marker_do_not_move_the_position():
    marks = pd.DataFrame(
        [(1, "a", 97, 50), (1, "b", 100, 50), (1, "c", 104, 50), (1, "d", 99, 50), (2, "a", 5, 6)]
        + [(1, "e", 400, 50)] * 9,
        columns=["subject_id", "volunteer_id", "x", "y"],
    )
    places = publishing.mark_positions(marks)
    assert places.loc[1].tolist() == [100, 50, 3, 5]
    assert np.isnan(places.loc[2, "mark_scatter"])


def test_credit_goes_to_accounts_that_are_not_banned_and_to_first_views():
    volunteers = pd.DataFrame(
        {
            "volunteer_id": ["1", "2", "3", "session"],
            "contribution": [1.0, 5, 9, 7],
            "n_votes": 3,
            "flag": [None, None, "banned", None],
        }
    )
    credits = publishing.credit_list(volunteers, pd.Series({1: "ann", 2: "bo", 3: "cy"}))
    votes = pd.DataFrame({"volunteer_id": ["session", "3", "2", "2", "1"], "vote": [1, 1, 0, 1, 1]})
    finders = publishing.first_finders(votes.assign(object_id=7), credits)

    assert credits["user_name"].tolist() == ["bo", "ann"]
    assert finders.to_numpy().tolist() == [[7, 1, 2, "ann"]]


def test_an_objects_mark_is_on_the_subject_that_most_volunteers_marked():
    votes = pd.DataFrame({"subject_id": [1, 2, 2], "volunteer_id": [7, 8, 9], "object_id": "a"})
    marks = pd.DataFrame({"x": [300.0, 10, 20], "y": 0.0})
    mark = publishing.marks_by_object(marks, votes).loc["a"]
    assert (mark["mark_subject_id"], mark["mark_x"], mark["n_markers"]) == (2, 15, 2)


def test_an_object_takes_the_best_grade_of_the_subjects_that_were_pooled():
    tests = pd.DataFrame({"object_id": [100, 200], "other_subject_ids": ["3 4", None]}, [1, 2])
    grades = pd.DataFrame({"grade": [*"CAX"], "is_lens": [0, 1, 0]}, [1, 4, 2])
    assert grades_by_object(grades, tests)["grade"].to_dict() == {100: "A", 200: "X"}


def test_a_sim_that_nobody_saw_is_not_counted_as_missed():
    subjects = pd.DataFrame({"gold": [1, 1, 0], "n_votes": [3, 0, 3], "evidence": [2.0, 0, -1]})
    assert voted_sims(subjects)["recovered"].tolist() == [True]
