"""A state file as the input of `score` and `explain`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.exports.subjects import Metadata, read_subject_export
from swap_ensemble.inputs.golds import SubjectFacts, read_golds
from swap_ensemble.inputs.volunteers import link_sessions
from swap_ensemble.inputs.votes import Reading, describe_subjects
from swap_ensemble.live.store import subjects as stored_subjects
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import read_votes
from swap_ensemble.live.store.setup import campaign_inputs, recall, recall_config
from swap_ensemble.live.store.verdicts import reread
from swap_ensemble.tables.cells import integers_or_text
from swap_ensemble.tables.ledger import Ledger


def read_state(
    paths: Sequence[Path],
    config: Config | None = None,
    *,
    subjects: Path | None = None,
    golds: Path | None = None,
    hard_sims: Path | None = None,
) -> tuple[Reading, dict[str, Any]]:
    """The votes, as an export of them would read, and the service's arguments to ``Campaign``.

    So the order is that of the classification ids, and not of arrival. ``config`` replaces the
    stored method, and its [votes] and [golds] are laid over the stored ones.
    """
    if len(paths) > 1:
        raise InputError("Score a state file on its own. `serve --export` adds an export to it.")
    with _opened(paths[0], config) as (store, config), store.transaction(write=False):
        setup, (roles, _), (votes, _) = (
            recall(store),
            stored_subjects.roles(store),
            read_votes(store),
        )
        ledger = _ledger(store, paths[0], len(votes))
        sources = [_metadata(store, config)]
    if not len(votes):
        raise (
            ledger.nothing_usable() if ledger.n_rows else InputError(f"{paths[0]} has no vote yet.")
        )
    if subjects:
        sources.insert(0, read_subject_export(subjects, config.golds))
    listed = read_golds(golds, config.golds) if golds else setup.golds
    known = describe_subjects(sources, listed, hard_sims, config, ledger)
    reading = Reading(_as_exported(votes), known, ledger, {"workflow": config.votes.workflow})
    inputs = campaign_inputs(setup, roles)
    return reading, inputs | {"config": config, "golds": reading.golds, "hard": reading.hard}


@contextmanager
def _opened(path: Path, given: Config | None) -> Iterator[tuple[Store, Config]]:
    """The store itself or, where ``given`` reads answers or golds otherwise, an amended copy."""
    with Store(path) as store:
        config = stored = recall_config(store)
        if given is not None:
            changes = given.model_dump(include={"votes", "golds"}, exclude_unset=True)
            rules = stored.updated(**changes).model_dump(include={"votes", "golds"})
            config = (given if given.model_fields_set - {*rules} else stored).updated(**rules)
        if config.votes.workflow != stored.votes.workflow:
            raise InputError(f"{path} holds workflow {stored.votes.workflow}. Drop --workflow.")
        if (config.votes, config.golds) == (stored.votes, stored.golds):
            yield store, config
            return
        if store.value("SELECT 1 FROM traffic WHERE route = 'export'"):
            raise InputError(
                f"{path} began from an export, whose answers it does not hold. To read them "
                "otherwise, score an export, or restart `serve` with the new settings and --export."
            )
        with TemporaryDirectory() as folder:
            store.copy_to(scratch := Path(folder, "copy.db"))
            with Store(scratch, "write") as copy:
                reread(copy, stored, config)
                yield copy, config


def _ledger(store: Store, path: Path, n_votes: int) -> Ledger:
    """What was set aside. The line is the classification's id, or 0 where it has none."""
    aside = store.rows(
        "SELECT id, reason FROM classifications WHERE reason NOTNULL "
        "UNION ALL SELECT 0, reason FROM unreadable"
    )
    ledger = Ledger(n_votes + len(aside))
    ledger.skip(path, [line for line, _ in aside], [reason for _, reason in aside])
    return ledger


def _metadata(store: Store, config: Config) -> Metadata:
    metadata = Metadata(config.golds)
    for page in stored_subjects.pages(store):
        facts = (
            SubjectFacts(s.gold, bool(s.hard), s.object_id, s.image or None, unknown=s.unknown)
            for s in page
        )
        metadata.add([(str(s.id), None, each) for s, each in zip(page, facts, strict=True)])
    return metadata


def _as_exported(votes: pa.Table) -> pd.DataFrame:
    """In order of id, with the anonymous votes of a session given to whoever logged in on it."""
    votes = votes.unify_dictionaries().combine_chunks()
    volunteers, sessions = (votes[name].chunk(0) for name in ("volunteer_id", "session"))
    codes = volunteers.indices.to_numpy()
    accounts = np.where(votes["user_id"].is_valid().to_numpy(), codes, -1)
    linked = link_sessions(accounts, pc.fill_null(sessions.indices, -1).to_numpy())
    codes, used = pd.factorize(np.where(linked < 0, codes, linked))
    names = pd.Index(integers_or_text(volunteers.dictionary.take(used)).to_pandas())
    order = np.argsort(votes["id"].to_numpy(), kind="stable")
    table = {
        "subject_id": votes["subject_id"].to_numpy()[order],
        "volunteer_id": pd.Categorical.from_codes(codes[order], names),
        "vote": votes["vote"].to_numpy()[order],
        "classification_id": votes["id"].to_numpy()[order],
    }
    return pd.DataFrame(table, copy=False)
