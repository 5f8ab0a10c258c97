"""Graders' answers, from Zooniverse exports or plain tables, and a reference set for them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.grading.scale import grade_of
from swap_ensemble.inputs.answers import label_key
from swap_ensemble.inputs.exports.votes import read_answers
from swap_ensemble.inputs.truth import read_labelled, refuse
from swap_ensemble.tables import column_names, read_part, table_files
from swap_ensemble.tables.cells import ids_like
from swap_ensemble.tables.ledger import Ledger

ANSWER_COLUMNS = ("grade", "answer", "vote", "truth")
GRADER_COLUMNS = (
    "volunteer_id",
    "grader_id",
    "expert_id",
    "user_id",
    "grader",
    "expert",
    "user_name",
)


def read_graders_answers(paths: Sequence[Path], config: Config) -> tuple[pd.DataFrame, Ledger]:
    """``subject_id, volunteer_id, answer`` in order, and ``object_id`` where it is known.

    An answer is text, in the commonest of its spellings. A person's repeat views are left out.
    """
    files = [file for path in paths for file in table_files(path)]
    exports = [file for file in files if "annotations" in column_names(file)]
    exported, ledger = read_answers(exports, config) if exports else (None, Ledger())
    tables = [exported, *(_read_plain(file, ledger) for file in files if file not in exports)]
    used = [table for table in tables if table is not None and len(table)]
    if not used:
        raise ledger.nothing_usable()
    votes = pd.concat(used, ignore_index=True)
    for name in ("subject_id", "volunteer_id"):
        votes[name] = votes[name] if votes[name].dtype.kind == "i" else votes[name].astype(str)
    repeated = votes.duplicated(["subject_id", "volunteer_id"])
    ledger.left_out["repeat views"] += int(repeated.sum())
    spellings = votes["answer"].value_counts().index
    usual = {label_key(label): label for label in spellings[::-1]}
    votes["answer"] = votes["answer"].map({label: usual[label_key(label)] for label in spellings})
    return votes[~repeated], ledger


def as_grades(answers: pd.Series, letters: Mapping[str, str]) -> pd.Series:
    """Each answer's letter, or NA: by ``letters``, from label to letter, or as it is spelt."""
    given = {label_key(label): letter for label, letter in letters.items()}
    return answers.map({a: given.get(label_key(a)) or grade_of(a) for a in answers.unique()})


def read_reference(path: Path, votes: pd.DataFrame, letters: Mapping[str, str]) -> pd.Series:
    """The trusted grades or answers, spelt as in ``votes`` and indexed by its subject ids."""
    table = read_labelled(path)
    column = _first_of(ANSWER_COLUMNS, list(table), path)
    table = table.dropna(subset=["subject_id", column])
    answers = _as_text(table[column])
    if "grade" in votes:
        answers = as_grades(answers, letters)
        refuse(answers.isna(), table[column], path, "is not a grade. Use A, B, C or X")
    else:
        usual = {label_key(label): label for label in votes["answer"].unique()}
        answers = answers.map(lambda label: usual.get(label_key(label), label))
    ids = table["subject_id"]
    clash = ids.duplicated() & ~pd.concat([ids, answers], axis=1).duplicated()
    refuse(clash, ids, path, "has a conflicting answer on an earlier line. Keep the right one")
    trusted = answers.set_axis(ids)[~ids.duplicated().to_numpy()]

    subjects = votes.drop_duplicates("subject_id").set_index("subject_id", drop=False)
    keys = [subjects[name].dropna() for name in ("subject_id", "object_id") if name in subjects]
    found = [key.map(_keyed_like(trusted, key)).dropna() for key in keys]
    if not (best := max(found, key=len)).size:
        raise InputError(f"No subject of {path} has a vote. Check its subject_id column.")
    return best


def _keyed_like(values: pd.Series, ids: pd.Series) -> pd.Series:
    index = ids_like(values.index, ids)
    return values.set_axis(index)[index.notna()]


def _read_plain(path: Path, ledger: Ledger) -> pd.DataFrame:
    part = read_part(path, require=("subject_id",))
    names = part.table.column_names
    columns = {
        "subject_id": part.ids("subject_id"),
        "volunteer_id": part.ids(_first_of(GRADER_COLUMNS, names, path)),
        "answer": part.values(_first_of(ANSWER_COLUMNS[:3], names, path)),
    }
    sieve = part.sieve(ledger)
    for name, cells in columns.items():
        sieve.skip(np.asarray(cells.is_null(nan_is_null=True)), f"there is no {name}")
    table = pd.DataFrame({name: c.filter(sieve.kept).to_pandas() for name, c in columns.items()})
    return table.assign(answer=_as_text(table["answer"]))


def _as_text(answers: pd.Series) -> pd.Series:
    return answers.astype(str).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)


def _first_of(wanted: Sequence[str], names: Sequence[str], path: Path) -> str:
    if not (found := [name for name in wanted if name in names]):
        raise InputError(
            f"{path} has no column {' or '.join(wanted[:2])}. It has {', '.join(names)[:300]}. "
            "Rename the right one."
        )
    return found[0]
