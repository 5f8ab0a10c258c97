"""What a live campaign depends on besides its votes. The state file remembers it all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.config import Config
from swap_ensemble.io.cells import ids_like
from swap_ensemble.io.store.file import Store
from swap_ensemble.io.store.log import from_parquet, to_parquet
from swap_ensemble.io.store.subjects import Subject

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


def campaign_inputs(setup: Setup, subjects: Sequence[Subject]) -> dict[str, Any]:
    """The arguments of ``Campaign``, by Zooniverse subject id. A table of golds beats metadata."""
    golds = {each.id: (each.gold, each.hard) for each in subjects if each.gold is not None}
    if setup.golds is not None:
        table = _by_integer_id(setup.golds)
        golds |= zip(table.index, zip(table["gold"], table["hard"], strict=True), strict=True)
    return {
        "config": setup.config,
        "priors": None if setup.priors is None else _subject_priors(setup.priors["prob"], subjects),
        "golds": pd.Series({key: gold for key, (gold, _) in golds.items()}, dtype=np.int64),
        "hard": [key for key, (_, hard) in golds.items() if hard],
        "banned": setup.banned or (),
        "budget": setup.budget,
    }


def affects_priors(prior_ids: pd.Index, new: Sequence[Subject]) -> bool:
    """Whether knowing the ``new`` subjects could change which subject has which prior."""
    object_ids = [each.object_id for each in new if each.object_id]
    gold_ids = [str(each.id) for each in new if each.gold is not None]
    ids = ids_like(pd.Index(object_ids + gold_ids, dtype=object), prior_ids)
    return any(each.pooled for each in new) or any(key in prior_ids for key in ids.dropna())


def _subject_priors(priors: pd.Series, subjects: Sequence[Subject]) -> pd.Series:
    """Priors by subject id, whether they came by that or by the catalogue's object id.

    Once a pool is known, a prior counts only if its subject is in it: no other can be queued.
    """
    linked = {each.id: each.object_id for each in subjects if each.object_id}
    object_ids = ids_like(pd.Index(list(linked.values()), dtype=object), priors.index)
    rows = priors.index.get_indexer(object_ids)
    by_object = pd.Series(priors.to_numpy()[rows[rows >= 0]], np.fromiter(linked, int)[rows >= 0])
    by_subject = _by_integer_id(priors)
    known = by_subject.index.isin([each.id for each in subjects])
    chosen = by_object.sort_index() if len(by_object) >= max(known.sum(), 1) else by_subject
    pool = [each.id for each in subjects if each.pooled]
    return chosen[chosen.index.isin(pool)] if pool else chosen


def _by_integer_id(table: Any) -> Any:
    ids = ids_like(table.index, NO_IDS)
    return table[ids.notna()].set_axis(ids.dropna().astype(np.int64))
