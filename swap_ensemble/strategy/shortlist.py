"""Draw a stratified list from a catalogue that is seen one part at a time.

A *merit* scores each row on its own: higher is better, and NaN is not eligible. The best rows of
the catalogue are among the best rows of its parts, so only those are ever held.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.strategy.ranking import best_first, lottery, nth_best
from swap_ensemble.twins import RADIUS, first_twins

Merit = Callable[[pd.DataFrame], Floats]
ROWS_PER_OBJECT = 4  # derived: where four tiles meet


@dataclass(frozen=True)
class Sky:
    """Where the rows are, so that an object with several of them is listed once."""

    columns: Sequence[str]
    """Those of right ascension and declination."""
    radius: float = RADIUS
    taken: pd.DataFrame | None = None
    """These columns for the rows that were left out, whose twins are left out too."""


@dataclass(frozen=True)
class Stratum:
    """Fill the list up to ``until`` rows, from the subjects that earlier strata have left."""

    until: int
    merits: Mapping[str, Merit] = field(default_factory=dict)
    """Rankings by their reason, taken from in turn. With none, the draw is uniform."""
    by_lot: bool = False
    """The one merit is the logarithm of a weight, and a row's chance is in proportion to that."""


@dataclass(frozen=True)
class Sieve:
    """Keeps the rows that could still be among the ``depth`` best by some merit."""

    merits: Sequence[Merit]
    floors: Sequence[float]
    depth: int

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        wanted = np.zeros(len(rows), dtype=bool)
        for merit, floor in zip(self.merits, self.floors, strict=True):
            values = merit(rows)
            passed = np.flatnonzero(values >= max(floor, nth_best(values, self.depth)))
            if passed.size > self.depth:
                passed = passed[_best(values[passed], rows["subject_id"].iloc[passed], self.depth)]
            wanted[passed] = True
        return rows[wanted]

    def raised(self, rows: pd.DataFrame) -> "Sieve":
        """The sieve for later parts, which have ``rows`` to beat."""
        floors = [nth_best(merit(rows), self.depth) for merit in self.merits]
        return Sieve(self.merits, floors, self.depth)


class Shortlist:
    """Pass each part through ``sieve``, anywhere, and ``add`` what is left. Then ``draw``."""

    def __init__(self, strata: Sequence[Stratum], seed: int, sky: Sky | None = None) -> None:
        self._strata, self._sky = strata, sky
        self._ticket = partial(_ticket, seed)
        merits = [merit for stratum in strata for merit in self._merits(stratum).values()]
        # One row beyond the list sets the chances of a draw by lot.
        depth = strata[-1].until + 1
        if sky:
            depth = ROWS_PER_OBJECT * (depth + (0 if sky.taken is None else len(sky.taken)))
        self.sieve = Sieve(merits, [-np.inf] * len(merits), depth)
        self._held: list[pd.DataFrame] = []
        self.n_subjects = self.n_twins = 0

    def add(self, sifted: pd.DataFrame, n_subjects: int) -> None:
        """Take what the sieve left of a part of ``n_subjects`` rows."""
        self.n_subjects += n_subjects
        self._held.append(sifted)
        if 2 * sum(map(len, self._held[1:])) > len(self._held[0]):
            self._held = [self.sieve(pd.concat(self._held, ignore_index=True))]
            self.sieve = self.sieve.raised(self._held[0])

    def draw(self) -> pd.DataFrame:
        """The list, with each row's ``reason`` and the chance ``inclusion_prob`` that it had."""
        rows = pd.concat(self._held, ignore_index=True)
        n_left, n_listed, self.n_twins = self.n_subjects, 0, 0
        lists: list[pd.DataFrame] = []
        for stratum in self._strata:
            room = stratum.until - n_listed
            among, reasons, twins = self._next(rows, stratum, room + stratum.by_lot, lists)
            chosen = rows.iloc[among].assign(reason=reasons, inclusion_prob=1.0)
            if not stratum.merits:
                chosen["inclusion_prob"] = (among.size + twins.size) / max(n_left, 1)
            elif among.size > room:
                chosen = self._without_runner_up(stratum, chosen)
            lists.append(chosen)
            rows = rows.drop(chosen.index.append(rows.index[twins]))
            n_left, n_listed = n_left - len(chosen) - twins.size, n_listed + len(chosen)
            self.n_twins += twins.size
        return pd.concat(lists, ignore_index=True)

    def _next(
        self, rows: pd.DataFrame, stratum: Stratum, count: int, lists: Sequence[pd.DataFrame]
    ) -> tuple[Ints, pd.Categorical, Ints]:
        """The next ``count`` rows that show new objects, their reasons, and the twins passed."""
        merits, sky = self._merits(stratum), self._sky
        if not sky or not count:
            return *_in_turn(rows, merits, count), np.empty(0, np.int64)
        reach = count + count // 4 + 16
        while True:
            among, reasons = _in_turn(rows, merits, reach)
            tables = (sky.taken, *lists, rows.iloc[among])
            places = pd.concat(each[list(sky.columns)] for each in tables if each is not None)
            first = first_twins(places.iloc[:, 0], places.iloc[:, 1], sky.radius)
            is_new = (first == np.arange(first.size))[first.size - among.size :]
            if is_new.sum() >= count or among.size < reach:
                needed = is_new.cumsum() - is_new < count
                return among[needed & is_new], reasons[needed & is_new], among[needed & ~is_new]
            reach *= 2

    def _merits(self, stratum: Stratum) -> Mapping[str, Merit]:
        if stratum.by_lot:
            return {why: partial(_priority, self._ticket, w) for why, w in stratum.merits.items()}
        return stratum.merits or {"random": self._ticket}

    def _without_runner_up(self, stratum: Stratum, rows: pd.DataFrame) -> pd.DataFrame:
        """Priority sampling: a row's chance is its weight over the runner-up's priority."""
        (log_weight,) = stratum.merits.values()
        bar = _priority(self._ticket, log_weight, rows[-1:])[0]
        with np.errstate(invalid="ignore"):
            chance = np.exp(np.fmin(log_weight(rows[:-1]) - bar, 0))
        return rows[:-1].assign(inclusion_prob=chance).iloc[np.argsort(-chance, kind="stable")]


def _priority(ticket: Merit, log_weight: Merit, rows: pd.DataFrame) -> Floats:
    """ln(weight / u), for u uniform between 0 and 1."""
    return log_weight(rows) - np.log(ticket(rows) + 1e-300)


def _in_turn(
    rows: pd.DataFrame, merits: Mapping[str, Merit], count: int
) -> tuple[Ints, pd.Categorical]:
    """The first ``count`` distinct rows met by taking each merit's best, then its second..."""
    tops = [_best(merit(rows), rows["subject_id"], count) for merit in merits.values()]
    turns = np.concatenate([np.arange(top.size) for top in tops]).argsort(kind="stable")
    positions = np.concatenate(tops)[turns]
    by_merit = np.repeat(np.arange(len(tops)), [top.size for top in tops])[turns]
    first = np.flatnonzero(~pd.Index(positions).duplicated())[:count]
    return positions[first], pd.Categorical.from_codes(by_merit[first], list(merits))


def _best(values: Floats, ids: pd.Series, count: int) -> Ints:
    eligible = np.flatnonzero(values >= nth_best(values, count))
    return eligible[best_first(values[eligible], pa.array(ids.iloc[eligible]))[:count]]


def _ticket(seed: int, rows: pd.DataFrame) -> Floats:
    return lottery(rows["subject_id"], seed)
