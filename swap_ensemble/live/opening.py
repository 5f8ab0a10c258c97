"""Bringing a state file into line with the settings of the run that is starting."""

import logging
from dataclasses import replace

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.setup import Setup, recall_config, remember
from swap_ensemble.live.store.status import count_votes, set_aside
from swap_ensemble.live.store.verdicts import reread
from swap_ensemble.zooniverse.api import Zooniverse
from swap_ensemble.zooniverse.session import Session

log = logging.getLogger(__name__)


def open_campaign(store: Store, workflow: int | None, setup: Setup) -> Config:
    """Store ``setup``, read the log again where it calls for that, and return the config in force.

    It happens whole or not at all.
    """
    with store.transaction():
        before = recall_config(store)
        config = fix_workflow(store, workflow, setup.config or before)
        remember(store, replace(setup, config=config))
        had_votes = count_votes(store)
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
            log.warning(
                "The new settings reach votes from an export only if --export gives it again"
            )
    return config


def connect(config: Config) -> Zooniverse:
    """The API of the config's project and workflow. Nothing is sent yet."""
    project, workflow = config.zooniverse.project, config.votes.workflow
    assert project and workflow
    return Zooniverse(Session(config.zooniverse), project=project, workflow=workflow)


def fix_workflow(store: Store, workflow: int | None, config: Config) -> Config:
    """Tie the state file to its one workflow, and return ``config`` with that filled in."""
    named = {
        "--workflow": workflow,
        "the config": config.votes.workflow,
        str(store.path): store.note("workflow"),
    }
    named = {source: number for source, number in named.items() if number is not None}
    if not named:
        raise InputError("A new campaign needs its workflow. Add --workflow ID.")
    if len(set(named.values())) > 1:
        sources = ", and ".join(
            f"{source} has workflow {number}" for source, number in named.items()
        )
        raise InputError(f"{sources}. A state file serves one workflow: use a new one for another.")
    store.set_note("workflow", number := named.popitem()[1])
    return config.updated(votes={"workflow": number})
