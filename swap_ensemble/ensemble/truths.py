"""The three ground truths of Sect. 3.1: experts, the calibrated crowd, and a cut on the crowd."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.product import calibrate
from swap_ensemble.ensemble.sample import columns_of, per_subject, require_both_classes
from swap_ensemble.errors import InputError


def ground_truth(
    scores: pd.DataFrame,
    experts: pd.Series,
    config: EnsembleConfig,
    weight: pd.Series | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """The scores and the truth to give ``Ensemble.fit``, under ``config.ground_truth``.

    A crowd that supplies the truth is dropped from the scores, or it would predict itself.
    """
    if config.ground_truth == "experts":
        return scores, experts
    if config.crowd not in scores or scores.shape[1] < 2:
        raise InputError(
            f"The ground truth {config.ground_truth!r} needs the crowd and another classifier. "
            f"Name the crowd's column with --crowd, one of: {', '.join(scores.columns)}."
        )
    (crowd,) = columns_of(scores, [str(config.crowd)])
    cut = config.crowd_threshold if config.ground_truth == "crowd-threshold" else None
    if cut is None:
        weights = np.ones(crowd.size) if weight is None else per_subject(weight, scores, "weights")
        truth = _crowd_prob(crowd, per_subject(experts, scores, "truth"), weights, config)
        if config.ground_truth == "crowd-threshold":
            cut = _matching_cut(crowd, truth, weights)
    if cut is not None:
        truth = np.where(np.isnan(crowd), np.nan, crowd >= cut)
    return scores.drop(columns=config.crowd), pd.Series(truth, index=scores.index)


def _crowd_prob(crowd: Floats, experts: Floats, weight: Floats, config: EnsembleConfig) -> Floats:
    """The crowd's scores, calibrated on the experts' grades."""
    experts = np.nan_to_num(experts) if config.unlisted == "non-lens" else experts
    require_both_classes(experts[~np.isnan(crowd)])
    return calibrate(crowd, experts, weight)(crowd)


def _matching_cut(crowd: Floats, prob: Floats, weight: Floats) -> float:
    """The score that as many subjects reach as there are lenses among those the crowd saw."""
    best_first = np.argsort(-crowd)[: np.count_nonzero(~np.isnan(crowd))]
    last = np.searchsorted(np.cumsum(weight[best_first]), np.nansum(prob * weight) - 0.5)
    return float(crowd[best_first[last]])
