"""What an ensemble is given, checked once and turned into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.columns import is_score_name
from swap_ensemble.ensemble.given import as_table, columns_of, per_subject, truth_of
from swap_ensemble.ensemble.objects import merge_twins
from swap_ensemble.errors import InputError


@dataclass(frozen=True)
class Sample:
    """The subjects to learn from, graded or not."""

    names: list[str]
    scores: Floats
    """Shape (n_classifiers, n_subjects), NaN where a classifier never saw a subject."""
    truth: Floats
    """The probability of being a lens, usually 0 or 1, and NaN where unknown."""
    weight: Floats
    """How many of the survey's subjects each one stands for."""
    inclusion: Floats | None
    """The chance that each graded subject had of being graded, NaN where that is not known."""
    chosen_by_scores: bool = False
    """Whether we are told that nothing but these scores and chance chose the graded."""

    @property
    def graded(self) -> Bools:
        return ~np.isnan(self.truth)

    @property
    def graded_weight(self) -> Floats:
        """How many subjects each graded one stands for, the ungraded included where known."""
        chance = 1 if self.inclusion is None else np.nan_to_num(self.inclusion, nan=1)
        return (self.weight / chance)[self.graded]

    @classmethod
    def of(
        cls,
        scores: Any,
        truth: Any,
        weight: Any,
        inclusion: Any,
        config: EnsembleConfig,
        names: Sequence[str] | None = None,
    ) -> Self:
        """``names`` are the classifiers: by default, all columns but ids, positions and grades."""
        table = as_table(scores)
        names = list(filter(is_score_name, table.columns) if names is None else names)
        if not names or table.empty:
            raise InputError("No scores. Give a row per subject and a column per classifier.")
        labels = truth_of(truth, scores, config)
        inclusion = None if config.unlisted == "non-lens" else inclusion
        weight = np.ones(len(table)) if weight is None else per_subject(weight, scores, "weights")
        if not (np.isfinite(weight) & (weight >= 0)).all() or not weight.any():
            raise InputError("Every subject's weight must be a number, 0 or above, not all zero.")
        if inclusion is not None:
            inclusion = per_subject(inclusion, scores, "inclusion probabilities")
            inclusion = np.where(np.isnan(labels), np.nan, inclusion)
            if ((inclusion <= 0) | (inclusion > 1)).any():
                raise InputError("An inclusion probability must be above 0 and at most 1.")
        given = pd.DataFrame(dict(zip(names, columns_of(table, names), strict=True)), copy=False)
        merged, rows = merge_twins(given, table, labels, weight, config.radius)
        used = slice(None) if weight.all() else weight[rows] > 0
        rows &= weight > 0
        return cls(
            names,
            np.stack(columns_of(merged, names))[:, used],
            labels[rows],
            weight[rows],
            None if inclusion is None else inclusion[rows],
            config.chosen_by == "scores",
        )


def require_both_classes(truth: Floats) -> None:
    """Fail unless there are lenses and non-lenses to tell apart."""
    n_graded, n_lenses = int((~np.isnan(truth)).sum()), np.nansum(truth)
    if n_lenses in (0, n_graded):
        remedy = "Add grades of both kinds, or check the threshold on the grades."
        if 0 < n_graded == n_lenses < truth.size:
            remedy = "List non-lenses too, or count all others as such with `--unlisted non-lens`."
        raise InputError(
            f"Cannot calibrate on one class: {n_lenses:.0f} of {n_graded} graded subjects are "
            f"lenses. {remedy}"
        )
