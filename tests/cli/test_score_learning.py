"""`score` with the networks' raw scores and the experts' grades."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.inputs.export_rows import DUD, MARK, SIM, row, save

N_OBJECTS, N_UPLOADED = 1000, 200


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    """A network's best objects are uploaded. Half of what the crowd likes are real lenses."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    net = np.sort(rng.normal(size=N_OBJECTS))[::-1]
    liked = rng.random(N_OBJECTS) < 1 / (1 + np.exp(4 - 2.2 * net))
    objects = pd.Index([f"J{n:04}" for n in range(N_OBJECTS)], name="object_id")
    table = pd.DataFrame({"net": 100 * net, "noise": rng.random(N_OBJECTS)}, objects)
    table.to_csv("net.csv")
    shown = [(500 + n, {"#object_id": objects[n]}, liked[n]) for n in range(N_UPLOADED)]
    shown += [(9000 + n, SIM if n % 2 else DUD, n % 2) for n in range(20)]
    views = [(user, *shown[n]) for n in rng.permutation(len(shown)) for user in range(1, 6)]
    rows = [
        row(number, user, subject, MARK * bool(yes != (rng.random() < 0.05)), about=about)
        for number, (user, subject, about, yes) in enumerate(views, 1)
    ]
    save(Path("export.csv"), rows)
    return table[:N_UPLOADED][liked[:N_UPLOADED]]


def test_the_learnt_model_ranks_the_objects_that_were_never_uploaded(cli):
    assert "model.json" in cli("score", "export.csv", "--scores", "net.csv", "--out", "out").stdout
    subjects = pd.read_csv("out/subjects.csv")
    assert sorted(subjects["subject_id"]) == [*range(500, 700), *range(9000, 9020)]

    cli("ensemble", "apply", "out/model.json", "net.csv", "--out", "ranked.csv")
    log_odds = pd.read_csv("ranked.csv", index_col="subject_id")["log_odds"].sort_index()
    net = pd.read_csv("net.csv", index_col=0)["net"]
    assert log_odds[N_UPLOADED:].corr(net[N_UPLOADED:], "spearman") > 0.9


def test_a_run_without_scores_leaves_no_stale_model(cli):
    cli("score", "export.csv", "--scores", "net.csv", "--out", "out")
    cli("score", "export.csv", "--out", "out")
    assert not Path("out/model.json").exists()


def test_scores_are_called_lenses_only_once_grades_tell_them_from_look_alikes(cli, survey):
    score = ("score", "export.csv", "--scores", "net.csv", "--out", "out", "--report")
    assert "look-alikes included" in cli(*score).stdout
    assert "as a lens or a look-alike" in Path("out/report.html").read_text("utf-8")

    graded, ungraded = survey.index[:-5], survey.index[-1]
    pd.Series(np.resize(["A", "X"], len(graded)), graded, name="grade").to_csv("grades.csv")
    assert "chance of a real lens" in cli(*score, "--grades", "grades.csv").stdout
    assert json.loads(Path("out/summary.json").read_text())["subjects_graded"] == len(graded)
    flags = ("export.csv", "--scores", "net.csv", "--grades", "grades.csv")
    assert "Allowing for look-alikes gives the score" in cli("explain", ungraded, *flags).stdout
    assert "The experts' grade gives the score, 1." in cli("explain", graded[0], *flags).stdout


@pytest.mark.parametrize("flag", ["--scores", "--features", "--grades"])
def test_a_table_of_other_ids_is_refused(cli, flag):
    Path("other.csv").write_text("subject_id,truth,a\nK1,1,0.3\nK2,0,0.1\nK3,0,0.2\n")
    refusal = cli("score", "export.csv", flag, "other.csv", "--out", "out", code=2).stderr
    assert "name none of the subjects" in refusal


def test_a_grade_counts_on_an_object_that_has_scores_and_was_never_uploaded(cli, survey):
    grades = {survey.index[0]: "A", "J0900": "X", "J0901": "A", "elsewhere": "A"}
    pd.Series(grades, name="grade").rename_axis("object_id").to_csv("grades.csv")
    run = cli("score", "export.csv", "--scores", "net.csv", "--grades", "grades.csv", "--out", "o")
    assert "3 of the 4 grades are used" in run.stderr
    assert json.loads(Path("o/summary.json").read_text())["subjects_graded"] == 3
