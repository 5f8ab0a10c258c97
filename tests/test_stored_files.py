"""Files that version 0.2.0 stored, which every later one must open. Never write them again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import swap_ensemble as se

STORED = Path(__file__).parent / "released/0.2.0"


@pytest.mark.parametrize("name", ["ranker", "stack"])
def test_a_model_ranks_as_it_did(name):
    table = pd.read_csv(STORED / "log-odds.csv", index_col="subject_id")
    log_odds = se.load(STORED / f"{name}.json").decision_function(table)
    assert list(log_odds) == pytest.approx(table[name].tolist())


@pytest.mark.filterwarnings("ignore:.*was saved by version")
def test_a_saved_search_has_all_that_it_was_told_and_goes_on():
    """Five volunteers, one of them banned, saw 42 subjects. Every tenth of 300 is a lens."""
    stage = se.load(STORED / "search.zip")
    campaign, summary = stage.campaign, stage.campaign.summary()

    assert (summary["votes"], summary["votes_banned"], summary["budget"]) == (168, 42, 600)
    assert (stage.spent, stage.budget, stage.refinement_spent) == (24, 50, 3)
    assert (len(campaign.subjects()), campaign.config.retirement.max_votes) == (302, 40)
    assert set(stage.confirmed()) == {"J0", "J10"}
    stage.observe(pd.DataFrame({"subject_id": "J20", "volunteer_id": ["Ann", "Li"], "grade": "A"}))
    assert "J20" in stage.confirmed()


def test_a_state_file_with_every_stage_is_read_published_and_changed(cli, tmp_path):
    """It was left by a rehearsal with a web, a mobile, a refinement and an experts' workflow."""
    state = shutil.copy(STORED / "campaign.db", tmp_path)
    assert json.loads(cli("status", "--state", state, "--json").stdout)["votes"] == 239
    search = se.score(state)
    funnel = search.summary["funnel"]
    assert [funnel[name] for name in ("votes", "refinement_votes", "looks")] == [230, 20, 44]

    cli("publish", state, "--format", "csv", "--out", tmp_path / "paper")
    lenses = pd.read_csv(tmp_path / "paper/catalogue.csv").query("is_lens == 1")
    confirmed = search.tables["grades"].query("confirmed")
    assert len(confirmed) > 10
    assert set(lenses["object_id"]) == set(confirmed["object_id"])

    cli("budget", "--looks", 100, "--state", state)
    assert se.score(state).summary["funnel"]["look_budget"] == 100
