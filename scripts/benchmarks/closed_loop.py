"""Time a closed loop of 800,000 votes on a simulated Q1 sky, with priors for every galaxy."""

import time

from swap_ensemble import Config
from swap_ensemble.simulate.judge import network_priors
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial

if __name__ == "__main__":
    trial = Trial.of(World(), seed=1000)
    for preset in (None, "euclid-q1"):
        config = Config.load(preset)
        priors = network_priors(trial.sky, config)
        trial.play(config, priors, 1000)  # Loads the kernels.
        start = time.perf_counter()
        trial.play(config, priors, 800_000)
        print(f"{preset or 'default'}: {time.perf_counter() - start:.1f} s")
