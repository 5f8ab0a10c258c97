"""Graders' answers, from Zooniverse exports or plain tables, and a reference set for them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.grading.scale import grade_of
from swap_ensemble.ids import by_subject, look_up
from swap_ensemble.inputs.answers import label_key
from swap_ensemble.inputs.exports.votes import read_answers
from swap_ensemble.inputs.key import is_opaque, key_beside
from swap_ensemble.inputs.truth import read_labelled, refuse
from swap_ensemble.inputs.vote_tables import read_answer_tables
from swap_ensemble.inputs.votes import sort_by_content
from swap_ensemble.tables import Readable, column_names, numbers
from swap_ensemble.tables.ledger import Ledger

ANSWER_COLUMNS = ("grade", "answer", "vote", "truth")
DESIGN = ("reason", "inclusion_prob")
"""Why ``select`` listed a subject, and its chance of being listed."""


def read_graders_answers(
    paths: Sequence[Readable], config: Config, lists: Sequence[Readable] = ()
) -> tuple[pd.DataFrame, Ledger]:
    """``subject_id, volunteer_id, answer`` in order, with ``object_id`` and ``DESIGN`` if known.

    An answer is text, in the commonest of its spellings. A person's repeat views are left out.
    ``lists`` are those that ``select`` wrote for the graders, or their keys.
    """
    files = sort_by_content(paths, config)
    lists, plain = [*lists, *files["keys"]], files["votes"] + files["subjects"]
    tables, ledger = [], Ledger()
    if files["exports"]:
        keys = [
            Path(p) for p in lists if key_beside(Path(p)).exists() or "upload_id" in column_names(p)
        ]
        exported, ledger = read_answers(files["exports"], config, keys)
        tables.append(exported)
    if plain:
        tables.append(
            read_answer_tables(plain, config.votes, ledger).drop(columns=["file", "line"])
        )
    if not (used := [table.astype({"answer": str}) for table in tables if len(table)]):
        raise ledger.nothing_usable()
    votes = pd.concat(used, ignore_index=True)
    for name in ("subject_id", "volunteer_id"):
        votes[name] = votes[name] if votes[name].dtype.kind == "i" else votes[name].astype(str)
    if votes["volunteer_id"].dtype.kind != "i":  # Or "Ann" and "ann" could confirm a lens.
        votes["volunteer_id"] = _commonest_spelling(votes["volunteer_id"])
    own = [path for path in plain if {"subject_id", "inclusion_prob"} <= {*column_names(path)}]
    for path in (*lists, *own):
        for name, values in _read_design(path, votes).items():
            listed = pd.Series(look_up(values, votes["subject_id"]))
            votes[name] = votes[name].fillna(listed) if name in votes else listed
    repeated = votes.duplicated(["subject_id", "volunteer_id"])
    ledger.left_out["repeat views"] += int(repeated.sum())
    votes["answer"] = _commonest_spelling(votes["answer"])
    return votes[~repeated], ledger


def _commonest_spelling(texts: pd.Series) -> pd.Series:
    spellings = texts.value_counts().index
    usual = {label_key(text): text for text in spellings[::-1]}
    return texts.map({text: usual[label_key(text)] for text in spellings})


def as_grades(answers: pd.Series, letters: Mapping[str, str]) -> pd.Series:
    """Each answer's letter, or NA: by ``letters``, from label to letter, or as it is spelt."""
    given = {label_key(label): letter for label, letter in letters.items()}
    return answers.map({a: given.get(label_key(a)) or grade_of(a) for a in answers.unique()})


def read_reference(path: Readable, votes: pd.DataFrame, letters: Mapping[str, str]) -> pd.Series:
    """The trusted grades or answers, spelt as in ``votes`` and indexed by its subject ids."""
    table = read_labelled(path)
    if (column := next((name for name in ANSWER_COLUMNS if name in table), None)) is None:
        raise InputError(
            f"{path} has no column grade or answer. It has {', '.join(table)[:300]}. "
            "Rename the right one."
        )
    table = table.dropna(subset=["subject_id", column])
    answers = table[column].astype(str).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    if "grade" in votes:
        answers = as_grades(answers, letters)
        refuse(answers.isna(), table[column], path, "is not a grade. Use A, B, C or X")
    else:
        usual = {label_key(label): label for label in votes["answer"].unique()}
        answers = answers.map(lambda label: usual.get(label_key(label), label))
    ids = table["subject_id"]
    clash = ids.duplicated() & ~pd.concat([ids, answers], axis=1).duplicated()
    refuse(clash, ids, path, "has a conflicting answer on an earlier line. Keep the right one")
    trusted = _of_voted_subjects(answers.set_axis(ids)[~ids.duplicated().to_numpy()], votes)
    if trusted.empty:
        raise InputError(f"No subject of {path} has a vote. Check its subject_id column.")
    return trusted


def _read_design(path: Readable, votes: pd.DataFrame) -> dict[str, pd.Series]:
    """Those columns of ``DESIGN`` that the list at ``path`` has, by subject."""
    path = key_beside(Path(path)) if is_opaque(column_names(path)) else path
    table = read_labelled(path)
    if "inclusion_prob" in table:
        table["inclusion_prob"] = numbers(table, "inclusion_prob", path)
    table = table.dropna(subset="subject_id").drop_duplicates("subject_id").set_index("subject_id")
    return {name: _of_voted_subjects(table[name], votes) for name in DESIGN if name in table}


def _of_voted_subjects(values: pd.Series, votes: pd.DataFrame) -> pd.Series:
    """``values``, which may have come by object, under the ids of the subjects that have votes."""
    subjects = votes.drop_duplicates("subject_id").set_index("subject_id")
    if "object_id" in subjects:
        values = by_subject(values, subjects["object_id"])
    return pd.Series(look_up(values, subjects.index), subjects.index).dropna()
