"""What a finished campaign leaves: a ``score`` folder, a ranking, and the survey's own table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Floats, logit
from swap_ensemble.catalogue import Source
from swap_ensemble.catalogue.align import is_among
from swap_ensemble.catalogue.pieces import Wanted
from swap_ensemble.catalogue.sources import open_sources
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.counts import banded
from swap_ensemble.errors import InputError
from swap_ensemble.grading.panel import MIN_VOTES
from swap_ensemble.ids import id_kind
from swap_ensemble.inputs.truth import read_labelled, read_truth, refuse
from swap_ensemble.output import read_summary
from swap_ensemble.tables import Readable, cells, column_names, numbers, read_table, tidy_name
from swap_ensemble.tables.frames import hold

GRADES = "grades.csv"
MOST_HELD = 1_000_000
"""Of a longer ranking, the rest only add to the count of lenses."""
PROBABILITIES = ("prob", "prob_low", "prob_high", "log_odds")


@dataclass(frozen=True)
class Scored:
    """A folder that ``score`` wrote."""

    subjects: pd.DataFrame
    """By subject id."""
    volunteers: pd.DataFrame
    summary: dict[str, Any]
    grades: pd.DataFrame | None = None
    """Those of its experts' stage."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (summary := read_summary(folder)) or not (folder / "volunteers.csv").is_file():
            raise InputError(f"{folder} is not a whole folder of `score`. Run `score` again.")
        subjects = read_table(folder / "subjects.csv", require=("subject_id", "score", "gold"))
        has_grades = GRADES in summary.get("files", ())
        grades = read_table(folder / GRADES) if has_grades else None
        return cls.of(subjects, read_table(folder / "volunteers.csv"), summary, grades)

    @classmethod
    def of(
        cls,
        subjects: pd.DataFrame,
        volunteers: pd.DataFrame,
        summary: dict[str, Any],
        grades: pd.DataFrame | None,
    ) -> Self:
        """From the tables as ``score`` writes them."""
        ids = pd.Index(subjects["subject_id"].to_numpy(), name="subject_id")
        subjects = subjects.drop(columns="subject_id").set_axis(ids)
        if "object_id" not in subjects:
            subjects["object_id"] = pd.Series(index=subjects.index, dtype="Int64")
        return cls(subjects, volunteers, summary, grades)

    def experts_grades(self) -> Readable | None:
        return None if self.grades is None else hold(self.grades, "the experts' grades")

    def tests(self, known: Source | None) -> pd.DataFrame:
        """The test subjects, with ``object_id`` as the id that ``known`` has for each, or NA."""
        tests = self.subjects[self.subjects["gold"].isna()]
        objects = tests["object_id"]
        by_object = objects.notna().all()
        if known:
            ids = (pd.Index(rows[0].to_pandas()) for rows in known.read(Wanted(known.id)))
            if not (kind := id_kind(ids, objects)):
                raise InputError(
                    f"No id in {known.path} is that of a subject of the campaign, or of its "
                    "object. Name the id column with --id, or score with --key or --subjects."
                )
            by_object = kind == "object_id"
        return tests if by_object else tests.assign(object_id=tests.index)


def open_one(path: Readable, id_column: str | None = None) -> Source:
    """One table, in one file or a folder of its parts."""
    source, *others = open_sources([path], [tidy_name(id_column)] if id_column else [])
    if others:
        raise InputError(f"{path} holds tables with different columns. Give one of them.")
    return source


def read_grades(table: Readable, config: EnsembleConfig, id_column: str | None) -> pd.DataFrame:
    """``read_truth``, with ``is_lens`` for the truth and, if it is a consensus, how sure each is.

    That is ``prob_graded``, from ``n_looks`` votes. An A or B that is not confirmed is no lens yet.
    """
    grades = read_truth(table, config, id_column).rename(columns={"truth": "is_lens"})
    if not {"p_lens", "weighted_grade", "n_votes"} <= {*column_names(table)}:
        return grades
    rows = read_labelled(table, id_column).dropna(subset="subject_id")
    is_stage = {"prob", "confirmed"} <= {*rows}
    names = {"prob_graded": "prob" if is_stage else "p_lens", "stated": "p_lens"}
    names |= {f"graded_{end}": end for end in ("prob_low", "prob_high") if is_stage and end in rows}
    more = pd.DataFrame(
        {ours: numbers(rows, name, table) for ours, name in names.items()}, rows.index
    )
    for ours, name in names.items():
        refuse(abs(more[ours] - 0.5) > 0.5, rows[name], table, "is no probability. Correct it")
    more["n_looks"] = numbers(rows, "n_votes", table)
    more = more.groupby(rows["subject_id"].to_numpy()).max().reindex(grades.index)
    n_looks, is_lens = more.pop("n_looks"), grades["is_lens"] == 1
    # A consensus gives the chance of an A or B, and a letter that was changed since then stands.
    holds = ((more.pop("stated") > 0.5) == is_lens) & (config.grade_c == "non-lens")
    unconfirmed = is_lens & (n_looks < MIN_VOTES) & is_stage
    return grades.assign(
        is_lens=grades["is_lens"].mask(unconfirmed), n_looks=n_looks, **more.where(holds, axis=0)
    )


def read_ranking(source: Source, pinned: Iterable[pd.Index]) -> tuple[pd.DataFrame, Floats]:
    """The best rows and the ``pinned`` ones by id, and all the others as ``banded`` counts them."""
    if "prob" not in source.headers:
        raise InputError(
            f"{source.path} has no column prob. Give what `ensemble apply` or `score` wrote."
        )
    names = {name: name for name in PROBABILITIES if name in source.headers}
    pins = [pa.array(ids) for ids in pinned if len(ids)]
    held: list[pa.Table] = []
    rest = banded(np.empty(0))
    for part in source.read(Wanted(source.id, names), MOST_HELD):
        rows = cells.stacked([*held, part])
        prob = rows["prob"].to_numpy()
        for row in np.flatnonzero((prob < 0) | (prob > 1))[:1]:
            raise InputError(
                f"{next(source.places(rows[0][row].as_py()))}: prob is {prob[row]:g}, which is no "
                "probability. Give a table that `ensemble apply` wrote."
            )
        keep = np.zeros(prob.size, bool)
        keep[np.argsort(-prob, kind="stable")[:MOST_HELD]] = True
        for ids in pins:
            keep |= np.asarray(is_among(rows[0], ids))
        known = ~np.isnan(prob)
        rest += banded(logit(prob[known & ~keep].clip(1e-300, 1 - 1e-16)))
        held = [rows.filter(keep & known)]
    if not held or not len(held[0]):
        raise InputError(f"{source.path} has no probabilities. Check that it is the right table.")
    return _by_id(held[0]), rest


def read_rows(source: Source, ids: pd.Index | None, columns: Sequence[str]) -> pd.DataFrame:
    """These columns of the first row that a table of any length has for each of ``ids``, or all."""
    wanted = pa.array([] if ids is None else ids)

    def parts() -> Iterator[pa.Table]:
        size = max(len(wanted), 2**16)  # Each part hashes all of ``ids`` again.
        for rows in source.read(Wanted(source.id, kept={name: name for name in columns}), size):
            yield rows if ids is None else rows.filter(is_among(rows[0], wanted))

    if not (found := list(parts())):
        raise InputError(f"{source.path} has no rows. Check that it is the right table.")
    table = _by_id(cells.stacked(found))
    return table[~table.index.duplicated()]


def _by_id(rows: pa.Table) -> pd.DataFrame:
    columns = {name: cells.to_series(rows[name], exact=True) for name in rows.column_names[1:]}
    table = pd.DataFrame(columns, pd.RangeIndex(len(rows)))
    return table.set_axis(pd.Index(rows[0].to_pandas(), name=None))
