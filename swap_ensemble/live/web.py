"""The HTTP face of the service: Caesar's webhook, health, metrics and the dashboard."""

import asyncio
import base64
import hmac
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from swap_ensemble.errors import InputError
from swap_ensemble.live.dashboard import render_dashboard, render_subject
from swap_ensemble.live.group_commit import GroupCommit
from swap_ensemble.live.service import Service
from swap_ensemble.live.store.file import Store, StoreError
from swap_ensemble.live.store.problems import read_problems

POSTING, DASHBOARD = "SWAP_ENSEMBLE_TOKEN", "SWAP_ENSEMBLE_DASHBOARD_TOKEN"
BODY_SECONDS = 30
PAGE_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Secrets:
    """Each opens one door, and a door with no secret stays shut."""

    posting: str = field(default="", repr=False)
    dashboard: str = field(default="", repr=False)

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> Self:
        secrets = cls(environ.get(POSTING, "").strip(), environ.get(DASHBOARD, "").strip())
        if secrets.posting and secrets.posting == secrets.dashboard:
            raise InputError(f"{DASHBOARD} equals {POSTING}. Give each its own secret.")
        return secrets


def create_app(service: Service, secrets: Secrets) -> Starlette:
    commits = GroupCommit(service.receive_posts)

    async def post_classification(request: Request) -> Response:
        if not _matches(request.path_params.get("token") or _password(request), secrets.posting):
            service.metrics.refuse("secret")
            raise HTTPException(403)
        limit = service.config.live.max_body_bytes
        if (body := await _body(request, limit)) is None:
            service.metrics.refuse("size")
            log.warning("Refused a post of more than %d bytes, which is live.max_body_bytes", limit)
            raise HTTPException(413, f"The limit is {limit} bytes.")
        service.metrics.accept()
        await commits.submit(body)
        return Response(status_code=204)

    def health(request: Request) -> Response:
        failing = sorted(service.errors())
        with Store(service.store.path) as store:
            failing += ["votes"] * any(each.blocks_votes for each in read_problems(store))
        report = {"ok": not failing, "failing": failing, "replaying": service.replaying}
        return JSONResponse(report, 503 if failing else 200)

    def metrics(request: Request) -> Response:
        figures = service.metrics.render(service.status(), service.workers)
        return Response(figures, media_type=CONTENT_TYPE_LATEST)

    def dashboard(request: Request) -> Response:
        if not secrets.dashboard:
            raise HTTPException(404)
        if not _matches(_password(request), secrets.dashboard):
            raise HTTPException(401, headers={"WWW-Authenticate": 'Basic realm="swap-ensemble"'})
        wanted = request.query_params.get("subject", "").strip()
        page = render_subject(service, wanted) if wanted else render_dashboard(service)
        return HTMLResponse(page, headers=PAGE_HEADERS)

    routes = [
        Route("/caesar/{token:path}", post_classification, methods=["POST"]),
        Route("/caesar", post_classification, methods=["POST"]),
        Route("/health", health),
        Route("/metrics", metrics),
        Route("/", dashboard),
    ]
    return Starlette(routes=routes, exception_handlers={StoreError: _unavailable})


def _unavailable(request: Request, error: Exception) -> Response:
    return Response("The store is unavailable. Try again.", 503, {"Retry-After": "30"})


def _matches(offered: str, secret: str) -> bool:
    return bool(secret) and hmac.compare_digest(offered.encode(), secret.encode())


def _password(request: Request) -> str:
    """The password of HTTP Basic authentication. The user name is not looked at."""
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    try:
        login = base64.b64decode(encoded).decode()
    except ValueError:
        return ""
    return login.partition(":")[2] if scheme.lower() == "basic" else ""


async def _body(request: Request, limit: int) -> bytes | None:
    """The body, or None if it is longer than ``limit``."""
    body = bytearray()
    declared = int(request.headers.get("Content-Length", 0))
    try:
        async with asyncio.timeout(BODY_SECONDS):
            chunks = request.stream()
            while max(declared, len(body)) <= limit:
                if not (chunk := await anext(chunks, b"")):
                    return bytes(body)
                body += chunk
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408) from None
    return None
