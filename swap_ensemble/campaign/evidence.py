"""The campaign's log-odds, the refinement votes and the experts' looks, read together."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.campaign.panel import Panel
from swap_ensemble.campaign.refinement import refined
from swap_ensemble.campaign.survey import Survey
from swap_ensemble.grading.looks import plan_looks
from swap_ensemble.grading.outlook import Looks, Outlook
from swap_ensemble.grading.panel import MIN_VOTES

LEAST_WORTH = 1e-4  # lenses a look; below it a grade is settled, and a subject is no candidate
DRAWS, TAILS = 200, (0.05, 0.95)  # of the outlook, and the ends of a range over them


class Evidence(NamedTuple):
    """Reading it changes nothing."""

    survey: Survey
    experts: Panel
    refiners: Panel
    max_votes: int

    def listed(self, panel: Panel) -> pd.Index:
        """The subjects that have a vote of ``panel``, and log-odds in the campaign."""
        ids = panel.n_votes().index
        return ids[self.survey.rows(ids) >= 0]

    def graded(self) -> pd.Index:
        """The subjects with a look, and then those that have refinement votes alone."""
        survey, looked = self.survey, self.experts.n_votes().index
        rows = np.setdiff1d(survey.rows(self.listed(self.refiners)), survey.rows(looked))
        return joined(looked, survey.ids[rows[~survey.graded[rows]]])

    def looks(self, ids: pd.Index | None = None) -> Looks:
        """Of these subjects, or of those to which the experts' outlook is fitted."""
        ids = self.listed(self.experts) if ids is None else ids
        looks = self.experts.looks(ids, self.survey)
        return looks._replace(refined=refined(self.refiners, self.survey, ids))

    def outlooks(self) -> list[Outlook]:
        """Draws from what every look so far says of the outlook."""
        looks = self.looks()
        return Outlook.fit(looks).draws(looks, DRAWS, np.random.default_rng(0))

    def plans(self, n_new: int = 0) -> pd.DataFrame:
        """For all that anyone has graded, and the ``n_new`` likeliest others, the best first.

        A lone A or B leads: however unlikely, it may show what the ranking is missing.
        """
        experts, graded = self.experts, self.graded()
        ids = joined(graded, self.survey.ids[self.survey.others(graded, n_new)])
        n_votes = experts.n_votes().to_numpy()
        n_votes = np.pad(n_votes, (0, ids.size - n_votes.size))
        most = np.clip(experts.votes["volunteer_id"].nunique(), MIN_VOTES, self.max_votes)
        likelihood = experts.graders.likelihood(experts.votes, ids)
        belief = experts.outlook.belief(self.looks(ids))
        plans = plan_looks(experts.graders, likelihood, belief, n_votes, most)
        wanted = plans.lone | (plans.worth >= LEAST_WORTH)
        table = pd.DataFrame({"n_votes": n_votes, "wanted": wanted, **plans._asdict()}, ids)
        return table.take(np.lexsort((-plans.worth * wanted, ~plans.lone)))


def joined(first: pd.Index, second: pd.Index) -> pd.Index:
    """An empty index must not change the other's type."""
    return first.append(second) if first.size and second.size else max(first, second, key=len)
