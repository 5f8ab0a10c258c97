import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from swap_ensemble import Config, Ensemble
from swap_ensemble.catalogue import pieces
from swap_ensemble.inputs.key import read_key
from swap_ensemble.inputs.models import write_model
from swap_ensemble.inputs.priors import read_priors
from swap_ensemble.strategy import lists
from swap_ensemble.tables import read_table, write_table


@pytest.fixture
def ranked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    log_odds = np.sort(rng.normal(-3, 2, 500))[::-1]
    columns = {"prob": expit(log_odds), "log_odds": log_odds, "rank": np.arange(1, 501)}
    ids = rng.integers(-(2**62), 2**62, 500)
    table = pd.DataFrame({"subject_id": ids, **columns, "RA": rng.uniform(0, 360, 500)})
    table.to_csv("ranked.csv", index=False)
    return table


@pytest.fixture
def select(cli, tmp_path):
    def run(words, code=0):
        result = cli("select", *words.split(), "--out", "list.csv", code=code)
        return result if code else read_table(tmp_path / "list.csv")

    return run


def write_crowd(folder, object_ids, scores):
    folder.mkdir()
    columns = {"object_id": object_ids, "score": scores, "evidence": 1, "n_votes": 3, "gold": None}
    pd.DataFrame(columns).reset_index(drop=True).to_csv(
        folder / "subjects.csv", index_label="subject_id"
    )


def test_the_volunteers_list_serves_as_priors(cli, ranked, tmp_path):
    result = cli("select", "volunteers", "ranked.csv", "--count", 100, "--out", "list.csv")

    listed = read_table(tmp_path / "list.csv")
    assert list(listed)[:4] == ["subject_id", "prob", "reason", "inclusion_prob"]
    assert listed["subject_id"][:95].tolist() == ranked["subject_id"][:95].tolist()
    assert listed["inclusion_prob"][95:].tolist() == [5 / 405] * 5
    assert "No expected yield: give the --model" in result.stdout
    assert read_priors(tmp_path / "list.csv")[0].tolist() == listed["prob"].tolist()


@pytest.mark.parametrize("kind", ["stack", "product", "picked over"])
def test_a_yield_is_given_only_by_a_model_whose_probabilities_count(cli, ranked, kind):
    config = Config.load("euclid-q1" if kind == "product" else None)
    model = Ensemble(config).fit(ranked[["log_odds"]], ranked["prob"])
    if kind == "picked over":
        model.count_errors_ = replace(model.count_errors_, passed_over=-1.0)
    write_model(model, "model.json")
    ranked[:3].to_csv("graded.csv")

    words = "experts ranked.csv --count 50 --model model.json --exclude graded.csv --out list.csv"
    said = cli("select", *words.split()).stdout

    total = f"Expected yield: {pd.read_csv('list.csv')['prob'].sum():.1f} ("
    assert (total in said, "No expected yield" in said) == (kind == "stack", kind != "stack")


def test_the_manifest_tells_nothing_and_its_key_keeps_the_design(select, ranked, tmp_path):
    listed = select("volunteers ranked.csv --count 50").set_index("subject_id")

    key = read_key([tmp_path / "list-manifest.csv"]).set_index("subject_id")
    assert list(pd.read_csv("list-manifest.csv")) == ["#upload_id"]
    assert key["inclusion_prob"].to_dict() == listed["inclusion_prob"].to_dict()


def test_earlier_lists_manifests_and_score_folders_are_left_out(select, ranked, tmp_path):
    ids = ranked["subject_id"]
    ranked[:3].to_csv("graded.csv")
    ids[3:5].rename("#object_id").to_csv("manifest.csv", index=False)
    write_crowd(tmp_path / "scores", ids[5:9], 0.5)

    listed = select(
        "experts ranked.csv --count 4 --exclude graded.csv --exclude manifest.csv --exclude scores"
    )

    assert listed["subject_id"].tolist() == ids[9:13].tolist()


def test_a_subject_export_leaves_out_the_objects_in_its_metadata(select, ranked):
    metadata = [json.dumps({"#object_id": str(id_)}) for id_ in ranked["subject_id"][:2]]
    pd.DataFrame({"subject_id": [501, 502], "metadata": metadata}).to_csv("subjects.csv")

    assert select("experts ranked.csv --count 1 --exclude subjects.csv")["rank"].tolist() == [3]


def test_a_shuffled_folder_of_parts_gives_the_same_list(select, ranked, tmp_path, monkeypatch):
    whole = select("volunteers ranked.csv --count 60")
    monkeypatch.setattr(pieces, "PART_ROWS", 50)
    for n in range(4):
        write_table(ranked[n::4][::-1], tmp_path / "parts" / f"{n}.{'fits' if n else 'parquet'}")

    pd.testing.assert_frame_equal(select("volunteers parts --count 60"), whole)
    assert not select("volunteers parts --count 60 --seed 1").equals(whole)


def test_probabilities_alone_are_enough_and_may_be_zero_or_one(select, ranked):
    pd.DataFrame({"subject_id": [*"abcd"], "prob": [0, 1, None, 0.5]}).to_csv("p.csv")

    assert select("experts p.csv --count 9")["subject_id"].tolist() == ["b", "d", "a"]


def test_experts_can_be_given_each_networks_top_and_a_crowd_cut(select, ranked, tmp_path):
    ids = ranked["subject_id"]
    pd.DataFrame({"object_id": ids, "prob": range(500), "b": ranked["prob"]}).to_csv("nets.csv")
    write_crowd(tmp_path / "scores", ids[100:103], [1e-6, 0.2, 0.9])

    listed = select("experts ranked.csv --count 4 --scores nets.csv --scores scores")

    assert listed["subject_id"].tolist() == ids[[499, 0, 102, 101]].tolist()
    assert listed["reason"].tolist() == ["top of prob", "top of b", "crowd cut", "crowd cut"]


def test_refinement_takes_the_best_that_passed_the_crowd(select, ranked, tmp_path):
    ids = ranked["subject_id"]
    write_crowd(tmp_path / "scores", ids[[2, 7, 9]], [0.5, 0.99, 0.999])

    listed = select("refinement ranked.csv --count 5 --crowd scores --crowd-cut 0.95")

    assert listed["subject_id"].tolist() == ids[[7, 9]].tolist()


def test_training_labels_are_soft_and_find_the_networks_mistakes(select, ranked, tmp_path):
    ranked.assign(log_odds=ranked["log_odds"].mask(ranked.index == 400, 9)).to_csv("nets.csv")

    listed = select("training ranked.csv --count 3 --networks nets.csv")

    assert listed["reason"].tolist() == ["networks wrong", "top", "random"]
    assert listed["subject_id"][0] == ranked["subject_id"][400]
    assert listed["soft_label"].tolist() == listed["prob"].tolist()
    assert not (tmp_path / "list-manifest.csv").exists()


def test_a_pilot_needs_only_raw_scores(select, ranked):
    ranked[["subject_id", "log_odds", "RA"]].rename(columns={"log_odds": "net"}).to_csv("nets.csv")

    listed = select("pilot nets.csv --count 20 --keep RA")

    expected = lists.pilot(pd.read_csv("nets.csv", index_col=0), 20)
    assert listed["subject_id"].tolist() == expected["subject_id"].tolist()
    assert ranked["subject_id"][0] in listed.query("inclusion_prob == 1")["subject_id"].tolist()
    assert "ra" in listed


def test_volunteers_take_raw_scores_under_their_own_names(select, ranked):
    ranked[["subject_id"]].assign(net=ranked["log_odds"], area=range(500)).to_csv("nets.csv")

    listed = select("volunteers nets.csv --count 20")

    assert list(listed) == ["subject_id", "reason", "inclusion_prob", "net"]
    assert listed["subject_id"][:19].tolist() == ranked["subject_id"][:19].tolist()


def test_experts_take_a_score_folder(select, ranked, tmp_path):
    write_crowd(tmp_path / "scores", [70, 80, 90], [0.2, 0.9, 0.5])

    (tmp_path / "grades.csv").write_text("subject_id,grade\n90,A\n")

    listed = select("experts scores --count 2 --exclude grades.csv")

    assert listed[["subject_id", "zooniverse_id"]].values.tolist() == [[80, 1], [70, 0]]
    assert listed["prob"].tolist() == [0.9, 0.2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("volunteers ranked.csv --exclude other.csv", "No subject in other.csv, such as 5"),
        ("volunteers ranked.csv --exclude ranked.csv", "No subject is left"),
        ("volunteers ranked.csv --image {name}.png", "must name columns of the list"),
        ("experts raw.csv", "use `select pilot`"),
        ("volunteers other.csv", "Subject 5 has prob 7"),
        ("refinement ranked.csv --crowd raw.csv", "not a folder that `score` wrote"),
        ("training ranked.csv --networks raw.csv", "the networks' own table"),
    ],
)
def test_a_list_that_cannot_be_made_writes_nothing(select, ranked, tmp_path, words, message):
    (tmp_path / "other.csv").write_text("subject_id,prob\n5,7\n")
    (tmp_path / "raw.csv").write_text("subject_id,net\n5,7\n")

    assert message in select(f"{words} --count 5", code=2).stderr
    assert {path.name for path in tmp_path.iterdir()} == {"other.csv", "ranked.csv", "raw.csv"}
