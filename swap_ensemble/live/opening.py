"""Bringing a state file into line with the settings of the run that is starting."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.live import changing
from swap_ensemble.live.memory import release_memory
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.changes import Budgets, Change, recall_config
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.parts import digest
from swap_ensemble.live.store.status import count_votes, set_aside
from swap_ensemble.live.store.verdicts import reread
from swap_ensemble.live.store.workflows import Workflows, follow
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.session import Session

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """What the flags of `serve` give. ``golds`` has ``gold`` and ``hard``, by id."""

    config: Config | None = None
    knowledge: Knowledge = field(default_factory=Knowledge)
    golds: pd.DataFrame | None = None
    banned: Sequence[str] | None = None
    budgets: Budgets = field(default_factory=Budgets)
    key: pd.DataFrame | None = None
    skills: pd.DataFrame | None = None


def open_campaign(
    store: Store, workflows: Workflows, setup: Setup, *, confirm: bool = False
) -> Config:
    """Log what is new in ``setup``, whole or not at all, and return the config in force."""
    with store.transaction():
        before = recall_config(store)
        config = follow(store, workflows, setup.config or before)
        new = _unlike_last_time(store, [*_settings(store, config), *_flags(setup)])
        del setup  # Its tables are read back from the store, and may be too large to hold twice.
        had_votes = count_votes(store)
        changing.require_usable(store, new)
        new = changes.with_tables_saved(store, new)
        standing = changing.standing_now(store) if new and had_votes else None
        new = changes.record(store, new)
        store.set_note("config", _remembered(config))
        _read_again(store, before, config, had_votes)
        if standing or any(each.kind in ("list", "skills") for each in new):  # This tries them too.
            after = changing.standing(store)
            changing.require_consent(changing.Effect(standing or after, after), confirm=confirm)
    release_memory()
    for change in new:
        log.info("Change %d: %s", change.id, change.summary)
    return config


def _remembered(config: Config) -> dict[str, object]:
    """The link to Zooniverse is left out: it is used only in a run whose config asks for it."""
    return config.model_dump(mode="json", exclude_unset=True, exclude={"live", "zooniverse"})


def _settings(store: Store, config: Config) -> list[Change]:
    before = recall_config(store)
    sections = {*_remembered(config), *_remembered(before)}
    altered = sorted(name for name in sections if getattr(config, name) != getattr(before, name))
    if not altered or store.note("config") is None:
        return []
    named = ", ".join(f"[{name}]" for name in altered)
    return [Change("settings", f"Change the settings in {named}", _remembered(config))]


def _flags(setup: Setup) -> list[Change]:
    given = changes.additions(setup.knowledge, setup.golds, setup.key)
    if setup.banned is not None:
        given.append(changes.banning("ban", setup.banned))
    if setup.skills is not None:
        given.append(changes.seeding(setup.skills))
    return given + setup.budgets.changes()


def _unlike_last_time(store: Store, given: Sequence[Change]) -> list[Change]:
    """A flag acts once, so that an unattended restart overturns no command given since."""
    earlier = [change for change in changes.read(store) if change.source == "flag"]
    values = {change.kind: change.value for change in earlier}
    digests = {name: stored for change in earlier for name, stored in change.tables.items()}
    new = []
    for change in given:
        tables = {name: t for name, t in change.tables.items() if digest(t) != digests.get(name)}
        if change.kind == "list" and tables:
            new.append(changes.of_tables(tables))
        elif tables or (not change.tables and values.get(change.kind, ...) != change.value):
            new.append(change)
    return [change._replace(source="flag") for change in new]


def _read_again(store: Store, before: Config, config: Config, had_votes: int) -> None:
    n_changed = reread(store, before, config)
    if had_votes and not count_votes(store):
        raise InputError(
            f"These settings would set all {had_votes:,} stored votes aside, most of them "
            f"because {next(iter(set_aside(store)))}. Correct [votes]. Nothing was changed."
        )
    if n_changed:
        log.info("The settings read %d stored classifications differently", n_changed)
    changed = (config.votes, config.golds) != (before.votes, before.golds)
    if changed and store.value("SELECT 1 FROM traffic WHERE route = 'export'"):
        log.warning("The new settings reach votes from an export only if --export gives it again")


def connect(config: Config) -> Zooniverse:
    """The API of the config's project, and of one of its workflows. Nothing is sent yet."""
    project, workflow = config.zooniverse.project, config.votes.workflow_ids[0]
    assert project
    return Zooniverse(Session(config.zooniverse), project=project, workflow=workflow)
