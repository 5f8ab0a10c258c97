import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

from swap_ensemble import Config, Ensemble
from swap_ensemble.errors import InputError


@pytest.fixture
def known(world):
    known = world(1500, rate=0.1)
    known.scores.loc[1000:, "c"] = np.nan
    return known


def test_it_clones_and_cross_validates_in_a_pipeline(known, config):
    model = clone(Ensemble().set_params(config=config))
    assert model.get_params() == {"config": config, "columns": None}
    pipeline = make_pipeline(StandardScaler(), model)
    areas = cross_val_score(pipeline, known.scores, known.truth, cv=2, scoring="roc_auc")
    assert areas.min() > 0.95
    assert cross_val_score(model, known.scores, known.truth, cv=2).min() > 0.7


LABELS = "they label the classes 1 and 2, which we refuse, as it is how numeric grades look"
NAMES = "they call the truth y, and our arguments keep their released names"
EXCUSED = {
    LABELS: """estimators_dtypes sample_weights_pandas_series sample_weights_not_an_array
        sample_weights_shape sample_weights_not_overwritten classifier_data_not_an_array
        fit2d_1feature""",
    NAMES: "fit_score_takes_y n_features_in_after_fitting",
    "words do not say which class is the lens": "classifiers_classes",
    "predict gives probabilities, as released": "classifiers_train",
    "a weight adds subjects, and a repeated row adds a grade too": (
        "sample_weight_equivalence_on_dense_data"
    ),
}
REASONS = {f"check_{name}": why for why, names in EXCUSED.items() for name in names.split()}


class Conventional(Ensemble):
    """Without the first two differences, to show that they are the only reason."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, np.asarray(y) == np.max(np.asarray(y)), sample_weight)

    def score(self, X, y):
        return super().score(X, y)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks_but_for_its_stated_differences():
    results = check_estimator(Ensemble(), expected_failed_checks=REASONS)
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(REASONS)

    for estimator, check in estimator_checks_generator(Conventional()):
        if REASONS.get(check.func.__name__) in (LABELS, NAMES):
            check(estimator)


def test_an_unfitted_ensemble_says_so(known):
    with pytest.raises(NotFittedError):
        Ensemble().predict(known.scores)


def test_arrays_frames_and_id_columns_give_one_result(known, config):
    expected = Ensemble(config).fit(known.scores, known.truth).predict(known.scores)
    ids = pd.Index([f"s{n}" for n in known.truth.index], name="subject_id")
    by_id = known.truth.set_axis(ids)[::-1]
    for scores, truth in [
        (known.scores.to_numpy(), known.truth.tolist()),
        (known.scores.astype("Float64").set_axis(ids), by_id.astype(bool)),
        (known.scores.assign(subject_id=ids), by_id),
        (known.scores.assign(subject_id=ids), known.truth),
    ]:
        assert_array_equal(Ensemble(config).fit(scores, truth).predict(scores), expected)


def test_fit_and_score_match_a_shuffled_part_of_the_truth_by_id(known):
    part = known.truth.sample(1000, random_state=0)
    model = Ensemble().fit(known.scores, part.set_axis(part.index.astype(str)))
    in_order = model.score(known.scores.loc[part.index], part.to_numpy())
    assert model.score(known.scores, part) == in_order > 0.7


@pytest.mark.parametrize("column", ["subject_id", "object_id"])
def test_ids_that_look_like_row_numbers_are_matched_rightly_or_refused(known, column):
    table = known.scores.assign(**{column: known.scores.index[::-1]})
    by_row = known.truth[1:]
    by_id = by_row.set_axis(table[column][1:])
    expected = Ensemble().fit(known.scores, by_row)

    assert Ensemble().fit(table, by_id).to_dict() == expected.to_dict()
    assert expected.score(table, by_id.rename_axis("source")) == expected.score(
        known.scores, by_row
    )
    with pytest.raises(InputError, match=f"index or their {column}"):
        expected.score(table, by_row)
    with pytest.warns(UserWarning, match="column-vector"):
        assert expected.score(table, by_id.to_frame()) > 0.7


def test_partial_truth_passes_through_a_pipeline_and_cross_validation(known):
    truth = known.truth.where(known.truth.index % 3 > 0, -1)
    prob = cross_val_predict(make_pipeline(StandardScaler(), Ensemble()), known.scores, truth, cv=2)
    assert prob.sum() == pytest.approx(known.truth.sum(), rel=0.15)


def test_positions_and_ids_are_no_classifiers_unless_named(known):
    table = known.scores.assign(RA=1.0, dec=2.0, object_id=7)
    assert list(Ensemble().fit(table, known.truth).feature_names_in_) == ["a", "b", "c"]
    assert Ensemble(columns=["a", "RA"]).fit(table, known.truth).n_features_in_ == 2


def test_columns_are_found_by_name(known, config):
    model = Ensemble(config).fit(known.scores, known.truth)
    reordered = known.scores[["c", "a", "b"]].assign(note="text")
    assert_array_equal(model.predict_proba(reordered)[:, 1], model.predict(known.scores))
    with pytest.raises(InputError, match="no column 'b'"):
        model.predict(known.scores[["a", "c"]])


def test_a_row_gets_the_same_bits_in_any_batch_and_after_saving(known, config):
    model = Ensemble(config).fit(known.scores, known.truth)
    whole = model.decision_function(known.scores)
    loaded = Ensemble.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    parts = np.split(known.scores.to_numpy(), [0, 1, 8, 77, 999, 1100])
    assert_array_equal(np.concatenate([loaded.decision_function(part) for part in parts]), whole)


def test_contributions_sum_to_the_log_odds_and_a_gap_adds_nothing(known, config):
    model = Ensemble(config).fit(known.scores, known.truth)
    parts = model.contributions(known.scores)
    assert_allclose(parts.sum(axis=1), model.decision_function(known.scores), atol=1e-12)
    assert (parts.loc[1000:, "c"] == 0).all()
    assert parts["a"].corr(known.scores["a"]) > 0.8


def test_useless_columns_do_little_harm(known, config):
    junk = known.scores.assign(constant=7.0, absent=np.nan, rare=known.scores["b"][:3])
    plain, cluttered = (
        Ensemble(config).fit(scores, known.truth).predict(scores) for scores in (known.scores, junk)
    )
    assert np.abs(plain - cluttered)[3:].max() < 0.06


awkward = st.sampled_from([np.nan, np.inf, -np.inf, 0, 5e-324, 1e-300, 1, 1.7e308]) | st.floats()


@given(
    arrays(float, (12, 2), elements=awkward),
    st.lists(st.sampled_from([0, 1, np.nan]), min_size=10, max_size=10),
    st.sampled_from([None, "euclid-q1"]),
)
def test_any_numbers_give_finite_log_odds(scores, truth, preset):
    with np.errstate(divide="raise", invalid="raise"):
        model = Ensemble(Config.load(preset)).fit(scores, [0, 1, *truth])
    loaded = Ensemble.from_dict(model.to_dict())
    assert np.isfinite(loaded.decision_function(np.vstack([scores, scores[:, ::-1]]))).all()


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ([0, 0, 0], "0 of 3 graded"),
        ([1, 1, np.nan], "--unlisted non-lens"),
        ([0, 1, 2], "1 for a lens"),
        ([0, 1], r"shape \(3,\)"),
        (["A", "B", "X"], "must be numbers"),
        (pd.Series([0, 1], index=["x", "y"]), "Index both by subject id"),
        (pd.Series([0, 1]), "numbered from 0"),
        (pd.Series([0, 1], index=[1, 1]), "twice"),
    ],
)
def test_unusable_truth_is_explained(truth, message):
    with pytest.raises(InputError, match=message):
        Ensemble().fit(pd.DataFrame({"a": [1.0, 2, 3]}), truth)


def test_a_saved_model_predicts_a_few_rows_without_the_slow_imports(known):
    stored = json.dumps(Ensemble().fit(known.scores, known.truth).to_dict())
    script = (
        "import json, sys; from swap_ensemble import Ensemble;"
        "Ensemble.from_dict(json.load(sys.stdin)).predict([[1, 2, 3]]);"
        "print({'sklearn', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], input=stored, text=True) == (
        "set()\n"
    )
