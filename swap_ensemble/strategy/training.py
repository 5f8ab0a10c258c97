"""How often to show a gold."""

import numpy as np
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats
from swap_ensemble.config.campaign import TrainingConfig


def training_chance(n_seen: ArrayLike, config: TrainingConfig) -> Floats:
    """The chance of a gold for a volunteer who has seen ``n_seen`` subjects.

    After ``g`` golds, the error of a skill costs each later vote about ``1 / g`` of its worth.
    Effort is heavy-tailed, so a volunteer has about as many votes ahead as behind. Golds plus
    waste, ``g + c n / g``, is least when ``g`` grows as the root of ``n``: the chance falls as one
    over that root.

    >>> training_chance([0, 12, 10_000], TrainingConfig())
    array([0.4 , 0.2 , 0.02])
    """
    seen = np.maximum(np.asarray(n_seen), 0)
    if config.chances:
        stage = np.minimum(seen // config.stage_length, len(config.chances) - 1)
        return np.asarray(config.chances)[stage.astype(np.intp)]
    return np.maximum(config.first_chance / np.sqrt(1 + seen / 4), config.last_chance)
