"""`serve` as a real process."""

import json
import resource

import pytest
import requests

from swap_ensemble.live.store.file import Store
from swap_ensemble.rehearsal.process import ServiceProcess
from tests.live.helpers import posted

TOKEN = "secret-of-this-test-only"


@pytest.fixture
def service(tmp_path):
    flags = ("--state", tmp_path / "campaign.db", "--workflow", 20)
    with ServiceProcess(flags, {"SWAP_ENSEMBLE_TOKEN": TOKEN}, tmp_path / "serve.log") as service:
        service.wait_until_up()
        yield service


def post(service, message, token=TOKEN):
    return requests.post(f"{service.address}/caesar/{token}", json=message, timeout=60).status_code


def test_it_needs_only_a_token_runs_once_and_stops_cleanly(service, tmp_path, cli, monkeypatch):
    state = tmp_path / "campaign.db"
    assert [post(service, posted(1)), post(service, posted(2), f"{TOKEN}x")] == [204, 403]
    monkeypatch.setenv("SWAP_ENSEMBLE_TOKEN", TOKEN)
    (link := tmp_path / "link.db").symlink_to(state)
    assert "already running" in cli("serve", "--state", link, "--port", 0, code=1).stderr
    assert "the service is up" in cli("status", "--state", state).stdout
    assert service.stop() == 0
    status = json.loads(cli("status", "--state", state, "--json").stdout)
    assert (status["running"], status["review"]["votes"]) == (False, 1)
    assert not [path for path in tmp_path.iterdir() if TOKEN.encode() in path.read_bytes()]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_disk_that_takes_no_more_gives_an_error_and_an_intact_store(service, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (600_000, limits[1]))
    replies = {number: post(service, posted(number, subject=number)) for number in range(1, 60)}
    assert set(replies.values()) == {204, 503}
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limits)
    replies[60] = post(service, posted(60))
    service.kill()
    with Store(tmp_path / "campaign.db") as store:
        assert store.value("PRAGMA integrity_check") == "ok"
        kept = {number for (number,) in store.rows("SELECT id FROM classifications")}
    assert kept == {number for number, status in replies.items() if status == 204} > {60}


def test_with_no_way_in_it_says_what_to_set(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("SWAP_ENSEMBLE_TOKEN", raising=False)
    result = cli("serve", "--state", tmp_path / "campaign.db", "--workflow", 20, code=2)
    assert "SWAP_ENSEMBLE_TOKEN" in result.stderr
    assert not any(tmp_path.iterdir())
