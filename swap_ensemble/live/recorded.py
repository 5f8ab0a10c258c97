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

from swap_ensemble.campaign import Campaign
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import by_subject
from swap_ensemble.inputs.golds import SubjectFacts, read_golds
from swap_ensemble.inputs.pooling import Pooling
from swap_ensemble.inputs.subjects import Metadata, describe_subjects, read_subject_export
from swap_ensemble.inputs.volunteers import link_sessions
from swap_ensemble.inputs.votes import Reading
from swap_ensemble.live.by_subject import CampaignBySubject, replayed_by_subject
from swap_ensemble.live.lists import by_subject_id, merged
from swap_ensemble.live.replay import GRADING_BUDGETS
from swap_ensemble.live.store import changes
from swap_ensemble.live.store import subjects as stored_subjects
from swap_ensemble.live.store.changes import Change, recall_config
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import Look, read_looks, read_votes
from swap_ensemble.live.store.parts import read_ids, read_table
from swap_ensemble.live.store.verdicts import reread
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.tables.cells import integers_or_text
from swap_ensemble.tables.ledger import Ledger


def read_lived(path: Path) -> tuple[Campaign, Reading] | None:
    """The service's own campaign: votes in order of arrival, and each change at its place.

    None for a file of format 1, whose scores have always been those of ``read_state``.
    """
    with Store(path) as store, store.transaction(write=False):
        if store.version == 1:
            return None
        reading, _ = _read(store, path, recall_config(store))
        return replayed_by_subject(store), reading


def read_state(
    paths: Sequence[Path],
    config: Config | None = None,
    *,
    subjects: Path | None = None,
    golds: Path | None = None,
    hard_sims: Path | None = None,
) -> tuple[Reading, dict[str, Any]]:
    """The votes, as an export of them would read, and the service's arguments to ``Campaign``.

    So the order is that of the classification ids, and all that the log's changes have added is
    known from the start. ``config`` replaces the stored method, and its [votes] and [golds] are
    laid over the stored ones. ``grades`` is for ``add_grades``.
    """
    if len(paths) > 1:
        raise InputError("Score a state file on its own. `serve --export` adds an export to it.")
    with _opened(paths[0], config) as (store, config), store.transaction(write=False):
        reading, objects = _read(store, paths[0], config, subjects, golds, hard_sims)
        standing = changes.in_force(changes.read(store))
        inputs = merged(_by_subject(store, standing, "list", objects))
        inputs_of_log = {
            "budget": changes.budget(standing),
            "skills": changes.skills(store, standing),
        }
        pools = [read_ids(store, c.tables["subjects"]) for c in standing if c.kind == "pool"]
    if pools:  # No other subject could be queued.
        pool = pools[0].append(pools[1:])
        inputs = {name: table[table.index.isin(pool)] for name, table in inputs.items()}
    return reading, inputs | {
        "config": config,
        "golds": reading.golds,
        "hard": reading.hard,
        "banned": sorted(changes.banned(standing)),
        **inputs_of_log,
    }


def stored_stage(path: Path, campaign: Campaign, reading: Reading) -> ExpertStage | None:
    """The stages of grading, if the file has any, for a campaign that was read from it.

    They are the service's own, or else have taken every look after the last vote.
    """
    if isinstance(campaign, CampaignBySubject):
        return campaign.stage
    with Store(path) as store, store.transaction(write=False):
        workflows, standing = followed(store), changes.in_force(changes.read(store))
        looks = pd.DataFrame(read_looks(store), columns=Look._fields)
    budget, refinement_budget = (changes.budget(standing, kind) for kind in GRADING_BUDGETS)
    if not (workflows.grading or budget or refinement_budget):
        return None
    stage = ExpertStage(campaign, budget, refinement_budget=refinement_budget)
    unnamed = pd.Series(None, looks.index, object)
    looks["subject_id"] = Pooling(reading).of_graded(looks["subject_id"], unnamed)
    looks = looks[~looks["volunteer_id"].isin(changes.banned(standing))].dropna()
    stage.observe_refinement(looks[looks["workflow_id"] == workflows.refinement])
    stage.observe(looks[looks["workflow_id"] == workflows.experts])
    return stage


def _read(
    store: Store,
    path: Path,
    config: Config,
    subjects: Path | None = None,
    golds: Path | None = None,
    hard_sims: Path | None = None,
) -> tuple[Reading, pd.Series]:
    """The reading, and the object id of each stored subject."""
    ledger = _ledger(store, path, len(votes := read_votes(store)))
    if not len(votes):
        raise ledger.nothing_usable() if ledger.n_rows else InputError(f"{path} has no vote yet.")
    objects = stored_subjects.roles(store)[0].to_pandas().set_index("id")["object_id"]
    sources = [read_subject_export(subjects, config.golds)] if subjects else []
    if golds:
        listed = read_golds(golds, config.golds)
    else:
        standing = changes.in_force(changes.read(store))
        tables = [each["golds"] for each in _by_subject(store, standing, "golds", objects)]
        listed = (
            pd.concat(tables).rename_axis("subject_id").groupby(level=0).last() if tables else None
        )
    sources.append(_metadata(store))
    known = describe_subjects(sources, config.golds, ledger, golds=listed, hard_sims=hard_sims)
    crowd = config.votes.workflow_ids
    facts = {"workflow": crowd[0] if len(crowd) == 1 else crowd}
    return Reading(_as_exported(votes), known, ledger, facts), objects


def _by_subject(
    store: Store, standing: Sequence[Change], kind: str, objects: pd.Series
) -> list[dict[str, pd.DataFrame]]:
    return [
        {name: by_subject_id(by_subject(read_table(store, table), objects))}
        for change in standing
        if change.kind == kind
        for name, table in change.tables.items()
    ]


@contextmanager
def _opened(path: Path, given: Config | None) -> Iterator[tuple[Store, Config]]:
    """The store itself or, where ``given`` reads answers or golds otherwise, an amended copy."""
    with Store(path) as store:
        config = stored = recall_config(store)
        if given is not None:
            asked = given.model_dump(include={"votes", "golds"}, exclude_unset=True)
            rules = stored.updated(**asked).model_dump(include={"votes", "golds"})
            config = (given if given.model_fields_set - {*rules} else stored).updated(**rules)
        if given and given.votes.workflow_ids not in ([], stored.votes.workflow_ids):
            raise InputError(f"{path} holds workflow {followed(store)}. Drop --workflow.")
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


def _metadata(store: Store) -> Metadata:
    rows = [
        (s.id, *SubjectFacts(s.gold, bool(s.hard), s.object_id, s.image or None, unknown=s.unknown))
        for page in stored_subjects.pages(store, metadata=False)
        for s in page
    ]
    return Metadata(rows)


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
