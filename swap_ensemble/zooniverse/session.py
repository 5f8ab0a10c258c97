"""Requests through panoptes-client, with its hazards closed.

The client sets no time-out, reads an empty 401 as success, and gives any thread but the first
an anonymous connection to the real site. So each thread here logs in for itself, every reply's
status is checked, and the client's model classes, which use the thread's default, stay unused.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import requests
from panoptes_client.panoptes import Panoptes, PanoptesAPIException

from swap_ensemble.config.zooniverse import CAESAR, ZOONIVERSE, ZooniverseConfig
from swap_ensemble.errors import InputError, SwapEnsembleError

LOGIN_HELP = (
    "Set PANOPTES_CLIENT_ID and PANOPTES_CLIENT_SECRET, or PANOPTES_USERNAME and "
    "PANOPTES_PASSWORD, for an owner or collaborator of the project. An OAuth application needs "
    "the scopes classification, project and subject."
)
RIGHTS_HELP = "Check the id, and that the login is an owner or collaborator of the project."
RETRY_PAUSES = (0.02, 0.05, 0.15)
"""In units of ``poll_seconds``. With one request in 12 failing, one call in 20,000 then fails."""

T = TypeVar("T")


class PlatformError(SwapEnsembleError):
    """A request failed. ``status`` is None where no usable reply came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def transient(self) -> bool:
        """Whether the same request may well succeed in a moment."""
        return self.status is None or self.status in (409, 429) or self.status >= 500


class Reply(NamedTuple):
    body: dict[str, Any]
    etag: str | None


class CheckedSession(requests.Session):
    """Times out, and raises on any error status. Errors omit the query, which may be signed."""

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self.timeout = timeout

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        address = urlsplit(str(request.url))
        call = f"{request.method} {address.hostname}{address.path}"
        try:
            response = super().send(request, **{**options, "timeout": self.timeout})
        except requests.RequestException as error:
            raise PlatformError(f"{call} got no reply ({type(error).__name__}).") from None
        if not response.ok:
            explained = address.path.startswith("/api/") or address.path.endswith("/reductions")
            detail = response.text[:200] if explained else ""
            message = f"{call} gave {response.status_code} {detail}".rstrip()
            raise PlatformError(f"{message}.", response.status_code)
        return response


class Session:
    """An authenticated link to Panoptes and Caesar that any thread may use."""

    def __init__(self, config: ZooniverseConfig, environ: Mapping[str, str] = os.environ) -> None:
        endpoint = config.endpoint or environ.get("PANOPTES_ENDPOINT") or ZOONIVERSE
        self.endpoint = str(config.updated(endpoint=endpoint).endpoint)
        self.caesar = config.caesar_endpoint or (CAESAR if self.endpoint == ZOONIVERSE else None)
        if config.caesar_reducer and not self.caesar:
            raise InputError(f"Panoptes is at {self.endpoint}, so set zooniverse.caesar_endpoint.")
        self._config = config
        self._login = {
            name: environ.get(f"PANOPTES_{name.upper()}")
            for name in ("client_id", "client_secret", "username", "password")
        }
        pairs = (("client_id", "client_secret"), ("username", "password"))
        if not any(self._login[name] and self._login[secret] for name, secret in pairs):
            raise InputError(f"Zooniverse is needed, but there is no login. {LOGIN_HELP}")
        self._thread = threading.local()
        self._files = CheckedSession(config.timeout_seconds)

    def request(self, method: str, path: str, *, once: bool = False, **options: Any) -> Reply:
        """Call the API. A passing failure is retried, unless it must be called only ``once``."""
        if method != "GET" and not self._config.write:
            raise InputError("Nothing is written to Zooniverse until zooniverse.write = true.")
        if once:
            return self._authorised(method, path, options)
        return self._retried(lambda: self._authorised(method, path, options))

    def put_file(self, url: str, content: bytes, media_type: str) -> None:
        """Send a file to a signed address, which must not be given the token."""
        headers = {"Content-Type": media_type, "x-ms-blob-type": "BlockBlob"}
        self._retried(lambda: self._files.put(url, data=content, headers=headers))

    def get_file(self, url: str) -> bytes:
        return self._retried(lambda: self._files.get(url)).content

    def _retried(self, call: Callable[[], T]) -> T:
        for pause in RETRY_PAUSES:
            try:
                return call()
            except PlatformError as error:
                if not error.transient:
                    raise
            time.sleep(pause * self._config.poll_seconds)
        return call()

    def _authorised(self, method: str, path: str, options: dict[str, Any]) -> Reply:
        """Log in again, once, if the token is refused."""
        try:
            return self._request(method, path, options)
        except PlatformError as error:
            if error.status in (403, 404) and method != "GET":
                raise PlatformError(f"{error} {RIGHTS_HELP}", error.status) from None
            if error.status != 401:
                raise
        self._thread.client = None
        return self._request(method, path, options)

    def _request(self, method: str, path: str, options: dict[str, Any]) -> Reply:
        response = self._client().http_request(method, path, **options)
        try:
            body = response.json() if response.status_code != 204 else {}
        except ValueError:
            raise PlatformError(f"{method} {path} did not reply with JSON.") from None
        return Reply(body, response.headers.get("ETag"))

    def _client(self) -> Panoptes:
        client, self._thread.client = getattr(self._thread, "client", None), None
        if client is None:
            # Blank names stop the constructor from logging in before the session is replaced.
            client = Panoptes(endpoint=self.endpoint, username="", password="")
            client.session = CheckedSession(self._config.timeout_seconds)
            for name, value in self._login.items():
                setattr(client, name, value or getattr(client, name))
        try:
            client.get_bearer_token()
        except PlatformError as error:
            if error.status in (400, 401, 403, 422):
                raise PlatformError(f"Login was refused: {error} {LOGIN_HELP}", 401) from None
            raise
        except (PanoptesAPIException, KeyError, ValueError):
            raise PlatformError(f"Login gave no token. {LOGIN_HELP}", 401) from None
        self._thread.client = client
        return client
