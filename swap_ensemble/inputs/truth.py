"""The truth table: ``subject_id`` with ``truth`` (0 or 1) or ``grade`` (letters or numbers)."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.catalogue.sources import find_id
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.errors import InputError
from swap_ensemble.grading.scale import GRADES, grade_of
from swap_ensemble.inputs.golds import BINARY_WORDS, decode
from swap_ensemble.tables import locate, numbers, read_table
from swap_ensemble.tables.layout import tidy_name

_LABEL_COLUMNS = ("truth", "grade", "is_lens", r".*_grade")


def read_truth(path: Path, config: EnsembleConfig, id_column: str | None = None) -> pd.DataFrame:
    """``truth`` by subject id, and ``grade`` (a letter), ``inclusion`` and ``object_id`` if given.

    The truth is NaN for a grade C that is to be left out. A row with no grade is not listed.
    """
    table = read_labelled(path, id_column)
    columns = label_columns(table, path)
    lettered = [name for name in columns if _has_letters(table[name])]
    column = lettered[0] if lettered and config.grade_c != "non-lens" else columns[0]
    table = table[table[column].notna()]
    if table.empty:
        raise InputError(f"{path} has nothing in its column {column}. Fill in the grades.")

    listed = table.filter(["subject_id", "object_id"])
    if column in lettered:
        listed["grade"] = _letters(table[column], path)
        listed["worth"] = listed["grade"].map(GRADES.index)
        grade_c = {"non-lens": 0.0, "lens": 1.0, "omit": np.nan}[config.grade_c]
        listed["truth"] = listed["grade"].map({"A": 1.0, "B": 1.0, "C": grade_c, "X": 0.0})
    else:
        listed["worth"], listed["truth"] = _numeric(table, column, path, config)
        if lettered:
            listed["grade"] = table[lettered[0]].map(grade_of, na_action="ignore")
    if "inclusion_prob" in table:
        listed["inclusion"] = _inclusion(table, path)
    return _one_row_each(listed, path, config).drop(columns="worth")


def read_labelled(path: Path, id_column: str | None = None) -> pd.DataFrame:
    """A table whose id column, whatever its header, is called ``subject_id``."""
    preferred = [tidy_name(name) for name in (id_column or "").split(",") if name.strip()]
    table = read_table(path, ids=preferred)
    name = find_id(path, list(table), preferred)
    if name not in (*preferred, "subject_id", "object_id"):
        table = read_table(path, ids=[name])
    table["subject_id"] = table[name]
    return table


def label_columns(table: pd.DataFrame, path: Path) -> list[str]:
    """The columns that hold a truth or a grade, the most direct first."""
    found = [[name for name in table if re.fullmatch(kind, name)] for kind in _LABEL_COLUMNS]
    plain, others = [name for names in found[:-1] for name in names], found[-1]
    if not plain and len(others) != 1:
        raise InputError(
            f"{path} needs one column called truth (0 or 1) or grade. It has "
            f"{', '.join(table)[:300]}. Rename the right one."
        )
    return plain or others


def _has_letters(cells: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(cells) and any(
        grade_of(cell) for cell in cells.dropna().unique()
    )


def _letters(cells: pd.Series, path: Path) -> pd.Series:
    letters = cells.map({cell: grade_of(cell) for cell in cells.unique()})
    refuse(letters.isna(), cells, path, "is not a grade. Use A, B, C or X, or leave it empty")
    return letters


def _numeric(
    table: pd.DataFrame, column: str, path: Path, config: EnsembleConfig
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


def _inclusion(table: pd.DataFrame, path: Path) -> pd.Series:
    chance = pd.Series(numbers(table, "inclusion_prob", path), table.index)
    remedy = "is not above 0 and at most 1. Give one for every graded subject, or drop the column"
    refuse(~chance.between(0, 1, inclusive="right"), table["inclusion_prob"], path, remedy)
    return chance


def _one_row_each(listed: pd.DataFrame, path: Path, config: EnsembleConfig) -> pd.DataFrame:
    ids = listed["subject_id"]
    refuse(ids.isna(), ids, path, "is missing beside a grade. Fill it in, or remove the row")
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


def refuse(faulty: pd.Series, cells: pd.Series, path: Path, problem: str) -> None:
    """Fail at the first of ``cells`` that is ``faulty``, naming its line."""
    if faulty.any():
        row = faulty.idxmax()
        value = "" if pd.isna(cells[row]) else f" {str(cells[row])[:40]!r}"
        raise InputError(f"{locate(path, row)}: {cells.name}{value} {problem}.")
