import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from swap_ensemble import Campaign
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.campaign.refinement import most_skilled
from swap_ensemble.simulate.experts import Experts

PRIORS = pd.Series(np.linspace(0.12, 0.1, 300))
GRADES = pd.Series(np.where(np.random.default_rng(0).random(300) < 0.11, "A", "X"))


@pytest.fixture(scope="module")
def stage():
    stage = ExpertStage(Campaign(priors=PRIORS), refinement_budget=600)
    stage.observe_refinement(Experts(GRADES, seed=2).look(PRIORS.index.repeat(2)))
    return stage


def test_what_the_refiners_pick_out_goes_first_to_the_experts(stage):
    assert (GRADES[stage.queue(25)["subject_id"]] == "A").mean() > 0.8


def test_their_votes_confirm_nothing_and_do_not_reach_the_campaign(stage):
    funnel = stage.funnel()
    assert (funnel["confirmed"], funnel["looks"], funnel["refinement_votes"]) == (0, 0, 600)
    assert_frame_equal(stage.campaign.subjects(), Campaign(priors=PRIORS).subjects())
    assert stage.refinement_queue().empty


def test_the_doubtful_are_refined_first_and_an_experts_look_ends_that():
    priors = pd.Series({"sure": 0.98, "even": 0.5, "seen": 0.45, "long shot": 0.05, "twice": 0.4})
    stage = ExpertStage(Campaign(priors=priors))
    votes = pd.DataFrame({"subject_id": "twice", "volunteer_id": [1, 2, 2], "grade": "C"})
    stage.observe_refinement(votes)
    stage.observe(votes[:1].assign(subject_id="seen"))
    queue = stage.refinement_queue(9)
    assert queue["subject_id"].tolist() == ["even", "twice", "long shot", "sure"]
    assert queue["n_votes"].tolist() == [0, 2, 0, 0]


def test_the_most_skilled_have_been_tested_and_have_no_flag():
    rows = [("a", 0.5, 30, 30, None), ("lucky", 0.9, 2, 30, None), ("b", 0.7, 10, 10, None)]
    rows += [("liar", 0.8, 30, 30, "contrary"), ("c", 0.1, 30, 30, None)]
    people = pd.DataFrame(rows, columns=["volunteer_id", "skill_bits", "n_sims", "n_duds", "flag"])
    assert most_skilled(people, 2).tolist() == ["b", "a"]
