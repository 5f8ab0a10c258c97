"""One small search, once from DataFrames and once from files."""

import io
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from astropy.table import Table
from pandas.testing import assert_frame_equal

import swap_ensemble as se
from swap_ensemble.cli.app import app
from swap_ensemble.errors import InputError
from swap_ensemble.output import read_summary
from swap_ensemble.tables import read_table, write_table

WORLD = {
    "sky": {"galaxies": 3000, "lens_share": 0.02, "mimic_share": 0.04, "golds": 200},
    "crowd": {"volunteers": 60, "votes": 2500},
}
NETWORKS = ["model_1", "model_2a"]


def run(line):
    with redirect_stdout(io.StringIO()):
        app(line.split(), standalone_mode=False)


def same(table, path):
    """The table, were it written, would read as the command's file does."""
    write_table(table, "again.csv")
    assert len(table)
    assert_frame_equal(read_table("again.csv"), read_table(path), rtol=1e-9)


@pytest.fixture(scope="module", autouse=True)
def outcomes(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("search")):
        world = se.World().updated(**WORLD, lag=100)
        table = se.simulate_search({"default": None}, [2500], world, top=100, looks=250, out=".")
        write_table(read_table("networks.csv")[["subject_id", "ra", "dec", *NETWORKS]], "nets.csv")
        run(
            "score classifications.csv --subjects subjects.csv --scores nets.csv "
            "--workflow 20 --expert-votes expert-votes.csv --looks 300 --out scores"
        )
        run("ensemble fit nets.csv scores --truth scores/grades.csv --out model.json")
        run("ensemble apply model.json nets.csv scores --interval --keep ra,dec --out ranked.csv")
        yield table


@pytest.fixture(scope="module")
def networks():
    return pd.read_csv("nets.csv", index_col="subject_id")


@pytest.fixture(scope="module")
def search(networks):
    known = {"subjects": pd.read_csv("subjects.csv"), "scores": networks}
    looks = pd.read_csv("expert-votes.csv")
    return se.score("classifications.csv", **known, workflow=20, expert_votes=looks, looks=300)


@pytest.fixture(scope="module")
def model(networks, search):
    return se.fit([networks, search], search.tables["grades"])


@pytest.fixture(scope="module")
def ranked(model, networks, search):
    return se.apply(model, [networks, search], interval=True, keep=["ra", "dec"])


def test_simulate_and_inspect(outcomes):
    same(outcomes, "strategies.csv")
    contents = se.inspect("classifications.csv")
    assert contents.counts["classifications"] == len(pd.read_csv("classifications.csv"))
    assert "T0" in set(contents.tasks["task"])


def test_score_and_explain(search):
    for name in ("subjects", "volunteers", "grades", "graders", "next-looks"):
        same(search.tables[name], f"scores/{name}.csv")
    best = search.subjects.query("gold.isna() and n_votes > 1").iloc[0]
    why = se.explain(search, best["object_id"])
    assert why.subject["score"] == best["score"]
    assert why.votes["weight"].sum() == pytest.approx(best["evidence"])


def test_votes_and_golds_may_be_dataframes_too(search):
    reading = se.read_votes("classifications.csv", subjects="subjects.csv", workflow=20)
    write_table(reading.votes, "votes.csv")
    write_table(
        reading.golds.reset_index(name="gold").set_axis(["subject_id", "gold"], axis=1), "g.csv"
    )
    run("score votes.csv --golds g.csv --config euclid-q1 --out plain")
    same(se.score(reading.votes, "euclid-q1", golds=reading.golds).subjects, "plain/subjects.csv")

    run("simulate --replay votes.csv --golds g.csv --config euclid-q1 --out replayed")
    saved, _ = se.replay(
        se.read_votes(reading.votes, golds=reading.golds), {"euclid-q1": "euclid-q1"}
    )
    same(saved, "replayed/replay.csv")


def test_an_export_may_be_a_dataframe(search, networks):
    export = pd.read_csv("classifications.csv")
    assert export["user_id"].dtype == float
    looks = {"expert_votes": "expert-votes.csv", "looks": 300}
    again = se.score(export, scores=networks, workflow=export["workflow_id"][0], **looks)
    same(again.volunteers, "scores/volunteers.csv")


def test_the_commands_files_may_be_given_and_one_name_needs_no_list(ranked, search, model):
    by_path = se.apply("model.json", ["nets.csv", "scores"], keep="dec")
    assert by_path["dec"].tolist() == ranked["dec"].tolist()
    from_files = se.publish("ranked.csv", "scores", model="model.json", purity=0.6, keep="ra")
    in_memory = se.publish(ranked, search, model=model, purity=0.6, keep=["ra"])
    assert_frame_equal(from_files.catalogue, in_memory.catalogue, check_dtype=False)


def test_fit_and_apply(model, ranked):
    assert model.expected_lenses_ == pytest.approx(se.load("model.json").expected_lenses_)
    same(ranked, "ranked.csv")


def test_select(ranked, networks, search, model):
    run("select experts ranked.csv --count 50 --exclude scores/grades.csv --out experts.csv")
    same(se.select("experts", ranked, 50, exclude=search.tables["grades"]), "experts.csv")
    run("select pilot nets.csv --count 80 --seed 3 --out pilot.csv")
    same(se.select("pilot", networks, 80, seed=3), "pilot.csv")
    run("select refinement ranked.csv --count 20 --crowd scores --out refine.csv")
    same(se.select("refinement", ranked, 20, crowd=search), "refine.csv")


def test_grade():
    run("grade expert-votes.csv --out graded.csv")
    same(se.grade(pd.read_csv("expert-votes.csv")).subjects, "graded.csv")


def test_evaluate_and_forecast(networks, search):
    truth = pd.read_csv("truth.csv", index_col="subject_id")["truth"]
    run("ensemble evaluate nets.csv scores --truth truth.csv --bootstraps 5 --out judged")
    evaluation = se.evaluate([networks, search], truth, bootstraps=5)
    same(evaluation.tables["metrics"], "judged/metrics.csv")

    run("forecast judged --scale 3 --votes 9000 --grades 200 --no-adaptive --out outlook")
    outlook = se.forecast_survey(evaluation, scale=3, votes=9000, grades=200, adaptive=False)
    same(outlook.tables["stages"].round(2), "outlook/stages.csv")


def test_publish(ranked, search, model, networks):
    run(
        "publish ranked.csv scores --model model.json --catalogue nets.csv --purity 0.6 "
        "--export classifications.csv --format csv --out paper"
    )
    survey = Table.from_pandas(networks.reset_index(), units={"model_1": "Jy"})
    given = {"model": model, "catalogue": survey, "export": "classifications.csv"}
    paper = se.publish(ranked, search, **given, purity=0.6, out="again")

    for name in ("catalogue", "credits", "finders"):
        same(getattr(paper, name), f"paper/{name}.csv")
    assert paper.cut.threshold == read_summary(Path("paper"))["cut"]["threshold"]
    assert Table.read("again/catalogue.fits")["model_1"].unit == "Jy"


def test_an_experts_stage_is_published_with_its_grades_and_their_doubt(search, networks):
    paper = se.publish(search, catalogue=networks, completeness=0.5)
    listed = paper.catalogue.set_index("object_id")
    grades = search.tables["grades"].set_index("object_id")
    confirmed = grades.query("confirmed")

    assert set(listed.query("is_lens == 1").index) == set(confirmed.index)
    assert listed["prob"][confirmed.index].tolist() == pytest.approx(confirmed["prob"].tolist())
    assert listed["n_looks"][confirmed.index].tolist() == confirmed["n_votes"].tolist()
    assert listed.query("n_looks > 0")["prob_low"].notna().all()
    assert paper.cut.purity.best == pytest.approx(listed.query("passes_cut")["prob"].mean())
    assert paper.cut.completeness.low < 0.5 <= paper.cut.completeness.best


@pytest.mark.filterwarnings("ignore:There are no positions")
def test_a_stage_that_was_saved_can_be_published(search):
    se.save(search.stage, "search.zip")
    direct, resumed = (se.publish(each, purity=0.7) for each in (search, se.load("search.zip")))
    assert resumed.cut == direct.cut
    assert resumed.catalogue["object_id"].tolist() == direct.catalogue["zooniverse_id"].tolist()


@pytest.mark.parametrize("sought", [False, True])
def test_the_lenses_of_twins_are_taken_from_the_stages_count_once(search, sought):
    """Subjects 0 to 2 are confirmed. 1 is the twin of 0, and the ungraded 3 that of 2."""
    subjects = pd.DataFrame({"subject_id": range(5), "score": [0.9, 0.9, 0.9, 0.5, 0.1]})
    subjects = subjects.assign(log_odds=0.0, gold=pd.NA, n_votes=5, n_yes=3)
    grades = search.tables["grades"].query("confirmed").drop(columns="object_id")[:3]
    grades = grades.assign(subject_id=range(3), prob=0.9)
    counts = {"confirmed": [2, 2.7, 3], "missed": [0, 0.1 if sought else 0.6, 2]}
    funnel = {f"expected_lenses_{kind}": count for kind, count in counts.items()} | {"looks": 6}
    made = replace(
        search,
        tables=search.tables | {"subjects": subjects, "grades": grades},
        summary=search.summary | {"funnel": funnel, "twins_sought": sought},
    )
    places = pd.DataFrame({"subject_id": range(5), "ra": [1.111, 1.111, 2.222, 2.222, 3], "dec": 0})
    assert se.publish(made, catalogue=places).cut.completeness.best == pytest.approx(1.8 / 1.9)


def test_a_ban_and_an_unknown_grade_are_taken_and_a_skipped_row_is_a_warning():
    votes = pd.DataFrame({"subject_id": [1, 2, 2, None], "volunteer_id": [7, 7, 8, 8], "vote": 1})
    with pytest.warns(UserWarning, match="Skipped 1 rows"):
        found = se.score(votes.convert_dtypes(), ban=8, grades=pd.Series({1: 1, 2: -1}))
    assert (found.summary["votes"], found.summary["subjects_graded"]) == (2, 1)


def test_a_fault_names_the_argument_and_the_row(networks):
    truth = pd.Series(["A", "X", "maybe not"], networks.index[:3])
    with pytest.raises(InputError, match="truth, row 3: grade 'maybe not' is not a grade"):
        se.fit(networks, truth)
    with pytest.raises(InputError, match="its index or its tile_id"):
        se.fit(networks.assign(tile_id=1).rename_axis(None), truth)


def test_the_names_are_listed_without_importing_anything():
    script = "import sys, swap_ensemble as se; print('publish' in dir(se), 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"
    assert all(callable(getattr(se, name)) for name in se.__all__)
