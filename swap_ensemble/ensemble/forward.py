"""Forward selection for Equation 1, which a redundant classifier makes worse (Sect. 4.1)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.config import Config
from swap_ensemble.ensemble.product import Product
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.truths import with_ground_truth
from swap_ensemble.errors import InputError
from swap_ensemble.metrics import Curve

N_FOLDS = 4


def forward_selection(
    scores: Any,
    truth: Any,
    config: Config | None = None,
    sample_weight: Any = None,
    *,
    inclusion: Any = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Add to Equation 1, one by one, the classifier that most raises its average precision.

    The arguments are those of ``Ensemble.fit``, and each step is judged by cross-validation
    within them. A row per step: ``classifier``, ``average_precision``, ``p50``, and ``chosen``,
    which is true up to the best step.
    """
    settings = (config or Config()).ensemble
    sample = Sample.of(scores, truth, sample_weight, inclusion, settings, columns)
    sample = with_ground_truth(sample, settings)
    truth, weight = sample.truth[sample.graded], sample.graded_weight
    waiting = dict(zip(sample.names, _held_out_evidence(sample), strict=True))
    fused, steps = np.zeros(truth.size), []
    while waiting:
        curves = {name: Curve.of(truth, fused + term, weight) for name, term in waiting.items()}
        best = max(curves, key=lambda name: curves[name].average_precision)
        fused += waiting.pop(best)
        steps.append((best, curves[best].average_precision, curves[best].p50))
    table = pd.DataFrame(steps, columns=["classifier", "average_precision", "p50"])
    return table.assign(chosen=table.index <= table["average_precision"].idxmax())


def _held_out_evidence(sample: Sample) -> Floats:
    """What each classifier adds for each graded subject, when calibrated on the other folds."""
    graded = np.flatnonzero(sample.graded)
    is_lens = sample.truth[graded] > 0
    if min(is_lens.sum(), (sample.truth[graded] < 1).sum()) < 2:
        raise InputError("Forward selection needs at least two lenses and two non-lenses.")
    fold = np.where(is_lens, np.cumsum(is_lens), np.cumsum(~is_lens)) % N_FOLDS
    evidence = np.empty((len(sample.names), graded.size))
    for held in (fold == number for number in range(N_FOLDS)):
        truth = sample.truth.copy()
        truth[graded[held]] = np.nan
        model = Product.fit(replace(sample, truth=truth))
        evidence[:, held] = model.terms(list(sample.scores[:, graded[held]]))[1:]
    return evidence
