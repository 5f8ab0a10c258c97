"""The stand-in's HTTP server: logins, tokens, files, and faults on demand."""

import json
import re
import secrets
import sys
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.rehearsal.standin.routes import EDITORS, ROUTES, Answer, Call, refusal

Fault = Literal["outage", "conflict", "lost reply", "silence"]
"""A 503 or a 409 with nothing done; the work done and then a 502; no reply at all."""
_UNDONE = {
    "outage": Answer(503, b"Unavailable"),
    "conflict": refusal(409, "Attempted to update a stale object: SubjectSet."),
}


class StandIn(ThreadingHTTPServer):
    """Serves ``project`` on a free loopback port for the length of a ``with`` block.

    ``fault`` is asked about each request, as "METHOD /path", and ``calls`` lists them.
    """

    def __init__(self, project: Project) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.project = project
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.secret = secrets.token_hex(16)
        self.tokens: set[str] = set()
        self.token_seconds = 7200
        self.reply_seconds = 0.0
        self.calls: list[str] = []
        self.fault: Callable[[str], Fault | None] = lambda call: None

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def environment(self) -> dict[str, str]:
        """The variables that log a client in here."""
        return {
            "PANOPTES_ENDPOINT": self.address,
            "PANOPTES_CLIENT_ID": "stand-in",
            "PANOPTES_CLIENT_SECRET": self.secret,
            "PANOPTES_USERNAME": "",
            "PANOPTES_PASSWORD": "",
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A client may be killed mid-call.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: StandIn
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:
            return
        call = f"{self.command} {urlsplit(self.path).path}"
        with self.server.project.lock:
            self.server.calls.append(call)
            fault = self.server.fault(call)
            if fault == "silence":
                return
            answer = _UNDONE.get(fault or "") or self._answer(call, body)
            status, content, headers = (
                Answer(502, b"Bad gateway") if fault == "lost reply" else answer
            )
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
        time.sleep(self.server.reply_seconds)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the server's ``calls`` has the requests."""

    def _answer(self, call: str, body: bytes) -> Answer:
        if call.endswith(" /users/sign_in"):
            return self._sign_in(body)
        if call == "POST /oauth/token":
            return self._token(dict(parse_qsl(body.decode())))
        if self.path.startswith("/files/"):
            return self._file(body)
        if self.headers.get("Authorization", "").removeprefix("Bearer ") not in self.server.tokens:
            return Answer(401)
        editing = self.command != "GET" and self.path.startswith("/api/")
        editing &= "/project_preferences/" not in self.path  # That route checks the role itself.
        if editing and self.server.project.role not in EDITORS:
            return refusal(404, "Could not find the resource")
        query = dict(parse_qsl(urlsplit(self.path).query))
        details = Call(
            query, json.loads(body or "{}"), self.headers["If-Match"], self.server.address
        )
        for pattern, route in ROUTES:
            if match := re.fullmatch(pattern, call):
                return route(self.server.project, details, *match.groups())
        return refusal(404, "Not found")

    def _sign_in(self, body: bytes) -> Answer:
        if self.command == "GET":
            return Answer(200, {}, {"X-CSRF-Token": "csrf"})
        if json.loads(body)["user"]["password"] != self.server.secret:
            return Answer(401, {"error": "Invalid login or password."})
        return Answer(200, {"users": [{"id": "7"}]}, {"Set-Cookie": "user=7; Path=/"})

    def _token(self, form: dict[str, str]) -> Answer:
        allowed = {
            "password": self.headers["Cookie"] == "user=7",
            "client_credentials": form.get("client_secret") == self.server.secret,
            "refresh_token": form.get("refresh_token", "")[::-1] in self.server.tokens,
        }
        if not allowed[form["grant_type"]]:
            return Answer(401, {"error": "invalid_grant"})
        self.server.tokens.add(token := secrets.token_hex(16))
        refresh = (
            {} if form["grant_type"] == "client_credentials" else {"refresh_token": token[::-1]}
        )
        return Answer(
            200, {"access_token": token, "expires_in": self.server.token_seconds, **refresh}
        )

    def _file(self, body: bytes) -> Answer:
        files, name = self.server.project.files, self.path.removeprefix("/files/")
        if self.command == "GET":
            return Answer(200, files[name]) if name in files else Answer(404)
        if self.headers["Authorization"] or self.headers["x-ms-blob-type"] != "BlockBlob":
            return Answer(400)
        files[name] = body
        return Answer(201)
