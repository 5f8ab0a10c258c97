import socket
from contextlib import ExitStack, suppress

import pytest
import requests

from swap_ensemble.live import listening
from swap_ensemble.live.store.status import count_votes
from tests.live.helpers import posted
from tests.live.serving import serving

UNFINISHED = pytest.mark.parametrize("sent", [b"", b"POST /caesar HTTP/1.1\r\nHost: "])


@UNFINISHED
def test_a_post_is_stored_however_many_connections_are_idle(live, monkeypatch, sent):
    monkeypatch.setattr(listening, "MOST_CONNECTIONS", 50)
    with serving(live.start().service) as port, ExitStack() as idle:
        address = ("127.0.0.1", port)
        first, *_ = opened = [socket.create_connection(address, 10) for _ in range(60)]
        for each in opened:
            with suppress(ConnectionError):
                idle.enter_context(each).sendall(sent)
        reply = requests.post(f"http://127.0.0.1:{port}/caesar/post", json=posted(1), timeout=10)
        assert (reply.status_code, count_votes(live.store)) == (204, 1)
        assert is_closed(first)


@UNFINISHED
def test_a_connection_that_finishes_no_request_is_closed(live, monkeypatch, sent):
    monkeypatch.setattr(listening, "IDLE_SECONDS", 0.2)
    with (
        serving(live.start().service) as port,
        socket.create_connection(("127.0.0.1", port), 10) as idle,
    ):
        idle.sendall(sent)
        assert is_closed(idle)


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True
