"""Time a campaign of a million subjects: its start, a refit with 64 features, and a closed loop."""

import resource
import time

import numpy as np
import pandas as pd

from swap_ensemble import Campaign, Config
from swap_ensemble.simulate.trial import Trial

SUBJECTS, NETWORKS, FEATURES, VOTES = 1_000_000, 8, 64, 200_000


def refit() -> None:
    rng = np.random.default_rng(0)
    is_lens = rng.random(SUBJECTS) < 0.002
    scores = pd.DataFrame(rng.normal(size=(SUBJECTS, NETWORKS)) + is_lens[:, None], copy=False)
    embedding = rng.standard_normal((SUBJECTS, FEATURES), np.float32)
    embedding[is_lens, :8] += 0.5
    features = pd.DataFrame(embedding, copy=False).add_prefix("x")
    shown = rng.choice(scores.sum(axis=1).nlargest(VOTES // 2).index, VOTES)
    yes = rng.random(VOTES) < np.where(is_lens[shown], 0.8, 0.05)
    who = rng.integers(1000, size=VOTES)
    votes = pd.DataFrame({"subject_id": shown, "volunteer_id": who, "vote": yes})

    start = time.perf_counter()
    campaign = Campaign(scores=scores, features=features, budget=4 * VOTES)
    print(f"Start: {time.perf_counter() - start:.1f} s")
    seconds = []
    for first in range(0, VOTES, 500):
        start = time.perf_counter()
        campaign.observe(votes[first : first + 500])
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Slowest refit: {max(seconds[1:]):.2f} s; all: {sum(seconds):.1f} s; {peak:,.0f} MiB")


def closed_loop() -> None:
    trial = Trial.of(seed=1000)
    for preset in (None, "euclid-q1"):
        config = Config.load(preset)
        priors, start = trial.priors(config), time.perf_counter()
        trial.play(config, priors, 800_000)
        print(f"800,000 votes, {preset or 'default'}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    refit()
    closed_loop()
