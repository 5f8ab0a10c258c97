import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from swap_ensemble import Config, Ensemble
from swap_ensemble.catalogue import scores as joined
from swap_ensemble.evaluation.survey import Survey
from swap_ensemble.inputs.models import read_model

rng = np.random.default_rng(0)
IDS = pd.Index(-(10**18) - 7 * np.arange(6000)[::-1], name="subject_id")
WORTH = rng.choice(4, IDS.size, p=[0.94, 0.02, 0.02, 0.02])
GRADES = pd.Series(np.array(list("XCBA"))[WORTH], IDS, name="grade")
SCORES = pd.DataFrame(rng.normal(WORTH, size=(2, IDS.size)).T, IDS, ["net", "crowd"])


@pytest.fixture
def fit(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCORES.assign(ra=1.5).to_parquet("scores.parquet")
    GRADES.to_csv("grades.csv")

    def run(*options, code=0):
        files = ["scores.parquet", "--truth", "grades.csv", "--out", "model.json"]
        return cli("ensemble", "fit", *files, *options, code=code)

    return run


def predicted():
    return read_model(Path("model.json")).predict(SCORES)


@pytest.mark.parametrize("preset", ["euclid-q1", None])
def test_the_command_gives_the_model_that_python_does(fit, preset):
    said = fit(*(["--config", preset] if preset else [])).stdout
    assert "classifiers net, crowd\n" in said
    assert f"6,000 matched, {(WORTH >= 2).sum()} lenses" in said
    expected = Ensemble(Config.load(preset)).fit(SCORES, WORTH >= 2).predict(SCORES)
    assert_array_equal(predicted(), expected)


def test_grade_c_can_be_left_out_even_where_the_unlisted_are_non_lenses(fit):
    GRADES[WORTH > 0].to_csv("grades.csv")
    fit("--config", "euclid-q1", "--grade-c", "omit")
    model = Ensemble(Config.load("euclid-q1")).fit(SCORES[WORTH != 1], WORTH[WORTH != 1] >= 2)
    assert_array_equal(predicted(), model.predict(SCORES))


def test_a_cut_on_the_crowd_can_be_the_truth(fit):
    assert "stack of net." in fit("--ground-truth=crowd-threshold", "--crowd-threshold=2").stdout
    assert predicted().sum() == pytest.approx((SCORES["crowd"] >= 2).sum(), rel=0.02)


def test_forward_selection_drops_a_copy(fit):
    SCORES.assign(again=SCORES["crowd"], thrice=SCORES["crowd"]).to_parquet("scores.parquet")
    fit("--config", "euclid-q1", "--select")
    assert "thrice" not in read_model(Path("model.json")).feature_names_in_


def test_a_sample_of_a_long_table_gives_nearly_the_same_model(fit, monkeypatch):
    GRADES[SCORES["net"].nlargest(400).index].to_csv("grades.csv")
    fit()
    whole = predicted()
    monkeypatch.setattr(joined, "MAX_ROWS", 2000)
    fit()
    assert 0 < np.abs(predicted() - whole).sum() < 0.1 * whole.sum()


def test_a_catalogue_of_candidates_alone_is_refused_until_the_rest_are_explained(fit):
    GRADES[WORTH > 0].to_csv("grades.csv")
    assert "lists only candidates" in fit(code=2).stderr
    for remedy in (["--unlisted=non-lens"], [f"--base-rate={(WORTH >= 2).mean()}"]):
        fit(*remedy)
        assert predicted().sum() == pytest.approx((WORTH >= 2).sum(), rel=0.02)


@pytest.mark.parametrize("options", [[], ["--ground-truth=crowd-draws"]])
def test_the_model_file_says_how_many_lenses_to_expect(fit, options):
    GRADES[::3].to_csv("grades.csv")
    said = fit(*options).stdout
    low, best, high = json.loads(Path("model.json").read_text())["expected_lenses"]
    assert low < best < high < 1.5 * low
    assert low < (WORTH >= 2).sum() < high
    assert f"({low:.0f} to {high:.0f})" in said


def test_a_range_that_is_wide_for_want_of_a_design_comes_with_the_remedy(fit):
    GRADES[::12].to_csv("grades.csv")
    SCORES.assign(net=SCORES["net"] + 3 * SCORES["net"][::-1].to_numpy()).to_parquet(
        "scores.parquet"
    )
    assert "--chosen-by scores" in fit("--columns", "net").stdout
    assert "--chosen-by scores" not in fit("--columns", "net", "--chosen-by", "scores").stdout


def test_a_truth_by_uploaded_subject_is_matched_through_its_object_ids(fit):
    uploads = GRADES.rename_axis("object_id").reset_index().rename_axis("subject_id")
    uploads.to_csv("grades.csv")
    assert f"6,000 matched, {(WORTH >= 2).sum()} lenses" in fit().stdout


def test_graded_rows_without_an_id_are_counted_and_left_out(fit):
    Path("grades.csv").write_text(GRADES.to_csv() + ",A\n,C\n")
    assert "2 graded rows that have no id" in fit().stdout


def test_truth_that_matches_nothing_fails_and_writes_nothing(fit):
    GRADES.reset_index(drop=True).rename_axis("subject_id").to_csv("grades.csv")
    assert "No row of grades.csv (ids such as 0) matched" in fit(code=2).stderr
    assert not Path("model.json").exists()


def test_real_space_warps_runs_fit_real_grades(cli, shared, tmp_path):
    folder = shared / "cfhtls"
    files = [*sorted(folder.glob("stage*")), "--truth", folder / "expert-grades.txt"]
    options = ["--id=zooid", "--columns=P", "--threshold=1.3", "--out", tmp_path / "model.json"]
    assert "--repeats highest" in cli("ensemble", "fit", *files, *options, code=2).stderr
    said = cli("ensemble", "fit", *files, *options, "--repeats=highest").stdout
    rows = [line.split() for line in files[-1].read_text().splitlines()[1:]]
    lenses = {row[7] for row in rows if float(row[5]) >= 1.3}
    assert f"399 matched, {len(lenses)} lenses" in said


def test_twins_count_once_whichever_of_them_was_graded(fit, cli):
    placed = SCORES.assign(ra=np.linspace(10, 11, IDS.size), dec=-30.1234)
    twins = placed[::3].assign(dec=-30.1234 + 0.1 / 3600).set_axis(IDS[::3] + 1)
    graded = GRADES[SCORES["net"] > 1.5]
    graded.to_csv("grades.csv")
    fit()
    once = read_model("model.json").expected_lenses_
    both = pd.concat([placed, twins])
    both.to_parquet("scores.parquet")
    graded = graded.rename({key: key + 1 for key in IDS[::6]})
    graded.to_csv("grades.csv")

    assert "Left out: 2,000 twins" in fit().stdout
    assert read_model("model.json").expected_lenses_ == pytest.approx(once)
    assert Ensemble().fit(both, graded < "C").expected_lenses_ == pytest.approx(once)
    assert Survey.of(both, graded < "C", Config(), None).truth.size == IDS.size
    fit("--radius", 0, "--chosen-by", "scores")
    assert read_model("model.json").expected_lenses_.best > 1.2 * once.best


def test_mean_grades_without_the_rejections_give_a_ranking_but_no_count(fit):
    means = pd.Series(WORTH + 0.3, IDS, name="grade")[SCORES["net"] > 1.5]
    means.to_csv("grades.csv")
    assert "No count of lenses" in fit("--threshold", 2).stdout
    assert read_model("model.json").count_errors_ is None
    (means - 0.3).round().to_csv("grades.csv")
    assert "Expected lenses" in fit("--threshold", 2).stdout


def test_doubt_about_the_grades_widens_the_count(fit):
    GRADES.to_frame().assign(p_lens=np.where(WORTH == 2, 0.5, WORTH == 3)).to_csv("grades.csv")
    fit()
    low, best, high = read_model("model.json").expected_lenses_
    reach = 1.645 * np.sqrt((WORTH == 2).sum() / 4)
    assert (best - low, high - best) == pytest.approx((reach, reach), rel=1e-3)


def test_doubt_about_the_grades_of_a_top_lowers_the_range_of_unlikely_subjects(fit):
    top, lows = (SCORES > 1.5).any(axis=1), []
    for p_lens in (WORTH >= 2, np.where(WORTH == 2, 0.7, WORTH == 3)):
        GRADES.to_frame().assign(p_lens=p_lens * 1.0)[top].to_csv("grades.csv")
        fit()
        lows.append(read_model("model.json").interval(SCORES)["prob_low"][~top].sum())
    assert lows[1] < 0.7 * lows[0]


def test_a_subset_of_the_classifiers_keeps_the_count_of_them_all(fit):
    SCORES.assign(noise=rng.random(IDS.size)).to_parquet("scores.parquet")
    GRADES[(SCORES > 2).any(axis=1)].to_csv("grades.csv")
    fit()
    of_all = read_model("model.json").expected_lenses_
    fit("--select")
    assert read_model("model.json").expected_lenses_ == of_all


def test_a_count_that_rests_on_an_unrecorded_choice_is_printed_only_as_a_range(fit):
    weak = np.random.default_rng(1).normal(0.3 * WORTH)
    pd.DataFrame({"net": weak}, IDS).to_parquet("scores.parquet")
    GRADES[::8].to_csv("grades.csv")

    said = fit().stdout

    low, _, high = read_model("model.json").expected_lenses_
    assert f"graded: {low:,.0f} to {high:,.0f} at 90%. The truth does not say" in said
    assert ") at 90%." in fit("--chosen-by", "scores").stdout
