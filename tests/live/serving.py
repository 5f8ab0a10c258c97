"""The service's app on a loopback port, in a thread."""

import socket
import threading
from contextlib import contextmanager

from swap_ensemble.live.listening import http_server
from swap_ensemble.live.web import Secrets, create_app


@contextmanager
def serving(service, port=0):
    """The port. The webhook's secret is "post", and the dashboard's "look"."""
    server = http_server(create_app(service, Secrets("post", "look")))
    with socket.create_server(("127.0.0.1", port), backlog=1024) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()
