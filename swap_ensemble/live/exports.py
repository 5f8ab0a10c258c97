"""Starting from the export of a campaign that is already under way."""

import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.votes import read_votes
from swap_ensemble.live.store import log as votes
from swap_ensemble.live.store import subjects
from swap_ensemble.live.store.file import IN_LIST, Store
from swap_ensemble.live.store.log import Verdict
from swap_ensemble.live.store.subjects import Subject
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.zooniverse.messages import Classification

PAGE = 20_000
OVERLAP = 1000
"""Polling resumes this many rows before the export's end, where it may lack late commits."""

log = logging.getLogger(__name__)


def import_exports(store: Store, config: Config, paths: Sequence[Path]) -> None:
    """Add what the log lacks. Importing an export again changes only what is read otherwise."""
    reading = read_votes(paths, config, details=True, progress=lambda step: log.info("%s", step))
    table = reading.votes
    numbered = "session" in table and (table["classification_id"] > 0).all()
    if not numbered or pd.Index(table["subject_id"].unique().tolist()).dtype.kind != "i":
        raise InputError(
            f"{paths[0]} lacks Zooniverse's classification ids, subject ids or times, so it cannot "
            "be matched with the live stream. Give a classification export as it was downloaded."
        )
    workflows = followed(store)
    table = table.assign(
        workflow_id=[n or workflows.crowd[0] for n in _values(table["workflow_id"])]
    )
    with store.transaction():
        _add_subjects(store, reading.subjects, table["subject_id"].unique().tolist())
        pages = (table.iloc[start : start + PAGE] for start in range(0, len(table), PAGE))
        n_new = sum(_add_votes(store, page) for page in pages)
        for workflow, ids in table.groupby("workflow_id")["classification_id"]:
            if len(ids) > OVERLAP:
                note = votes.polled_note(workflow)
                store.set_note(note, max(int(ids.iloc[-OVERLAP]), store.note(note, 0)))
    if workflows.grading and config.zooniverse.needs_question_extracts:
        log.warning("Grades are not taken from an export. Set zooniverse.project to fetch them")
    for note in reading.ledger.notes:
        log.warning("%s", note)
    for reason, count in reading.ledger.skipped()["reason"].value_counts()[:10].items():
        log.warning("Skipped %d rows of the export: %s", count, reason)
    log.info("The export has %d votes, of which %d are new", len(table), n_new)


def _add_subjects(store: Store, facts: pd.DataFrame, ids: list[int]) -> None:
    """An export gives what the metadata means. Metadata that is already stored stands."""
    facts, known = facts.reindex(ids), subjects.find(store, ids)
    columns = (_values(facts[name]) for name in ("gold", "hard", "object_id", "image"))
    described = [
        known.get(key, Subject(key))._replace(
            gold=gold, hard=bool(hard), object_id=None if name is None else str(name), image=image
        )
        for key, gold, hard, name, image in zip(ids, *columns, strict=True)
        if key not in known or known[key].metadata is None
    ]
    upload_ids = dict(zip(ids, _values(facts["upload_id"]), strict=True))
    subjects.save(store, [subjects.through_key(store, s, upload_ids[s.id]) for s in described])


def _add_votes(store: Store, page: pd.DataFrame) -> int:
    names = ("classification_id", "subject_id", "user_id", "session", "volunteer_id", "created_at")
    entries = [
        (
            Classification(
                key, workflow, None, subject, user, session or _tab(user, volunteer), at, None
            ),
            Verdict(vote),
        )
        for key, subject, user, session, volunteer, at, workflow, vote in zip(
            *(_values(page[name]) for name in (*names, "workflow_id", "vote")), strict=True
        )
    ]
    earlier = dict(
        store.rows(
            f"SELECT id, vote FROM classifications WHERE id {IN_LIST} AND annotations ISNULL",
            json.dumps(page["classification_id"].tolist()),
        )
    )
    votes.amend(
        store, [(e.id, new) for e, new in entries if earlier.get(e.id, new.vote) != new.vote]
    )
    return len(votes.append(store, entries, route="export", now=time.time()))


def _tab(user: int | None, volunteer: object) -> str | None:
    """An anonymous row with no session keeps the key that the export's reader gave it."""
    return str(volunteer) if user is None else None


def _values(column: pd.Series) -> list[Any]:
    return column.astype(object).where(column.notna(), None).tolist()
