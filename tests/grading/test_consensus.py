import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from swap_ensemble.errors import InputError
from swap_ensemble.grading import consensus
from swap_ensemble.grading.scale import GRADES
from swap_ensemble.simulate.experts import mean_grades, simulate_experts
from swap_ensemble.simulate.settings import ExpertSettings

WORTH = np.random.default_rng(0).integers(4, size=600)
TRUTH = pd.Series(np.array(GRADES)[WORTH])


def table(answers, column="grade"):
    """Votes from an array of shape (n_graders, n_subjects)."""
    wide = pd.DataFrame(answers).rename_axis(index="volunteer_id", columns="subject_id")
    return wide.stack().rename(column).reset_index()


def panel(bias, noise, slope=1):
    seen = 1.5 + np.c_[slope] * (WORTH - 1.5) + np.c_[bias]
    seen = seen + np.c_[noise] * np.random.default_rng(1).normal(size=(len(noise), WORTH.size))
    return table(np.array(GRADES)[np.rint(seen).clip(0, 3).astype(int)])


def test_half_the_votes_match_the_mean_of_ten():
    offered = simulate_experts(TRUTH, ExpertSettings(experts=20, shared=0), seed=0)
    turn, allowed = offered.groupby("subject_id").cumcount(), pd.Series(2, TRUTH.index)
    for _ in range(8):
        subjects = consensus(offered[turn < offered["subject_id"].map(allowed)]).subjects
        allowed += subjects["another_look"]
    assert subjects["n_votes"].mean() <= 5
    assert (subjects["grade"] == TRUTH).mean() >= (mean_grades(offered) == TRUTH).mean()


def test_each_graders_bias_and_reliability_are_learnt():
    votes = panel(bias=[-0.7, 0, 0, 0.7, 0], noise=[0.4, 0.2, 0.4, 0.4, 1.5])
    graders = consensus(votes).graders
    given = votes["grade"].map(GRADES.index) - WORTH[votes["subject_id"]]
    errors = given.groupby(votes["volunteer_id"])
    assert_allclose(graders["bias"], errors.mean(), atol=0.08)
    assert_allclose(graders["noise"], errors.std(), atol=0.1)
    assert (graders["skill_bits"].idxmax(), graders["skill_bits"].idxmin()) == (1, 4)


def test_blind_and_contrary_graders_do_no_harm():
    votes = panel(bias=0, noise=[0.4, 0.4, 0.4, 1, 0.4], slope=[1, 1, 1, 0, -1])
    subjects = consensus(votes).subjects
    assert (subjects["grade"] == TRUTH).mean() > 0.88 > 0.6 > (mean_grades(votes) == TRUTH).mean()


def test_a_reference_set_puts_a_generous_crowd_on_the_experts_scale():
    votes = panel(bias=0.8, noise=[0.5] * 8)
    alone, taught = (consensus(votes, known).subjects[100:] for known in (None, TRUTH[:100]))
    assert (alone["grade"] == TRUTH[100:]).mean() < 0.7
    assert (taught["grade"] == TRUTH[100:]).mean() > 0.85
    assert taught["p_lens"].sum() == pytest.approx((WORTH[100:] >= 2).sum(), rel=0.08)


def test_the_reference_stands_against_the_votes():
    subjects = consensus(table([["A", "X"], ["A", "X"]]), pd.Series({0: "C"})).subjects
    assert subjects.loc[0, ["grade", "p_C", "another_look"]].tolist() == ["C", 1, False]


def test_probabilities_are_calibrated_and_doubt_is_flagged():
    subjects = consensus(panel(bias=0, noise=[0.4, 0.6, 0.8])).subjects
    right = subjects["grade"] == TRUTH
    sure = subjects[[f"p_{grade}" for grade in GRADES]].max(axis=1)
    assert sure.mean() == pytest.approx(right.mean(), abs=0.08)
    assert right[~subjects["another_look"]].mean() > 0.9 > right[subjects["another_look"]].mean()


@pytest.mark.parametrize("shared", [0, 0.6])
def test_probabilities_hold_whether_or_not_graders_share_their_errors(shared):
    votes = simulate_experts(TRUTH, ExpertSettings(experts=20, shared=shared), seed=0)
    subjects = consensus(votes).subjects
    stated = np.choose(subjects["grade"].map(GRADES.index), [subjects[f"p_{g}"] for g in GRADES])
    lenses = subjects["p_lens"] > 0.5
    assert stated.mean() == pytest.approx((subjects["grade"] == TRUTH).mean(), abs=0.08)
    assert subjects["p_lens"][lenses].mean() == pytest.approx(np.mean(WORTH[lenses] >= 2), abs=0.05)


@pytest.mark.parametrize("column", ["grade", "answer"])
def test_a_reference_set_shows_how_often_everyone_is_deceived(column):
    truth = pd.Series(["X", "A"] * 300)
    appears = np.where(np.arange(600) % 5 == 0, truth[::-1], truth)
    subjects = consensus(table([appears] * 5, column), truth[:200]).subjects[200:]
    assert subjects["p_A"][appears[200:] == "A"].mean() == pytest.approx(0.8, abs=0.05)


def test_a_reference_set_shows_a_crowd_that_says_yes_too_often():
    truth = pd.Series(["no", "no", "no", "yes"] * 200)
    appears = np.array(["no", "no", "yes", "yes"] * 200)
    subjects = consensus(table([appears] * 3, "answer"), truth[:400]).subjects[400:]
    assert subjects["p_yes"].sum() == pytest.approx(100, rel=0.07)


def test_unordered_votes_count_for_less_where_some_subjects_are_hard_for_all():
    rng = np.random.default_rng(0)
    truth, ease = rng.integers(2, size=1000), rng.beta(4, 1.2, size=1000)
    answers = np.where(rng.random((15, 1000)) < ease, truth, 1 - truth)
    subjects = consensus(table(answers, "answer")).subjects
    stated = subjects[["p_0", "p_1"]].max(axis=1)
    assert stated.mean() == pytest.approx((subjects["answer"] == truth).mean(), abs=0.06)


def test_a_crowd_that_often_disagrees_is_not_trusted_when_it_agrees():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=500)

    def surest(accuracy):
        answers = np.where(rng.random((25, 500)) < accuracy, truth, 1 - truth)
        return consensus(table(answers, "answer")).subjects["p_1"].max()

    # Half of a grader's errors are taken to be everyone's.
    assert_allclose([surest(0.98), surest(0.8)], [0.99, 0.9], atol=0.015)


def test_few_votes_do_not_let_one_answer_swallow_the_other(shared):
    votes, truth = (pd.read_csv(shared / f"votes/rte/{name}.csv") for name in ("votes", "truth"))
    three = votes.sample(frac=1, random_state=1).groupby("subject_id").head(3)
    subjects = consensus(three.rename(columns={"vote": "answer"})).subjects.merge(truth)
    assert (subjects["answer"] == subjects["truth"]).mean() > 0.8


def test_unordered_answers_beat_the_majority():
    rng = np.random.default_rng(0)
    kinds = np.array(["ring", "spiral", "merger", "star", "arc"])
    truth = rng.integers(5, size=600)
    knows = rng.random((6, 600)) < np.c_[[0.9, 0.8, 0.3, 0.3, 0.1, 0]]
    answers = kinds[np.where(knows, truth, rng.integers(5, size=knows.shape))]
    subjects = consensus(table(answers, "answer")).subjects
    ours, plain = ((subjects[name] == kinds[truth]).mean() for name in ("answer", "majority"))
    assert ours > max(plain + 0.05, 0.92)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from(GRADES)), min_size=1)
)
def test_any_votes_give_probabilities_and_repeats_change_nothing(rows):
    votes = pd.DataFrame(rows, columns=["subject_id", "volunteer_id", "grade"])
    subjects = consensus(votes).subjects
    assert_allclose(subjects[[f"p_{grade}" for grade in GRADES]].sum(axis=1), 1)
    assert (subjects["grade"].isin(["A", "B"]) == (subjects["p_lens"] >= 0.5)).all()
    assert subjects["another_look"][subjects["n_votes"] == 1].all()
    assert consensus(pd.concat([votes, votes.assign(grade="A")])).subjects.equals(subjects)


@pytest.mark.parametrize(
    ("votes", "message"),
    [(table([["A", "D"]]), "'D' is not a grade"), (table([range(50)], "answer"), "50 different")],
)
def test_unusable_answers_are_explained(votes, message):
    with pytest.raises(InputError, match=message):
        consensus(votes)
