"""What other retirement rules would have made of votes that were really cast."""

from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools
from swap_ensemble.campaign import Campaign
from swap_ensemble.campaign.inputs import VOTE_COLUMNS
from swap_ensemble.ids import Labels, factorized
from swap_ensemble.simulate.platform import POLLS_PER_LAG


def needed_votes(campaign: Campaign, votes: pd.DataFrame, *, lag: int = 500) -> Bools:
    """Feed ``campaign`` the votes that its rules would have asked for, and say which those are.

    A vote is dropped if its subject stood retired ``lag`` votes earlier in the record. Nothing is
    added: a subject that the rules would have kept for longer has only the votes that it got.
    """
    codes, subject_ids = factorized(votes["subject_id"])
    subjects = Labels(subject_ids)
    columns = {name: np.asarray(votes[name]) for name in VOTE_COLUMNS}
    retired, needed = np.zeros(len(subject_ids), bool), np.zeros(len(votes), bool)
    step = -(-lag // POLLS_PER_LAG)
    decisions: list[dict[str, Any]] = []
    for start in range(0, len(votes), step):
        if len(decisions) > POLLS_PER_LAG:
            due = decisions.pop(0)
            retired[subjects.find(due["subject_id"])] = due["action"] == "retire"  # The last wins.
        rows = start + np.flatnonzero(~retired[codes[start : start + step]])
        needed[rows] = True
        batch = {name: column[rows] for name, column in columns.items()}
        decisions.append(campaign.observe(pd.DataFrame(batch, copy=False)))
    return needed
