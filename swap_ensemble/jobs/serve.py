"""Run the service until it is told to stop."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError, SwapEnsembleError
from swap_ensemble.inputs.skills import read_skills
from swap_ensemble.jobs.change import Tables
from swap_ensemble.live.exports import import_exports
from swap_ensemble.live.listening import listen
from swap_ensemble.live.opening import Setup, connect, open_campaign
from swap_ensemble.live.service import Service, share_interpreter
from swap_ensemble.live.store.changes import Budgets, recall_config
from swap_ensemble.live.store.file import Store, exclusive
from swap_ensemble.live.store.workflows import Workflows, followed
from swap_ensemble.live.web import DASHBOARD, POSTING, Secrets, create_app
from swap_ensemble.tables import read_table

SHORT_SECRET = 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    """The files and settings of one run. What is left out stays as the state file has it."""

    config: str | None = None
    workflows: Workflows = field(default_factory=Workflows)
    tables: Tables = field(default_factory=Tables)
    banned: Path | None = None
    budgets: Budgets = field(default_factory=Budgets)
    exports: Sequence[Path] = ()
    skills: Path | None = None


def serve(state: Path, sources: Sources, *, host: str, port: int, confirm: bool = False) -> None:
    secrets = Secrets.read(os.environ)
    given = Config.load(sources.config) if sources.config else None
    _require_a_route(given or Config(), secrets)
    with ExitStack() as stack:
        stack.enter_context(exclusive(state, "serve"))
        for stop in (signal.SIGTERM, signal.SIGINT):  # Uvicorn passes each on once it has drained.
            signal.signal(stop, lambda *_: sys.exit(0))
        listener = stack.enter_context(_bind(host, port))
        store = stack.enter_context(Store(state, "write"))
        config = given or recall_config(store)
        with store.transaction():
            config = open_campaign(
                store, sources.workflows, _setup(sources, given, config), confirm=confirm
            )
            api = connect(config) if config.zooniverse.project else None
        if sources.exports:
            import_exports(store, config, sources.exports)
        service = Service(store, stack.enter_context(Store(state)), config, api)
        stack.callback(log.info, "Stopped")
        stack.enter_context(service)
        _announce(followed(store), config, secrets, listener)
        share_interpreter()
        listen(create_app(service, secrets), listener)


def _setup(sources: Sources, given: Config | None, config: Config) -> Setup:
    banned = None
    if sources.banned:
        ids = read_table(sources.banned, require=["volunteer_id"])["volunteer_id"]
        banned = ids.dropna().astype(str).tolist()
    knowledge, golds, key = sources.tables.read(config)
    skills = read_skills(sources.skills) if sources.skills else None
    return Setup(given, knowledge, golds, banned, sources.budgets, key, skills)


def _require_a_route(config: Config, secrets: Secrets) -> None:
    settings = config.zooniverse
    if not (secrets.posting or settings.sqs_queue or (settings.project and settings.poll)):
        raise InputError(
            f"No vote could arrive. Set {POSTING} to a secret for Caesar's webhook, or set "
            "zooniverse.project or zooniverse.sqs_queue in --config."
        )


def _bind(host: str, port: int) -> socket.socket:
    """Claim the port now, so as to fail early. It accepts nothing until the store is ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise SwapEnsembleError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    return listener


def _announce(
    workflows: Workflows, config: Config, secrets: Secrets, listener: socket.socket
) -> None:
    host, port = listener.getsockname()[:2]
    log.info("Serving workflow %s on http://%s:%d", workflows, host, port)
    doors = (("webhook", POSTING, secrets.posting), ("dashboard", DASHBOARD, secrets.dashboard))
    for door, variable, secret in doors:
        if not secret:
            log.info("The %s is off, since %s is not set", door, variable)
        elif len(secret) < SHORT_SECRET:
            log.warning(
                "%s is short enough to guess. Use %d characters", variable, 2 * SHORT_SECRET
            )
    if not config.zooniverse.write:
        log.info("Nothing is written to Zooniverse: `swap-ensemble status` shows what would be")
