import json
import re

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import swap_ensemble as se
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.jobs.experts import Grading
from swap_ensemble.jobs.score import score
from swap_ensemble.jobs.simulate import simulate
from swap_ensemble.report.funnel import STEPS
from swap_ensemble.simulate.settings import World

WORLD = World().updated(
    sky={"galaxies": 3000, "lens_share": 0.01, "golds": 100},
    crowd={"volunteers": 60, "votes": 2000},
    lag=100,
)
VOLUNTEERS = Config().updated(votes={"workflow": 20})


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search") / "files"
    simulate(folder, {"default": Config()}, [2000], WORLD, top=100, looks=180, refinement=100)
    return folder


def grades_in(folder, id_column):
    table = pd.read_csv(folder / "grades.csv", index_col=id_column).rename_axis(None)
    return table[["grade", "p_lens", "n_votes", "confirmed"]].sort_index()


@pytest.mark.parametrize("same_export", [True, False])
def test_score_gives_the_simulated_searchs_own_catalogue(cli, search, tmp_path, same_export):
    tables = [
        each
        for who in ("expert", "refinement")
        for each in (f"--{who}-votes", search / f"{who}-votes.csv")
    ]
    graders = ("--experts-workflow", 21, "--refinement-workflow", 22) if same_export else tables
    budgets = ("--looks", 300, "--refinement-budget", 150)
    options = ("--workflow", 20, "--scores", search / "networks.csv", *budgets, *graders)
    printed = cli("score", search / "classifications.csv", *options, "--out", tmp_path / "s").stdout

    grades = grades_in(tmp_path / "s", "object_id")
    assert_frame_equal(grades, grades_in(search, "subject_id"), atol=1e-5)
    truth = pd.read_csv(search / "truth.csv", index_col="subject_id")["truth"]
    row = pd.read_csv(search / "strategies.csv").iloc[0]
    assert truth[grades.query("confirmed").index].sum() == row["lenses_confirmed"] > 15
    assert f"{grades['confirmed'].sum()} confirmed" in printed
    assert f"{row['refinement_votes']} of 150 refinement votes, 180 of 300 looks" in printed

    subjects = pd.read_csv(tmp_path / "s/subjects.csv", dtype={"object_id": "Int64"})
    scores = subjects.dropna(subset="object_id").set_index("object_id")["score"]
    assert (scores[scores.index.isin(grades.query("confirmed").index)] > 0.999).sum() > 15
    following = pd.read_csv(tmp_path / "s/next-looks.csv")
    assert len(following) == 30
    assert following["object_id"].isin(truth.index).all()
    to_refine = pd.read_csv(tmp_path / "s/next-refinement.csv")["object_id"]
    assert to_refine.isin(truth.index.difference(grades.index)).sum() == 15
    assert pd.read_csv(tmp_path / "s/refiners.csv")["skill_bits"].is_monotonic_decreasing


def test_the_report_shows_a_graded_subject_by_its_grade(search, tmp_path):
    looks = Grading([search / "expert-votes.csv"])
    score(search / "classifications.csv", tmp_path / "s", VOLUNTEERS, experts=looks, report=True)
    page = (tmp_path / "s/report.html").read_text("utf-8")
    shown = re.findall(r'"Subject">(.*?)<.*"Grade, or score">(.*?)<', page)
    grades = grades_in(tmp_path / "s", "object_id")["grade"]
    assert len(shown) == 12
    assert shown == [(name, f"grade {grades[int(name)]}") for name, _ in shown]


def test_a_twin_is_neither_listed_for_the_experts_nor_counted(search, tmp_path):
    """Another tile holds each of the lenses again, 0.1 arcsec away."""
    networks = pd.read_csv(search / "networks.csv")
    twins = networks[pd.read_csv(search / "truth.csv")["truth"] == 1]
    twins = twins.assign(subject_id=twins["subject_id"] + 1, dec=twins["dec"] + 0.1 / 3600)
    both = pd.concat([networks, twins])
    options = {"workflow": 20, "expert_votes": search / "expert-votes.csv", "looks": 900}
    found = se.score(search / "classifications.csv", scores=both, **options)

    graded = found.tables["grades"]["object_id"]
    assert graded.isin(twins["subject_id"] - 1).sum() > 15
    assert not found.tables["next-looks"]["object_id"].isin(graded + 1).any()
    assert sum(found.summary["funnel"][step] for step in STEPS) == len(networks)
    se.save(found.stage, tmp_path / "search.zip")
    assert se.load(tmp_path / "search.zip").funnel() == found.summary["funnel"]


def test_before_any_look_it_lists_the_first(search, tmp_path):
    score(search / "classifications.csv", tmp_path / "s", VOLUNTEERS, experts=Grading(budget=100))
    first = pd.read_csv(tmp_path / "s/next-looks.csv")
    truth = pd.read_csv(search / "truth.csv", index_col="subject_id")["truth"]
    assert len(first) == 10
    assert truth[first["object_id"]].mean() > 0.4
    assert not (tmp_path / "s/grades.csv").exists()
    funnel = json.loads((tmp_path / "s/summary.json").read_text())["funnel"]
    assert funnel["expected_lenses_missed"] is None  # The crowd alone counts look-alikes too.


def test_looks_at_golds_and_stray_answers_are_left_out_and_counted(search, tmp_path):
    subjects = pd.read_csv(search / "subjects.csv").groupby("subject_set_id")["subject_id"].first()
    test, gold = subjects
    rows = [(test, n, "A") for n in range(10)] + [(test, 10, "Skip"), (gold, 1, "A")]
    looks = pd.DataFrame(rows, columns=["subject_id", "volunteer_id", "grade"])
    looks.to_csv(path := tmp_path / "looks.csv", index=False)
    score(search / "classifications.csv", tmp_path / "s", VOLUNTEERS, experts=Grading([path]))
    summary = json.loads((tmp_path / "s/summary.json").read_text())
    assert (summary["funnel"]["looks"], summary["funnel"]["confirmed"]) == (10, 1)
    assert sum("1 of the experts' looks" in note for note in summary["warnings"]) == 2


@pytest.mark.parametrize(
    ("config", "workflow", "message"), [(None, 21, "too, with"), (VOLUNTEERS, 20, "the experts'")]
)
def test_the_two_workflows_must_be_told_apart(search, tmp_path, config, workflow, message):
    with pytest.raises(InputError, match=message):
        score(search / "classifications.csv", tmp_path / "s", config, experts=Grading((), workflow))


def test_an_earlier_campaigns_skills_weigh_the_first_votes(cli, tmp_path):
    votes, skills = tmp_path / "votes.csv", tmp_path / "volunteers.csv"
    votes.write_text("subject_id,volunteer_id,vote\n1,7,1\n2,8,1\n3,7,0\n4,8,0\n")
    skills.write_text("volunteer_id,p_lens,p_dud,n_votes\n7,0.95,0.99,900\n8,0.5,0.55,900\n")
    cli("score", votes, "--skills", skills, "--out", tmp_path / "s")
    evidence = pd.read_csv(tmp_path / "s/subjects.csv", index_col="subject_id")["evidence"]
    assert evidence[1] > evidence[2] + 1


def test_a_fault_in_the_skills_is_named_by_its_line(cli, search, tmp_path):
    (skills := tmp_path / "v.csv").write_text("volunteer_id,p_lens,p_dud,n_votes\n7,95,0.9,900\n")
    flags = ("--workflow", 20, "--skills", skills, "--out", tmp_path / "s")
    said = cli("score", search / "classifications.csv", *flags, code=2).stderr
    assert "v.csv, line 2: p_lens '95' is no probability" in said


def test_one_expert_whose_name_is_typed_two_ways_confirms_nothing():
    votes = pd.DataFrame({"subject_id": [1, 2], "volunteer_id": 7, "vote": [1, 0]})
    looks = pd.DataFrame({"subject_id": 1, "volunteer_id": ["José", "JOSÉ."], "grade": "A"})
    funnel = se.score(votes, expert_votes=looks).summary["funnel"]
    assert (funnel["looks"], funnel["confirmed"]) == (1, 0)
