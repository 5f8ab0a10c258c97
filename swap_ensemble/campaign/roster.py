"""Who and what a campaign knows: an index for each id, and a record for each subject."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats, Ints, grown
from swap_ensemble.campaign.inputs import Inputs, Listing, carried_skills
from swap_ensemble.campaign.priors import Prior
from swap_ensemble.errors import InputError
from swap_ensemble.ids import Ids, Keyed, Labels, as_ids
from swap_ensemble.swap.state import DUD, HARD_SIM, SIM, SUBJECT, TEST, Records


class Roster:
    """Subjects and volunteers are numbered as they first appear."""

    def __init__(self, inputs: Inputs) -> None:
        longest = max((part.index for part in inputs.listing[:2]), key=len)
        if longest.empty:
            longest = inputs.listing.features.index
        self.subject_ids, self.volunteer_ids = Labels(as_ids(longest, "subject id")), Labels()
        self._store, self._size = np.zeros(0, SUBJECT), 0
        self._listed_by_features = True
        self._banned_ids, self._banned = Labels(pd.unique(inputs.banned)), np.zeros(0, bool)
        self._veteran_ids = Labels(as_ids(inputs.skills.index, "volunteer id"))
        self._carried = np.vstack([carried_skills(inputs.skills), np.zeros(4)]).reshape(-1, 2, 2)
        self._forgive_hard_sims = inputs.config.crowd.forgive_hard_sims
        self._gold_ids = Labels(as_ids(inputs.golds.index, "subject id"))
        self._hard_ids, self._is_sim = Labels(), np.zeros(0, bool)
        self.add_golds(inputs.golds, inputs.hard)

    @property
    def subjects(self) -> Records:
        return self._store[: self._size]

    def add_subjects(self, ids: Ids, base: Prior) -> Ints:
        """The index of each id. New subjects get a record, at the ``base`` rate."""
        rows, known = self.subject_ids.add(ids), self.subjects.size
        if known < len(self.subject_ids):
            self._store = grown(self._store, len(self.subject_ids))
            self._size = len(self.subject_ids)
            self.subjects["kind"][known:] = self._kinds(self.subject_ids[known:])
            self.subjects["prior"][known:], self.subjects["prior_variance"][known:] = base
        return rows

    def enlist(self, listing: Listing, base: Prior) -> Listing:
        """Put these subjects on the waiting list, and return ``listing`` by subject index.

        Features list their subjects only where there is no other list, so they may cover more.
        """
        names = [name for name in ("priors", "scores") if len(getattr(listing, name))]
        by_features = self._listed_by_features and not names
        lists = [listing.features] if by_features else [getattr(listing, name) for name in names]
        new_ids = [as_ids(part.index, "subject id") for part in lists]
        for name, part in listing._asdict().items():
            self._check(name, as_ids(part.index, "subject id"), new_ids)
        self._listed_by_features = by_features
        for ids in new_ids:
            rows = self.add_subjects(ids, base)
            self.subjects["listed"][rows] = True
        return Listing(*map(self._by_index, listing))

    def _check(self, name: str, ids: Ids, new_ids: list[Ids]) -> None:
        """Refuse a table before anything has changed."""
        if ids.dtype == object and len(Labels(ids)) < ids.size:
            raise InputError(f"The {name} list a subject both as a number and as text. Keep one.")
        if not ids.size or name in ("priors", "scores") or self.subject_ids.find(ids).max() >= 0:
            return
        if not any(Labels(new).find(ids).max(initial=-1) >= 0 for new in new_ids):
            examples = np.concatenate([self.subject_ids[:1], *(new[:1] for new in new_ids)])
            raise InputError(
                f"No id of the {name}, such as {ids[0]}, is a listed subject's, such as "
                f"{examples[:1].tolist()}. Key them by the same ids as the scores or priors."
            )

    def _by_index(self, part: Keyed) -> Keyed:
        rows = self.subject_ids.find(as_ids(part.index, "subject id"))
        known = rows >= 0
        return part.set_axis(rows) if known.all() else part[known].set_axis(rows[known])

    def add_golds(self, golds: pd.Series, hard: Ids) -> bool:
        """Add or correct golds. True if that changes a subject that already has a record."""
        ids = as_ids(golds.index, "subject id")
        index = self._gold_ids.add(ids)
        self._is_sim = grown(self._is_sim, len(self._gold_ids))
        self._is_sim[index] = golds
        self._hard_ids.add(hard)
        ids = np.concatenate([ids, hard])
        rows = self.subject_ids.find(ids)
        known = (rows >= 0) & (rows < self.subjects.size)
        return bool(np.any(self.subjects["kind"][rows[known]] != self._kinds(ids[known])))

    def golds(self) -> tuple[pd.Series, Ids]:
        """The golds and hard sims, with all that were added."""
        return pd.Series(self._is_sim[: len(self._gold_ids)], self._gold_ids[:]), self._hard_ids[:]

    def carried(self, first: int) -> Floats:
        """The (right, seen) by side that the volunteers from ``first`` on bring with them."""
        return self._carried[self._veteran_ids.find(self.volunteer_ids[first:])]

    def banned(self) -> Bools:
        """Whether each volunteer is banned."""
        if self._banned.size < len(self.volunteer_ids):
            new = self.volunteer_ids[self._banned.size :]
            self._banned = np.append(self._banned, self._banned_ids.find(new) >= 0)
        return self._banned

    def _kinds(self, ids: Ids) -> Ints:
        """Whether each of these subjects is a test subject, a dud, a sim or a hard sim."""
        gold = self._gold_ids.find(ids)
        kinds, rows = np.full(ids.size, TEST), np.flatnonzero(gold >= 0)
        hard = (self._hard_ids.find(ids[rows]) >= 0) & self._forgive_hard_sims
        kinds[rows] = np.where(self._is_sim[gold[rows]], np.where(hard, HARD_SIM, SIM), DUD)
        return kinds
