import pytest

from swap_ensemble.live import scorer
from swap_ensemble.live.replay import Replay
from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.rehearsal.standin.server import StandIn
from tests.live.helpers import Harness


@pytest.fixture
def live(tmp_path):
    with Harness(tmp_path / "campaign.db") as harness:
        yield harness


@pytest.fixture
def replays(monkeypatch):
    """Grows by one each time that the scorer replays the log."""
    made = []

    def counted(store):
        made.append(store)
        return Replay(store)

    monkeypatch.setattr(scorer, "Replay", counted)
    return made


@pytest.fixture
def site(monkeypatch):
    with StandIn(Project()) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
