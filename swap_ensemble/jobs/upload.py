"""Upload the subjects of a manifest."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.manifest import read_manifest
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.opening import connect, fix_workflow
from swap_ensemble.live.store.file import Store, exclusive
from swap_ensemble.live.uploading import Uploader


class Outcome(NamedTuple):
    listed: int
    missing: int
    written: bool


def upload(
    manifest: Path,
    state: Path,
    config_source: str,
    workflow: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Outcome:
    """Upload what the pool lacks. The service may be running on ``state`` meanwhile."""
    config = Config.load(config_source)
    if (pool_set := config.zooniverse.pool_set) is None:
        raise InputError(f"{config_source} needs zooniverse.project and zooniverse.pool_set.")
    if "#object_id" not in config.golds.object_id_keys:
        raise InputError('Add "#object_id" to golds.object_id_keys: uploads are known by it.')
    uploads = read_manifest(manifest)
    with exclusive(state, "upload"), Store(state, "write") as store:
        config = fix_workflow(store, workflow, config)
        uploader = Uploader(store, Intake(store, config), connect(config), pool_set)
        progress("Listing the pool")
        missing = uploader.missing(uploads)
        if config.zooniverse.write:
            uploader.upload(missing, progress)
    return Outcome(len(uploads), len(missing), config.zooniverse.write)
