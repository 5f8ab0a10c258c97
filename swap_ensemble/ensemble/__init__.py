"""Calibrate classifiers, and fuse them into one probability per subject."""

from swap_ensemble.ensemble.estimator import Ensemble
from swap_ensemble.ensemble.forward import forward_selection

__all__ = ["Ensemble", "forward_selection"]
