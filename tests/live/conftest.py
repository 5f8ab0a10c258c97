import pytest

from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.rehearsal.standin.server import StandIn
from tests.live.helpers import Harness


@pytest.fixture
def live(tmp_path):
    with Harness(tmp_path / "campaign.db") as harness:
        yield harness


@pytest.fixture
def site(monkeypatch):
    with StandIn(Project()) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
