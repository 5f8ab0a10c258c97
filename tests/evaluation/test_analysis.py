import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import average_precision_score

from swap_ensemble import Config
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation import EvaluationSettings, cut_for, evaluate, survey
from swap_ensemble.evaluation.agreement import spearman
from swap_ensemble.evaluation.heldout import BEST_SUBSET, BY_TRUTH, MEAN
from swap_ensemble.evaluation.performance import ALONE, RANDOM
from swap_ensemble.metrics import Curve

SIZE = 3000
QUICK = EvaluationSettings(bootstraps=10)
PRODUCT = Config().updated(ensemble={"method": "product"})


@pytest.fixture(scope="module")
def sky():
    rng = np.random.default_rng(0)
    grade = pd.Series(rng.choice(list("ABCX"), SIZE, p=[0.03, 0.03, 0.03, 0.91]))
    signal = grade.map({"A": 3.0, "B": 2.2, "C": 1.4, "X": 0})
    good, random = rng.normal(signal), rng.random(SIZE) < 0.3
    return pd.DataFrame(
        {
            "good": good,
            "noise": rng.normal(size=SIZE),
            "crowd": np.where((good > 1) | random, rng.normal(1.5 * signal), np.nan),
            "grade": grade,
            "truth": 1.0 * grade.isin(["A", "B"]),
            "random": 1.0 * random,
            "size": signal + rng.normal(size=SIZE),
        }
    )


@pytest.fixture(scope="module")
def result(sky):
    known = {"grades": sky["grade"], "random": sky["random"], "properties": sky[["size"]]}
    return evaluate(sky[["good", "noise", "crowd"]], sky["truth"], PRODUCT, QUICK, **known)


def of_one_network(sky, config=PRODUCT, settings=QUICK):
    return evaluate(sky[["good"]], sky["truth"], config, settings)


def metric(result, inputs, method, name="average_precision"):
    return result.tables["metrics"].set_index(["inputs", "method"]).loc[(inputs, method), name]


def test_figures_match_scikit_learn_on_the_rows_that_each_claims(sky, result):
    random = sky[sky["random"] > 0]
    mean = sky[["good", "noise"]].mean(axis=1)

    for name, truth, score in [
        (("all", "ensemble"), sky["truth"], result.predictions["log_odds"]),
        (("networks", MEAN), sky["truth"], mean),
        (("crowd", ALONE), sky["truth"], sky["crowd"].fillna(-99)),
        (("crowd", RANDOM), random["truth"], random["crowd"]),
    ]:
        assert metric(result, *name) == pytest.approx(average_precision_score(truth, score))


def test_no_subject_is_predicted_by_a_model_that_saw_its_grade():
    rng = np.random.default_rng(1)
    noise = pd.DataFrame(rng.normal(size=(400, 12))).add_prefix("net")
    result = evaluate(noise, pd.Series(np.arange(400) % 2), PRODUCT, QUICK)

    assert metric(result, "all", "ensemble", "roc_auc") < 0.58
    assert metric(result, "all", BEST_SUBSET, "roc_auc") < 0.58


def test_forward_selection_starts_with_the_useful_network_in_every_fold(result):
    steps = result.tables["forward_selection"].query("inputs == 'networks' and step == 1")

    assert steps[["fold", "classifier"]].to_numpy().tolist() == [[1, "good"], [2, "good"]]


@pytest.mark.parametrize("method", BY_TRUTH.values())
def test_each_ground_truth_teaches_the_networks(result, method):
    assert metric(result, "networks", method) > 0.8 * metric(result, "good", ALONE)


def test_a_calibration_map_is_the_isotonic_fit_at_each_rank(sky, result):
    rows = result.tables["calibration_maps"].query("classifier == 'good'")
    by_rank = np.sort(IsotonicRegression().fit_transform(sky["good"], sky["truth"]))[::-1]

    assert rows["prob"].tolist() == pytest.approx(by_rank[rows["rank"].astype(int) - 1])


def test_the_calibration_check_accounts_for_every_subject_and_its_probability(sky, result):
    bins = result.tables["calibration_check"].query("inputs == 'all' and method == 'ensemble'")

    assert bins[["n_subjects", "n_lenses"]].sum().tolist() == [SIZE, sky["truth"].sum()]
    assert bins["prob"] @ bins["n_subjects"] == pytest.approx(result.predictions["prob"].sum())


def test_grade_c_is_judged_three_ways(sky, result):
    table = result.tables["grade_c"].set_index("grade_c")["average_precision"]
    score, is_c = result.predictions["log_odds"], sky["grade"] == "C"

    assert table["lens"] == pytest.approx(average_precision_score(sky["grade"] != "X", score))
    assert table["omit"] == pytest.approx(average_precision_score(sky.truth[~is_c], score[~is_c]))


def test_grades_by_rank_count_what_the_crowd_saw(sky, result):
    seen = sky.dropna(subset="crowd")
    medians = seen["crowd"].rank(ascending=False).groupby(seen["grade"]).median()

    assert result.tables["grades_by_rank"][list("ABCX")].sum().to_dict() == (
        seen["grade"].value_counts().to_dict()
    )
    assert result.facts["median_ranks"] == medians.to_dict()


def test_correlations_match_scipy(sky, result):
    pairs = result.tables["correlations"].set_index(["first", "second"])
    properties = result.tables["properties"].set_index("score")
    lenses = sky[sky["truth"] == 1]

    assert pairs["rho"]["good", "crowd"] == pytest.approx(
        spearmanr(sky["good"], sky["crowd"], nan_policy="omit").statistic
    )
    assert properties["rho_lenses"]["good"] == pytest.approx(
        spearmanr(lenses["good"], lenses["size"]).statistic
    )


@given(st.lists(st.tuples(*[st.integers(0, 6) | st.none()] * 2), max_size=30))
def test_spearman_with_ties_and_gaps_matches_pandas(rows):
    table = pd.DataFrame([*rows, (0, 1), (1, 0), (2, 2), (3, 3), (4, 4)], dtype=float)
    rho, count = spearman(*table.rank().to_numpy().T)

    assert rho == pytest.approx(table.corr("spearman").iloc[0, 1])
    assert count == len(table.dropna())


def test_the_lists_part_the_two_ensembles_shortlists(sky, result):
    size, subjects = 2 * int(sky["truth"].sum()), result.predictions
    full, networks = (
        set(subjects.nlargest(size, c).index) for c in ("log_odds", "networks_log_odds")
    )
    seen = set(sky["crowd"].dropna().index)

    assert set(result.lists["only_crowd"].index) == (full - networks) & seen
    assert set(result.lists["only_networks"].index) == networks - full
    assert set(result.lists["missed"].index) == set(sky.index[sky["truth"] == 1]) - full


def test_row_order_changes_nothing(sky):
    first, second = (of_one_network(rows) for rows in (sky, sky.iloc[::-1]))

    pd.testing.assert_frame_equal(first.tables["metrics"], second.tables["metrics"])


def test_a_split_tests_half_of_the_lenses_which_stand_for_the_whole(sky):
    result = of_one_network(sky, settings=QUICK.updated(split=True))

    assert result.predictions["truth"].sum() == pytest.approx(sky["truth"].sum() / 2, abs=0.5)
    assert result.predictions["weight"].sum() == pytest.approx(SIZE)


def test_the_papers_convention_counts_the_ungraded_as_non_lenses(sky):
    partial = sky.assign(truth=sky["truth"].where(sky["good"] > 2))
    result = of_one_network(partial, PRODUCT.updated(ensemble={"unlisted": "non-lens"}))

    assert metric(result, "good", ALONE) == pytest.approx(
        average_precision_score(partial["truth"] == 1, sky["good"])
    )


def test_a_graded_pilot_gives_the_surveys_figures_with_bands_that_hold():
    held, flattered = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        truth = pd.Series(rng.random(8000) < 0.02, dtype=float)
        score = pd.DataFrame({"net": rng.normal(2.2 * truth)})
        graded = rng.random(8000) < 100 / score["net"].rank(ascending=False)
        result = evaluate(score, truth.where(graded), settings=QUICK.updated(bootstraps=100))
        row = result.tables["metrics"].set_index("inputs").loc["net"]
        curve = Curve.of(truth, score["net"])
        for name in ("n_lenses", "p50", "average_precision"):
            held.append(row[f"{name}_low"] <= getattr(curve, name) <= row[f"{name}_high"])
        flattered.append([row["p50"], row["p50_among_graded"]] / np.array(curve.p50))
        assert row["n_subjects"] == 8000

    estimated, among_graded = np.median(flattered, axis=0)
    assert 0.45 < np.mean(held) < 0.95
    assert 0.75 < estimated < 1.33 < among_graded


def test_a_few_missing_grades_change_neither_figures_nor_bands_much(sky):
    settings = QUICK.updated(bootstraps=100)
    gaps = sky.assign(truth=sky["truth"].where(sky.index >= 5))
    whole, nearly = (of_one_network(each, settings=settings) for each in (sky, gaps))

    for name in ("average_precision", "average_precision_low", "average_precision_high"):
        expected = metric(whole, "good", ALONE, name)
        assert metric(nearly, "good", ALONE, name) == pytest.approx(expected, abs=0.02)


def test_a_weighted_sample_stands_for_a_large_survey(sky, monkeypatch):
    truth = sky["truth"].where((sky["good"] > 2) | (sky.index % 20 == 0))
    whole = evaluate(sky[["good"]], truth, settings=QUICK).headline_figures
    monkeypatch.setattr(survey, "SAMPLE_SIZE", 600)
    sampled = evaluate(sky[["good"]], truth, settings=QUICK)

    assert sampled.drawn_lenses["weight"].max() > 1
    for name in ("n_lenses", "average_precision"):
        assert sampled.headline_figures[name] == pytest.approx(whole[name], rel=0.1)


@pytest.mark.parametrize("aim", [{"purity": 0.9}, {"completeness": 0.8}])
def test_a_cut_on_prob_gives_the_sample_that_it_states(result, aim):
    cut, subjects = cut_for(result.tables["curves"], **aim), result.predictions
    kept = subjects["truth"][subjects["prob"] >= cut["threshold"]]
    found = {"purity": kept.mean(), "completeness": kept.sum() / subjects["truth"].sum()}

    assert found == pytest.approx(cut[list(found)].to_dict(), abs=0.02)
    assert all(wanted <= cut[name] < wanted + 0.02 for name, wanted in aim.items())


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({}, "either"),
        ({"purity": 90}, "at most 1"),
        ({"purity": 1, "inputs": "noise", "method": ALONE}, "No cut"),
    ],
)
def test_a_cut_that_cannot_be_had_is_refused(result, aim, message):
    with pytest.raises(InputError, match=message):
        cut_for(result.tables["curves"], **aim)


def test_one_lens_is_refused_with_the_reason(sky):
    with pytest.raises(InputError, match="1 of those graded are lenses"):
        of_one_network(sky.assign(truth=1.0 * (sky.index == 0)))
