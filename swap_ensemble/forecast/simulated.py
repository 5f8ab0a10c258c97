"""A pilot from the simulator, for a forecast made before any search has been run."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import expit
from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.judge import cross_fit
from swap_ensemble.simulate.platform import run_campaign
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.sky import Sky, simulate_sky

TOP_SHARE, RANDOM_SHARE = 80 / 1090, 40 / 1090  # What the crowd saw of Euclid Q1.
TURNS_EACH = 12  # More than the published rules need for a subject, on average.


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
