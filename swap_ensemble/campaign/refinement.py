"""The optional stage in which skilled volunteers grade candidates before the experts do.

They see the pictures that the crowd saw, so much of what they say is known already. What is passed
on is only the part that the campaign's log-odds ``L`` did not foresee::

    shift = E[their grade | L, their votes] - E[their grade | L]

The experts' looks then show what a shift is worth, which may be nothing.
"""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats
from swap_ensemble.campaign.panel import Panel
from swap_ensemble.campaign.survey import Survey
from swap_ensemble.grading.em import normalised
from swap_ensemble.grading.ordered import WORTH
from swap_ensemble.grading.outlook import Looks
from swap_ensemble.grading.panel import MAX_VOTES

FEWEST_GOLDS = 10  # of each kind; derived: with fewer, a skill is in doubt by more than 0.15
HALF_KNOWN = 2  # assumed: the votes that tell half of what endless refinement would


def most_skilled(volunteers: pd.DataFrame, count: int) -> pd.Index:
    """The ids of up to ``count`` volunteers to refine, best first, from a campaign's table.

    They have no flag, have seen enough sims and duds to be judged, and tell most with a vote.
    """
    tested = (volunteers[["n_sims", "n_duds"]] >= FEWEST_GOLDS).all(axis=1)
    fit = volunteers[tested & volunteers["flag"].isna()]
    return pd.Index(fit.nlargest(count, "skill_bits")["volunteer_id"])


def refiners_looks(refiners: Panel, survey: Survey, ids: pd.Index) -> Looks:
    return refiners.looks(ids, np.column_stack([survey.log_odds_of(ids), np.zeros(ids.size)]))


def shifts(refiners: Panel, survey: Survey) -> pd.Series:
    """By subject, for those that have a vote. Until the first review, nothing can be foreseen."""
    ids = refiners.n_votes().index
    looks, outlook = refiners_looks(refiners, survey, ids), refiners.outlook
    shift = (normalised(outlook.joint(looks)) - outlook.grades(looks.evidence)) @ WORTH
    return pd.Series(shift * bool(refiners.n_reviewed), ids)


def vote_worth(prob: Floats, n_votes: np.ndarray) -> Floats:
    """The doubt ``p (1 - p)``, times the share of it that one more vote should settle."""
    settled, then = (n / (n + HALF_KNOWN) for n in (n_votes, n_votes + 1))
    return prob * (1 - prob) * (then - settled) * (n_votes < MAX_VOTES)
