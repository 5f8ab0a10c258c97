"""How often to show a gold."""

import math

import numpy as np
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats
from swap_ensemble.config.campaign import TrainingConfig
from swap_ensemble.swap.crowd import Quality


def training_chance(n_seen: ArrayLike, config: TrainingConfig, need: float = 1.0) -> Floats:
    """The chance of a gold for a volunteer who has seen ``n_seen`` subjects.

    After ``g`` golds, the error of a skill costs each later vote about ``1 / g`` of its worth.
    Effort is heavy-tailed, so a volunteer has about as many votes ahead as behind. Golds plus
    waste, ``g + c n / g``, is least when ``g`` grows as the root of ``n``: the chance falls as one
    over that root.

    >>> training_chance([0, 12, 10_000], TrainingConfig())
    array([0.4 , 0.2 , 0.01])
    """
    seen = np.maximum(np.asarray(n_seen), 0)
    if config.chances:
        stage = np.minimum(seen // config.stage_length, len(config.chances) - 1)
        return np.asarray(config.chances)[stage.astype(np.intp)]
    return np.maximum(need * config.first_chance / np.sqrt(1 + seen / 4), config.last_chance)


def need_of_golds(crowd: Quality) -> float:
    """The share of the usual golds that this crowd repays.

    A volunteer who is known from ``g`` golds, in a crowd of strength ``k``, loses about
    ``1 / 2(k + g)`` nats a vote. Over ``n`` votes of ``I`` nats, golds plus that waste are least at
    ``g = sqrt(n / 2I) - k``. So a crowd that is reliable, alike or soon gone needs none.

    >>> need_of_golds(Quality(nats=0.25, strength=5.0, effort=200.0))
    0.75
    """
    return max(1 - crowd.strength * math.sqrt(2 * crowd.nats / crowd.effort), 0.0)
