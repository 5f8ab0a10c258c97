"""The manual's examples run, in a folder where the demo has left its files."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"bash": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    run(["swap-ensemble", "demo", "--out", "demo"], folder)
    return folder / "demo"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(examples(page, language) for language in RUNNERS)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, demo, tmp_path):
    shutil.copytree(demo, tmp_path / "demo")
    for language, runner in RUNNERS.items():
        run([*runner, examples(page, language)], tmp_path)


def test_every_link_leads_to_a_file():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not (link[0].parent / link[1]).exists()] == []
