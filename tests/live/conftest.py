import pytest

from swap_ensemble.live import scorer
from swap_ensemble.live.replay import Replay
from swap_ensemble.rehearsal.standin.project import POOL_SET, Project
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


@pytest.fixture
def project(site):
    """Subjects 501 to 506 are in the pool, and show the objects 0 to -5."""
    for number in range(6):
        site.project.add_subject({"#object_id": str(-number)}, POOL_SET)
    return site.project
