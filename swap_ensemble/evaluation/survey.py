"""The subjects of an evaluation, and their division into calibration and test sets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.grading.scale import GRADES
from swap_ensemble.metrics import Curve

LETTERS = GRADES[::-1]


@dataclass(frozen=True)
class Survey:
    """Tables with the same rows, indexed by subject id."""

    scores: pd.DataFrame
    labels: pd.DataFrame
    """``truth`` (NaN if unknown) and ``weight``, the number of subjects that a row stands for.
    Where they are known: ``grade``, ``inclusion`` (the chance of being graded), and ``random``
    (its weight in the random subset shown to the crowd, and 0 outside it)."""
    config: Config

    @classmethod
    def of(
        cls, scores: pd.DataFrame, truth: pd.Series, config: Config, **known: pd.Series | None
    ) -> Self:
        """Align ``truth``, and whichever other labels are ``known``, with ``scores``."""
        labels = pd.DataFrame({"weight": 1.0}, index=scores.index).assign(
            truth=truth.astype(float),
            **{name: column for name, column in known.items() if column is not None},
        )
        if config.ensemble.unlisted == "non-lens":
            labels = labels.fillna({"truth": 0}).drop(columns="inclusion", errors="ignore")
        return cls(scores, labels, config)

    def __getitem__(self, rows: Bools) -> Self:
        if rows.all():
            return self
        return replace(self, scores=self.scores[rows], labels=self.labels[rows])

    @property
    def crowd(self) -> str | None:
        """The crowd's column, if there is one."""
        name = self.config.ensemble.crowd
        return name if name in self.scores else None

    @property
    def networks(self) -> list[str]:
        return [name for name in self.scores if name != self.crowd]

    @property
    def truth(self) -> Floats:
        return self.labels["truth"].to_numpy()

    @property
    def graded(self) -> Bools:
        return ~np.isnan(self.truth)

    @property
    def graded_weight(self) -> Floats:
        """How many subjects each graded one stands for, the ungraded included where known."""
        return (self.labels["weight"] / self.labels.get("inclusion", 1)).to_numpy()

    def column(self, name: str) -> Floats:
        return self.scores[name].to_numpy(dtype=float, na_value=np.nan)

    def curve(self, score: Floats, subset: ArrayLike = 1) -> Curve | None:
        """How ``score`` ranks the graded, weighted by ``subset``; None without both classes."""
        weight = self.graded_weight * np.asarray(subset)
        rows = self.graded & (weight > 0)
        truth = self.truth[rows]
        if not 0 < truth.sum() < truth.size:
            return None
        return Curve.of(truth, score[rows], weight[rows])

    def folds(self, count: int, rng: np.random.Generator) -> Ints:
        """Deal out lenses, non-lenses and the ungraded evenly, the same in any row order."""
        n_lenses, n_others = (self.truth == 1).sum(), (self.truth == 0).sum()
        if min(n_lenses, n_others) < count:
            raise InputError(
                f"Cannot hold subjects out in {count} parts: {n_lenses} of those graded are "
                f"lenses and {n_others} are not, and every part needs both. Add grades, use "
                "fewer --folds, or, if only lenses are listed, pass `--unlisted non-lens`."
            )
        shuffled = rng.permutation(self.scores.index.argsort())
        by_class = shuffled[np.argsort(self.truth[shuffled], kind="stable")]
        fold = np.empty(by_class.size, dtype=np.int64)
        fold[by_class] = np.arange(by_class.size) % count
        return fold
