"""A campaign, an experts' stage or a model, saved from Python and loaded again.

A campaign is stored as what it was told, and ``load`` tells a new one the same. The service's
state file cannot hold that: its subjects are Zooniverse's integers, and its votes classifications.
"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from swap_ensemble import __version__
from swap_ensemble.config import Config
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.models import read_model, write_model
from swap_ensemble.output import PROGRAM, output_file
from swap_ensemble.tables.archive import read_archive, write_archive

if TYPE_CHECKING:
    from swap_ensemble.campaign import Campaign
    from swap_ensemble.campaign.experts import ExpertStage

FORMAT = 1
_ZIP, _SQLITE = b"PK", b"SQLite format 3"
_DAMAGE = (BadZipFile, EOFError, LookupError, NotImplementedError, OSError, TypeError, ValueError)


def save(saved: "Campaign | ExpertStage | Ensemble", path: Path | str) -> None:
    """Write a campaign, a stage with its campaign (both as a zip), or a model (as JSON).

    The file appears whole or not at all, and replaces only an earlier one of its kind.
    """
    path = Path(path).expanduser()
    is_model = isinstance(saved, Ensemble)
    if path.is_file() and path.stat().st_size and not (_is_model if is_model else _is_saved)(path):
        kind = "model" if is_model else "saved campaign"
        raise InputError(f"{path} exists, and is not a {kind}. Choose another name, or delete it.")
    if isinstance(saved, Ensemble):
        write_model(saved, path)
        return
    contents = {"program": PROGRAM, "version": __version__, "format": FORMAT, **_contents(saved)}
    with output_file(path) as partial:
        write_archive(contents, partial)


def load(path: Path | str) -> Any:
    """The ``Campaign``, ``ExpertStage`` or ``Ensemble`` that ``save`` or a command wrote."""
    if not (path := Path(path).expanduser()).is_file():
        raise InputError(f"{path} is not a file. Give a saved campaign or a model.")
    with path.open("rb") as file:
        start = file.read(len(_SQLITE))
    if start == _SQLITE:
        raise InputError(f"{path} is the service's state file. Give it to `score`.")
    if not start.startswith(_ZIP):
        return read_model(path)
    try:
        header = read_archive(path, tables=False)
        if header["format"] != FORMAT:
            raise InputError(
                f"it has format {header['format']!r}, and we read {FORMAT}. Install version "
                f"{header['version']} or later."
            )
        resumed = _resumed(read_archive(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path} is not a whole saved campaign ({error}). Restore it from a copy."
        ) from None
    if header["version"] != __version__:
        warnings.warn(
            f"{path} was saved by version {header['version']}. Its votes are now weighed by "
            f"{__version__}, so scores may differ.",
            stacklevel=2,
        )
    return resumed


def _contents(saved: "Campaign | ExpertStage") -> dict[str, Any]:
    from swap_ensemble.campaign import Campaign
    from swap_ensemble.campaign.experts import ExpertStage

    if isinstance(saved, ExpertStage):
        return _contents(saved.campaign) | {"experts": saved.state()}
    if not isinstance(saved, Campaign):
        raise TypeError(f"save takes a Campaign, ExpertStage or Ensemble first, not {saved!r:.60}")
    record = saved.record()
    config = saved.config.model_dump(mode="json", exclude_unset=True)
    return record._asdict() | {"arguments": record.arguments | {"config": config}}


def _resumed(contents: dict[str, Any]) -> "Campaign | ExpertStage":
    from swap_ensemble.campaign import Campaign
    from swap_ensemble.campaign.record import CALLS, Call, Record

    config = Config.parse(contents["arguments"]["config"], source="its settings")
    calls = [Call(*call) for call in contents["calls"]]
    if unknown := [call.method for call in calls if call.method not in CALLS]:
        raise ValueError(f"{unknown[0]!r} is no change to a campaign")
    arguments = contents["arguments"] | {"config": config}
    campaign = Campaign.replayed(Record(arguments, contents["votes"], calls, contents["n_rows"]))
    if "experts" not in contents:
        return campaign
    from swap_ensemble.campaign.experts import ExpertStage

    return ExpertStage.restored(campaign, *contents["experts"])


def _is_saved(path: Path) -> bool:
    try:
        return read_archive(path, tables=False)["program"] == PROGRAM
    except _DAMAGE:
        return False


def _is_model(path: Path) -> bool:
    try:
        read_model(path)
    except InputError:
        return False
    return True
