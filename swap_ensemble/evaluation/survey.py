"""The subjects of an evaluation, and their division into calibration and test sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.config import Config
from swap_ensemble.ensemble.columns import is_score_name
from swap_ensemble.ensemble.given import as_table, columns_of, per_subject
from swap_ensemble.ensemble.objects import merge_twins
from swap_ensemble.errors import InputError
from swap_ensemble.grading.scale import GRADES
from swap_ensemble.metrics import Curve
from swap_ensemble.strategy.sampling import sample_weights

LETTERS = GRADES[::-1]
SAMPLE_SIZE = 60_000
AMONG_GRADED = "_among_graded"
"""Ends the name of a figure that holds for the graded subjects, and not for the survey."""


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
        cls,
        scores: pd.DataFrame,
        truth: pd.Series,
        config: Config,
        columns: Sequence[str] | None,
        **known: pd.Series | None,
    ) -> Self:
        """Align ``truth``, and whichever other labels are ``known``, with ``scores`` by id."""
        table = as_table(scores.set_index("subject_id") if "subject_id" in scores else scores)
        names = list(columns or filter(is_score_name, table))
        scores = pd.DataFrame(
            dict(zip(names, columns_of(table, names), strict=True)), table.index, copy=False
        )
        given = {"truth": truth} | {name: each for name, each in known.items() if each is not None}
        grade = given.pop("grade", None)
        labels = pd.DataFrame({"weight": 1.0}, index=scores.index).assign(
            **{name: per_subject(column, scores, name) for name, column in given.items()}
        )
        if grade is not None:
            labels["grade"] = grade
        worth, weight = labels[["truth", "weight"]].to_numpy().T
        scores, stands = merge_twins(scores, table, worth, weight, config.ensemble.radius)
        labels = labels[stands]
        if "random" in labels:
            labels = labels.fillna({"random": 0})
        if config.ensemble.unlisted == "non-lens":
            labels = labels.fillna({"truth": 0}).drop(columns="inclusion", errors="ignore")
        if config.ensemble.crowd is None and "crowd" in scores:
            config = config.updated(ensemble={"crowd": "crowd"})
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
    def weight(self) -> Floats:
        return self.labels["weight"].to_numpy()

    def sample_weights(self, rankings: pd.DataFrame, certain: Bools) -> Floats:
        """Weights for about ``SAMPLE_SIZE`` rows, the top of each ranking among them; else 0."""
        share = SAMPLE_SIZE / len(rankings)
        if share > 0.5:
            return self.weight
        return self.weight * sample_weights(rankings.index, rankings, certain, share)

    def thinned(self) -> Self:
        """A weighted sample that fits like the whole: every lens, and every grade if few."""
        certain = self.graded if self.graded.sum() < SAMPLE_SIZE else self.truth > 0
        weight = self.sample_weights(self.scores, certain)
        return replace(self, labels=self.labels.assign(weight=weight))[weight > 0]

    def column(self, name: str) -> Floats:
        return self.scores[name].to_numpy()

    def curve(self, score: Floats, subset: ArrayLike = 1) -> Curve | None:
        """How ``score`` ranks the graded, weighted by ``subset``; None without both classes."""
        weight = self.weight * np.asarray(subset)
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
