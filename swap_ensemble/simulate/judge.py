"""Rank a simulated sky as a campaign lead would, without ever scoring a row that was fitted on."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import expit
from swap_ensemble.config import Config
from swap_ensemble.ensemble import Ensemble, forward_selection
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.sky import Sky


def cross_fit(
    scores: pd.DataFrame, truth: pd.Series, config: Config, *, best_subset: bool = True
) -> pd.Series:
    """Each half's log-odds, from an ensemble fitted on the other half with its full truth.

    With ``best_subset``, Equation 1 keeps what forward selection picks within the fitted half.
    """
    # Lenses are dealt to the halves in turn, so that neither is short of them.
    first = truth.groupby(truth).cumcount().to_numpy() % 2 == 0
    log_odds = np.empty(len(scores))
    for fitted in (first, ~first):
        table, labels = scores[fitted], truth[fitted].to_numpy()
        if best_subset and config.ensemble.method == "product":
            steps = forward_selection(table, labels, config)
            table = table[steps["classifier"][steps["chosen"]]]
        ensemble = Ensemble(config).fit(table, labels)
        log_odds[~fitted] = ensemble.decision_function(scores.loc[~fitted, table.columns])
    return pd.Series(log_odds, index=scores.index, name="log_odds")


def network_priors(sky: Sky, config: Config) -> pd.Series:
    """Each galaxy's probability from the networks alone, fused by the method of ``config``."""
    log_odds = cross_fit(sky.scores, sky.truth, config)
    return pd.Series(expit(log_odds.to_numpy()), index=log_odds.index, name="prob")


def crowd_evidence(subjects: pd.DataFrame) -> pd.Series:
    """The ``evidence`` of each subject that has a vote, from a campaign's table of subjects."""
    return subjects[subjects["n_votes"] > 0].set_index("subject_id")["evidence"]


def final_ranking(sky: Sky, evidence: pd.Series, config: Config) -> Curve:
    """How well the networks and the crowd's ``evidence``, fused by ``config``, rank the sky."""
    scores = sky.scores.assign(crowd=evidence.reindex(sky.scores.index))
    return Curve.of(sky.truth, cross_fit(scores, sky.truth, config))
