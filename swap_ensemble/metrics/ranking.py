"""The purity-completeness and ROC curves of a ranking, and the figures read from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.errors import InputError
from swap_ensemble.metrics.tally import Tally


@dataclass(frozen=True)
class Curve:
    """What each cut on a score keeps, from the strictest cut to none.

    A curve only turns at a lens, so subjects are held in blocks: those that tie with a lens,
    and those between one lens and the next. Its size is set by the lenses, not by the survey.

    >>> curve = Curve.of(truth=[1, 0, 1, 0, 0, 1], score=[9, 8, 7, 6, 5, 4])
    >>> curve.purity_at(2 / 3), curve.false_positives_at(1.0), curve.lenses_in_top(3)
    (0.6666666666666666, 3.0, 2.0)
    """

    blocks: Tally
    floors: Floats
    """The lowest score of each block that holds a lens."""

    @classmethod
    def of(cls, truth: ArrayLike, score: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Rank by ``score``, highest first and NaN last.

        ``truth`` is 0 or 1, or the chance of being a lens. ``weights`` says how many subjects
        each row stands for.
        """
        truth, score = np.asarray(truth, dtype=float), np.asarray(score, dtype=float)
        depth = np.where(np.isnan(score), np.inf, -score)
        turns = np.unique(depth[truth > 0])
        above = np.searchsorted(turns, depth)
        tied = np.append(turns, np.nan)[above] == depth
        blocks = Tally.of(2 * above + tied, truth, weights, size=2 * turns.size + 1)
        if not blocks.lenses.sum() > 0:
            raise InputError(
                f"Cannot judge a ranking: none of its {truth.size} subjects is a lens."
            )
        filled = blocks.subjects > 0
        return cls(blocks[filled], -np.append(turns.repeat(2), np.inf)[filled])

    def resampled(self, rng: np.random.Generator) -> Self:
        """One bootstrap replicate."""
        return type(self)(self.blocks.resampled(rng), self.floors)

    @cached_property
    def true_positives(self) -> Floats:
        return np.cumsum(self.blocks.lenses)

    @cached_property
    def false_positives(self) -> Floats:
        return np.cumsum(self.blocks.others)

    @property
    def n_lenses(self) -> float:
        return float(self.true_positives[-1])

    @property
    def kept(self) -> Floats:
        return self.true_positives + self.false_positives

    @cached_property
    def purity(self) -> Floats:
        return self.true_positives / self.kept

    @property
    def completeness(self) -> Floats:
        return self.true_positives / self.n_lenses

    @property
    def false_positive_rate(self) -> Floats:
        return self.false_positives / (self.false_positives[-1] or 1)

    @property
    def p50(self) -> float:
        """Purity at 50% completeness."""
        return self.purity_at(0.5)

    @property
    def average_precision(self) -> float:
        """The mean, over lenses, of the purity of the strictest cut that keeps each."""
        return float(self.purity @ self.blocks.lenses / self.n_lenses)

    @property
    def roc_auc(self) -> float:
        """The chance that a lens outranks a non-lens, a tie counting as half."""
        passed = (self.true_positives - self.blocks.lenses / 2) @ self.blocks.others
        return float(passed / (self.n_lenses * (self.false_positives[-1] or 1)))

    def cut_at(self, completeness: ArrayLike) -> tuple[Floats, Floats]:
        """True and false positives at the strictest cut that reaches each ``completeness``.

        Where lenses tie with non-lenses, the cut takes a random part of the tie.
        """
        wanted = np.asarray(completeness) * self.n_lenses
        block = self._block_reaching(wanted)
        lenses, others = self.blocks.lenses[block], self.blocks.others[block]
        spare = np.maximum(self.true_positives[block] - wanted, 0) / lenses * (others > 0)
        return (
            self.true_positives[block] - spare * lenses,
            self.false_positives[block] - spare * others,
        )

    def threshold_at(self, completeness: ArrayLike) -> Floats:
        """The highest score that each share of the lenses reaches; -inf if it takes the unscored.

        >>> Curve.of(truth=[1, 0, 1, 1], score=[9, 8, 7, None]).threshold_at([0.3, 0.6, 1])
        array([  9.,   7., -inf])
        """
        return self.floors[self._block_reaching(np.asarray(completeness) * self.n_lenses)]

    def _block_reaching(self, lenses: Floats) -> Ints:
        return self.true_positives.searchsorted(np.maximum(lenses * (1 - 1e-12), 1e-300))

    def false_positives_at(self, completeness: float) -> float:
        """How many non-lenses come with that share of the lenses."""
        return float(self.cut_at(completeness)[1])

    def purity_at(self, completeness: float) -> float:
        """The purity of the sample that holds that share of the lenses."""
        lenses, others = self.cut_at(completeness)
        return float(lenses / (lenses + others))

    def completeness_at(self, purity: float) -> float:
        """The largest share of the lenses in any sample at least that pure."""
        return float(self.true_positives[self.purity >= purity].max(initial=0) / self.n_lenses)

    def lenses_in_top(self, count: float) -> float:
        """How many lenses are among the best ``count`` subjects, ties broken at random."""
        return float(np.interp(count, np.append(0, self.kept), np.append(0, self.true_positives)))


def rank_bands(score: Floats, growth: float) -> Ints:
    """Number the bands of a ranking from the top, each ending ``growth`` times as deep as the last.

    Ties share a band, and NaN comes last.
    """
    depth = np.where(np.isnan(score), np.inf, -score)
    ordered = np.sort(depth)
    ranks = growth ** np.arange(np.log(depth.size) / np.log(growth))
    ends = ordered[ranks.astype(int) - 1]
    # A tie that runs past the end of a band is kept apart from the better subjects before it.
    starts = np.searchsorted(ordered, ends)
    long_tie = np.searchsorted(ordered, ends, side="right") > growth * (starts + 1)
    return np.searchsorted(np.union1d(ends, ordered[starts[long_tie & (starts > 0)] - 1]), depth)
