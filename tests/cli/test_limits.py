"""Commands under a cap on memory, or told to stop."""

import gzip
import resource
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from swap_ensemble import Ensemble
from swap_ensemble.inputs.models import write_model
from tests.inputs.export_rows import campaign_rows, text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
COMMAND = [sys.executable, "-m", "swap_ensemble"]


def capped(n_bytes, *words):
    result = subprocess.run(
        [*COMMAND, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (n_bytes, n_bytes)),
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert "Traceback" not in result.stderr
    return result


def test_an_endless_row_is_refused_under_a_memory_cap(tmp_path):
    path = tmp_path / "export.csv.gz"
    filler = gzip.compress(b"[" * 2**24)
    path.write_bytes(gzip.compress(text(campaign_rows()).encode() + b'1,"') + filler * 256)
    result = capped(2**31, "inspect", path)
    assert result.returncode == 2
    assert "line 14: the row is longer than the limit of 8 MiB" in result.stderr


def test_score_and_apply_work_in_a_gigabyte_of_address_space(tmp_path):
    (export := tmp_path / "export.csv").write_text(text(campaign_rows()))
    scores = pd.DataFrame({"net": range(40)}).rename_axis("subject_id")
    scores.to_csv(table := tmp_path / "net.csv")
    write_model(Ensemble().fit(scores, scores["net"] >= 30), model := tmp_path / "model.json")

    capped(1_024_000_000, "score", export, "--out", tmp_path / "out")
    capped(1_024_000_000, "ensemble", "apply", model, table, "--out", tmp_path / "ranked.csv")

    assert len(pd.read_csv(tmp_path / "out" / "subjects.csv")) == 4
    assert len(pd.read_csv(tmp_path / "ranked.csv")) == 40


def test_too_little_memory_is_named_at_once(tmp_path):
    result = capped(2**28, "score", tmp_path, "--out", tmp_path / "out")
    assert (result.returncode, "ulimit -v" in result.stderr) == (1, True)


def test_sigterm_leaves_no_partial_folder(tmp_path):
    (export := tmp_path / "export.csv").write_text(text(campaign_rows()))
    with subprocess.Popen([*COMMAND, "score", export, "--report", "--out", tmp_path / "o"]) as job:
        while job.poll() is None and not any(tmp_path.glob(".partial-*")):
            time.sleep(0.005)
        job.terminate()
    assert job.returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [export]
