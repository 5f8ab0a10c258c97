"""The selection function: the share of sims recovered, against each of their properties."""

import numpy as np
import pandas as pd

from swap_ensemble.ensemble.counts import LEVEL
from swap_ensemble.errors import InputError

SIMS_PER_BIN = 25  # derived: a 90% band is then at most 0.16 either way
MOST_BINS = 10
MOST_KINDS = 20
NOT_GIVEN = "(not given)"


def voted_sims(subjects: pd.DataFrame, cut: float | None = None) -> pd.DataFrame:
    """A campaign's sims that have votes, each ``recovered`` if its score reaches ``cut``.

    A likely lens is shown until it is settled and a sim is not, so by default no bar is set that
    only many votes could reach: it is enough that the votes favour a lens.
    """
    sims = subjects[(subjects["gold"] == 1) & (subjects["n_votes"] > 0)]
    if sims.empty:
        raise InputError("No sim has a vote, so there is no selection function. Drop --sims.")
    return sims.assign(recovered=sims["evidence"] > 0 if cut is None else sims["score"] >= cut)


def selection_function(sims: pd.DataFrame, properties: pd.DataFrame) -> pd.DataFrame:
    """A row for each bin of each column of ``properties``, which is indexed as ``sims`` is.

    ``sims`` has ``recovered`` (true or false), ``n_votes`` and ``n_yes``. Numbers are put in bins
    of about equal counts, and words each have their own. The band is Wilson's 90% interval.
    """
    from astropy.stats import binom_conf_interval

    tables = [_binned(sims, properties[name].reindex(sims.index)) for name in properties]
    table = pd.concat(tables, ignore_index=True)
    found, shown = table["n_recovered"].to_numpy(), table["n_sims"].to_numpy()
    low, high = binom_conf_interval(found, shown, LEVEL, "wilson")
    n_votes, n_yes = table.pop("n_votes"), table.pop("n_yes")
    return table.assign(
        share=found / shown,
        share_low=low,
        share_high=high,
        votes_per_sim=n_votes / shown,
        yes_share=n_yes / n_votes,
    )


def _binned(sims: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    is_number = pd.api.types.is_any_real_numeric_dtype(values)
    if is_number:
        values = values.astype(float)
        values = values[np.isfinite(values)]
    if not values.count():
        raise InputError(f"No sim with votes has a value of {values.name}. Leave it out.")
    if is_number:
        n_bins = np.clip(values.size // SIMS_PER_BIN, 2, MOST_BINS)
        few = values.nunique() <= n_bins
        bins = values if few else (values.rank(method="min") - 1) * n_bins // values.size
    else:
        bins = values.astype("string").fillna(NOT_GIVEN)
        if bins.nunique() > MOST_KINDS:
            raise InputError(
                f"{values.name} holds {bins.nunique():,} different words, such as "
                f"{str(values.dropna().iloc[0])[:40]!r}. Give numbers, or up to {MOST_KINDS} kinds."
            )
    rows = sims.loc[values.index].assign(value=values if is_number else np.nan)
    table = rows.groupby(bins).agg(
        low=("value", "min"),
        median=("value", "median"),
        high=("value", "max"),
        n_sims=("recovered", "size"),
        n_recovered=("recovered", "sum"),
        n_votes=("n_votes", "sum"),
        n_yes=("n_yes", "sum"),
    )
    table.insert(0, "kind", pd.array([None] * len(table) if is_number else table.index, "string"))
    table.insert(0, "property", values.name)
    return table
