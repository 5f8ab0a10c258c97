"""A state file beside the export of the same classifications."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from swap_ensemble.errors import InputError
from swap_ensemble.live.exports import import_exports
from swap_ensemble.live.store import log
from swap_ensemble.live.store.status import count_votes
from swap_ensemble.simulate import records
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.platform import deal_votes
from swap_ensemble.simulate.settings import CrowdSettings, SkySettings
from swap_ensemble.simulate.sky import simulate_sky
from tests.live.helpers import MARK, PLAIN, SIM, posted


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """An export, and the same classifications as Caesar posts them."""
    sky = simulate_sky(SkySettings(galaxies=2000, lens_share=0.05, golds=40), seed=1)
    crowd = simulate_crowd(CrowdSettings(votes=5000), seed=1)
    votes = deal_votes(sky, crowd, sky.galaxies.index[:300], votes_each=5)
    late_login = votes.index[
        votes["session"] == votes["session"][votes["volunteer_id"] > 0].mode()[0]
    ]
    votes.loc[late_login[:3], "volunteer_id"] = -1
    export = tmp_path_factory.mktemp("survey") / "export.csv"
    with export.open("w") as stream:
        records.write_classification_export(stream, sky, votes)
    return export, list(records.classifications(sky, votes))


@pytest.fixture
def tables(cli, tmp_path):
    def score(source, *flags):
        cli("score", source, "--out", out := tmp_path / f"{source.stem}-scores", *flags)
        return [
            sorted((out / name).read_text().splitlines())
            for name in ("subjects.csv", "volunteers.csv")
        ]

    return score


@pytest.mark.parametrize(
    "flags", [("--workflow", 20), ("--config", "euclid-q1"), ("--config", "marshall-2016")]
)
def test_a_shuffled_stream_with_repeats_scores_as_its_export(
    live, survey, tables, flags, monkeypatch
):
    monkeypatch.setattr(log, "BLOCK_VOTES", 500)
    export, messages = survey
    live.start().post(*np.random.default_rng(1).permutation(messages + messages[::3]))
    live.step("cache")
    assert tables(live.path, *flags) == tables(export, *flags)


def test_an_export_and_the_stream_overlap_without_double_counting(live, survey, tables, tmp_path):
    export, messages = survey
    early = tmp_path / "early.csv"
    early.write_text("".join(export.read_text().splitlines(keepends=True)[:1201]))
    live.start().post(*messages[1100:1300])
    for _ in range(2):
        import_exports(live.store, live.service.config, [early])
    live.post(*messages[1000:])
    assert count_votes(live.store) == len(messages)
    assert live.store.note("polled_to:20") == messages[200]["id"]
    assert tables(live.path, "--workflow", 20) == tables(export)


def test_a_plain_table_cannot_start_a_campaign(live, tmp_path):
    (table := tmp_path / "votes.csv").write_text("subject_id,volunteer_id,vote\n501,7,1\n")
    with pytest.raises(InputError, match="classification ids"):
        import_exports(live.start().store, live.service.config, [table])


def test_score_uses_the_method_priors_and_bans_of_the_service(live, cli, tmp_path):
    live.start(PLAIN, banned=["2"], priors=pd.DataFrame({"prob": [0.5]}, [501])).train(1, 2)
    live.vote(501, 1, 2, yes=True)
    cli("score", live.path, "--out", tmp_path / "out")
    subjects = pd.read_csv(tmp_path / "out/subjects.csv", index_col="subject_id")
    assert subjects.loc[501, "score"] == pytest.approx(5 / 6)


def test_other_answers_can_be_tried_without_changing_the_state(live, cli, tmp_path):
    live.start().post(posted(1, value=0), posted(2, user=8, value=1), posted(3, user=9, value=2))
    cli("score", live.path, "--out", tmp_path / "out", "--yes", "0", "--no", "1")
    subjects, skipped = (
        pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("subjects", "skipped")
    )
    assert subjects[["n_votes", "n_yes"]].to_numpy().tolist() == [[2, 1]]
    assert skipped["line"].tolist() == [3]
    assert count_votes(live.store) == 0


def test_a_backup_holds_what_is_still_in_sqlites_own_log_and_overwrites_nothing(
    live, cli, tmp_path
):
    live.start().post(posted(1, value=MARK, metadata=SIM), posted(2, user=8))
    command = ("backup", "--state", live.path, "--out", copy := tmp_path / "copies/monday.db")
    cli(*command)
    assert [path.name for path in copy.parent.iterdir()] == ["monday.db"]
    assert json.loads(cli("status", "--state", copy, "--json").stdout)["votes"] == 2
    assert "exists" in cli(*command, code=2).stderr


def test_status_shows_what_would_be_sent_and_what_was_set_aside(live, cli):
    live.start(PLAIN, budget=100, banned=["a-login"]).train(1, 2)
    cause = live.vote(501, 1, 2)
    live.post(b"[]", posted(1, 502, metadata={"#feedback_1_type": "Lens"}))
    live.step()
    shown = " ".join(cli("status", "--state", live.path).stdout.split())
    for part in (
        "19 stored",
        "19 of 100 spent",
        "it would: retire 1",
        f"501 retire rejected {cause}",
    ):
        assert part in shown
    assert "No vote is from the banned ['a-login']" in shown
    assert "1 not a JSON object" in shown
    assert "marked 'Lens' count as tests" in shown


def test_a_file_that_is_not_a_state_is_refused_and_left_alone(live, tmp_path):
    live.path.write_text("subject_id,gold\n" * 100)
    with pytest.raises(InputError, match="not a database"):
        live.start()
    assert live.path.read_text() == "subject_id,gold\n" * 100
    live.path.unlink()
    with closing(sqlite3.connect(live.path)) as other:
        other.execute("CREATE TABLE thesis (chapter)")
    with pytest.raises(InputError, match="not a state file"):
        live.start()


def test_a_later_format_is_refused(live):
    live.start().store.rows("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="has format 3"):
        live.start()
