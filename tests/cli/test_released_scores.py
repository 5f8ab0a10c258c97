"""A folder that release 35fbc9f's `score` wrote opens wherever such a folder is taken."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swap_ensemble.catalogue import read_scores
from tests.inputs.export_rows import campaign_rows, save

FOLDER = Path(__file__).parents[1] / "released/35fbc9f/scores"
SUBJECTS = pd.read_csv(FOLDER / "subjects.csv", dtype={"object_id": "Int64"})
TESTS = SUBJECTS[SUBJECTS["gold"].isna()].set_index("object_id").rename_axis("subject_id")


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """A network that knows nothing, of 100 more objects too, and a truth that follows the crowd."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    ids = pd.Index([*TESTS.index, *range(1, 101)], name="subject_id")
    pd.DataFrame({"net": rng.random(len(ids))}, ids).to_csv("net.csv")
    is_lens = TESTS["evidence"].rank(ascending=False) <= 30
    is_lens.reindex(ids, fill_value=False).astype(int).rename("truth").to_csv("truth.csv")


def test_its_evidence_is_joined_whole_by_object_id():
    crowd = read_scores([Path("net.csv"), FOLDER]).table["crowd"].dropna()
    assert crowd.to_dict() == pytest.approx(TESTS["evidence"].to_dict(), rel=1e-6)


def test_it_is_fitted_applied_and_selected_from(cli):
    cli("ensemble", "fit", "net.csv", FOLDER, "--truth", "truth.csv", "--out", "model.json")
    cli("ensemble", "apply", "model.json", "net.csv", FOLDER, "--out", "ranked.csv")
    favourites = set(TESTS["evidence"].nlargest(40).index)
    assert set(pd.read_csv("ranked.csv")["subject_id"][:20]) <= favourites

    select = ("select", "experts", "ranked.csv", "--count", 50)
    cli(*select, "--exclude", FOLDER, "--out", "unseen.csv")
    assert pd.read_csv("unseen.csv")["subject_id"].between(1, 100).all()
    cli(*select, "--scores", "net.csv", "--scores", FOLDER, "--crowd-cut", 0.1, "--out", "q1.csv")
    assert set(TESTS.index[TESTS["score"] > 0.1]) <= set(pd.read_csv("q1.csv")["subject_id"])


def test_it_is_evaluated(cli):
    flags = ("--truth", "truth.csv", "--bootstraps", 2, "--out", "evaluation")
    cli("ensemble", "evaluate", "net.csv", FOLDER, *flags)
    assert "crowd" in Path("evaluation/report.html").read_text("utf-8")


def test_a_new_run_replaces_it(cli):
    shutil.copytree(FOLDER, "scores")
    cli("score", save(Path("export.csv"), campaign_rows()), "--out", "scores")
    assert json.loads(Path("scores/summary.json").read_text())["votes"] == 12


def test_experts_are_given_its_best(cli):
    cli("select", "experts", FOLDER, "--count", 10, "--random-share", 0, "--out", "best.csv")
    best = TESTS.nlargest(10, "log_odds").index
    assert set(pd.read_csv("best.csv")["subject_id"]) == set(best)
