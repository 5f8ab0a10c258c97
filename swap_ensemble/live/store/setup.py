"""What a live campaign depends on besides its votes. The state file remembers it all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.config import Config
from swap_ensemble.inputs.priors import through_objects
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.log import from_parquet, to_parquet
from swap_ensemble.tables.cells import ids_like

NO_IDS = pd.Index([], dtype=np.int64)


@dataclass(frozen=True)
class Setup:
    """``priors`` has ``prob``, and ``golds`` has ``gold`` and ``hard``, each indexed by id."""

    config: Config | None = None
    priors: pd.DataFrame | None = None
    golds: pd.DataFrame | None = None
    banned: Sequence[str] | None = None
    budget: int | None = None


def remember(store: Store, setup: Setup) -> None:
    """Store what ``setup`` gives, and keep the rest. A budget of 0 removes the budget.

    The link to Zooniverse is left out: it is used only in a run whose config asks for it.
    """
    with store.transaction():
        if setup.config is not None:
            settings = setup.config.model_dump(exclude_unset=True, exclude={"live", "zooniverse"})
            store.set_note("config", settings)
        for name, table in (("priors", setup.priors), ("golds", setup.golds)):
            if table is not None:
                store.set_note(name, to_parquet(pa.Table.from_pandas(table)))
        for name, value in (("banned", setup.banned), ("budget", setup.budget)):
            if value is not None:
                store.set_note(name, value)


def recall_config(store: Store) -> Config:
    return Config.parse(store.note("config", {}), source=f"The settings in {store.path}")


def recall(store: Store) -> Setup:
    with store.transaction(write=False):
        priors, golds = (
            from_parquet(data).to_pandas() if (data := store.note(name)) else None
            for name in ("priors", "golds")
        )
        budget = store.note("budget") or None
        return Setup(recall_config(store), priors, golds, store.note("banned", []), budget)


def campaign_inputs(setup: Setup, roles: pa.Table) -> dict[str, Any]:
    """The arguments of ``Campaign``, by Zooniverse subject id. A table of golds beats metadata."""
    subjects = roles.to_pandas().set_index("id")
    golds = subjects[["gold", "hard"]].dropna()
    if setup.golds is not None:
        listed = _by_integer_id(setup.golds).astype(golds.dtypes)
        golds = pd.concat([golds[~golds.index.isin(listed.index)], listed])
    return {
        "config": setup.config,
        "priors": None if setup.priors is None else _subject_priors(setup.priors["prob"], subjects),
        "golds": golds["gold"],
        "hard": golds.index[golds["hard"] == 1],
        "banned": setup.banned or (),
        "budget": setup.budget,
    }


def affects_priors(prior_ids: pd.Index, new: pa.Table) -> bool:
    """Whether knowing the ``new`` subjects could change the waiting list."""
    rows = new.to_pylist()
    ids = [row["object_id"] for row in rows if row["object_id"]]
    ids += [str(row["id"]) for row in rows if row["gold"] is not None]
    named = ids_like(pd.Index(ids, dtype=object), prior_ids).dropna()
    return any(row["pooled"] for row in rows) or any(key in prior_ids for key in named)


def _subject_priors(priors: pd.Series, subjects: pd.DataFrame) -> pd.Series:
    """Once a pool is known, a prior counts only if its subject is in it: no other can be queued."""
    linked = through_objects(priors, subjects["object_id"], subjects.index)
    priors = _by_integer_id(priors) if linked is None else linked
    pool = subjects.index[subjects["pooled"] == 1]
    return priors[priors.index.isin(pool)] if len(pool) else priors


def _by_integer_id(table: Any) -> Any:
    ids = ids_like(table.index, NO_IDS)
    return table[ids.notna()].set_axis(ids.dropna().astype(np.int64))
