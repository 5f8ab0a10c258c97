"""The verdict of `status` and the dashboard."""

import html
import json
import shlex
import shutil
import time
from types import SimpleNamespace

import pandas as pd
import pytest
from starlette.testclient import TestClient

from swap_ensemble.live.diagnosis import diagnosed
from swap_ensemble.live.store.file import exclusive
from swap_ensemble.live.store.problems import Problem, set_problems
from swap_ensemble.live.store.status import read_status
from swap_ensemble.live.web import Secrets, create_app
from tests.live.helpers import MARK, PLAIN, posted

HOUR = 3600


@pytest.fixture
def running(live):
    with exclusive(live.path, "serve"):
        yield live.start(PLAIN)


@pytest.fixture
def client(running):
    return TestClient(create_app(running.service, Secrets("post", "look")))


def verdict(live, later=0):
    """The verdict ``later`` seconds from now, if the service goes on reporting until then."""
    live.step()
    now = time.time() + later
    status = read_status(live.store, now=now) | live.service.metrics.heartbeat()
    status["review"]["at"] = status["heard_at"] = now
    return diagnosed(status)["verdict"]


def whats(verdict):
    return [problem["what"] for problem in verdict["problems"]]


def test_all_is_well_only_once_votes_arrive(running):
    assert verdict(running)["headline"] == "Waiting for the first vote."
    assert whats(verdict(running, later=600)) == ["No live vote has come yet."]
    running.train(1)
    assert verdict(running) == {
        "ok": True,
        "headline": "All is well.",
        "votes": "Stored votes are safe (8 so far).",
        "problems": [],
    }


@pytest.mark.parametrize(
    ("usual_minutes", "silent_minutes", "alarm"),
    [(1, 4, False), (1, 7, True), (40, 70, False), (40, 90, True), (600, 200, True)],
)
def test_votes_have_stopped_when_they_pause_for_unusually_long(
    running, usual_minutes, silent_minutes, alarm
):
    running.train(1)
    earlier = [(int(time.time() // 60) - n * usual_minutes,) for n in (1, 2)]
    running.store.write("INSERT INTO traffic VALUES (?, 'poll', 1)", earlier)
    found = whats(verdict(running, later=60 * silent_minutes))
    assert [what.startswith("No vote has arrived for") for what in found] == [True] * alarm


def test_silence_is_no_alarm_once_the_budget_is_spent(running):
    running.start(PLAIN, budget=8).train(1)
    assert verdict(running, later=9 * HOUR)["headline"] == "All is well. The budget is spent."


@pytest.mark.parametrize(
    ("path", "size", "remedy"),
    [("/caesar/old", 1, "SWAP_ENSEMBLE_TOKEN"), ("/caesar/post", 2**20 + 1, "max_body_bytes")],
)
def test_refused_posts_are_an_alarm_until_one_is_let_in(running, client, path, size, remedy):
    for _ in range(3):
        client.post(path, content=b" " * size)
    found = verdict(running)
    assert "refused 3 posts" in whats(found)[0]
    assert remedy in found["problems"][0]["remedy"]
    assert "New votes are not being stored" in found["votes"]
    client.post("/caesar/post", json=posted(1))
    assert verdict(running)["ok"]


@pytest.mark.parametrize(
    ("pattern", "alarm"),
    [("x" * 3, "3 of the last 3"), ("." * 50 + "x" * 10, "10 of the last 10"),
     ("xx." * 10, "20 of the last 30"), ("." * 50 + "x" * 9, None), ("x.." * 30, None)],
)  # fmt: skip
def test_many_messages_set_aside_are_an_alarm(running, pattern, alarm):
    for n, mark in enumerate(pattern, 1):
        running.post(posted(n, user=n, value=None if mark == "x" else []))
    found = whats(verdict(running))
    assert [what.partition(" messages")[0] for what in found] == ([alarm] if alarm else [])


def test_status_and_the_dashboard_give_the_same_verdict(running, client, cli):
    running.train(1)
    problem = Problem("The login <cannot> see classifications.", "Make it a collaborator.", True)
    set_problems(running.store, "login", [problem])
    running.step()
    page = client.get("/", auth=("", "look")).text
    for shown in (cli("status", "--state", running.path).stdout, html.unescape(page)):
        for part in ("1 problem needs attention.", "safe (8 so far). New votes", *problem[:2]):
            assert part in shown
    assert "<cannot>" not in page
    assert client.get("/health").status_code == 503

    set_problems(running.store, "login", [])
    assert cli("status", "--state", running.path).stdout.startswith("All is well.")
    assert client.get("/health").status_code == 200


def test_a_stopped_service_is_not_well(live, cli):
    live.start(PLAIN).train(1)
    live.step()
    shown = cli("status", "--state", live.path).stdout
    assert shown.startswith("The service is stopped. Stored votes are safe (8 so far). New votes")


def test_a_service_that_no_longer_reports_is_not_well(running):
    running.train(1)
    running.step()
    found = diagnosed(read_status(running.store, now=time.time() + 150))["verdict"]
    assert whats(found) == ["The service is running, but has not reported for 2 minutes."]


@pytest.mark.parametrize(("free", "words"), [(0, "is full."), (5e7, "nearly full: 50 MB")])
def test_status_names_a_full_disk(running, cli, monkeypatch, free, words):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    found = json.loads(cli("status", "--state", running.path, "--json").stdout)["verdict"]
    assert words in whats(found)[0]
    assert ("not being stored" in found["votes"]) == (free == 0)


@pytest.mark.parametrize(("user", "session"), [(77, "tab"), (None, "--it's $(a) session")])
def test_the_advice_on_banning_works_when_followed(running, cli, user, session):
    def follow(verb):
        lines = cli("status", "--state", running.path).stdout.splitlines()
        (advice,) = (line for line in lines if f"swap-ensemble {verb} " in line)
        cli(*shlex.split(advice)[1:])
        running.step("review")
        return running.store.note("review")["votes_banned"]

    spam = (posted(n, 600 + n, user, MARK) for n in range(1, 31))
    running.post(*(message | {"metadata": {"session": session}} for message in spam))
    running.train(1)
    running.step()
    assert (follow("ban"), follow("unban")) == (30, 0)


def test_no_subject_is_both_queued_and_waiting(live, cli):
    priors = pd.DataFrame({"prob": 0.1}, range(501, 531))
    live.start(PLAIN, {"queue": {"size": 10}}, priors=priors).step()
    assert "10 queued, 0 retired, 20 waiting" in cli("status", "--state", live.path).stdout
