"""The ways of voting that a campaign lead may want to ban."""

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, logit
from swap_ensemble.swap.state import Records

VOTES_TO_FLAG, SIMS_TO_FLAG, RARELY = 20, 5, 0.05  # one exception in the fewest votes
GUESSING, RECOVERED = 1.0, 1.5  # logit PL + logit PD, of one who is right 62% and 68% of the time


def flags(volunteers: Records, skills: Floats) -> NDArray[np.object_]:
    """The first flag that fits each volunteer, or None."""
    n_votes, n_yes, n_sims = volunteers["n_votes"], volunteers["n_yes"], volunteers["n_sims"]
    busy = n_votes >= VOTES_TO_FLAG
    tested = busy & (n_sims >= SIMS_TO_FLAG)
    reach = logit(skills).sum(axis=1)  # the weight of a yes less that of a no: 0 for a coin
    fits = {
        "yes-to-all": busy & (n_yes >= (1 - RARELY) * n_votes),
        "no-to-all": tested & (n_yes <= RARELY * n_sims),
        "turned": (volunteers["turned_at"] > 0) & (reach < RECOVERED),
        "contrary": tested & (reach < -GUESSING),
        "random": tested & (reach < GUESSING),
    }
    first = np.argmax([*fits.values(), np.ones_like(busy)], axis=0)
    return np.array([*fits, None])[first]
