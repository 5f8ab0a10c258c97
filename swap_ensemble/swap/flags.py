"""The ways of voting that a campaign lead may want to ban."""

import numpy as np
from numpy.typing import NDArray

from swap_ensemble.arrays import Floats, logit
from swap_ensemble.swap.state import Records

VOTES_TO_FLAG, SIMS_TO_FLAG = 20, 5


def flags(volunteers: Records, skills: Floats) -> NDArray[np.object_]:
    """The first flag that fits each volunteer, or None."""
    n_votes, n_yes, n_sims = volunteers["n_votes"], volunteers["n_yes"], volunteers["n_sims"]
    busy = n_votes >= VOTES_TO_FLAG
    tested = busy & (n_sims >= SIMS_TO_FLAG)
    reach = logit(skills).sum(axis=1)  # the weight of a yes less that of a no: 0 for a coin
    once_good = (volunteers["turned_at"] > 0) & (volunteers["former_skill"].sum(axis=1) > 1.3)
    fits = {
        "yes-to-all": busy & (n_yes >= 0.95 * n_votes),
        "no-to-all": tested & (n_yes <= 0.05 * n_sims),
        "turned": once_good & (reach < 1.5),
        "contrary": tested & (reach < -1),
        "random": tested & (reach < 1),
    }
    first = np.argmax([*fits.values(), np.ones_like(busy)], axis=0)
    return np.array([*fits, None])[first]
