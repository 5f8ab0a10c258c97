"""What a forecast takes from the simulator: a whole pilot, and the adaptive queue's campaign."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.forecast.funnel import Funnel
from swap_ensemble.forecast.pilot import Pilot
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.judge import cross_fit
from swap_ensemble.simulate.platform import run_campaign
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.sky import FIRST_SUBJECT_ID, Sky, simulate_sky

TOP_SHARE, RANDOM_SHARE = 80 / 1090, 40 / 1090  # What the crowd saw of Euclid Q1.
TURNS_EACH = 12  # More than the published rules need for a subject, on average.
ENOUGH_VOTES = 200_000  # A larger campaign is simulated on a part of the survey.
MOST_VOTES = 3_000_000
DONOR_GALAXIES = 20_000, 300_000


def simulate_pilot(world: World, config: Config, seed: int) -> tuple[pd.DataFrame, Sky]:
    """Predictions as from ``ensemble evaluate`` of a search like Q1's, the networks' best first."""
    sky = simulate_sky(world.sky, seed=seed)
    networks = cross_fit(sky.scores, sky.truth, config).sort_values(ascending=False, kind="stable")
    shown = np.random.default_rng(seed).random(networks.size) < RANDOM_SHARE
    shown[: int(TOP_SHARE * shown.size)] = True
    crowd = inspect_as_in_q1(sky, networks[shown], world, config, seed)
    full = cross_fit(sky.scores.assign(crowd=crowd["evidence"]), sky.truth, config)
    best = max(sky.scores, key=lambda name: Curve.of(sky.truth, sky.scores[name]).average_precision)
    predictions = networks.to_frame("networks_log_odds").assign(
        weight=1.0,
        truth=sky.truth,
        log_odds=full,
        prob=full.transform(expit),
        best_network_score=sky.scores[best],
        crowd_score=crowd["evidence"],
        n_votes=crowd["n_votes"],
    )
    return predictions, sky


def inspect_as_in_q1(
    sky: Sky, log_odds: pd.Series, world: World, config: Config, seed: int
) -> pd.DataFrame:
    """Show those subjects until the published rules retire them; score them by ``config``."""
    golds = {"golds": sky.golds["gold"], "hard": sky.hard_sims}
    crowd = simulate_crowd(world.crowd.updated(votes=TURNS_EACH * log_odds.size), seed=seed)
    steering = Campaign(Config.load("euclid-q1"), priors=log_odds.transform(expit), **golds)
    scoring = Campaign(config, **golds)
    scoring.observe(run_campaign(steering, sky, crowd, lag=world.lag, seed=seed).votes)
    subjects = scoring.results().subjects
    return subjects[subjects["gold"].isna()].set_index("subject_id")


def borrow_appearance(pilot: Pilot, world: World, seed: int) -> tuple[Floats, pd.DataFrame]:
    """How a real pilot's subjects look to simulated volunteers, and golds to go with them.

    Where a real crowd has spoken, subjects look like lenses in its order, so the simulated crowd
    can know no more than it did. Otherwise each looks like a simulated galaxy of its own class
    that the networks rank as high.
    """
    settings = world.sky.updated(
        galaxies=int(np.clip(pilot.truth.size, *DONOR_GALAXIES)),
        lens_share=float(np.clip(np.average(pilot.truth, weights=pilot.weight), 2e-4, 0.25)),
    )
    sky = simulate_sky(settings, seed=seed)
    looks, appearance = sky.galaxies["appearance"], np.empty(pilot.truth.size)
    if pilot.crowd:
        order = np.argsort(pilot.crowd.score, kind="stable")
        appearance[order] = _stretch(np.sort(looks), pilot.weight[order])
    else:
        ranked = looks[cross_fit(sky.scores, sky.truth, Config()).sort_values().index[::-1]]
        is_lens = np.random.default_rng(seed).random(appearance.size) < pilot.truth
        for truth in (0, 1):
            rows = is_lens == truth
            appearance[rows] = _stretch(ranked[sky.truth == truth].to_numpy(), pilot.weight[rows])
    return appearance, sky.golds


def _stretch(values: Floats, weight: Floats) -> Floats:
    """The value at the same place in its list as each weighted row has in its own."""
    return values[((np.cumsum(weight) - weight / 2) / weight.sum() * values.size).astype(int)]


@dataclass(frozen=True)
class AdaptiveQueue:
    """Runs the default ``Campaign`` in closed loop, on copies of the pilot's best subjects."""

    pilot: Pilot
    appearance: Floats
    golds: pd.DataFrame
    world: World
    scale: float
    seed: int

    def __call__(self, votes: float) -> Funnel:
        """What the campaign inspects, per pilot, when the whole survey has ``votes``."""
        budget = round(min(votes, max(ENOUGH_VOTES, votes / self.scale), MOST_VOTES)) or 1
        copies = self.scale * budget / votes
        sky = self._copy_sky(copies, max(budget, ENOUGH_VOTES))
        priors = sky.scores["networks"].transform(expit)
        hard = sky.hard_sims
        campaign = Campaign(priors=priors, golds=sky.golds["gold"], hard=hard, budget=budget)
        crowd = simulate_crowd(self.world.crowd.updated(votes=budget), seed=self.seed)
        run_campaign(campaign, sky, crowd, budget=budget, lag=self.world.lag, seed=self.seed)

        subjects = campaign.subjects().set_index("subject_id").loc[sky.truth.index]
        seen = subjects["n_votes"].to_numpy() > 0
        truth, final = sky.truth.to_numpy(float), subjects["log_odds"].to_numpy()
        return Funnel.of(
            truth, np.where(seen, np.inf, final), final, np.full(seen.size, 1 / copies)
        )

    def _copy_sky(self, copies: float, limit: int) -> Sky:
        """The best ``limit`` subjects of that many pilots. No vote could go deeper."""
        rng = np.random.default_rng(self.seed)
        reach = np.cumsum(self.pilot.weight) * copies
        places = np.arange(max(1, min(limit, int(reach[-1])))) + 0.5
        rows = np.searchsorted(reach[:-1], places)
        index = pd.RangeIndex(FIRST_SUBJECT_ID, FIRST_SUBJECT_ID + rows.size, name="subject_id")
        truth = (rng.random(self.pilot.truth.size) < self.pilot.truth)[rows].astype(np.int64)
        return Sky(
            pd.DataFrame({"truth": truth, "appearance": self.appearance[rows]}, index),
            pd.DataFrame({"networks": self.pilot.networks[rows]}, index),
            self.golds.set_axis(index.stop + np.arange(len(self.golds))),
        )
