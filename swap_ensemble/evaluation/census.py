"""The lenses of a survey, counted along any ranking, with the error of each count.

Where every subject has a truth, counts are exact and their bands are the paper's bootstrap.
Where not, the survey is completed many times over (multiple imputation, Rubin 1987)::

    model ~ posterior of the default ensemble, given every grade
    truth of an ungraded subject ~ Bernoulli(model's probability)

A figure is then the median over those possible surveys, and its band their spread.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats, Ints, expit
from swap_ensemble.evaluation.survey import Survey
from swap_ensemble.metrics.ranking import Curve, rank_bands
from swap_ensemble.metrics.tally import Tally

ONE_SIGMA = (0.1587, 0.8413)
FEWEST_DRAWS = 100  # The median of 100 is good to an eighth of a standard deviation.
BAND_GROWTH = 1.005  # Possible surveys are counted in bands of rank, each 0.5% deeper.
NEARLY_ALL = 0.9
"""With this share graded, bands hold the bootstrap too, as they would with the last few grades."""

Counts = TypeVar("Counts")
Other = TypeVar("Other")
Resampled = TypeVar("Resampled", Curve, Tally)


@dataclass(frozen=True)
class Replicated(Generic[Counts]):
    """Counts, if they are known exactly, and replicates that scatter as their error does."""

    exact: Counts | None
    replicates: list[Counts]
    banded: bool

    def map(self, read: Callable[[Counts], Other]) -> "Replicated[Other]":
        """What several figures share, worked out once for each replicate."""
        exact = None if self.exact is None else read(self.exact)
        return Replicated(exact, [*map(read, self.replicates)], self.banded)

    def estimate(self, figure: Callable[[Counts], ArrayLike]) -> Floats:
        """A figure of the counts, without its band."""
        surveys = self.replicates if self.exact is None else [self.exact]
        return np.quantile([figure(counts) for counts in surveys], 0.5, axis=0, method="lower")

    def bands(self, figures: Mapping[str, Callable[[Counts], ArrayLike]]) -> dict[str, Floats]:
        """Each figure by name, with its 68% range as ``name_low`` and ``name_high``."""
        columns: dict[str, Floats] = {}
        for name, figure in figures.items():
            drawn = np.array([figure(replicate) for replicate in self.replicates])
            value = np.median(drawn, axis=0) if self.exact is None else figure(self.exact)
            low = high = np.asarray(value) * np.nan
            if self.banded:  # Of the sample quantiles, Weibull's cover the stated share.
                low, high = np.quantile(drawn, ONE_SIGMA, axis=0, method="weibull")
            columns |= {name: np.asarray(value)[()], f"{name}_low": low, f"{name}_high": high}
        return columns


@dataclass(frozen=True)
class ExactCensus:
    """Of the subjects that have a truth."""

    survey: Survey
    bootstraps: int
    rng: np.random.Generator

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.survey.graded)

    @cached_property
    def weight(self) -> Floats:
        return self.survey.weight[self.rows]

    def curve(self, score: Floats, subset: ArrayLike = 1) -> Replicated[Curve] | None:
        """How ``score`` ranks the subjects, weighted by ``subset``; None without both classes."""
        curve = self.survey.curve(score, subset)
        return None if curve is None else self._bootstrapped(curve)

    def tally(self, group: Ints, size: int) -> Replicated[Tally]:
        """The lenses and non-lenses in each group of ``rows``. A row of group -1 is in none."""
        truth, weight = self.survey.truth[self.rows], self.weight * (group >= 0)
        return self._bootstrapped(Tally.of(group.clip(0), truth, weight, size=size))

    def _bootstrapped(self, counts: Resampled) -> Replicated[Resampled]:
        replicates = [counts.resampled(self.rng) for _ in range(self.bootstraps)]
        return Replicated(counts, replicates, self.bootstraps > 0)


@dataclass(frozen=True)
class ImputedCensus:
    """Of a survey that is only partly graded, with the same methods."""

    survey: Survey
    rows: Ints
    """The positions of a sample of its subjects, with every graded one among them."""
    weight: Floats
    lenses: Any
    """Sparse, of shape (n_draws, n_rows): the lenses among the subjects that a row stands for."""
    banded: bool
    rng: np.random.Generator | None
    """For the bootstrap, if there is one."""

    @classmethod
    def of(
        cls,
        survey: Survey,
        rankings: pd.DataFrame,
        draws: Callable[[pd.DataFrame, int], Floats],
        replicates: int,
        rng: np.random.Generator,
    ) -> Self:
        """``draws`` gives posterior log-odds. The top of each of ``rankings`` is kept whole."""
        from scipy.sparse import csr_array

        weight = survey.sample_weights(rankings, survey.graded)
        rows = np.flatnonzero(weight)
        rows = rows[survey.scores.index[rows].argsort()]
        weight, truth = weight[rows], survey.truth[rows]
        trials, ungraded = np.maximum(np.rint(weight), 1).astype(np.int64), np.isnan(truth)
        log_odds = draws(survey.scores.iloc[rows[ungraded]], max(replicates, FEWEST_DRAWS))
        shares = np.tile(truth.astype(np.float32), (len(log_odds), 1))
        for share, drawn in zip(shares, log_odds, strict=True):
            share[ungraded] = rng.binomial(trials[ungraded], expit(drawn)) / trials[ungraded]
        lenses = csr_array(csr_array(shares) * weight)
        nearly_all = np.average(survey.graded, weights=survey.weight) > NEARLY_ALL
        return cls(survey, rows, weight, lenses, replicates > 0, rng if nearly_all else None)

    def curve(self, score: Floats, subset: ArrayLike = 1) -> Replicated[Curve] | None:
        share = np.broadcast_to(np.asarray(subset, dtype=float), score.shape)[self.rows]
        if not (inside := share > 0).any():
            return None
        score, band = score[self.rows][inside], np.zeros(share.size, dtype=np.int64)
        _, band[inside] = np.unique(rank_bands(score, BAND_GROWTH), return_inverse=True)
        floors = np.full(band.max() + 1, np.inf)
        np.minimum.at(floors, band[inside], np.where(np.isnan(score), -np.inf, score))
        tallies = self._tallies(band, floors.size, share)
        curves = [Curve(each, floors) for each in tallies if each.sums.any(axis=1).all()]
        return Replicated(None, curves, self.banded) if 2 * len(curves) > len(tallies) else None

    def tally(self, group: Ints, size: int) -> Replicated[Tally]:
        return Replicated(
            None, self._tallies(group.clip(0), size, np.where(group < 0, 0.0, 1)), self.banded
        )

    def drawn_lenses(self, scale: float) -> pd.DataFrame:
        """``draw, subject_id, weight``: the lenses, known ones too, of each possible survey."""
        drawn = (scale * self.lenses).tocoo()
        subjects = self.survey.scores.index[self.rows[drawn.col]]
        return pd.DataFrame({"draw": drawn.row, "subject_id": subjects, "weight": drawn.data})

    def _tallies(self, group: Ints, size: int, share: Floats) -> list[Tally]:
        from scipy.sparse import csr_array

        members = csr_array((share, group, np.arange(group.size + 1)), shape=(group.size, size))
        subjects, lenses = self.weight @ members, (self.lenses @ members).toarray()
        counts = np.stack([(subjects - lenses).clip(0), lenses], axis=1)
        tallies = [Tally(sums, sums) for sums in counts]
        return [each.resampled(self.rng) for each in tallies] if self.rng else tallies


Census = ExactCensus | ImputedCensus
