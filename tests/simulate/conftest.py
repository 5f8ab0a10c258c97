import pytest

from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.settings import CrowdSettings, SkySettings
from swap_ensemble.simulate.sky import simulate_sky


@pytest.fixture(scope="session")
def small_sky():
    return simulate_sky(SkySettings(galaxies=8000, lens_share=0.01, golds=400), seed=1)


@pytest.fixture(scope="session")
def small_crowd():
    return simulate_crowd(CrowdSettings(volunteers=200, votes=10_000), seed=1)
