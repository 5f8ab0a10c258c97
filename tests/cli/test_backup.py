import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from swap_ensemble.jobs.backup import backup
from tests.live.helpers import Harness, posted


@pytest.fixture
def state(tmp_path):
    with Harness(tmp_path / "campaign.db") as live:
        live.start().post(*(posted(n, 500 + n % 50, n) for n in range(1, 601)))
        live.step()
    return live.path


def overwrite_a_page(state, table):
    with closing(sqlite3.connect(state)) as db:
        (size,) = db.execute("PRAGMA page_size").fetchone()
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = ?", [table]
        ).fetchone()
    with state.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


def test_a_sound_file_is_copied_with_paths_as_strings(state, tmp_path):
    assert backup(str(state), str(tmp_path / "copy.db")) == 600


@pytest.mark.parametrize("table", ["classifications", "subjects", "decisions_by_subject"])
def test_a_damaged_file_leaves_no_backup(state, cli, tmp_path, table):
    overwrite_a_page(state, table)
    refusal = cli("backup", "--state", state, "--out", tmp_path / "new/copy.db", code=1).stderr
    assert f"{state} is damaged" in refusal
    assert not list((tmp_path / "new").iterdir())


def test_status_never_calls_damaged_votes_safe(state, cli):
    content = state.read_bytes()
    start = content.index(b"tab-300") // 4096 * 4096
    state.write_bytes(content[:start] + bytes(4096) + content[start + 4096 :])
    assert f"{state} is damaged" in cli("status", "--state", state, code=1).stderr


def test_a_backup_that_would_fill_the_disk_is_refused(state, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=50_000))
    refusal = cli("backup", "--state", state, "--out", tmp_path / "copy.db", code=1).stderr
    assert "full" in refusal
    assert not (tmp_path / "copy.db").exists()
