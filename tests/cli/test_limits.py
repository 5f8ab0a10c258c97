"""Input past a limit is refused, in a process whose memory is capped at half its size."""

import gzip
import resource
import subprocess
import sys

import pytest

from tests.inputs.export_rows import campaign_rows, text

CAP = 2**31


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_an_endless_row_is_refused_under_a_memory_cap(tmp_path):
    path = tmp_path / "export.csv.gz"
    filler = gzip.compress(b"[" * 2**24)
    path.write_bytes(gzip.compress(text(campaign_rows()).encode() + b'1,"') + filler * 256)
    result = subprocess.run(
        [sys.executable, "-m", "swap_ensemble", "inspect", path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "longer than the limit of 8 MiB" in result.stderr
