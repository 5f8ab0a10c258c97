"""The truth table: ``subject_id`` with ``truth`` (0 or 1) or ``grade`` (letters or numbers)."""

import re

import numpy as np
import pandas as pd

from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.errors import InputError
from swap_ensemble.grading.scale import GRADES, grade_of
from swap_ensemble.ids import find_id
from swap_ensemble.inputs.golds import BINARY_WORDS, decode
from swap_ensemble.strategy.selection import BY_A_MODEL
from swap_ensemble.tables import (
    Readable,
    column_names,
    locate,
    numbers,
    read_table,
    tidy_name,
)

NEAR_FOOT = 0.1  # of a grade; a model of the graders leaves a rejection this far above 0
_LABEL_COLUMNS = ("truth", "grade", "is_lens", r".*_grade")
_GRADE_WORDS = {
    "A": r"(definite|certain|secure|sure|confirmed)(ly)?( a)?( lens)?|lens",
    "B": r"(probabl[ey]|likely)( a)?( lens)?",
    "C": r"(possibl[ey]|maybe)( a)?( lens)?",
    "X": r"(grade[ _-]*)?d[+-]?|(unlikely|improbable|reject(ed)?)( lens)?",
}


def read_truth(
    path: Readable, config: EnsembleConfig, id_column: str | None = None
) -> pd.DataFrame:
    """``truth`` by subject id, and ``grade`` (a letter), ``inclusion`` and ``object_id`` if given.

    The truth is NaN for a grade C that is to be left out. A row with no grade is not listed.
    Nor is one with no id, and ``attrs["without_id"]`` counts those. ``attrs["lacks_rejections"]``
    tells of mean grades none of which is as low as a unanimous rejection, a whole number.
    ``p_lens``, as ``grade`` writes it, is carried along.
    """
    table = read_labelled(path, id_column)
    columns = label_columns(table, path)
    lettered = [name for name in columns if _has_letters(table[name])]
    column = lettered[0] if lettered and config.grade_c != "non-lens" else columns[0]
    table = table[table[column].notna()]
    if table.empty:
        raise InputError(f"{path} has nothing in its column {column}. Fill in the grades.")
    n_graded, table = len(table), table[table["subject_id"].notna()]
    if table.empty:
        raise InputError(f"{path} has no id beside any grade. Name the id column with --id.")

    listed = table.filter(["subject_id", "object_id"])
    if column in lettered:
        listed["grade"] = _letters(table[column], path)
        listed["worth"] = listed["grade"].map(GRADES.index)
        grade_c = {"non-lens": 0.0, "lens": 1.0, "omit": np.nan}[config.grade_c]
        listed["truth"] = listed["grade"].map({"A": 1.0, "B": 1.0, "C": grade_c, "X": 0.0})
    else:
        listed["worth"], listed["truth"] = _numeric(table, column, path, config)
        if lettered:
            listed["grade"] = table[lettered[0]].map(_letter, na_action="ignore")
    if "inclusion_prob" in table:
        listed["inclusion"] = _inclusion(table, path)
    if "p_lens" in table:
        listed["p_lens"] = numbers(table, "p_lens", path).clip(0, 1)
    lacks_rejections = bool(listed["worth"].min() % 1 > NEAR_FOOT)
    listed = _one_row_each(listed, path, config).drop(columns="worth")
    listed.attrs = {"without_id": n_graded - len(table), "lacks_rejections": lacks_rejections}
    return listed


def read_labelled(path: Readable, id_column: str | None = None) -> pd.DataFrame:
    """A table whose id column, whatever its header, is called ``subject_id``."""
    preferred = [tidy_name(name) for name in (id_column or "").split(",") if name.strip()]
    name = find_id(path, column_names(path), preferred)
    table = read_table(path, ids=[*preferred, name])
    table["subject_id"] = table[name]
    return table


def label_columns(table: pd.DataFrame, path: Readable) -> list[str]:
    """The columns that hold a truth or a grade, the most direct first."""
    found = [[name for name in table if re.fullmatch(kind, name)] for kind in _LABEL_COLUMNS]
    plain, others = [name for names in found[:-1] for name in names], found[-1]
    if not plain and len(others) != 1:
        raise InputError(
            f"{path} needs one column called truth (0 or 1) or grade. It has "
            f"{', '.join(table)[:300]}. Rename the right one."
        )
    return plain or others


def _letter(cell: object) -> str | None:
    """The grade that a letter from A to D or X, or a word such as "probable", stands for."""
    text = " ".join(str(cell).lower().replace("_", " ").split())
    spelt = (grade for grade, words in _GRADE_WORDS.items() if re.fullmatch(words, text))
    return grade_of(cell) or next(spelt, None)


def _has_letters(cells: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(cells) and any(map(_letter, cells.dropna().unique()))


def _letters(cells: pd.Series, path: Readable) -> pd.Series:
    letters = cells.map({cell: _letter(cell) for cell in cells.unique()})
    refuse(
        letters.isna(), cells, path, "is not a grade. Use A, B, C, and D or X, or leave it empty"
    )
    return letters


def _numeric(
    table: pd.DataFrame, column: str, path: Readable, config: EnsembleConfig
) -> tuple[pd.Series, pd.Series]:
    """Each row's number, and whether that makes it a lens."""
    if config.grade_c != "non-lens":
        raise InputError(f"{path} has no letter grades for --grade-c. Use --threshold on numbers.")
    binary = decode(table[column], BINARY_WORDS)
    is_grade = column.endswith("grade")
    if binary.notna().all() and not (is_grade and config.threshold is not None):
        return binary, binary
    if config.threshold is None and not is_grade:
        refuse(binary.isna(), table[column], path, "is not 0 or 1. Correct it, or leave it empty")
    worth = pd.Series(numbers(table, column, path), table.index)
    refuse(np.isinf(worth), table[column], path, "is not a grade. Correct it, or leave it empty")
    if config.threshold is None:
        raise InputError(
            f"{path} has grades from {worth.min():g} to {worth.max():g}. "
            "Give the lowest that makes a lens with --threshold."
        )
    return worth, (worth >= config.threshold).astype(np.float64)


def _inclusion(table: pd.DataFrame, path: Readable) -> pd.Series:
    chance = pd.Series(numbers(table, "inclusion_prob", path), table.index)
    remedy = "is not above 0 and at most 1. Correct it, or leave it empty"
    refuse((chance <= 0) | (chance > 1), table["inclusion_prob"], path, remedy)
    # These chances rest on a model that may have known more than the one now being fitted.
    return chance.mask(table["reason"].isin(BY_A_MODEL)) if "reason" in table else chance


def _one_row_each(listed: pd.DataFrame, path: Readable, config: EnsembleConfig) -> pd.DataFrame:
    ids = listed["subject_id"]
    if ids.duplicated().any():
        if config.repeats == "agree":
            clash = ids.duplicated() & ~listed.duplicated(["subject_id", "truth"])
            remedy = (
                "Keep one, take `--repeats highest`, or combine votes with `swap-ensemble grade`"
            )
            refuse(clash, ids, path, f"has conflicting truth on an earlier line. {remedy}")
        listed = listed.sort_values("worth", kind="stable").drop_duplicates(
            "subject_id", keep="last"
        )
    index = pd.Index(listed.pop("subject_id").to_numpy(), name="subject_id")
    return listed.set_axis(index)


def refuse(faulty: pd.Series, cells: pd.Series, path: Readable, problem: str) -> None:
    """Fail at the first of ``cells`` that is ``faulty``, naming its line."""
    if faulty.any():
        row = faulty.idxmax()
        value = "" if pd.isna(cells[row]) else f" {str(cells[row])[:40]!r}"
        raise InputError(f"{locate(path, row)}: {cells.name}{value} {problem}.")
