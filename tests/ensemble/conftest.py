import numpy as np
import pandas as pd
import pytest

from swap_ensemble import Config
from swap_ensemble.arrays import logit

SEPARATION = np.array([2.8, 2.3, 1.5])
COVARIANCE = np.array([[1, 0.6, 0.3], [0.6, 1, 0.3], [0.3, 0.3, 1]])


class Gaussians:
    """Three correlated networks with Gaussian noise, so that the right answer is known."""

    def __init__(self, size, rate, seed):
        self.rate, self.rng = rate, np.random.default_rng(seed)
        self.truth = pd.Series(self.rng.permutation(np.arange(size) < rate * size).astype(float))
        noise = self.rng.multivariate_normal(np.zeros(3), COVARIANCE, size)
        self.scores = pd.DataFrame(noise + np.outer(self.truth, SEPARATION), columns=list("abc"))

    def log_odds(self, columns="abc"):
        used = ["abc".index(name) for name in columns]
        weights = np.linalg.solve(COVARIANCE[np.ix_(used, used)], SEPARATION[used])
        centred = self.scores.iloc[:, used].to_numpy() - SEPARATION[used] / 2
        return logit(self.rate) + centred @ weights

    def evidence(self):
        """An independent crowd's exact log-likelihood ratio, for every subject."""
        return 3 * self.rng.normal(3 * self.truth - 1.5)


@pytest.fixture(scope="session")
def world():
    return lambda size=30_000, rate=0.01, seed=0: Gaussians(size, rate, seed)


@pytest.fixture(params=[None, "euclid-q1"], ids=["stack", "product"])
def config(request):
    return Config.load(request.param)
