"""Each object once: the subjects that show it go by the lowest of their ids."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.errors import InputError
from swap_ensemble.ids import (
    MOST_SUBJECTS_PER_OBJECT,
    Keyed,
    among,
    by_subject,
    first_subjects,
    id_kind,
    ids_like,
    look_up,
)
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.inputs.votes import Reading

NOT_UPLOADED = "objects_not_uploaded"


class Pooling:
    """Puts what was read under the ids that a ``Campaign`` is given, and notes what it did."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._objects, self._golds = reading.subjects["object_id"], reading.golds.index
        self._firsts = first_subjects(self._objects, self._golds)

    def votes(self) -> pd.DataFrame:
        """The votes, in which a volunteer's second subject of an object is a repeat view."""
        votes, firsts = self._reading.votes, self._firsts
        if firsts.empty:
            return votes
        codes, distinct = pd.factorize(votes["subject_id"])
        return votes.assign(subject_id=self._renamed(pd.Index(np.asarray(distinct))).take(codes))

    def knowledge(self, given: Knowledge) -> Knowledge:
        """``given`` by subject id, whether its tables have those or the catalogue's object ids.

        With scores, an object that was never uploaded stays, under its own id: the ranker must
        know the whole range of the scores to rank such objects later.
        """
        # A sim may carry the id of the galaxy that it was painted on, and does not look like it.
        of_tests = self._objects.mask(self._objects.index.isin(self._golds))
        tables: dict[str, Any] = {}
        for name in ("priors", "scores", "features"):
            if (table := getattr(given, name)) is not None:
                objects = self._objects if name == "priors" else of_tests
                tables[name] = self._matched(table, name, objects)
                if given.scores is not None and len(rest := self._not_uploaded(table, objects)):
                    tables[name] = pd.concat([tables[name], rest])
                    self._reading.facts[NOT_UPLOADED] = len(rest)
        if given.sample is not None:
            tables["sample"] = self.once(by_subject(given.sample, self._objects))
        if given.grades is not None:
            tables["grades"] = self._best_grades(given.grades, of_tests, given.scores)
        return Knowledge(**tables)

    def _matched(self, table: Keyed, name: str, objects: pd.Series) -> Keyed:
        pooled, voted = self.once(by_subject(table, objects)), self._renamed(self._voted)
        if not (matched := int(among(pooled.index, ids_like(voted, pooled.index).dropna()).sum())):
            raise InputError(
                f"The {name} name none of the subjects. Their ids are like "
                f"{table.index[:2].tolist()} and the votes' like {voted[:2].tolist()}. If they are "
                "object ids, give the list's key with --key, or set golds.object_id_keys to the "
                "metadata key that holds them."
            )
        self._reading.facts[f"subjects_with_{name}"] = matched
        return pooled

    def _not_uploaded(self, table: Keyed, objects: pd.Series) -> Keyed:
        """The rows of objects that no subject shows, but for any whose id is also a subject's."""
        if id_kind(table.index, objects) != "object_id":
            return table.iloc[:0]
        taken = (pd.Index(objects.dropna()), objects.index, self._voted)
        found = [among(table.index, ids_like(ids, table.index).dropna()) for ids in taken]
        return table[~np.any(found, axis=0)]

    def _best_grades(
        self, grades: pd.Series, objects: pd.Series, scores: pd.DataFrame | None
    ) -> pd.Series:
        best_first = grades.sort_values(ascending=not pd.api.types.is_numeric_dtype(grades))
        used = self._matched(best_first, "grades", objects)
        if scores is not None:
            rest, kept = (self._not_uploaded(table, objects) for table in (best_first, scores))
            if (has_scores := among(ids_like(rest.index, kept.index), kept.index)).any():
                used = pd.concat([used, rest[has_scores & ~rest.index.duplicated()]])
        if len(used) < len(grades):
            self._reading.ledger.notes.append(
                f"{len(used):,} of the {len(grades):,} grades are used: one for each object that "
                "a test subject shows, or that the scores list."
            )
        return used

    @cached_property
    def _voted(self) -> pd.Index:
        return pd.Index(np.asarray(self._reading.votes["subject_id"].unique()))

    def once(self, table: Keyed) -> Keyed:
        """A table by subject id, with only the first row of each object."""
        if self._firsts.empty:
            return table
        ids = self._renamed(table.index)
        return table.set_axis(ids)[~ids.duplicated()]

    def subject_of(self, wanted: str) -> str:
        """The id under which the subject, or else the object, with this id is scored."""
        objects = self._objects.dropna()
        if wanted not in self._voted.astype(str):
            showing = objects.index[objects.astype(str) == wanted].sort_values()
            wanted = str([*showing.difference(self._golds), *showing, wanted][0])
        return str(self._renamed(pd.Index([wanted]))[0])

    def of_graded(self, subjects: pd.Series, objects: pd.Series | None) -> pd.Series:
        """The id under which each subject of an expert's is scored, or None for a gold.

        Experts may see subjects of their own, or name ``subjects`` by object id. An object that no
        volunteer's subject shows keeps its own id, unless that is taken.
        """
        shown = self._objects[~self._objects.index.isin(self._golds)].dropna().sort_index()
        if objects is None:
            by_object = id_kind(pd.Index(subjects.unique()), shown) == "object_id"
            objects = subjects.astype(object).where(np.full(len(subjects), by_object))
        named = objects.notna().to_numpy()
        wanted = pd.Index(objects[named].tolist())
        first = pd.Series(shown.index.astype(object), shown.to_numpy())[~shown.duplicated().array]
        found = np.array(look_up(first, wanted), object)
        taken = ids_like(wanted, self._objects.index).isin(self._objects.index)
        ids = self._renamed(pd.Index(subjects)).to_numpy(object, copy=True)
        ids[ids_like(pd.Index(subjects), self._golds).isin(self._golds)] = None
        ids[named] = np.where(
            pd.notna(found), found, np.where(taken, None, wanted.to_numpy(object))
        )
        return pd.Series(ids, subjects.index, dtype=object)

    def others(self) -> pd.Series:
        """By each id that stands for several subjects, the other ids with spaces between."""
        others = self._firsts[self._firsts != self._firsts.index]
        spaced = pd.Series(" " + others.index.astype(str), others.to_numpy(), dtype="str")
        return spaced.groupby(level=0).sum().str.lstrip()

    def notes(self) -> list[str]:
        """A warning of object ids that are on too many subjects to be believed."""
        counts = self._objects[~self._objects.index.isin(self._golds)].value_counts()
        if counts.empty or counts.iloc[0] <= MOST_SUBJECTS_PER_OBJECT:
            return []
        return [
            f"The object id {str(counts.index[0])[:40]!r} is on {counts.iloc[0]:,} subjects, too "
            "many to show one object, so each is scored alone. Check golds.object_id_keys."
        ]

    def _renamed(self, ids: pd.Index) -> pd.Index:
        rows = self._firsts.index.get_indexer(ids_like(ids, self._firsts.index))
        renamed = ids.to_numpy(copy=True)
        renamed[rows >= 0] = ids_like(pd.Index(self._firsts.iloc[rows[rows >= 0]]), ids)
        return pd.Index(renamed)
