"""How well scores rank lenses, and how far probabilities can be believed."""

from swap_ensemble.metrics.probability import log_loss
from swap_ensemble.metrics.ranking import Curve

__all__ = ["Curve", "log_loss"]
