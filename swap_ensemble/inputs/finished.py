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
from swap_ensemble.ensemble.counts import banded
from swap_ensemble.errors import InputError
from swap_ensemble.ids import id_kind
from swap_ensemble.output import read_summary
from swap_ensemble.tables import cells, read_table, tidy_name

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

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (summary := read_summary(folder)) or not (folder / "volunteers.csv").is_file():
            raise InputError(f"{folder} is not a whole folder of `score`. Run `score` again.")
        subjects = read_table(folder / "subjects.csv", require=("subject_id", "score", "gold"))
        subjects = subjects.set_axis(pd.Index(subjects.pop("subject_id").to_numpy()))
        if "object_id" not in subjects:
            subjects["object_id"] = pd.Series(index=subjects.index, dtype="Int64")
        return cls(subjects, read_table(folder / "volunteers.csv"), summary)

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


def objects_shown(tests: pd.DataFrame) -> pd.Series:
    """The object of each subject, with those that ``score`` pooled under another's id."""
    tests = tests.dropna(subset="object_id")
    others = tests.reindex(columns=["other_subject_ids"]).iloc[:, 0].dropna()
    others = others.astype(str).str.removesuffix(".0").str.split().explode()
    more = tests["object_id"][others.index].set_axis(pd.Index(others).astype(tests.index.dtype))
    return pd.concat([tests["object_id"], more])


def open_one(path: Path, id_column: str | None = None) -> Source:
    """One table, in one file or a folder of its parts."""
    source, *others = open_sources([path], [tidy_name(id_column)] if id_column else [])
    if others:
        raise InputError(f"{path} holds tables with different columns. Give one of them.")
    return source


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


def read_rows(source: Source, ids: pd.Index, columns: Sequence[str]) -> pd.DataFrame:
    """These columns of the first row that a table of any length has for each of ``ids``."""
    wanted = pa.array(ids)

    def parts() -> Iterator[pa.Table]:
        for rows in source.read(Wanted(source.id, kept={name: name for name in columns})):
            yield rows.filter(is_among(rows[0], wanted))

    if not (found := list(parts())):
        raise InputError(f"{source.path} has no rows. Check that it is the right table.")
    table = _by_id(cells.stacked(found))
    return table[~table.index.duplicated()]


def _by_id(rows: pa.Table) -> pd.DataFrame:
    columns = {name: cells.to_series(rows[name], exact=True) for name in rows.column_names[1:]}
    table = pd.DataFrame(columns, pd.RangeIndex(len(rows)))
    return table.set_axis(pd.Index(rows[0].to_pandas(), name=None))
