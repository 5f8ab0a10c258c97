"""What the process of a command loads, and how it ends."""

import re
import subprocess
import sys

from tests.inputs.export_rows import campaign_rows, text

HEAVY = {"astropy", "jinja2", "matplotlib", "rich", "scipy.linalg", "scipy.special", "sklearn"}


def run(*words):
    command = [sys.executable, "-X", "importtime", "-m", "swap_ensemble", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.M))


def test_help_loads_no_library_of_arrays():
    printed, loaded = run("--help")
    assert "score" in printed
    assert "typer" in loaded
    assert not loaded & {"numpy", *HEAVY}


def test_score_loads_only_what_it_uses_and_leaves_with_all_written(tmp_path):
    (export := tmp_path / "export.csv").write_text(text(campaign_rows()))
    run("score", export, "--out", tmp_path / "first")  # This one may have to compile.

    printed, loaded = run("score", export, "--out", tmp_path / "out")

    assert "numba" in loaded
    assert not loaded & HEAVY
    assert printed.endswith(f"{tmp_path / 'out'}\n")
    assert {path.name for path in tmp_path.iterdir()} == {"export.csv", "first", "out"}
