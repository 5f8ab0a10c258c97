import asyncio
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from swap_ensemble.errors import InputError
from swap_ensemble.live.group_commit import GroupCommit
from swap_ensemble.live.store.status import count_votes
from swap_ensemble.live.web import DASHBOARD, POSTING, Secrets, create_app
from tests.live.helpers import posted


@pytest.fixture
def client(live):
    with TestClient(create_app(live.start().service, Secrets("to/post", "to-look"))) as client:
        yield client


def test_the_secret_may_be_in_the_path_or_in_basic_authentication(client, live):
    assert client.post("/caesar/to/post", json=posted(1)).status_code == 204
    assert client.post("/caesar", json=posted(2), auth=("caesar", "to/post")).status_code == 204
    assert count_votes(live.store) == 2


@pytest.mark.parametrize("path", ["/caesar", "/caesar/", "/caesar/to-look", "/caesar/é"])
def test_any_other_secret_stores_nothing(client, live, path):
    assert client.post(path, json=posted(1)).status_code == 403
    assert count_votes(live.store) == 0


def test_only_its_own_secret_opens_the_dashboard(client):
    assert client.get("/").status_code == 401
    assert client.get("/", auth=("", "to/post")).status_code == 401
    assert client.get("/", auth=("", "to-look")).status_code == 200


def test_a_door_without_a_secret_is_shut(live):
    client = TestClient(create_app(live.start().service, Secrets.read({POSTING: " "})))
    assert client.post("/caesar/", json=posted(1)).status_code == 403
    assert client.get("/", auth=("", "")).status_code == 404


def test_one_secret_cannot_serve_for_both():
    with pytest.raises(InputError, match="its own secret"):
        Secrets.read({POSTING: "same", DASHBOARD: "same"})


def test_an_unusable_post_is_acknowledged_so_that_caesar_goes_on(client):
    assert client.post("/caesar/to/post", content=b"{").status_code == 204


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_may_reach_the_limit_and_not_pass_it(client, declared):
    for size, status in ((2**20, 204), (2**20 + 1, 413)):
        body = b" " * size
        reply = client.post("/caesar/to/post", content=body if declared else iter([body]))
        assert reply.status_code == status


def test_health_names_the_part_that_is_failing(client, live):
    assert client.get("/health").json() == {"ok": True, "failing": [], "replaying": True}
    live.store.rows(f"PRAGMA max_page_count = {live.store.value('PRAGMA page_count')}")
    assert client.post("/caesar/to/post", content=b"x" * 50_000).status_code == 503
    reply = client.get("/health")
    assert (reply.status_code, reply.json()["failing"]) == (503, ["store"])


def test_metrics_count_votes_and_duplicates(client, live):
    live.post(posted(1), posted(1), posted(1), posted(2, value=None))
    samples = {
        (sample.name.removeprefix("swap_ensemble_"), sample.labels.get("outcome")): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["messages_total", "duplicate"] == 2
    assert samples["votes", None] == samples["set_aside", None] == 1


def test_posts_that_arrive_during_a_flush_share_the_next_and_wait_for_it():
    saved, flushing, release = [], threading.Event(), threading.Event()

    def save(batch):
        flushing.set()
        release.wait()
        saved.append(batch)

    async def post_three():
        commits = GroupCommit(save)
        posts = [asyncio.create_task(commits.submit(b"a"))]
        await asyncio.to_thread(flushing.wait)
        posts += [asyncio.create_task(commits.submit(body)) for body in (b"b", b"c")]
        await asyncio.sleep(0)
        answered_early = any(post.done() for post in posts)
        release.set()
        await asyncio.gather(*posts)
        return answered_early

    assert not asyncio.run(post_three())
    assert saved == [[b"a"], [b"b", b"c"]]
