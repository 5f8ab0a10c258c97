"""Votes and golds from any mix of classification exports, extracts and plain vote tables."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.exports.scan import read_export
from swap_ensemble.inputs.exports.votes import export_votes
from swap_ensemble.inputs.golds import read_golds
from swap_ensemble.inputs.subjects import describe_subjects, read_subject_export, require_keys
from swap_ensemble.inputs.vote_tables import read_vote_tables
from swap_ensemble.tables import Readable, TableFile, column_names, table_files, tidy_name
from swap_ensemble.tables.ledger import Ledger

VOTE_COLUMNS = ("subject_id", "volunteer_id", "vote")


@dataclass
class Reading:
    """What some files hold."""

    votes: pd.DataFrame
    """``subject_id, volunteer_id, vote`` in order, with repeat views. Ids may be categorical."""
    subjects: pd.DataFrame
    """``gold`` (1, 0 or NaN) and the other fields of ``SubjectFacts``, by subject id."""
    ledger: Ledger = field(default_factory=Ledger)
    facts: dict[str, Any] = field(default_factory=dict)
    logins: pd.Series | None = None
    """Login names by volunteer id, where an export gives them."""

    @property
    def golds(self) -> pd.Series:
        return self.subjects["gold"].dropna().astype(np.int64)

    @property
    def hard(self) -> pd.Index:
        return self.subjects.index[self.subjects["hard"].astype(bool)]


def read_votes(
    paths: Sequence[Readable],
    config: Config,
    *,
    subjects: Readable | None = None,
    golds: Readable | None = None,
    hard_sims: Readable | None = None,
    keys: Sequence[Path] = (),
    details: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Reading:
    """Read exports and extracts in order of classification id, then tables in order of their rows.

    An export's votes also have ``classification_id``. ``details`` is for the live service: it
    adds ``user_id``, ``session`` and ``created_at``, and leaves upload ids to the stored key.
    """
    files, ledger = sort_by_content(paths, config), Ledger()
    if not files["exports"] and not files["votes"]:
        raise InputError(f"{paths[0]} holds no votes. Give the classification export as well.")
    sources = [read_subject_export(p, config.golds) for p in [subjects, *files["subjects"]] if p]
    listed = read_golds(golds, config.golds) if golds else None
    export = None
    if files["exports"]:
        export = read_export(files["exports"], config, ledger, progress, with_times=details)
        sources.append(export.metadata)
    keys = [*keys, *files["keys"]]
    known = describe_subjects(
        sources, config.golds, ledger, golds=listed, hard_sims=hard_sims, keys=keys
    )
    reading, tables = Reading(pd.DataFrame(), known, ledger), []
    if export:
        export.metadata.rows.clear()
        reading.logins = export.logins()
        votes, reading.facts = export_votes(export, config.votes, known, details=details)
        tables.append(votes)
    if files["votes"]:
        progress("Reading the tables of votes")
        tables.append(read_vote_tables(files["votes"], config.votes, ledger, alone=not export))
    if not (tables := [table for table in tables if len(table)]):
        raise ledger.nothing_usable()
    reading.votes = tables[0] if len(tables) == 1 else _stacked(tables)
    if not details and known["upload_id"].count():
        require_keys(known, reading.votes["subject_id"].unique(), ledger.notes if golds else None)
    return reading


def sort_by_content(paths: Sequence[Readable], config: Config) -> dict[str, list[Any]]:
    """These files, and those in these folders, as exports, subjects, keys or votes."""
    files: dict[str, list[Any]] = {"exports": [], "subjects": [], "keys": [], "votes": []}
    for file in (f for p in paths for f in ([p] if isinstance(p, TableFile) else table_files(p))):
        files[_content(column_names(file), tidy_name(config.votes.vote_column or ""))].append(file)
    return files


def _content(columns: Collection[str], vote_column: str) -> str:
    if vote_column in columns and not vote_column.startswith("data."):
        return "votes"
    if "annotations" in columns and {"subject_ids", "subject_data"} & {*columns}:
        return "exports"
    if "vote" in columns:
        return "votes"
    if "extractor" in columns or any(name.startswith("data.") for name in columns):
        return "exports"
    if {"subject_id", "metadata"} <= {*columns}:
        return "subjects"
    return "keys" if {"subject_id", "upload_id"} <= {*columns} else "votes"


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    votes = pd.concat(tables, join="inner", ignore_index=True)
    for name in VOTE_COLUMNS[:2]:
        ids = pd.Series(np.asarray(votes[name])).infer_objects()
        votes[name] = ids if ids.dtype.kind == "i" else ids.astype(str)
    return votes
