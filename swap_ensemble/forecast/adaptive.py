"""The adaptive queue's campaign, run with simulated volunteers on copies of a pilot."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from swap_ensemble.arrays import Floats, Ints, expit
from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.forecast.confirmed import confirm
from swap_ensemble.forecast.pilot import Pilot, PilotCrowd
from swap_ensemble.forecast.strategies import Route
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.judge import cross_fit
from swap_ensemble.simulate.platform import run_campaign
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.sky import FIRST_SUBJECT_ID, Sky, simulate_sky

ENOUGH_VOTES = 200_000  # A larger campaign is simulated on a part of the survey.
MOST_VOTES = 3_000_000
FEWEST_VOTES = 4  # on a lens; with fewer, its score tells more of its voters than of its looks
DONOR_GALAXIES = 20_000, 300_000


def borrow_appearance(pilot: Pilot, world: World, seed: int) -> tuple[Floats, pd.DataFrame]:
    """How a real pilot's subjects look to simulated volunteers, and golds to go with them.

    Where a real crowd gave enough votes, subjects look like lenses in its order, so the simulated
    crowd can know no more than it did. Otherwise each looks like a simulated galaxy of its own
    class that the networks rank as high.
    """
    settings = world.sky.updated(
        galaxies=int(np.clip(pilot.weight.size, *DONOR_GALAXIES)),
        lens_share=float(np.clip(np.average(pilot.is_lens, weights=pilot.weight), 2e-4, 0.25)),
    )
    sky = simulate_sky(settings, seed=seed)
    looks, appearance = sky.galaxies["appearance"], np.empty(pilot.weight.size)
    lenses = pilot.weight * pilot.is_lens
    if pilot.crowd and np.average(pilot.crowd.votes, weights=lenses) >= FEWEST_VOTES:
        order = np.argsort(_crowds_view(pilot, pilot.crowd), kind="stable")
        appearance[order] = _stretch(np.sort(looks), pilot.weight[order])
    else:
        ranked = looks[cross_fit(sky.scores, sky.truth, Config()).sort_values().index[::-1]]
        for truth in (0, 1):
            rows = pilot.is_lens == truth
            appearance[rows] = _stretch(ranked[sky.truth == truth].to_numpy(), pilot.weight[rows])
    return appearance, sky.golds


def _crowds_view(pilot: Pilot, crowd: PilotCrowd) -> Floats:
    """Its score, unless that falls for the networks' clearer lenses.

    Then a queue stopped early on them, and only all the evidence tells how they look.
    """
    lenses = pilot.is_lens & crowd.seen
    by_crowd, by_networks = (pd.Series(n[lenses]).rank() for n in (crowd.score, pilot.networks))
    falls = (by_crowd - by_crowd.mean()) @ by_networks < 0
    return crowd.full_log_odds if falls else crowd.score


def _stretch(values: Floats, weight: Floats) -> Floats:
    """The value at the same place in its list as each weighted row has in its own."""
    places = (np.cumsum(weight) - weight / 2) / weight.sum() * values.size
    return values.take(places.astype(int), mode="clip")


@dataclass(frozen=True)
class AdaptiveQueue:
    """Runs the default ``Campaign`` in closed loop, on copies of the pilot's best subjects."""

    pilot: Pilot
    appearance: Floats
    golds: pd.DataFrame
    world: World
    scale: float
    seed: int

    def __call__(self, votes: float) -> Route:
        """How the campaign ranks, if the whole survey has ``votes``. What it saw ties first."""
        budget = round(min(votes, max(ENOUGH_VOTES, votes / self.scale), MOST_VOTES)) or 1
        copies = self.scale * budget / votes
        reach = np.cumsum(self.pilot.weight) * copies
        size = int(np.clip(reach[-1], 1, max(budget, ENOUGH_VOTES)))  # No vote could go deeper.
        entries = np.searchsorted(reach[:-1], np.arange(size) + 0.5)
        sky = self._copy_sky(entries)
        priors = sky.scores["networks"].transform(expit)
        hard = sky.hard_sims
        campaign = Campaign(priors=priors, golds=sky.golds["gold"], hard=hard, budget=budget)
        crowd = simulate_crowd(self.world.crowd.updated(votes=budget), seed=self.seed)
        run_campaign(campaign, sky, crowd, budget=budget, lag=self.world.lag, seed=self.seed)

        subjects = campaign.subjects().set_index("subject_id").loc[sky.truth.index]
        seen = subjects["n_votes"].to_numpy() > 0
        final, others = subjects["log_odds"].to_numpy(), ~self.pilot.is_lens[entries] / copies
        experts = partial(
            confirm,
            campaign,
            sky.galaxies,
            part=budget / votes,
            settings=self.world.experts,
            seed=self.seed,
        )
        return Route(
            np.where(seen, np.inf, final), final, others, self._stand_ins(entries), experts
        )

    def _stand_ins(self, entries: Ints) -> Any:
        """Share each of the pilot's lenses among its copies, or those of the next that has any."""
        copies = np.flatnonzero(self.pilot.is_lens[entries])
        copied, original, counts = np.unique(
            entries[copies], return_inverse=True, return_counts=True
        )
        shares = csr_array(
            (1 / counts[original], (original, copies)), (copied.size + 1, entries.size)
        )
        nearest = np.searchsorted(copied[:-1], np.arange(self.pilot.weight.size))
        nearest[entries[-1] + 1 :] = copied.size  # An empty row, for those too deep to be copied.
        return shares[nearest]

    def _copy_sky(self, rows: Ints) -> Sky:
        index = pd.RangeIndex(FIRST_SUBJECT_ID, FIRST_SUBJECT_ID + rows.size, name="subject_id")
        truth = self.pilot.is_lens[rows].astype(np.int64)
        return Sky(
            pd.DataFrame({"truth": truth, "appearance": self.appearance[rows]}, index),
            pd.DataFrame({"networks": self.pilot.networks[rows]}, index),
            self.golds.set_axis(index.stop + np.arange(len(self.golds))),
        )
