"""What other retirement rules would have made of votes that were really cast."""

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Bools
from swap_ensemble.campaign import Campaign
from swap_ensemble.simulate.platform import POLLS_PER_LAG


def needed_votes(campaign: Campaign, votes: pd.DataFrame, *, lag: int = 500) -> Bools:
    """Feed ``campaign`` the votes that its rules would have asked for, and say which those are.

    A vote is dropped if its subject stood retired ``lag`` votes earlier in the record. Nothing is
    added: a subject that the rules would have kept for longer has only the votes that it got.
    """
    codes, subject_ids = pd.factorize(votes["subject_id"])
    names = pd.Index(map(str, subject_ids))  # A campaign takes 7 and "7" to be one subject.
    retired, needed = np.zeros(len(subject_ids), bool), np.zeros(len(votes), bool)
    step = -(-lag // POLLS_PER_LAG)
    decisions: list[pd.DataFrame] = []
    for start in range(0, len(votes), step):
        if len(decisions) > POLLS_PER_LAG:
            due = decisions.pop(0).drop_duplicates("subject_id", keep="last")
            retired[names.get_indexer(due["subject_id"].astype(str))] = due["action"] == "retire"
        rows = slice(start, start + step)
        needed[rows] = ~retired[codes[rows]]
        decisions.append(pd.DataFrame(campaign.observe(votes.iloc[rows][needed[rows]])))
    return needed
