"""Votes and golds from any mix of classification exports and plain vote tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import label_key
from swap_ensemble.inputs.exports.classifications import Classifications
from swap_ensemble.inputs.exports.subjects import Metadata, combine, read_subject_export
from swap_ensemble.inputs.exports.votes import export_votes
from swap_ensemble.inputs.golds import BINARY_WORDS, decode, read_golds, read_subject_ids
from swap_ensemble.tables import cells, column_names, read_part, table_files
from swap_ensemble.tables.ledger import Ledger

VOTE_COLUMNS = ("subject_id", "volunteer_id", "vote")


@dataclass
class Reading:
    """What some files hold."""

    votes: pd.DataFrame
    """``subject_id, volunteer_id, vote`` in order, with repeat views. Ids may be categorical."""
    subjects: pd.DataFrame
    """``gold`` (1, 0 or NaN), ``hard``, ``object_id`` and ``image``, by subject id."""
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
    paths: Sequence[Path],
    config: Config,
    *,
    subjects: Path | None = None,
    golds: Path | None = None,
    hard_sims: Path | None = None,
    details: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Reading:
    """Read exports in order of classification id, then plain tables in order of their rows.

    An export's votes also have ``classification_id`` and, with ``details``, ``user_id``,
    ``session`` and ``created_at``.
    """
    files = sort_by_content(paths)
    if not files["classifications"] and not files["votes"]:
        raise InputError(f"{paths[0]} is a subject export. Give the classification export as well.")
    ledger = Ledger()
    listed = read_golds(golds, config.golds) if golds else None
    sources = [read_subject_export(p, config.golds) for p in [subjects, *files["subjects"]] if p]
    facts: dict[str, Any] = {}
    tables, logins = [], None
    if exports := files["classifications"]:
        export = Classifications(
            exports, config.golds, ledger, with_times=details, progress=progress
        )
        sources.append(export.metadata)
        targets = {key: found for s in reversed(sources) for key, found in s.targets.items()}
        votes, facts = export_votes(export, config.votes, targets, details=details)
        tables, logins = [votes], export.logins()
    for path in files["votes"]:
        progress(f"Reading {path.name}")
        tables.append(read_vote_table(path, config, ledger))
    if not (tables := [table for table in tables if len(table)]):
        raise ledger.nothing_usable()
    votes = tables[0] if len(tables) == 1 else _stacked(tables)
    known = describe_subjects(sources, listed, hard_sims, config, ledger)
    return Reading(votes, known, ledger, facts, logins)


def describe_subjects(
    sources: Sequence[Metadata],
    golds: pd.DataFrame | None,
    hard_sims: Path | None,
    config: Config,
    ledger: Ledger,
) -> pd.DataFrame:
    """The table of ``Reading.subjects``, with a note of whatever could not be used."""
    known = combine(sources, golds, ledger.notes)
    if (unknown := known["unknown"][known["gold"].isna()].value_counts()).size:
        ledger.counts["subjects_of_unknown_gold_value"] = int(unknown.sum())
        values = ", ".join(f"{str(value)[:40]!r} ({n:,})" for value, n in unknown[:10].items())
        ledger.notes.append(
            f"Subjects with unknown values of {config.golds.key} count as test subjects: {values}. "
            "List each under lens, dud or test in the config's [golds]."
        )
    if hard_sims:
        hard = read_subject_ids(hard_sims)
        listed = known.index.isin(cells.ids_like(hard, known.index).dropna()) & (known["gold"] == 1)
        known["hard"] |= listed
        if strays := len(hard) - int(listed.sum()):
            ledger.notes.append(
                f"{strays:,} subjects in {hard_sims} are not sims, and are ignored."
            )
    return known.drop(columns="unknown")


def sort_by_content(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """These files, and those in these folders, as classifications, subjects or votes."""
    files: dict[str, list[Path]] = {"classifications": [], "subjects": [], "votes": []}
    for path in paths:
        for file in table_files(path):
            files[_content(file)].append(file)
    return files


def _content(path: Path) -> Literal["classifications", "subjects", "votes"]:
    columns = column_names(path)
    if "annotations" in columns and {"subject_ids", "subject_data"} & set(columns):
        if not {"user_id", "user_name"} & set(columns):
            raise InputError(f"{path} has no user_id or user_name. Give the export with them.")
        return "classifications"
    if set(VOTE_COLUMNS) <= set(columns):
        return "votes"
    if {"subject_id", "metadata"} <= set(columns):
        return "subjects"
    raise InputError(
        f"{path} is neither a classification export (with annotations and subject_ids) nor a table "
        f"of {', '.join(VOTE_COLUMNS)}. Its columns are {', '.join(columns)[:300]}."
    )


def read_vote_table(path: Path, config: Config, ledger: Ledger) -> pd.DataFrame:
    """The usable rows of a table of ``subject_id, volunteer_id, vote``."""
    part = read_part(path)
    sieve = part.sieve(ledger)
    codes, distinct = pd.factorize(part.values("vote").to_pandas())
    spellings = [str(value) for value in distinct]
    votes = _votes_of(pd.Series(spellings, dtype=object), config)
    reasons = [f"the vote '{text[:40]}' is neither a yes nor a no" for text in spellings]
    faults = [
        reason if np.isnan(vote) else None for vote, reason in zip(votes, reasons, strict=True)
    ]
    sieve.skip_by(codes, [*faults, "there is no vote"])
    ids = {name: part.ids(name) for name in VOTE_COLUMNS[:2]}
    for name, column in ids.items():
        sieve.skip(column.is_null().to_numpy(zero_copy_only=False), f"there is no {name}")
    table = {name: _narrowed(column.filter(sieve.kept)) for name, column in ids.items()}
    return pd.DataFrame(table | {"vote": votes[codes[sieve.kept]].astype(np.int8)}, copy=False)


def _votes_of(spellings: pd.Series, config: Config) -> Any:
    """1, 0 or NaN for each spelling of a vote."""
    yes, no = config.votes.yes, config.votes.no
    listed = {label_key(label): 0 for label in no} | {label_key(label): 1 for label in yes}
    keys = spellings.map(label_key)
    votes = decode(keys, listed)
    if votes.isna().all():  # A config's labels are for its exports, and need not fit this table.
        return decode(keys, BINARY_WORDS).to_numpy()
    return (votes if yes and no else votes.fillna(int(not yes))).to_numpy()


def _narrowed(ids: pa.Array) -> pd.Series:
    return (cells.integers_or_text(ids) if pa.types.is_string(ids.type) else ids).to_pandas()


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    votes = pd.concat(tables, join="inner", ignore_index=True)
    for name in VOTE_COLUMNS[:2]:
        ids = pd.Series(np.asarray(votes[name])).infer_objects()
        votes[name] = ids if ids.dtype.kind == "i" else ids.astype(str)
    return votes
