"""The SQS route, through boto3, against moto's server."""

import json

import boto3
import pytest
from moto.server import ThreadedMotoServer

from swap_ensemble.live.store.status import count_votes, set_aside
from swap_ensemble.zooniverse import sqs
from tests.live.helpers import MARK, posted


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def queue(endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setattr(sqs, "WAIT_SECONDS", 0)
    service = boto3.Session().resource("sqs", endpoint_url=endpoint, region_name="us-east-1")
    return service.create_queue(QueueName=tmp_path.name, Attributes={"VisibilityTimeout": "0"})


def send(queue, number, data, user=7):
    extract = {"id": 77, "classification_id": number, "user_id": user, "subject_id": 501}
    queue.send_message(MessageBody=json.dumps({**extract, "data": data}))


def test_extracts_of_both_kinds_become_votes_and_the_queue_is_emptied(live, queue):
    send(queue, 1, {"classification": posted(1, value=MARK)})
    send(queue, 1, {"classification": posted(1, value=MARK)})
    send(queue, 2, {"0": 1}, user=8)
    send(queue, 3, {"1": 1}, user=9)
    send(queue, 4, {"": 1}, user=10)
    send(queue, 5, {"0": 1}, user=None)
    queue.send_message(MessageBody="not JSON")
    live.start({"zooniverse": {"sqs_queue": queue.url}, "votes": {"yes": ["0"]}}).step("sqs")
    assert live.subjects().loc[501, ["n_votes", "n_yes"]].tolist() == [3, 2]
    assert sum(set_aside(live.store).values()) == 3
    assert queue.receive_messages() == []


def test_a_message_stays_in_the_queue_until_it_is_on_disk(live, queue):
    send(queue, 1, {"classification": posted(1, metadata={"pad": "x" * 50_000})})
    live.start({"zooniverse": {"sqs_queue": queue.url}})
    live.store.rows(f"PRAGMA max_page_count = {live.store.value('PRAGMA page_count')}")
    live.step("sqs")
    assert "full" in live.service.errors()["sqs"]
    live.store.rows("PRAGMA max_page_count = 1000000")
    live.step("sqs")
    assert count_votes(live.store) == 1


def test_a_bare_classification_counts_and_an_empty_extract_does_not(live, queue):
    queue.send_message(MessageBody=json.dumps(posted(1, value=MARK)))
    send(queue, 2, {}, user=8)
    live.start({"zooniverse": {"sqs_queue": queue.url}}).step("sqs")
    assert live.subjects().loc[501, ["n_votes", "n_yes"]].tolist() == [1, 1]


@pytest.mark.parametrize("polling_at_first", [False, True])
def test_another_questions_extract_gives_way_to_polling(live, queue, site, polling_at_first):
    site.project.web.resource["tasks"] = {"T0": {"answers": [{"label": "Yes"}, {"label": "No"}]}}
    site.project.classify(site.project.add_subject({}), 0, user=7, session="s")
    send(queue, 1, {"1": 1})
    sqs_only = {"zooniverse": {"sqs_queue": queue.url}, "votes": {"labels": ["Yes", "No"]}}
    polling = {"zooniverse": {"project": 10}}
    live.start(sqs_only, polling if polling_at_first else {}).step("sqs")
    assert count_votes(live.store) == (not polling_at_first)
    live.start(sqs_only, polling).step("steer", "poll")
    assert live.subjects().loc[501, ["n_votes", "n_yes"]].tolist() == [1, 1]
