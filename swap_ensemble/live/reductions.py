"""Posting scores to Caesar."""

import pandas as pd

from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.live.review import Plan
from swap_ensemble.live.store.file import Store
from swap_ensemble.zooniverse.api import Zooniverse

BATCH = 1000
NOTABLE_CHANGE = 0.01


class Reductions:
    """Goes round the subjects by id, so that those which Caesar refuses hold up no others."""

    def __init__(self, store: Store, api: Zooniverse, config: ZooniverseConfig) -> None:
        self._store, self._api, self._config = store, api, config
        self._after = 0

    def post(self, plan: Plan | None) -> None:
        """Post some of the scores that have changed, and note how many are left."""
        if plan is None or (reducer := self._config.caesar_reducer) is None:
            return
        posted = pd.Series(dict(self._store.rows("SELECT * FROM reductions")), dtype=float)
        change = (plan.scores["log_odds"] - posted.reindex(plan.scores.index)).abs()
        due = plan.scores[~(change < NOTABLE_CHANGE)].sort_index()
        turn = due[due.index > self._after].head(BATCH if self._config.write else 0)
        self._after = turn.index[-1] if len(turn) == BATCH else 0
        accepted = []
        try:
            for subject_id, data in turn.to_dict("index").items():
                if self._api.post_reduction(reducer, subject_id, data):
                    accepted.append((subject_id, data["log_odds"]))
        finally:
            self._store.write("REPLACE INTO reductions VALUES (?, ?)", accepted)
            self._store.set_note("reductions", len(due) - len(accepted))
