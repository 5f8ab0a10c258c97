"""State files that are old, damaged or behind."""

import json
import shutil
import sqlite3
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from swap_ensemble.live.lag import LAG_SECONDS
from swap_ensemble.live.store import changes, log
from swap_ensemble.live.store.file import Store, StoreError
from swap_ensemble.live.store.status import count_votes, set_aside
from tests.live.helpers import MARK, PLAIN, posted

RELEASED = Path(__file__).parents[1] / "released/35fbc9f"
QUESTION = {"votes": {"labels": ["Yes", "No"]}}


@pytest.fixture
def released(live):
    return shutil.copy(RELEASED / "campaign.db", live.path)


def assert_released_scores(cli, state, out):
    cli("score", state, "--config", "euclid-q1", "--out", out)
    for name in ("subjects.csv", "volunteers.csv"):
        expected, found = (
            pd.read_csv(folder / name, index_col=0).sort_index()
            for folder in (RELEASED / "scores", out)
        )
        pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)


def test_a_released_file_is_read_and_left_as_it_was(released, cli, tmp_path):
    assert_released_scores(cli, released, tmp_path / "published")
    cli("score", released, "--out", tmp_path / "lived")
    cli("budget", 2000, "--state", released, "--dry-run")
    cli("backup", "--state", released, "--out", tmp_path / "copy.db")
    assert json.loads(cli("status", "--state", released, "--json").stdout)["votes"] == 1500
    assert "Set the budget to 1,500" in cli("changes", "--state", released).stdout
    assert released.read_bytes() == (RELEASED / "campaign.db").read_bytes()


def test_a_released_file_is_migrated_and_goes_on(released, live, cli, tmp_path):
    live.start(budget=1500).step("review")
    assert [each.kind for each in changes.read(live.store)] == ["list", "budget", "pool"]
    assert_released_scores(cli, released, tmp_path / "published")
    review = live.store.note("review")
    assert (review["votes"], review["pooled"], review["budget"]) == (1498, 400, 1500)
    assert live.retired() == set(live.service.plan.retired)

    cli("budget", 5000, "--state", released, "--confirm")
    live.step("review")
    before = live.subjects().loc[subject := min(live.service.plan.queue), "n_votes"]
    live.post({**posted(10**6, subject, user=10**6), "subject": None})
    assert live.start().subjects().loc[subject, "n_votes"] == before + 1


def test_a_released_file_takes_on_more_workflows(released, live):
    labels = {"votes": {"grade_labels": [*"ABCX"]}}
    live.start(labels, workflows=(20, 21), experts=23, looks=50, confirm=True).step("review")
    subject = min(live.service.plan.to_grade[23])
    messages = [posted(10**6, subject, 10**6, MARK, workflow_id=21)]
    messages += [posted(10**6 + user, subject, user, 0, workflow_id=23) for user in (1, 2)]
    live.post(*({**each, "subject": None} for each in messages))
    live.start(workflows=()).step("review")
    funnel = live.store.note("review")["funnel"]
    assert (funnel["votes"], funnel["looks"], funnel["confirmed"]) == (1499, 2, 1)


def test_a_migrated_file_has_the_schema_of_a_new_one(released, tmp_path):
    query = "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
    with Store(released, "write") as old, Store(tmp_path / "new.db", "write") as new:
        assert set(old.rows(query)) == set(new.rows(query))


def test_polling_goes_back_over_a_released_files_extracts(released):
    with closing(sqlite3.connect(released)) as db, db:
        db.execute("UPDATE classifications SET route = 'sqs', workflow_id = NULL WHERE id = 99")
        db.execute("INSERT INTO traffic VALUES (0, 'sqs', 1)")
    with Store(released, "write") as store:
        assert store.note("polled_to:20") == 98


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE blocks SET data = x'00' WHERE last_position = 4",
        "UPDATE blocks SET data = CAST(replace(data, x'01', x'00') AS BLOB)",
        "UPDATE blocks SET n_votes = 1 WHERE last_position = 4",
        "DELETE FROM blocks WHERE last_position = 4",
    ],
)
def test_a_damaged_cache_is_read_past_and_rebuilt(live, monkeypatch, damage):
    monkeypatch.setattr(log, "BLOCK_VOTES", 2)
    live.start().vote(501, *range(1, 8), yes=True)
    live.step("cache")
    sound = live.store.rows("SELECT * FROM blocks")
    live.store.write(damage)
    assert live.start().subjects().loc[501, "n_yes"] == 7
    live.step("cache")
    assert live.store.rows("SELECT * FROM blocks") == sound


def test_a_damaged_list_fails_the_check_and_can_be_undone(live, cli):
    live.start(priors=pd.DataFrame({"prob": [0.5]}, [501])).vote(501, 1)
    live.store.verify()
    live.store.write("UPDATE table_parts SET data = substr(data, 2)")
    with pytest.raises(StoreError, match="damaged"):
        live.store.verify()
    cli("undo", 1, "--state", live.path)
    assert live.subjects().loc[501, "n_votes"] == 1


def extract(live, *answers):
    sent = {"classification_id": 1, "user_id": 7, "subject_id": 501}
    bodies = [json.dumps(sent | {"data": {str(index): 1}}).encode() for index in answers]
    live.service.intake.receive(bodies, "sqs")


def test_the_whole_classification_corrects_an_extract_in_its_place(live):
    extract(live.start(QUESTION), 0, 0)
    live.post(posted(2, user=8, value=1))
    assert live.subjects().loc[501, "n_yes"] == 1
    live.post(posted(1, value=1))
    extract(live, 0)
    assert live.store.rows("SELECT id, vote FROM classifications") == [(1, 0), (2, 0)]
    assert live.subjects().loc[501, ["n_votes", "n_yes"]].tolist() == [2, 0]


@pytest.mark.parametrize("batches", [[(0, 1, 0)], [(0,), (1,), (0,)]])
def test_extracts_that_differ_leave_no_vote_until_the_classification_comes(live, batches):
    live.start(QUESTION)
    for answers in batches:
        extract(live, *answers)
    assert (count_votes(live.start().store), [*set_aside(live.store)]) == (0, [log.EXTRACTS_DIFFER])
    live.post(posted(1, value=0))
    assert live.subjects().loc[501, "n_yes"] == 1


def test_metadata_is_not_kept_in_memory(live):
    live.start().post(posted(1))
    tracemalloc.start()
    for number in range(2, 42):
        live.post(posted(number, number, value=MARK, metadata={"note": f"{number}" * 50_000}))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 400_000  # a tenth of what was posted


def test_a_scorer_or_sender_that_lags_is_an_error(live, site, monkeypatch):
    live.start(PLAIN, {"zooniverse": {"project": 10, "write": True}}).train(1, 2)
    live.vote(501, 1, 2)

    def errors_after(seconds):
        now = time.time()
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now + seconds)
            live.step("heartbeat")
        return [*live.service.errors()]

    assert errors_after(0) == []
    assert errors_after(LAG_SECONDS + 1) == ["scoring"]
    live.step("score")
    assert errors_after(LAG_SECONDS + 1) == ["sending"]
    live.step("retire")
    assert errors_after(LAG_SECONDS + 1) == []
