"""Outputs that appear whole or not at all, and leave a user's other files alone."""

import json
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from swap_ensemble import __version__
from swap_ensemble.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

SUMMARY = "summary.json"
PROGRAM = "swap-ensemble"
SUMMARY_FORMAT = 1


@contextmanager
def output_file(path: Path | str, *, inputs: Iterable[Path | str] = ()) -> Iterator[Path]:
    """A path to write to, which replaces ``path`` on success. It may not be among ``inputs``."""
    if (path := Path(path)).is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.resolve() in {Path(source).resolve() for source in inputs}:
        raise InputError(f"{path} is also an input. Write to another file.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Write to another one.")
    with _staging(path.parent) as staging:
        yield staging / path.name
        (staging / path.name).replace(path)


@contextmanager
def output_folder(path: Path | str, known_by: str) -> Iterator[Path]:
    """A folder to write in, whose files move to ``path`` on success.

    They take the place of all that the ``summary.json`` there lists as an earlier run's, and of no
    other file. ``known_by`` is a file that this command always writes, and no other does.
    """
    if (path := Path(path)).exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give the name of a folder to write in.")
    if known_by not in read_summary(path).get("files", [known_by]):
        raise InputError(f"{path} holds the results of another command. Write to another folder.")
    with _staging(path if path.exists() else path.parent) as staging:
        folder = staging / "output"
        folder.mkdir()
        yield folder
        _list_files(folder)
        if path.exists():
            _merge(folder, path)
        else:
            folder.rename(path)


def write_summary(
    folder: Path, *, config: "BaseModel | None" = None, inputs: Iterable[object] = (), **facts: Any
) -> None:
    """Record in ``summary.json`` what made this folder, and from what."""
    summary = {
        "program": PROGRAM,
        "version": __version__,
        "format_version": SUMMARY_FORMAT,
        "inputs": [str(source) for source in inputs],
        **facts,
        "config": config and config.model_dump(mode="json"),
    }
    _save(folder, summary)


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary that this program left in ``folder``; empty if there is none."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return summary if isinstance(summary, dict) and summary.get("program") == PROGRAM else {}


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    """A hidden folder on the destination's file system, so that a rename is atomic."""
    parent.mkdir(parents=True, exist_ok=True)
    staging = parent / f".partial-{uuid4().hex[:8]}"
    try:  # TemporaryDirectory would leave it, if a signal came just as it was made.
        staging.mkdir(mode=0o700)
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _files_in(folder: Path) -> set[str]:
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def _list_files(folder: Path) -> None:
    if not read_summary(folder):
        write_summary(folder)
    _save(folder, read_summary(folder) | {"files": sorted(_files_in(folder))})


def _merge(folder: Path, destination: Path) -> None:
    new, earlier = _files_in(folder), set(read_summary(destination).get("files", ()))
    if foreign := sorted(name for name in new - earlier if (destination / name).exists()):
        raise InputError(
            f"{destination} already holds {', '.join(foreign)}, which no earlier run wrote "
            "there. Choose another folder, or move those files."
        )
    earlier &= _files_in(destination) if earlier else set()
    inputs = {Path(source).resolve() for source in read_summary(folder)["inputs"]}
    for name in sorted(name for name in earlier if (destination / name).resolve() in inputs):
        raise InputError(
            f"{destination / name} is an input, and this run would replace it. Move it, or write "
            "to another folder."
        )
    for name in earlier - new:
        (destination / name).unlink()
    for name in sorted(new, key=lambda name: name == SUMMARY):
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / name, destination / name)


def _save(folder: Path, summary: Mapping[str, Any]) -> None:
    (folder / SUMMARY).write_text(json.dumps(_plain(summary), indent=2) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    """``value`` in JSON's own types, which have no NaN or infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
