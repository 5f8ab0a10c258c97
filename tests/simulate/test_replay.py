import numpy as np
import pandas as pd
import pytest

from swap_ensemble import Campaign, Config
from swap_ensemble.simulate.replay import needed_votes

THREE_VOTES = Config.load("euclid-q1").updated(retirement={"min_votes": 1, "max_votes": 3})


def in_turn(subject_ids, votes_each):
    """Each volunteer says no to every subject, one volunteer after another."""
    pairs = [(subject, volunteer) for volunteer in range(votes_each) for subject in subject_ids]
    return pd.DataFrame(pairs, columns=["subject_id", "volunteer_id"]).assign(vote=0)


@pytest.mark.parametrize("subject_ids", [[1, 2], ["a", "b"], ["7", "b"]])
def test_votes_are_dropped_from_one_lag_after_retirement(subject_ids):
    campaign = Campaign(THREE_VOTES)
    needed = needed_votes(campaign, in_turn(subject_ids, 10), lag=4)
    # Both subjects retire within the first six votes, and four more arrive before that acts.
    assert np.flatnonzero(needed).tolist() == list(range(10))
    assert campaign.subjects()["n_votes"].tolist() == [5, 5]


def test_rules_that_retire_nothing_need_every_vote():
    assert needed_votes(Campaign(Config.load("marshall-2016")), in_turn([1, 2], 50), lag=4).all()
