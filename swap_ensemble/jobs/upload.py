"""Upload a list's subjects, and tell the campaign what they are."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.key import key_beside
from swap_ensemble.inputs.knowledge import read_knowledge
from swap_ensemble.inputs.uploads import Material, Upload, prepare
from swap_ensemble.live.changing import make_changes
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.opening import connect
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.file import Store, exclusive
from swap_ensemble.live.store.workflows import Workflows, follow, followed
from swap_ensemble.live.uploading import Uploader


class Uploaded(NamedTuple):
    """Without ``written``, the counts are of what would be sent."""

    tests: int
    golds: int
    already: int
    written: bool
    key: Path
    public: list[str]
    warnings: list[str]


def upload(
    material: Material,
    state: Path,
    config: Config,
    workflow: int | None = None,
    *,
    confirm: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Uploaded:
    """Upload what Zooniverse lacks. The service may be running on ``state`` meanwhile.

    ``workflow`` is needed for a new state file, and for one with subject sets of its own.
    """
    settings = config.zooniverse.of(workflow or 0)
    if settings.pool_set is None:
        raise InputError("The config needs zooniverse.pool_set. `swap-ensemble launch` makes it.")
    key, uploads = prepare(material, config)
    if any(each.is_gold for each in uploads) and not settings.training_sets:
        raise InputError("Golds go in a training set. Name one in zooniverse.training_sets.")
    with exclusive(state, "upload"), Store(state, "write") as store:
        known = [*followed(store).crowd, *config.votes.workflow_ids]
        named = [workflow] if workflow and workflow not in known else []
        config = follow(store, Workflows(named), config)
        sharing = (each for each in followed(store).crowd if config.zooniverse.of(each) == settings)
        if (target := next(sharing, None)) is None:
            raise InputError("Each workflow has subject sets of its own. Name one with --workflow.")
        intake, api = Intake(store, config), connect(config).of(target)
        uploader = Uploader(store, intake, api, config.zooniverse)
        intake.add_key(key)
        progress("Listing what is on Zooniverse")
        missing = uploader.missing(uploads)
        if settings.write:
            _add_priors(store, key, missing, key_beside(material.table), confirm=confirm)
            uploader.upload(missing, progress)
        n_golds = sum(each.is_gold for each in missing)
        untrained = not n_golds and all(map(api.is_empty, settings.training_sets))
    warnings = _warnings(key, uploads, uploader.n_strangers)
    if untrained and settings.training_sets:
        warnings.append("The training set is empty, so no skill can be learnt. Add --golds TABLE.")
    public = [*dict.fromkeys(name for each in uploads for name in each.metadata)]
    counts = len(missing) - n_golds, n_golds, len(uploads) - len(missing)
    return Uploaded(*counts, settings.write, key_beside(material.table), public, warnings)


def _add_priors(
    store: Store, key: pd.DataFrame, missing: Sequence[Upload], path: Path, *, confirm: bool
) -> None:
    """Once there are votes, only new subjects take the list's priors, which may include votes."""
    new = key.loc[[each.upload_id for each in missing]]
    rows = new if store.value("SELECT 1 FROM classifications") else key
    if "prob" not in rows or not len(rows := rows[rows["gold"].isna() & rows["prob"].notna()]):
        return
    if not missing and any(change.kind == "list" for change in changes.read(store)):
        return
    listed = read_knowledge(priors=path)
    ids = rows["subject_id"].astype(str)
    priors, sample = (
        None if each is None else each[each.index.astype(str).isin(ids)]
        for each in (listed.priors, listed.sample)
    )
    knowledge = listed._replace(priors=priors, sample=sample)
    make_changes(store, [changes.listing(knowledge)], confirm=confirm)


def _warnings(key: pd.DataFrame, uploads: Sequence[Upload], n_strangers: int) -> list[str]:
    found = []
    if n_strangers:
        found.append(
            f"{n_strangers:,} subjects on Zooniverse come from a key that this state file lacks. "
            "Give it with `swap-ensemble add --key`."
        )
    if "feedback_1_id" in key and not any("#feedback_1_id" in each.metadata for each in uploads):
        found.append(
            "The feedback columns stay in the key, so volunteers get no feedback on golds. "
            'To give it, set zooniverse.publish = ["feedback_*"] before golds are uploaded.'
        )
    return found
