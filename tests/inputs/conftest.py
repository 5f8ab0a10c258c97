import pytest

from swap_ensemble.config import Config
from swap_ensemble.inputs.votes import read_votes
from tests.inputs.export_rows import save


@pytest.fixture
def read(tmp_path):
    """Read a file for each of ``contents``: rows, text, bytes, or a file's path."""

    def run(*contents, config=None, **options):
        paths = [
            content if hasattr(content, "suffix") else save(tmp_path / f"{n}.csv", content)
            for n, content in enumerate(contents)
        ]
        return read_votes(paths, Config.parse(config or {}), **options)

    return run
