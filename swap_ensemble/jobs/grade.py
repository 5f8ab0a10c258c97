"""Combine graders' votes into a truth table."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.grading import consensus
from swap_ensemble.grading.panel import CONFIDENCE, MAX_VOTES
from swap_ensemble.inputs.answers import label_key
from swap_ensemble.inputs.grades import DESIGN, as_grades, read_graders_answers, read_reference
from swap_ensemble.output import output_file
from swap_ensemble.tables import Readable, write_table
from swap_ensemble.tables.ledger import Ledger


@dataclass(frozen=True)
class Graded:
    subjects: pd.DataFrame
    graders: pd.DataFrame
    ledger: Ledger


def grade(
    files: Sequence[Readable],
    out: str | Path | None,
    config: Config | None = None,
    *,
    graders_out: str | Path | None = None,
    reference: Readable | None = None,
    lists: Sequence[Readable] = (),
    letters: Mapping[str, str] | None = None,
    unordered: bool = False,
    confidence: float | None = None,
    max_votes: int | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Graded:
    """Write a row per subject to ``out``, if any. ``letters`` gives each other label's grade."""
    if out and graders_out and Path(graders_out).resolve() == Path(out).resolve():
        raise InputError(f"--out and --graders are both {out}. Give each its own file.")
    progress("Reading")
    votes, ledger = read_graders_answers(files, config or Config(), lists)
    if not unordered:
        votes = _with_grades(votes, letters or {}, ledger)
    trusted = read_reference(reference, votes, letters or {}) if reference else None
    progress("Weighing the graders")
    result = consensus(
        votes, trusted, confidence=confidence or CONFIDENCE, max_votes=max_votes or MAX_VOTES
    )
    subjects = result.subjects
    described = votes.filter(["object_id", *DESIGN]).dropna(axis=1, how="all")
    for name, column in described.groupby(votes["subject_id"]).first().items():
        place = 1 if name == "object_id" else subjects.shape[1]
        subjects.insert(place, name, column.reindex(subjects["subject_id"]).array)

    inputs = [Path(each) for each in (*files, *lists, reference) if each]
    with ExitStack() as outputs:
        for table, path in ((subjects, out), (result.graders, graders_out)):
            if path:
                write_table(table, outputs.enter_context(output_file(Path(path), inputs=inputs)))
    return Graded(subjects, result.graders, ledger)


def _with_grades(votes: pd.DataFrame, letters: Mapping[str, str], ledger: Ledger) -> pd.DataFrame:
    """The votes that are grades, with their letters; or all votes, if this is another question."""
    seen = {label_key(answer) for answer in votes["answer"].unique()}
    if absent := [label for label in letters if label_key(label) not in seen]:
        raise InputError(
            f"Nobody answered {absent[0]!r}. Give --letter one of: {', '.join(sorted(seen))[:300]}."
        )
    grades = as_grades(votes["answer"], letters)
    spelt = set(grades.dropna())
    if not (letters or grades.notna().mean() >= 0.9 or ("X" in spelt and len(spelt) > 2)):
        ledger.notes.append(
            "The answers are not A, B, C and X, so they are scored as having no order. "
            "If they are grades, name each with --letter, as in --letter 'A=Surely a lens'."
        )
        return votes
    for answer, count in votes["answer"][grades.isna()].value_counts().head(20).items():
        ledger.left_out[f"answers of {str(answer)[:40]!r}, which is no grade"] += count
    return votes.assign(grade=grades).dropna(subset="grade")
