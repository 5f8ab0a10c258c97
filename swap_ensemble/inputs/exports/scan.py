"""One pass over classification exports, which reduces each row to a few small numbers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.config import Config
from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import NoVote, answers_in
from swap_ensemble.inputs.exports import fields
from swap_ensemble.inputs.exports.classifications import NO_ID, Export, categories
from swap_ensemble.inputs.exports.extracts import as_export
from swap_ensemble.inputs.golds import subject_facts
from swap_ensemble.tables import Batch, cells, open_table
from swap_ensemble.tables.ledger import Ledger

GRID_KEY = "#group_subject_ids"
_ROUNDED_ID = -2
_IDS = {"subject_ids": "subject", "user_id": "user", "workflow_id": "workflow"}
_TEXTS = (*_IDS, "user_name", "workflow_name", "workflow_version", "gold_standard")
_ROWS_PER_MERGE = 1_000_000
"""Batches repeat one another's texts, which a merge keeps only once."""


def read_export(
    paths: Sequence[Path],
    config: Config,
    ledger: Ledger,
    progress: Callable[[str], None] = lambda step: None,
    *,
    with_times: bool = False,
) -> Export:
    """The whole rows of these exports and extracts, in the order of the files."""
    export = Export(pd.DataFrame(), paths, ledger)
    parser = _Parser(export, config.golds)
    answers, subjects = fields.once_each(parser.annotations), fields.once_each(parser.subject_data)
    merged: list[pa.Table] = []
    recent, n_rows = [], 0
    for file, batch in _batches(paths, config, ledger, with_times):
        annotations = batch.pop("annotations")
        batch["answers"] = answers(annotations.dictionary)[annotations.indices.to_numpy()]
        batch["subject_data"] = subjects(batch["subject_data"])
        recent.append(pa.table(batch | {"file": np.full(len(annotations), file, np.uint16)}))
        if (n_rows := n_rows + len(annotations)) % _ROWS_PER_MERGE < len(annotations):
            merged, recent = [*merged, pa.concat_tables(recent).combine_chunks()], []
        if len(recent) == 1:
            progress(f"Reading {paths[file].name}" + f": {n_rows:,} rows so far" * bool(merged))
    ledger.n_rows += n_rows
    if not n_rows:
        raise ledger.nothing_usable()
    export.rows = pa.concat_tables(merged + recent).combine_chunks().to_pandas()
    del merged, recent, answers, subjects
    pa.default_memory_pool().release_unused()
    for name in ("answers", "subject_data"):
        codes = export.rows[name].to_numpy()
        export.skip(codes < 0, [parser.faults[~code] for code in codes[codes < 0]])
    _tidy(export)
    _confirm_subjects(export, pd.Index(parser.subjects, dtype="string"))
    return export


class _Parser:
    """Gives each JSON text a number: its place in a list or, if negative, ``~`` that of a fault."""

    def __init__(self, export: Export, settings: GoldsConfig) -> None:
        self._export, self._settings = export, settings
        self._answer_codes: dict[Any, int] = {}
        self.subjects: list[str | None] = []
        self.faults: list[str] = []

    def annotations(self, text: str) -> int:
        try:
            answers = answers_in(fields.parse_json(text, "annotations"))
        except (InputError, NoVote) as error:
            return self._fault(error)
        code = self._answer_codes.setdefault(tuple(answers.items()), len(self._answer_codes))
        if code == len(self._export.answers):
            self._export.answers.append(answers)
        return code

    def subject_data(self, text: str) -> int:
        try:
            data = fields.parse_json(text, "subject_data")
        except InputError as error:
            if text not in cells.MISSING:
                return self._fault(error)
            data = {}
        if not isinstance(data, dict):
            data = {}
        elif not "".join(data).isdigit() and [*map(type, data.values())] != [dict]:
            data = {}  # Its keys are not the ids of subjects.
        for key, metadata in data.items():
            if isinstance(metadata, dict):
                self._export.metadata.add(key, subject_facts(metadata, self._settings), metadata)
                if GRID_KEY in metadata:
                    self._export.grids[key] = str(metadata[GRID_KEY]).split("-")
        self.subjects.append(";".join(data) or None)
        return len(self.subjects) - 1

    def _fault(self, error: Exception) -> int:
        self.faults.append(str(error))
        return -len(self.faults)


def _batches(
    paths: Sequence[Path], config: Config, ledger: Ledger, with_times: bool
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each reduced batch with the number of its file. Extracts come last, as they say less."""
    files = dict(enumerate(map(open_table, paths)))
    by_time = with_times or any("classification_id" not in file.headers for file in files.values())
    texts = (*_TEXTS, "created_at") if by_time else _TEXTS
    reduce = partial(_reduced, texts, config.golds.must_hit)
    needed = ("classification_id", *texts, "metadata", "annotations", "subject_data")
    extracts = {}
    for number, file in files.items():
        if not {"user_id", "user_name"} & file.headers.keys():
            raise InputError(f"{file.path} has no user_id or user_name. Give the export with them.")
        if "annotations" not in file.headers:
            extracts[number] = file
            continue
        for broken, batch in file.batches(needed, lambda batch: (batch.broken, reduce(batch))):
            ledger.skip_broken(file.path, broken)
            yield number, batch
    for number, batch in as_export(extracts, config.votes, ledger) if extracts else ():
        yield number, reduce(batch)


def _reduced(texts: Sequence[str], keep_marks: bool, batch: Batch) -> dict[str, Any]:
    columns = {name: batch.text(name) for name in texts}
    if "user_id" not in batch.file.headers:  # Before September 2015, the login is the account.
        names = columns["user_name"]
        columns["user_id"] = pc.if_else(pc.starts_with(names, "not-logged-in"), "", names)
    annotations = batch.text("annotations").dictionary_encode()
    return {name: column.dictionary_encode() for name, column in columns.items()} | {
        "session": fields.sessions(batch.text("metadata")),
        "line": batch.lines.astype(np.uint32),
        "classification_id": _classification_ids(batch.text("classification_id")),
        "annotations": annotations if keep_marks else fields.without_coordinates(annotations),
        "subject_data": batch.text("subject_data"),
    }


def _classification_ids(texts: pa.Array) -> pa.Array:
    try:
        return texts.cast(pa.int64())
    except pa.ArrowInvalid:
        tidy = cells.tidy_text(texts)
    restored = cells.restore_ids(tidy)
    digits = pc.if_else(pc.match_substring_regex(restored, r"^\d{1,18}$"), restored, None)
    rounded = pc.and_(restored.is_null(), tidy.is_valid())
    return pc.coalesce(digits.cast(pa.int64()), pc.if_else(rounded, _ROUNDED_ID, NO_ID))


def _tidy(export: Export) -> None:
    """Undo what other programs did to the text, and skip the rows whose ids they rounded."""
    rounded = export.rows["classification_id"] == _ROUNDED_ID
    export.skip(rounded, f"the classification id {cells.ROUNDED}")
    for name in export.rows.select_dtypes("category").columns.drop("session"):
        column = export.rows[name].cat
        written = pa.array(column.categories, pa.string())
        tidy = values = cells.tidy_text(written)
        if name in _IDS:
            values = cells.restore_ids(tidy)
        elif name == "user_name":  # NA and null are logins too, where there is an account.
            values = pc.coalesce(tidy, pc.if_else(_of_an_account(export, column), written, None))
        if values.equals(written):
            continue
        lost = np.asarray(tidy.is_valid()) & np.asarray(values.is_null())
        values = values.fill_null("") if name.startswith("workflow") else values
        export.rows[name] = categories(column.codes, values.to_pandas())
        if lost.any():
            export.skip(lost[column.codes], f"the {_IDS[name]} id {cells.ROUNDED}")
    flags = export.rows.pop("gold_standard").cat
    is_set = np.append(flags.categories.str.lower().isin(["true", "1"]), False)
    export.rows["gold_mode"] = is_set[flags.codes]


def _confirm_subjects(export: Export, keys: pd.Index) -> None:
    """Check each subject id against the key of ``subject_data``, which old layouts have alone."""
    own = export.rows.pop("subject_ids").cat
    codes, ids = pd.factorize(own.categories.astype("string").append(keys))
    keyed = codes[len(own.categories) :][export.rows.pop("subject_data")]
    stated = own.codes.to_numpy()
    export.rows["subject_id"] = pd.Categorical.from_codes(np.where(stated >= 0, stated, keyed), ids)
    differs = (stated >= 0) & (keyed >= 0) & (stated != keyed)
    pairs = zip(ids[stated[differs]], ids[keyed[differs]], strict=True)
    differs[differs] = [not {*one.split(";")} >= {*other.split(";")} for one, other in pairs]
    export.skip(differs, "the subject id is cut short or altered: subject_data has another")
    export.skip(export.rows["subject_id"].isna(), "there is no subject id")


def _of_an_account(export: Export, names: Any) -> pa.Array:
    """Which of the categories of ``names`` are not blank, and are only found beside a user id."""
    anonymous = np.unique(names.codes[export.rows["user_id"].isna()])
    return pa.array(
        (names.categories != "") & ~np.isin(np.arange(len(names.categories)), anonymous)
    )
