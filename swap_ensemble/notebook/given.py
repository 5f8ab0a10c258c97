"""A notebook's arguments, as the jobs take them."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.inputs.finished import Scored
from swap_ensemble.tables.frames import hold

Table = Any
"""A DataFrame, a Series, an astropy Table, a path, or a search: see ``is_search``."""
Settings = Config | str | Path | None
"""A ``Config``, a preset's name or a TOML file."""
_LISTS = ("workflow", "yes", "no")


def readable(table: Table | None, name: str) -> Any:
    """``name`` is the argument's, for messages."""
    if table is None or isinstance(table, str | PathLike):
        return None if table is None else Path(table).expanduser()
    return hold(scored(table).subjects.reset_index() if is_search(table) else table, name)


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
    """``answers`` are settings of ``[votes]``. One workflow or answer needs no list around it."""
    lists = {n: [v] for n, v in answers.items() if n in _LISTS and isinstance(v, int | str)}
    return settings(config, votes=answers | lists)


def warn(notes: Iterable[str]) -> None:
    """What the command would print as warnings."""
    for note in notes:
        warnings.warn(note, stacklevel=3)
