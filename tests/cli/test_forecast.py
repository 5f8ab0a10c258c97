import json

import pandas as pd
import pytest

WORLD = "[sky]\ngalaxies = 4000\nlens_share = 0.01\ngolds = 200\n[crowd]\nvolunteers = 100\n"


def test_a_simulated_forecast_compares_five_strategies_and_says_it_is_simulated(cli, tmp_path):
    world, out = tmp_path / "world.toml", tmp_path / "out"
    world.write_text(WORLD)
    budgets = ("--scale", 3, "--votes", 2000, "--grades", 100, "--looks", 400, "--lenses", 60)

    cli("forecast", "--world", world, "--config", "euclid-q1", *budgets, "--out", out)

    stages = pd.read_csv(out / "stages.csv").set_index("strategy")
    needs = pd.read_csv(out / "needs.csv").set_index("strategy")
    assert len(stages) == 5
    assert json.loads((out / "summary.json").read_text())["n_lenses"] == pytest.approx(120)
    assert stages["lenses_delivered"].between(1, 100).all()
    assert stages["inspected"]["adaptive queue"] > stages["inspected"]["full ensemble"]
    assert (needs["grades"] >= 60).all()
    both = pd.read_csv(out / "confirmed.csv").set_index("looks")["lenses_confirmed"]
    assert 0 < both[100] <= 100 / 2  # A lens takes two looks.
    assert 1.3 * both[100] < both[400] <= 120
    assert "The pilot is simulated" in (out / "report.html").read_text("utf-8")


def test_a_pilot_with_no_crowd_gets_a_simulated_one_for_the_queue_only(cli, tmp_path):
    rank = pd.Series(range(2000))
    columns = {"weight": 1, "truth": 1 * (rank % 10 == 0) * (rank < 400), "prob": 0.02}
    pilot = pd.DataFrame(columns).assign(log_odds=-2 - rank / 400, best_network_score=-rank)
    pilot.to_parquet(tmp_path / "predictions.parquet")

    cli(
        "forecast",
        tmp_path,
        "--scale",
        1,
        "--votes",
        4000,
        "--grades",
        100,
        "--looks",
        100,
        "--out",
        tmp_path / "f",
    )

    delivered = pd.read_csv(tmp_path / "f/stages.csv").set_index("strategy")["lenses_delivered"]
    assert list(delivered.index) == ["one network", "network ensemble", "adaptive queue"]
    assert delivered["network ensemble"] == pytest.approx(10, abs=1)
    assert delivered["adaptive queue"] > 20


def test_a_folder_that_is_no_evaluation_is_refused(cli, tmp_path):
    assert "`ensemble evaluate`" in cli("forecast", tmp_path, code=2).stderr


def test_a_budget_below_one_is_refused(cli):
    assert "grades" in cli("forecast", "--grades", 0, code=2).stderr
