import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Tests run side by side, where OpenBLAS's idle threads would spin in one another's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# The platform's clients default to real hosts. Port 9 on loopback answers nothing.
os.environ["PANOPTES_ENDPOINT"] = os.environ["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data, which is not part of the project")
    return folder


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process, and check its exit code."""
    from swap_ensemble.cli.app import main

    def run(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["swap-ensemble", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        result = subprocess.CompletedProcess(args, stop.value.code or 0, *capsys.readouterr())
        assert result.returncode == code, result.stdout + result.stderr
        return result

    return run
