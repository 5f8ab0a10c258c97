"""How many lenses a group of subjects holds, with a 90% range.

The log of the total is in doubt through the fitted level of the priors, through the share of lenses
among lens-like subjects, and through the model itself. The model is checked only where the crowd
finds something, so its error grows with the distance of the log-odds ``L`` from even odds::

    sd^2 = level^2 + share^2 + MODEL_ERROR^2 + (ERROR_PER_LOG_ODDS * mean L)^2

The scatter of the count about its expectation is added to that. Votes cannot reveal lenses that
look plain to the crowd, so among the subjects that it turned down the range also reaches those.
"""

import math
from typing import NamedTuple

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.swap.crowd import MARGIN

# Tuned on three real searches and four kinds of simulated sky, where the candidates' total is about
# 10% off, and a total at log-odds of -5 about a factor 2.
MODEL_ERROR, ERROR_PER_LOG_ODDS = 0.08, 0.16
# Of what the priors expected. Tuned on real searches: ranges needed 0.4 to 0.9 on `noisy-bear`,
# whose crowd misses a fifth of the targets, up to 0.4 on `treat`, and none on `cat`.
MOST_OVERLOOKED = 0.5


class Total(NamedTuple):
    best: float
    low: float
    high: float

    def plus(self, certain: int) -> "Total":
        return Total(*(each + certain for each in self))


def total(
    log_odds: Floats,
    level_error: float,
    share: Floats | float = 1.0,
    share_error: float = 0.0,
    turned_down: Floats | float = 0.0,
) -> Total:
    """The sum of ``expit(log_odds) * share``. Both errors are standard deviations of log-odds.

    ``turned_down`` is each subject's prior probability, where the crowd has voted against it.
    """
    lens_like = expit(log_odds)
    prob = lens_like * share
    if not (best := float(prob.sum())):
        return Total(0.0, 0.0, 0.0)
    slopes = prob * (1 - lens_like) / best  # of ln(best), against each subject's log-odds
    error = math.hypot(
        level_error * slopes.sum(),
        share_error * (prob * (1 - share)).sum() / best,
        MODEL_ERROR,
        ERROR_PER_LOG_ODDS * slopes @ log_odds,
    )
    scatter = MARGIN * math.sqrt(prob @ (1 - prob))
    below, above = (
        math.hypot(best * math.expm1(sign * MARGIN * error), scatter) for sign in (-1, 1)
    )
    above += MOST_OVERLOOKED * (turned_down * (1 - lens_like)).sum()
    return Total(best, max(math.floor(best - below), 0), min(math.ceil(best + above), prob.size))
