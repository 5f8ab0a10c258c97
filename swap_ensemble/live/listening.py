"""The HTTP server, which no number of idle connections can block."""

import asyncio
import socket
from collections import OrderedDict

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_CONNECTIONS = 512  # half of Linux's usual limit on a process's open files
IDLE_SECONDS = 60.0  # twice the time that a request's body is given


def http_server(app: ASGIApp) -> uvicorn.Server:
    """A server for ``app``. It is not yet listening."""
    connections: OrderedDict[HttpToolsProtocol, None] = OrderedDict()  # longest idle first

    class Connection(HttpToolsProtocol):
        """Closed when idle or to make room. Uvicorn times out only those that it has answered."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            connections[self] = None
            self._deadline = self.loop.call_later(IDLE_SECONDS, transport.abort)
            if len(connections) > MOST_CONNECTIONS:
                connections.popitem(last=False)[0].transport.abort()

        def on_response_complete(self) -> None:
            super().on_response_complete()
            if self in connections:
                connections.move_to_end(self)
                self._deadline.cancel()
                self._deadline = self.loop.call_later(IDLE_SECONDS, self.transport.abort)

        def connection_lost(self, error: Exception | None) -> None:
            connections.pop(self, None)
            self._deadline.cancel()
            super().connection_lost(error)

    settings = uvicorn.Config(
        app,
        http=Connection,
        access_log=False,  # The path holds the secret.
        log_config=None,
        log_level="warning",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(settings)


def listen(app: ASGIApp, listener: socket.socket) -> None:
    """Answer requests until SIGTERM or SIGINT, and finish those under way."""
    http_server(app).run([listener])
