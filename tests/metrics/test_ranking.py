import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from swap_ensemble.errors import InputError
from swap_ensemble.metrics import Curve, log_loss

rows = st.lists(
    st.tuples(st.integers(0, 1), st.integers(-3, 3), st.integers(1, 5)), max_size=30
).map(lambda drawn: np.array([(1, 0, 1), (0, 1, 2), *drawn]).T)


@given(rows)
def test_tied_and_weighted_summaries_match_scikit_learn(table):
    truth, score, weights = table
    curve = Curve.of(truth, score, weights)
    prob = (score + 3) / 6

    assert curve.average_precision == pytest.approx(
        peer.average_precision_score(truth, score, sample_weight=weights)
    )
    assert curve.roc_auc == pytest.approx(peer.roc_auc_score(truth, score, sample_weight=weights))
    assert log_loss(truth, prob, weights) == pytest.approx(
        peer.log_loss(truth, prob, sample_weight=weights)
    )


@given(rows, st.sampled_from([0.1, 0.5, 0.9]))
def test_completeness_at_a_purity_is_the_best_of_scikit_learns_cuts(table, purity):
    truth, score, _ = table
    precision, recall, _ = peer.precision_recall_curve(truth, score)

    assert Curve.of(truth, score).completeness_at(purity) == pytest.approx(
        recall[precision >= purity].max()
    )


@given(rows)
def test_a_weight_stands_for_that_many_copies(table):
    truth, score, weights = table
    weighted = Curve.of(truth, score, weights)
    copied = Curve.of(np.repeat(truth, weights), np.repeat(score, weights))

    assert weighted.p50 == pytest.approx(copied.p50)
    assert weighted.lenses_in_top(3) == pytest.approx(copied.lenses_in_top(3))


def test_p50_is_read_at_the_first_cut_with_half_of_the_lenses():
    curve = Curve.of([0, 1, 0, 0, 1, 1, 0], [7, 6, 5, 4, 3, 2, 1])

    assert curve.p50 == pytest.approx(2 / 5)
    assert curve.false_positives_at(0.5) == 3


def test_a_constant_score_has_the_purity_of_the_survey_in_any_row_order():
    curve = Curve.of([1, 1] + [0] * 18, np.zeros(20))

    assert curve.p50 == pytest.approx(0.1)
    assert curve.false_positives_at(0.5) == pytest.approx(9)
    assert curve.lenses_in_top(5) == pytest.approx(0.5)


def test_unscored_subjects_rank_last():
    assert Curve.of([1, 0, 1], [np.nan, -5, np.inf]).false_positives_at(1) == 1


def test_a_ranking_without_lenses_is_refused():
    with pytest.raises(InputError, match="none of its 2 subjects"):
        Curve.of([0, 0], [1, 2])


def test_the_grouped_bootstrap_scatters_as_resampling_rows_does():
    rng = np.random.default_rng(0)
    truth = rng.random(3000) < 0.05
    score = rng.normal(2 * truth)
    curve = Curve.of(truth, score)

    grouped = [curve.resampled(rng).average_precision for _ in range(400)]
    by_row = [
        Curve.of(truth[drawn], score[drawn]).average_precision
        for drawn in rng.integers(3000, size=(400, 3000))
    ]

    assert np.std(grouped) == pytest.approx(np.std(by_row), rel=0.15)
    assert np.mean(grouped) == pytest.approx(np.mean(by_row), abs=0.01)
