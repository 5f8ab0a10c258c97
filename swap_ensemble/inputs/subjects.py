"""What each subject is: from its metadata in exports, a key, and tables of golds and hard sims."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.errors import InputError
from swap_ensemble.ids import among, ids_like
from swap_ensemble.inputs.exports.fields import json_object
from swap_ensemble.inputs.golds import SubjectFacts, read_subject_ids, subject_facts
from swap_ensemble.inputs.key import UPLOAD_ID_FIELD, key_beside, read_key
from swap_ensemble.tables import Readable, cells, locate, read_table
from swap_ensemble.tables.ledger import Ledger

N_EXAMPLES = 1000
_TEXTS = ("subject_id", "object_id", "image", "unknown", "upload_id", "inclusion_prob", "reason")
_IN_A_KEY = {"object_id": "subject_id", "image": "image_1"}


@dataclass
class Metadata:
    """One source's word on subjects. It may speak of a subject more than once."""

    rows: list[tuple[Any, ...]] = field(default_factory=list)
    """A subject's id, then its ``SubjectFacts``."""
    examples: list[Mapping[str, Any]] = field(default_factory=list)
    """The first subjects' metadata, for a user who must choose a key in it."""

    def add(self, subject: object, facts: SubjectFacts, metadata: Mapping[str, Any]) -> None:
        self.rows.append((subject, *facts))
        if len(self.examples) < N_EXAMPLES:
            self.examples.append(metadata)

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.rows, columns=["subject_id", *SubjectFacts._fields], dtype=object)
        table["targets"] = table["targets"].where(table["targets"].astype(bool))
        return table.astype({"gold": float, "hard": bool} | dict.fromkeys(_TEXTS, "string"))


def read_subject_export(path: Readable, settings: GoldsConfig) -> Metadata:
    """A subject export, which lists a subject once for each of its sets and workflows."""
    table = read_table(path, require=("subject_id", "metadata"))
    table = table.reindex(columns=["subject_id", "metadata", "locations"])
    table = table.dropna(subset="subject_id").drop_duplicates().astype(object).fillna("{}")
    found = Metadata()
    for row, subject, text, locations in table.itertuples():
        try:
            metadata = json_object(str(text), "metadata")
        except InputError as error:
            raise InputError(f"{locate(path, row)}: {error}. Export the subjects again.") from None
        facts = subject_facts(metadata, settings)
        with suppress(InputError, KeyError):
            facts = facts._replace(image=json_object(str(locations), "locations")["0"])
        found.add(subject, facts, metadata)
    return found


def read_objects(path: Path, keys: Sequence[Path] = ()) -> pd.DataFrame:
    """``subject_id`` and ``object_id`` of the subjects in a subject export."""
    settings = GoldsConfig()
    known = describe_subjects([read_subject_export(path, settings)], settings, Ledger(), keys=keys)
    require_keys(known, known.index)
    return known["object_id"].reset_index()


def keys_beside(lists: Iterable[Readable | None]) -> list[Path]:
    """The keys that were written with these lists."""
    keys = (key_beside(Path(path)) for path in lists if isinstance(path, Path | str))
    return [key for key in keys if key.is_file()]


def describe_subjects(
    sources: Sequence[Metadata],
    settings: GoldsConfig,
    ledger: Ledger,
    *,
    golds: pd.DataFrame | None = None,
    hard_sims: Readable | None = None,
    keys: Sequence[Path] = (),
) -> pd.DataFrame:
    """The fields of ``SubjectFacts`` by subject id, with a note of whatever could not be used.

    ``golds`` overrule the keys, they the metadata, and an earlier source a later one.
    ``upload_id`` stays only where no key explains it.
    """
    tables = [source.table() for source in sources or [Metadata()]]
    if keys:
        tables.insert(0, _from_key(key := read_key(keys), tables))
    if golds is not None:
        tables.insert(0, golds.reset_index().astype({"subject_id": "string", "gold": float}))
    known = _one_row_each(tables, ledger.notes)
    if keys:
        known["upload_id"] = known["upload_id"].mask(among(known["upload_id"], key.index))
    known["inclusion_prob"] = pd.to_numeric(known["inclusion_prob"], errors="coerce").astype(float)
    if (unknown := known["unknown"][known["gold"].isna()].value_counts()).size:
        ledger.counts["subjects_of_unknown_gold_value"] = int(unknown.sum())
        values = ", ".join(f"{str(value)[:40]!r} ({n:,})" for value, n in unknown[:10].items())
        ledger.notes.append(
            f"Subjects with unknown values of {settings.key} count as test subjects: {values}. "
            "List each under lens, dud or test in the config's [golds]."
        )
    if hard_sims:
        hard = read_subject_ids(hard_sims)
        listed = known.index.isin(ids_like(hard, known.index).dropna()) & (known["gold"] == 1)
        known["hard"] |= listed
        if strays := len(hard) - int(listed.sum()):
            ledger.notes.append(f"{strays:,} ids in {hard_sims} are no sims', and are ignored.")
    return known


def require_keys(known: pd.DataFrame, ids: Iterable[Any], notes: list[str] | None = None) -> None:
    """Refuse those of ``ids`` whose upload id no key explains or, given ``notes``, note them."""
    lost = known["upload_id"].dropna()
    if lost.size and (lost := lost[lost.index.isin(ids_like(pd.Index([*ids]), lost.index))]).size:
        problem = (
            f"{lost.size:,} subjects carry an {UPLOAD_ID_FIELD}, such as {lost.iloc[0][:40]!r}, "
            "that no key explains, so their objects and golds are unknown. Add --key for each "
            "list that was uploaded: its key is the NAME-key.csv beside it."
        )
        if notes is None:
            raise InputError(problem)
        notes.append(problem)


def _from_key(key: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """What the key says of the subjects that carry its upload ids."""
    facts = key.filter(["gold", "hard"])
    for name in ("object_id", "image", "inclusion_prob", "reason"):
        facts[name] = key.get(_IN_A_KEY.get(name, name), pd.Series(index=key.index)).astype(
            "string"
        )
    facts["image"] = facts["image"].where(facts["image"].str.match("https?://", na=False))
    uploads = pd.concat(table[["subject_id", "upload_id"]].dropna() for table in tables)
    return uploads.drop_duplicates().join(facts, on="upload_id", how="inner")


def _one_row_each(tables: Sequence[pd.DataFrame], notes: list[str]) -> pd.DataFrame:
    """Each subject's facts from the first of these tables that states them."""
    facts = pd.concat(dict(enumerate(tables)), names=["source"]).reset_index("source")
    facts = facts.reset_index(drop=True)
    ids = pa.array(facts["subject_id"], pa.string())
    facts["subject_id"] = cells.integers_or_text(ids).to_pandas()
    try:
        objects = pa.array(facts["object_id"], pa.string())
        objects = cells.exact_ids(objects, lambda row: f"subject {ids[row]}")
    except InputError as error:
        notes.append(f"Object ids are left out. In the metadata of {error}")
        objects = pa.nulls(len(facts), pa.int64())
    facts["object_id"] = cells.to_series(objects, exact=True)
    repeated = facts["subject_id"].duplicated(keep=False)
    if repeated.any():
        _check_conflicts(facts[repeated], notes)
        subjects = facts[repeated].groupby("subject_id", as_index=False, sort=False)
        merged = subjects.first().assign(hard=subjects["hard"].max()["hard"])
        facts = pd.concat([facts[~repeated], merged])
    return facts.set_index("subject_id").drop(columns="source")


def _check_conflicts(facts: pd.DataFrame, notes: list[str]) -> None:
    for column, remedy in (("gold", "--golds"), ("object_id", "--subjects")):
        stated = facts.dropna(subset=column).drop_duplicates(["subject_id", column])
        stated = stated[stated["subject_id"].duplicated(keep=False)]
        leading = stated["source"] == stated.groupby("subject_id")["source"].transform("min")
        ids = stated["subject_id"]
        if (clashes := ids[leading][ids[leading].duplicated()].unique()).size:
            raise InputError(
                f"The metadata gives subject {clashes[0]} conflicting values of {column} "
                f"({clashes.size} subjects in all). Settle it with {remedy}, or leave out the "
                "older export."
            )
        if ids.size:
            notes.append(
                f"{ids.nunique()} subjects, such as {ids.iloc[0]}, have conflicting values of "
                f"{column}. --golds overrules --key, then --subjects, then the classifications."
            )
