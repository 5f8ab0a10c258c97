"""The optional stage in which skilled volunteers grade candidates before the experts do.

They see the pictures that the crowd saw, so much of what they say is known already. So their grades
have an outlook of their own, and only their departure from it is passed on. The experts' looks then
show what that is worth, which may be nothing.
"""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.campaign.panel import Panel
from swap_ensemble.campaign.survey import Survey
from swap_ensemble.grading.em import normalised
from swap_ensemble.grading.panel import MAX_VOTES
from swap_ensemble.swap.flags import SIMS_TO_FLAG

FEWEST_GOLDS = SIMS_TO_FLAG  # of each kind; with fewer, a bad volunteer may have no flag yet
HALF_KNOWN = 2  # assumed: the votes that tell half of what endless refinement would


def most_skilled(volunteers: pd.DataFrame, count: int) -> pd.Index:
    """The ids of up to ``count`` volunteers to refine, best first, from a campaign's table.

    They have no flag, have seen enough sims and duds to be judged, and tell most with a vote.
    """
    tested = (volunteers[["n_sims", "n_duds"]] >= FEWEST_GOLDS).all(axis=1)
    fit = volunteers[tested & volunteers["flag"].isna()]
    return pd.Index(fit.nlargest(count, "skill_bits")["volunteer_id"])


def refined(refiners: Panel, survey: Survey, ids: pd.Index) -> Floats | None:
    """As in ``Looks``. Until the refiners' first review, nothing can be foreseen."""
    if not refiners.n_reviewed:
        return None
    looks, outlook = refiners.looks(ids, survey), refiners.outlook
    return np.stack([normalised(outlook.joint(looks)), outlook.grades(looks.log_odds)])


def vote_worth(prob: Floats, n_votes: np.ndarray) -> Floats:
    """The doubt ``p (1 - p)``, times the share of it that one more vote should settle."""
    settled, then = (n / (n + HALF_KNOWN) for n in (n_votes, n_votes + 1))
    return prob * (1 - prob) * (then - settled) * (n_votes < MAX_VOTES)
