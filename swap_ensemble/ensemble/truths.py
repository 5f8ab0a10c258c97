"""The three ground truths of Sect. 3.1: experts, the calibrated crowd, and a cut on the crowd."""

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.product import calibrate
from swap_ensemble.ensemble.sample import Sample, require_both_classes
from swap_ensemble.errors import InputError


def with_ground_truth(sample: Sample, config: EnsembleConfig) -> Sample:
    """What there is to learn from under ``config.ground_truth``, given the experts' ``sample``.

    A crowd that supplies the truth is dropped from the scores, or it would predict itself.
    """
    if config.ground_truth != "experts":
        sample = _by_crowd(sample, config)
    require_both_classes(sample.truth)
    return sample


def _by_crowd(sample: Sample, config: EnsembleConfig) -> Sample:
    name = config.crowd or next((name for name in sample.names if name.lower() == "crowd"), None)
    others = np.array([each != name for each in sample.names])
    if others.all() or not others.any():
        raise InputError(
            f"The ground truth {config.ground_truth!r} needs the crowd and another classifier. "
            f"Name the crowd's column with --crowd, one of: {', '.join(sample.names)}."
        )
    (crowd,) = sample.scores[~others]
    cut = config.crowd_threshold if config.ground_truth == "crowd-threshold" else None
    if cut is None:
        require_both_classes(sample.truth[~np.isnan(crowd)])
        truth = calibrate(crowd, sample.truth, sample.weight)(crowd)
        if config.ground_truth == "crowd-threshold":
            cut = _matching_cut(crowd, truth, sample.weight)
    if cut is not None:
        truth = np.where(np.isnan(crowd), np.nan, crowd >= cut)
    names = [each for each in sample.names if each != name]
    return Sample(names, sample.scores[others], truth, sample.weight, None, chosen_by_scores=True)


def _matching_cut(crowd: Floats, prob: Floats, weight: Floats) -> float:
    """The score that as many subjects reach as there are lenses among those the crowd saw."""
    best_first = np.argsort(-crowd)[: np.count_nonzero(~np.isnan(crowd))]
    last = np.searchsorted(np.cumsum(weight[best_first]), np.nansum(prob * weight) - 0.5)
    return float(crowd[best_first[last]])
