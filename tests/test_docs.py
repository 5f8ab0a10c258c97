"""The manual's examples run beside the demo's files, and its links and flags exist.

A `bash` block holds only `swap-ensemble` commands. They run in this process, which spares each the
loading of its libraries. A `console` block needs files or accounts that a test does not have.
"""

import fcntl
import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer.main

from swap_ensemble import Config
from swap_ensemble.cli.app import app

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page, language):
    lines = "".join(blocks(page, language)).replace("\\\n", "").splitlines()
    return [shlex.split(line.removeprefix("$ "), comments=True) for line in lines]


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags_of(command):
    own = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


@pytest.fixture
def demo(cli, tmp_path_factory):
    """The demo's folder, made once for all pages, and for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "docs-demo"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            cli("demo", "--out", folder)
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "(?:bash|python)")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, demo, cli, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    for program, *arguments in commands(page, "bash"):
        assert program == "swap-ensemble"
        cli(*arguments)
    exec("".join(blocks(page, "python")), {})


def test_every_config_is_valid():
    configs = [block for page in PAGES for block in blocks(page, "toml")]
    assert configs
    for block in configs:
        settings = tomllib.loads(block)
        Config.load(settings.pop("preset")).updated(**settings)


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert any(anchor for _, anchor in links)
    assert [path for path, _ in links if not path.exists()] == []
    assert [link for link in links if link[1] and link[1] not in anchors(link[0])] == []


def test_every_page_that_the_source_names_exists():
    sources = [*(ROOT / "swap_ensemble").rglob("*.py"), *(ROOT / "scripts").rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/\w+\.md", path.read_text())}
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_exists(page):
    known = flags_of(typer.main.get_command(app)) | {"--help"}
    text = re.sub(r"^```text\n.*?^```", "", page.read_text(), flags=re.M | re.S)
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z](?![\w*-])", text))
    if page.name == "evidence.md":
        scripts = "".join(path.read_text() for path in (ROOT / "scripts").rglob("*.py"))
        names = re.findall(r'"--([a-z-]+)"', scripts)
        known |= {f"--{prefix}{name}" for name in names for prefix in ("", "no-")}
    assert named - known == set()
