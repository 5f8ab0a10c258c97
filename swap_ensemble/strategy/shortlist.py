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

Merit = Callable[[pd.DataFrame], Floats]


@dataclass(frozen=True)
class Stratum:
    """Fill the list up to ``until`` rows, from the subjects that earlier strata have left."""

    until: int
    merits: Mapping[str, Merit] = field(default_factory=dict)
    """Rankings by their reason, taken from in turn. With none, the draw is uniform."""
    spread: int = 1
    """Draw at random from this many times as many of the best rows as are needed."""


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

    def __init__(self, strata: Sequence[Stratum], seed: int) -> None:
        self._strata = strata
        self._ticket = partial(_ticket, seed)
        merits = [merit for stratum in strata for merit in stratum.merits.values()]
        if not all(stratum.merits for stratum in strata):
            merits.append(self._ticket)
        rooms = np.diff([stratum.until for stratum in strata], prepend=0)
        depth = int(rooms @ [stratum.spread for stratum in strata])
        self.sieve = Sieve(merits, [-np.inf] * len(merits), depth)
        self._held: list[pd.DataFrame] = []
        self.n_subjects = 0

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
        n_left, n_listed, lists = self.n_subjects, 0, []
        for stratum in self._strata:
            room = stratum.until - n_listed
            if stratum.merits:
                # In a small catalogue, a stratum leaves the later ones their share of the rows.
                share = n_left * room // max(self._strata[-1].until - n_listed, 1)
                reach = max(room, min(room * stratum.spread, share))
                among, reasons = _in_turn(rows, stratum.merits, reach)
                candidates, n_among = rows.iloc[among].assign(reason=reasons), among.size
            else:
                among = np.arange(len(rows))
                candidates, n_among = rows.assign(reason="random"), n_left
            if len(candidates) > room:
                drawn = _best(self._ticket(candidates), candidates["subject_id"], room)
                candidates = candidates.iloc[drawn]
            lists.append(candidates.assign(inclusion_prob=len(candidates) / max(n_among, 1)))
            rows = rows.drop(rows.index[among])
            n_left, n_listed = n_left - n_among, n_listed + len(candidates)
        return pd.concat(lists, ignore_index=True)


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
