import json

import pandas as pd
import pytest

SMALL = """
lag = 100
[sky]
galaxies = 5000
lens_share = 0.01
golds = 200
[crowd]
volunteers = 100
votes = 4000
"""


@pytest.fixture
def world(tmp_path):
    (tmp_path / "world.toml").write_text(SMALL)
    return tmp_path / "world.toml"


def test_every_strategy_gets_every_budget_and_the_files_can_be_scored(cli, world, tmp_path):
    out = tmp_path / "out"
    cli(
        "simulate", "--out", out, "--world", world, "--budget", 3000, "--budget", 1000, "--top", 100
    )
    table = pd.read_csv(out / "strategies.csv")
    assert table[["strategy", "votes"]].to_numpy().tolist() == [
        [name, votes] for name in ("default", "euclid-q1") for votes in (1000, 3000)
    ]
    assert "euclid-q1" in (out / "strategies.svg").read_text()

    cli("score", out / "classifications.csv", "--out", tmp_path / "scores")
    scored = json.loads((tmp_path / "scores/summary.json").read_text())
    assert scored["votes_on_golds"] == table["votes_on_golds"][1]


def test_a_seed_fixes_the_outcome(cli, world, tmp_path):
    def table(seed):
        options = ("--world", world, "--config", "default", "--budget", 1000, "--no-files")
        cli("simulate", "--out", tmp_path / "out", "--seed", seed, *options)
        return (tmp_path / "out/strategies.csv").read_text()

    assert table(1) == table(1) != table(2)
    assert not (tmp_path / "out/classifications.csv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--budget", 5000), "offers 4,000"),
        (("--budget", 100, "--top", 5000), "Lower --top"),
        (("--config", "euclid"), "neither a file nor a preset"),
        (("--golds", "golds.csv"), "need --replay"),
        (("--replay", "votes.csv", "--budget", 10), "Leave out --budget"),
    ],
)
def test_a_run_that_cannot_work_is_refused_and_leaves_nothing(
    cli, world, tmp_path, options, message
):
    result = cli("simulate", "--out", tmp_path / "out", "--world", world, *options, code=2)
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_replay_counts_the_votes_saved_and_the_lenses_lost(cli, tmp_path):
    # Twelve volunteers get ten sims and ten duds right. Two then miss a lens that ten others mark.
    golds = pd.DataFrame({"subject_id": range(100, 120), "gold": [0, 1] * 10})
    rows = [(subject, who, gold) for who in range(12) for subject, gold in golds.to_numpy()]
    rows += [(1, who, int(who >= 2)) for who in range(12)]
    rows += [(subject, who, 0) for subject in (2, 3, 4) for who in range(12)]
    votes = pd.DataFrame(rows, columns=["subject_id", "volunteer_id", "vote"])
    votes.to_csv(tmp_path / "votes.csv", index=False)
    golds.to_csv(tmp_path / "golds.csv", index=False)
    (tmp_path / "hasty.toml").write_text('preset = "euclid-q1"\n[retirement]\nmin_votes = 2\n')
    (tmp_path / "world.toml").write_text("lag = 2\n")

    cli(
        *("simulate", "--replay", tmp_path / "votes.csv", "--golds", tmp_path / "golds.csv"),
        *("--config", tmp_path / "hasty.toml", "--config", "euclid-q1"),
        *("--world", tmp_path / "world.toml", "--out", tmp_path / "out"),
    )

    table = pd.read_csv(tmp_path / "out/replay.csv")
    # A retired subject gets its least number of votes, and two more while the decision travels.
    assert table["votes_needed"].tolist() == [240 + 4 * 4, 240 + 12 + 3 * 8]
    assert table["unfinished"].tolist() == [0, 1]
    assert table["likely_lenses_lost"].tolist() == [1, 0]
    assert pd.read_csv(tmp_path / "out/lost.csv")["subject_id"].tolist() == [1]


def test_a_published_preset_cannot_replay_votes_without_golds(cli, tmp_path):
    (tmp_path / "votes.csv").write_text("subject_id,volunteer_id,vote\n1,a,1\n2,a,0\n1,b,1\n")
    result = cli("simulate", "--replay", tmp_path / "votes.csv", "--out", tmp_path / "out", code=2)
    assert "No vote is on a gold" in result.stderr
