"""A notebook's arguments, as the jobs take them."""

import shutil
import warnings
import weakref
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.inputs.finished import Scored
from swap_ensemble.inputs.models import read_model
from swap_ensemble.tables.frames import hold

Table = Any
"""A DataFrame, a Series, an astropy Table, a path, or a search: see ``is_search``."""
Settings = Config | str | Path | None
"""A ``Config``, a preset's name or a TOML file."""
_LISTS = {"workflow", "yes", "no", "columns", "keep", "properties"}


def readable(table: Table | None, name: str) -> Any:
    """``name`` is the argument's, for messages."""
    if table is None or isinstance(table, str | PathLike):
        return None if table is None else Path(table).expanduser()
    if isinstance(table, pd.DataFrame) and "annotations" in table:
        return _as_export(table, name)
    return hold(scored(table).subjects.reset_index() if is_search(table) else table, name)


def _as_export(table: pd.DataFrame, name: str) -> Path:
    """Exports are read only as text. The file lasts for as long as ``table`` does."""
    weakref.finalize(table, shutil.rmtree, folder := mkdtemp(), ignore_errors=True)
    # pandas holds user_id as floats, since the anonymous have none.
    ids = table.filter(like="_id").convert_dtypes()
    table.assign(**ids).to_csv(path := Path(folder, f"{name}.csv"), index=False)
    return path


def listed(given: Any) -> Any:
    """One name or number needs no list around it."""
    return None if given is None else pd.Index([given] if np.isscalar(given) else given).tolist()


def with_lists(options: dict[str, Any]) -> dict[str, Any]:
    return options | {name: listed(options[name]) for name in _LISTS & {*options}}


def a_model(model: Ensemble | Path | str | None) -> Any:
    return read_model(Path(model).expanduser()) if isinstance(model, str | Path) else model


def is_search(given: object) -> bool:
    """Whether it is what ``score`` returned, a ``Campaign`` or an ``ExpertStage``."""
    return not isinstance(given, pd.DataFrame | pd.Series) and (
        hasattr(given, "campaign") or hasattr(given, "results")
    )


def scored(search: Any) -> Scored:
    """The final tables of something that ``is_search``, as if read from a ``score`` folder."""
    campaign = getattr(search, "campaign", search)
    facts = {"config": campaign.config.model_dump(mode="json")}
    if hasattr(search, "tables"):
        grades = search.tables.get("grades")
        return Scored.of(search.subjects, search.volunteers, search.summary | facts, grades)
    grades = None
    if search is not campaign and search.spent:
        facts["funnel"], grades = search.funnel(), search.catalogue().subjects
    results = campaign.results()
    subjects, volunteers = (
        table.astype({name: str}) if table[name].dtype == object else table
        for table, name in ((results.subjects, "subject_id"), (results.volunteers, "volunteer_id"))
    )
    return Scored.of(subjects, volunteers, results.summary | facts, grades)


def readables(tables: Table | list[Table] | dict[str, Table] | None, name: str) -> list[Any]:
    """One table or several, which a dict names."""
    if isinstance(tables, dict):
        return [readable(table, key) for key, table in tables.items()]
    if isinstance(tables, list | tuple):
        return [readable(table, f"{name}[{n}]") for n, table in enumerate(tables)]
    return [] if tables is None else [readable(tables, name)]


def labels(table: Table | None, name: str) -> Any:
    """A table of truth or grades. A Series may have any name, and -1 for an unknown."""
    if isinstance(table, pd.Series):
        table = table[table.ne(-1).fillna(False)].rename("grade")
    return readable(table, name)


def settings(config: Settings, **changes: dict[str, Any]) -> Config:
    """``config`` with ``changes`` to its sections, as the commands' flags make them."""
    config = config if isinstance(config, Config) else Config.load(config)
    return config.updated(**{name: each for name, each in changes.items() if each})


def reading(config: Settings, answers: dict[str, Any]) -> Config:
    """``answers`` are settings of ``[votes]``."""
    return settings(config, votes=with_lists(answers))


def warn(notes: Iterable[str]) -> None:
    """What the command would print as warnings."""
    for note in notes:
        warnings.warn(note, stacklevel=3)
