"""What is known of each subject, from classification exports, a subject export and a gold table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from swap_ensemble.config import Config
from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.errors import InputError
from swap_ensemble.ids import ids_like
from swap_ensemble.inputs.answers import Target
from swap_ensemble.inputs.exports.fields import parse_json
from swap_ensemble.inputs.golds import SubjectFacts, read_subject_ids, subject_facts
from swap_ensemble.tables import cells, locate, read_table
from swap_ensemble.tables.ledger import Ledger

SEVERAL = "the classification has several subjects"
_SAMPLE, _KEYS_SHOWN, _VALUES_SHOWN = 1000, 50, 4
_SCHEMA = pa.schema(
    {
        "subject_id": pa.string(),
        "fault": pa.string(),
        "gold": pa.int8(),
        "hard": pa.bool_(),
        "object_id": pa.string(),
        "image": pa.string(),
        "unknown": pa.string(),
    }
)

Entry = tuple[str | None, str | None, SubjectFacts]
"""A subject's id, or why there is none, and what its metadata says."""


@dataclass
class Metadata:
    """One source's word on subjects: a row for each distinct text that it holds."""

    settings: GoldsConfig
    targets: dict[str, tuple[Target, ...]] = field(default_factory=dict)
    examples: dict[str, dict[str, None]] = field(default_factory=dict)
    """A few values of each key among the first subjects, for a user who must choose a key."""
    _n_read: int = 0
    _parts: list[pa.Table] = field(default_factory=list)

    @property
    def table(self) -> pa.Table:
        return pa.concat_tables([_SCHEMA.empty_table(), *self._parts])

    def facts(self, metadata: Mapping[str, Any]) -> SubjectFacts:
        self._n_read += 1
        for key, value in metadata.items() if self._n_read <= _SAMPLE else ():
            shown = key != "retired" and (key in self.examples or len(self.examples) < _KEYS_SHOWN)
            if shown and len(values := self.examples.setdefault(key, {})) < _VALUES_SHOWN:
                values[repr(value)[:40]] = None
        return subject_facts(metadata, self.settings)

    def add_subject_data(self, texts: list[str]) -> None:
        """Take in values of a classification export's ``subject_data``."""
        self.add([self._entry(text) for text in texts])

    def add(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        ids, faults, facts = zip(*entries, strict=True)
        gold, hard, object_id, image, targets, unknown, *_ = zip(*facts, strict=True)
        self.targets |= {key: found for key, found in zip(ids, targets, strict=True) if found}
        columns = [ids, faults, gold, hard, object_id, image, unknown]
        self._parts.append(pa.table(dict(zip(_SCHEMA.names, columns, strict=True)), _SCHEMA))

    def _entry(self, text: str) -> Entry:
        try:
            data = parse_json(text, "subject_data")
        except InputError as error:
            return None, None if text.strip() in cells.MISSING else str(error), SubjectFacts()
        if not isinstance(data, dict) or not data:
            return None, None, SubjectFacts()
        if len(data) > 1:
            return None, SEVERAL if all(map(str.isdigit, data)) else None, SubjectFacts()
        key, metadata = data.popitem()
        if not isinstance(metadata, dict):
            return key if key.isdigit() else None, None, SubjectFacts()
        return key, None, self.facts(metadata)


def read_subject_export(path: Path, settings: GoldsConfig) -> Metadata:
    """A subject export, which lists a subject once for each of its sets and workflows."""
    table = read_table(path, require=("subject_id", "metadata"))
    table = table.reindex(columns=["subject_id", "metadata", "locations"])
    table = table.dropna(subset="subject_id").drop_duplicates().astype(object).fillna("{}")
    metadata = Metadata(settings)
    entries: list[Entry] = []
    for row, subject, text, locations in table.itertuples():
        try:
            facts = metadata.facts(_object(text, "metadata"))
        except InputError as error:
            raise InputError(f"{locate(path, row)}: {error}. Export the subjects again.") from None
        entries.append((str(subject), None, facts._replace(image=_image(locations) or facts.image)))
    metadata.add(entries)
    return metadata


def combine(
    sources: Sequence[Metadata], golds: pd.DataFrame | None, notes: list[str]
) -> pd.DataFrame:
    """``gold``, ``hard``, ``object_id``, ``image`` and ``unknown`` by subject id.

    The gold table overrules the metadata, and an earlier source a later one.
    """
    tables = [source.table for source in sources]
    if golds is not None:
        listed = pa.Table.from_pandas(golds.reset_index(), preserve_index=False)
        tables.insert(0, listed.cast(pa.schema(map(_SCHEMA.field, listed.column_names))))
    numbered = [t.append_column("source", pa.repeat(n, len(t))) for n, t in enumerate(tables)]
    table = pa.concat_tables([_SCHEMA.empty_table(), *numbered], promote_options="default")
    table = table.filter(table["subject_id"].is_valid())
    facts = table.drop_columns(["subject_id", "fault", "object_id"]).to_pandas()
    facts["subject_id"] = cells.integers_or_text(table["subject_id"]).to_pandas()
    facts["object_id"] = _object_ids(table, notes)
    repeated = facts["subject_id"].duplicated(keep=False)
    if repeated.any():
        facts = pd.concat([facts[~repeated], _reconciled(facts[repeated], notes)])
    return facts.set_index("subject_id")[["gold", "hard", "object_id", "image", "unknown"]]


def _reconciled(facts: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    for column, remedy in (("gold", "--golds"), ("object_id", "--subjects")):
        stated = facts.dropna(subset=column)
        leading = stated["source"] == stated.groupby("subject_id")["source"].transform("min")
        if (clashes := _with_two_values(stated[leading], column)).size:
            raise InputError(
                f"The metadata gives subject {clashes[0]} conflicting values of {column} "
                f"({clashes.size} subjects in all). Settle it with {remedy}, or leave out the "
                "older export."
            )
        if (overruled := _with_two_values(stated, column)).size:
            notes.append(
                f"{overruled.size} subjects, such as {overruled[0]}, have conflicting values of "
                f"{column}. --golds overrules --subjects, which overrules the classifications."
            )
    subjects = facts.groupby("subject_id", as_index=False, sort=False)
    return subjects.first().assign(hard=subjects["hard"].max()["hard"])


def _with_two_values(facts: pd.DataFrame, column: str) -> Any:
    ids = facts.drop_duplicates(["subject_id", column])["subject_id"]
    return ids[ids.duplicated()].unique()


def _object_ids(table: pa.Table, notes: list[str]) -> pd.Series:
    ids = table["subject_id"]
    try:
        exact = cells.exact_ids(table["object_id"], lambda row: f"subject {ids[row]}")
    except InputError as error:
        notes.append(f"Object ids are left out. In the metadata of {error}")
        exact = pa.nulls(len(table), pa.int64())
    return cells.to_series(exact, exact=True)


def _object(text: object, name: str) -> Mapping[str, Any]:
    value = parse_json(str(text), name)
    if not isinstance(value, dict):
        raise InputError(f"{name} is not a JSON object")
    return value


def _image(locations: object) -> str | None:
    with suppress(InputError):
        if isinstance(first := _object(locations, "locations").get("0"), str):
            return first
    return None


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
        listed = known.index.isin(ids_like(hard, known.index).dropna()) & (known["gold"] == 1)
        known["hard"] |= listed
        if strays := len(hard) - int(listed.sum()):
            ledger.notes.append(
                f"{strays:,} subjects in {hard_sims} are not sims, and are ignored."
            )
    return known.drop(columns="unknown")
