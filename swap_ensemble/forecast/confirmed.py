"""Lenses confirmed against looks, from the campaign's own experts' stage in a simulated search."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.campaign import Campaign
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.simulate.experts import Experts
from swap_ensemble.simulate.settings import ExpertSettings
from swap_ensemble.simulate.stages import BothStages

MOST_LOOKS_EACH = 15  # for each lens, beyond which looks confirm next to nothing
FEWEST_LOOKS = 200


class Confirmed(NamedTuple):
    """After each round of looks in the whole survey: the looks, and the true lenses confirmed."""

    looks: Floats
    lenses: Floats
    found: Bools
    """The simulated galaxies that are lenses, and were confirmed in the end."""

    def at(self, looks: float, richness: Floats) -> Floats:
        """The lenses confirmed in surveys with ``richness`` times the lenses.

        A richer survey is like a larger one: twice the looks confirm twice as many.
        """
        return richness * np.interp(looks / richness, self.looks, self.lenses)

    def looks_for(self, wanted: Floats, richness: Floats) -> Floats:
        """Infinite where no number of looks that was tried confirms so many lenses."""
        reached = np.maximum.accumulate(self.lenses) + 1e-9 * np.arange(self.lenses.size)
        return richness * np.interp(wanted / richness, reached, self.looks, right=np.inf)


def confirm(
    campaign: Campaign,
    galaxies: pd.DataFrame,
    looks: float,
    part: float,
    settings: ExpertSettings,
    seed: int,
) -> Confirmed:
    """Spend the survey's ``looks`` on a campaign that has run on that ``part`` of it."""
    truth, rounds = galaxies["truth"], [(0, 0)]

    def watch(stage: ExpertStage) -> None:
        rounds.append((stage.spent, truth[stage.confirmed()].sum()))

    budget = max(min(looks * part, MOST_LOOKS_EACH * truth.sum()), FEWEST_LOOKS)
    stage = ExpertStage(campaign, int(np.ceil(budget)))
    BothStages(stage, Experts(letters(galaxies), settings, seed=seed), 1, watch).finish()
    found = truth.index.isin(stage.confirmed()) & (truth == 1).to_numpy()
    spent, lenses = np.array(rounds).T / part
    return Confirmed(spent, lenses, found)


def letters(galaxies: pd.DataFrame) -> pd.Series:
    """Grades in Q1's proportions, since a pilot tells only lens from non-lens.

    The clearer half of the lenses are A. For each lens, one of the most deceptive others is C.
    """
    is_lens = galaxies["truth"] == 1
    rank = galaxies.groupby("truth")["appearance"].rank(method="first", ascending=False)
    cases = [is_lens & (rank <= is_lens.sum() / 2), is_lens, rank <= is_lens.sum()]
    return pd.Series(np.select(cases, ["A", "B", "C"], "X"), galaxies.index)
