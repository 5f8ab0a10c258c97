import csv
import json
from collections import Counter

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from swap_ensemble.catalogue import read_scores
from swap_ensemble.jobs import score as job
from swap_ensemble.jobs.explain import explain
from tests.inputs.export_rows import MARK, SIM, campaign_rows, row, save

ROWS = campaign_rows()


@pytest.fixture
def score(cli, tmp_path):
    """Score rows or a file, and return the subjects, the volunteers and the summary."""

    def run(source, *flags):
        path = save(tmp_path / "export.csv", source) if isinstance(source, list) else source
        cli("score", path, "--out", tmp_path / "out", *flags)
        tables = (
            pd.read_csv(tmp_path / "out" / name, index_col=0, dtype={"object_id": str})
            for name in ("subjects.csv", "volunteers.csv")
        )
        return *tables, json.loads((tmp_path / "out" / "summary.json").read_text())

    return run


def test_the_euclid_preset_matches_kswap(score, shared):
    folder = shared / "votes" / "proton_beam"
    subjects, *_ = score(folder / "export.csv.gz", "--config", "euclid-q1")
    kswap = pd.read_csv(folder / "kswap-scores.csv", index_col="subject_id")["score"]
    assert_allclose(subjects["score"][kswap.index], kswap, rtol=1e-5)


def plain_count(path, workflow, task, yes):
    """First votes and yes votes by subject, with nothing but csv and json."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda each: int(each["classification_id"]))
    first = {}
    for each in rows:
        value = {a["task"]: a["value"] for a in json.loads(each["annotations"])}.get(task)
        who = each["user_id"] or json.loads(each["metadata"]).get("session") or each["user_name"]
        if each["workflow_id"] == workflow and value not in (None, "unknown answer label"):
            first.setdefault(
                (int(each["subject_ids"]), who), yes in str(value) if yes else value != []
            )
    return Counter(s for s, _ in first), Counter(s for (s, _), vote in first.items() if vote)


@pytest.mark.parametrize(
    ("name", "workflow", "task", "yes"),
    [
        ("cat-project", "28090", "T0", None),
        ("fossil-finder", "371", "T5", "OK to study"),
        ("fossil-finder", "1962", "T3", None),
        ("galaxy-zoo", "6122", "T0", "Features or Disk"),
        ("galaxy-zoo", "6122", "T10", "Lens or arc"),
        ("mixed-projects", "3130", "T2", "Yes"),
        ("mixed-projects", "4759", "T2", "Answer number 3"),
        ("mixed-projects", "1187", "T0", "DR"),
        ("penguin-watch", "6465", "T0", None),
        ("penguin-watch", "6465", "T2", "Yes"),
        ("supernovae", "10", "T0", "Yes"),
    ],
)
def test_real_exports_agree_with_a_plain_count(score, shared, name, workflow, task, yes):
    path = shared / "exports" / f"{name}-classifications.csv"
    flags = ["--workflow", workflow, "--task", task, *(["--yes", yes] if yes else [])]
    subjects, _, summary = score(path, *flags)
    n_votes, n_yes = plain_count(path, workflow, task, yes)
    assert subjects["n_votes"].to_dict() == n_votes
    assert Counter(subjects["n_yes"].to_dict()) == n_yes
    assert "no golds" in summary["weighing"]
    accounted = summary["rows_used"] + summary["rows_skipped"] + sum(summary["left_out"].values())
    assert accounted == summary["rows_read"]


def test_a_preset_without_golds_fails_and_writes_nothing(cli, tmp_path):
    path = save(tmp_path / "export.csv", ROWS[6:])
    result = cli("score", path, "--out", tmp_path / "out", "--config", "euclid-q1", code=2)
    assert "gold" in result.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_repeated_rows_repeat_views_and_a_second_run_count_a_gold_once(score):
    rows = [*ROWS, *ROWS, row(999, 7, 501, [], about=SIM)]
    for _ in range(2):
        _, volunteers, summary = score(rows, "--config", "euclid-q1")
        assert volunteers.loc["7", ["p_lens", "p_dud"]].tolist() == pytest.approx([2 / 3, 2 / 3])
    assert summary["left_out"] == {"repeated classification id": 12, "repeat view": 1}


def test_kswaps_golds_and_hard_sims_carry_over(score, tmp_path):
    golds = save(tmp_path / "golds.csv", "subject_id,gold\n1,1\n2,1\n3,-1\n")
    hard = save(tmp_path / "hard.csv", "subject_id\n2\n")
    rows = [row(1, 7, 1, MARK), row(2, 7, 2, []), row(3, 7, 3, MARK)]
    subjects, *_ = score(rows, "--config", "euclid-q1", "--golds", golds, "--hard-sims", hard)
    odds = 5e-4 / (1 - 5e-4) * (2 / 3) / (1 - 0.5)  # The miss on the hard sim is forgiven.
    assert subjects.loc[3, "score"] == pytest.approx(odds / (1 + odds))


def test_priors_reach_subjects_through_their_object_ids(score, cli, tmp_path):
    priors = save(tmp_path / "r.csv", "subject_id,prob\n-512345678901234567,0.25\n8,0.5\n")
    subjects, *_ = score(ROWS, "--priors", priors)
    assert subjects.loc[503, "object_id"] == "-512345678901234567"
    assert subjects.loc[503, "prior"] == pytest.approx(0.25)
    save(priors, "subject_id,prob\n8,0.5\n")
    flags = ("--out", tmp_path / "other", "--priors", priors)
    assert "name none of" in cli("score", tmp_path / "export.csv", *flags, code=2).stderr


def test_a_volunteer_is_banned_by_id_or_login(score):
    subjects, _, summary = score(ROWS, "--ban", "7", "--ban", "login9")
    assert set(subjects["n_votes"]) == {1}
    assert summary["left_out"] == {"banned volunteer": 8}


def test_logins_appear_only_when_asked_for(score, tmp_path):
    score(ROWS, "--report")
    assert not any("login7" in file.read_text() for file in (tmp_path / "out").iterdir())
    assert score(ROWS, "--names")[1].loc["7", "user_name"] == "login7"


def test_a_hole_since_the_last_run_is_named(score):
    assert not score(ROWS[:9])[2]["warnings"]
    assert not score(ROWS)[2]["warnings"]
    assert "has a hole" in score(ROWS[:4] + ROWS[7:])[2]["warnings"][0]


def test_the_users_subject_export_is_not_overwritten(cli, tmp_path):
    mine = save(tmp_path / "subjects.csv", "mine")
    cli("score", save(tmp_path / "export.csv", ROWS), "--out", tmp_path, code=2)
    assert mine.read_text() == "mine"


def colour_versions(subjects):
    """Three volunteers say yes to each of ``subjects``, which show one object, and no to 504."""
    views = [(user, subject) for subject in subjects for user in (7, 8, 9)]
    about = {"#object_id": "-77"}
    shown = [row(200 + n, *view, MARK, about=about) for n, view in enumerate(views)]
    return ROWS + shown


def test_an_object_in_three_versions_scores_as_it_does_in_one(score):
    once, *_ = score(colour_versions([601]))
    thrice, _, summary = score(colour_versions([603, 601, 602]))

    pd.testing.assert_frame_equal(thrice[once.columns], once)
    assert thrice["other_subject_ids"].dropna().to_dict() == {601: "602 603"}
    assert (summary["objects_pooled"], summary["left_out"]) == (1, {"repeat view": 6})


def test_a_volunteers_first_vote_on_any_version_counts(score):
    about = {"#object_id": "-77"}
    views = [(7, 602, []), (7, 601, MARK), (8, 601, MARK)]
    subjects, *_ = score([row(n, *view, about=about) for n, view in enumerate(views, 1)])
    assert subjects[["n_votes", "n_yes"]].to_dict("index") == {601: {"n_votes": 2, "n_yes": 1}}


@pytest.mark.parametrize("key", [-77, 602], ids=["object", "second subject"])
def test_a_pooled_object_takes_its_prior_by_any_of_its_ids(score, tmp_path, key):
    priors = save(tmp_path / "r.csv", f"subject_id,prob\n{key},0.25\n")
    subjects, *_ = score(colour_versions([601, 602]), "--priors", priors)
    assert subjects.loc[subjects["object_id"] == "-77", "prior"].to_dict() == {
        601: pytest.approx(0.25)
    }


def test_a_sim_is_not_pooled_with_the_galaxy_that_it_was_painted_on(score):
    sim = row(300, 7, 600, MARK, about=SIM | {"#object_id": "-77"})
    subjects, *_ = score([*colour_versions([601]), sim])
    assert subjects.loc[[600, 601], "n_votes"].tolist() == [1, 3]


def test_a_placeholder_for_an_object_id_pools_nothing(score):
    subjects, _, summary = score(colour_versions(range(601, 631)))
    assert len(subjects) == 34
    assert "'-77' is on 30 subjects" in summary["warnings"][0]


@pytest.mark.parametrize("wanted", [601, 602, -77])
def test_explain_finds_a_pooled_object_by_any_of_its_ids(tmp_path, wanted):
    found = explain(wanted, str(save(tmp_path / "export.csv", colour_versions([601, 602]))))
    assert (found.subject["subject_id"], len(found.votes)) == (601, 3)


def test_paths_may_be_strings(tmp_path):
    export = str(save(tmp_path / "export.csv", ROWS))
    golds = str(save(tmp_path / "golds.csv", "subject_id,gold\n504,0\n"))
    assert job.score([export], str(tmp_path / "out"), golds=golds)["duds"] == 2
    assert json.loads((tmp_path / "out/summary.json").read_text())["inputs"] == [export, golds]


def test_the_ensemble_counts_a_pooled_object_once(score, tmp_path):
    once, *_ = score(colour_versions([601]))
    score(colour_versions([601, 602, 603]))
    networks = save(tmp_path / "net.csv", "object_id,net\n-77,0.5\n-512345678901234567,0.1\n")
    joined = read_scores([networks, tmp_path / "out"]).table
    assert joined.loc[-77, "crowd"] == pytest.approx(once.loc[601, "evidence"], rel=1e-6)
