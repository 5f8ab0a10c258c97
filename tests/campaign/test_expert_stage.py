import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from swap_ensemble import Campaign, Config
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.campaign.funnel import lately_shown
from swap_ensemble.campaign.survey import Survey
from swap_ensemble.errors import InputError
from swap_ensemble.grading import consensus
from swap_ensemble.simulate.experts import Experts, mean_grades
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial

WORLD = World().updated(
    sky={"galaxies": 5000, "lens_share": 0.01, "mimic_share": 0.04, "golds": 200},
    crowd={"volunteers": 100, "votes": 4000},
    lag=100,
)
LOOKS, REFINEMENT = 300, 200


@pytest.fixture(scope="module")
def trial():
    return Trial.of(WORLD, seed=1)


@pytest.fixture(scope="module")
def played(trial):
    return trial.play_both(Config(), None, 4000, LOOKS, refinement=REFINEMENT)


def looks_of(*rows):
    return pd.DataFrame(rows, columns=["subject_id", "volunteer_id", "grade"])


def test_it_confirms_far_more_than_ten_looks_each_at_the_top_of_the_same_ranking(trial, played):
    stage, run, _ = played
    campaign, _ = trial.play(Config(), None, run.spent)
    top = campaign.subjects().query("gold.isna()").nlargest(LOOKS // 10, "log_odds")["subject_id"]
    grades = mean_grades(Experts(trial.sky.galaxies["grade"], seed=1).look(top.repeat(10)))
    plain, ours = grades.index[grades.isin(["A", "B"])], stage.confirmed()
    assert stage.spent == LOOKS
    assert trial.sky.truth[ours].sum() > 1.3 * trial.sky.truth[plain].sum()
    assert trial.sky.truth[ours].mean() > 0.85


def test_the_published_grades_rest_on_the_experts_votes_and_reach_the_campaign(played):
    stage, _, looks = played
    catalogue = stage.catalogue().subjects.set_index("subject_id")
    alone = consensus(looks[~looks["refinement"]]).subjects.set_index("subject_id")
    assert_frame_equal(catalogue[["grade", "p_lens"]], alone[["grade", "p_lens"]])
    assert set(catalogue.query("confirmed").index) == set(stage.confirmed())

    score = stage.campaign.subjects().set_index("subject_id")["score"]
    handed_over = catalogue.query("n_votes > 1 or grade == 'X'")
    assert score[handed_over.index].round(6).equals(handed_over["confirmed"] * 1.0)


def test_other_batches_and_a_restart_give_the_same_state(trial, played):
    stage, run, looks = played
    sky = trial.sky
    campaign = Campaign(scores=sky.scores, golds=sky.golds["gold"], hard=sky.hard_sims, budget=4000)
    again, heard = ExpertStage(campaign, LOOKS, refinement_budget=REFINEMENT), 0
    for place, sitting in looks.groupby("votes_before"):
        campaign.observe(run.votes[heard:place])
        heard = place
        again.observe_refinement(sitting[sitting["refinement"]])
        theirs = sitting[~sitting["refinement"]]
        for start in range(0, len(theirs), 37):
            again.observe(theirs[start : start + 37])
    assert_frame_equal(campaign.subjects(), stage.campaign.subjects())

    facts, tables = again.state()
    restored = ExpertStage.restored(campaign, json.loads(json.dumps(facts)), tables)
    assert restored.funnel() == stage.funnel()
    assert restored.review() == []


def test_the_funnel_holds_every_galaxy_once_and_counts_the_lenses(trial, played):
    stage, funnel = played[0], played[0].funnel()
    steps = ("waiting", "seen_by_crowd", "candidates", "being_graded", "rejected", "confirmed")
    assert sum(funnel[step] for step in steps) == 5000
    found = trial.sky.truth[stage.confirmed()].sum()
    for name, true in (("confirmed", found), ("missed", 50 - found)):
        low, _, high = funnel[f"expected_lenses_{name}"]
        assert true - 25 < low - 1 <= true <= high + 1 < true + 25
    assert stage.queue(10).empty


def test_random_looks_expose_lenses_that_the_ranking_knows_nothing_of():
    ids = np.arange(3000)
    priors = pd.Series(np.geomspace(0.5, 1e-4, ids.size), ids)
    chance = np.maximum(priors, 0.2 * (ids > 600))
    truth = pd.Series(np.where(np.random.default_rng(1).random(3000) < chance, "A", "X"), ids)

    def error(random_share):
        stage = ExpertStage(Campaign(priors=priors), 300, random_share=random_share)
        experts = Experts(truth, seed=1)
        while len(queue := stage.queue(50)):
            stage.observe(experts.look(queue["subject_id"]))
        missed = (truth.drop(stage.confirmed()) == "A").sum()
        return abs(stage.funnel()["expected_lenses_missed"][1] - missed)

    assert error(0.3) < 0.5 * error(0.0)


def test_the_queue_puts_the_likeliest_first_and_keeps_its_random_share_and_budget():
    priors = pd.Series(np.geomspace(0.9, 1e-3, 500), [f"J{n}" for n in range(500)])
    stage = ExpertStage(Campaign(priors=priors), 40, random_share=0.1)
    queue = stage.queue(100)
    assert queue["reason"].tolist() == ["candidate"] * 36 + ["random"] * 4
    assert queue["subject_id"][:36].tolist() == priors.index[:36].tolist()
    assert queue["subject_id"].is_unique

    stage.observe(looks_of(("J0", "ann", "a"), ("J0", "ann", "X"), ("J1", "ann", "X")))
    assert stage.spent == 2
    assert stage.queue(100).iloc[0].tolist()[:3] == ["J0", "unsettled", 1]
    assert len(stage.queue(100)) == 38


def test_priors_that_are_far_too_low_do_not_keep_the_experts_idle():
    priors = pd.Series(np.geomspace(1e-4, 1e-7, 1000))
    experts = Experts(pd.Series(["A"] * 60 + ["X"] * 940), seed=1)
    stage = ExpertStage(Campaign(priors=priors), 400)
    while len(queue := stage.queue(50)):
        stage.observe(experts.look(queue["subject_id"]))
    assert (stage.confirmed() < 60).sum() > 55


@pytest.mark.parametrize(
    ("looks", "message"),
    [(looks_of((1, 1, "Skip")), "not a grade"), (pd.DataFrame({"subject_id": [1]}), "lack")],
)
def test_bad_looks_are_refused_whole(looks, message):
    stage = ExpertStage(Campaign(priors=pd.Series({1: 0.5})))
    with pytest.raises(InputError, match=message):
        stage.observe(looks)
    assert stage.spent == 0


def test_a_lone_a_gets_a_second_look_however_unlikely_it_was():
    stage = ExpertStage(Campaign(priors=pd.Series({1: 0.5, 2: 0.4, 3: 1e-9})))
    stage.observe(looks_of((3, "ann", "A")))
    assert stage.queue(5)["subject_id"].tolist() == [3, 1, 2]


def test_no_subject_waits_for_more_experts_than_there_are():
    stage = ExpertStage(Campaign(priors=pd.Series({1: 0.5, 2: 0.5})))
    stage.observe(looks_of((1, "ann", "B"), (1, "bo", "C")))
    assert 1 not in stage.queue(5)["subject_id"].tolist()
    stage.observe(looks_of((2, "cy", "X")))
    assert 1 in stage.queue(5)["subject_id"].tolist()


def test_spending_the_budget_hands_the_grades_over():
    stage = ExpertStage(Campaign(priors=pd.Series({1: 0.5, 2: 0.5})), 2)
    (made,) = stage.observe(looks_of((1, "ann", "A"), (1, "bo", "A")))
    assert (made["subject_id"].tolist(), made["reason"].tolist()) == ([1], ["graded"])


def test_the_next_votes_are_foretold_by_the_subjects_first_seen_of_late():
    survey = Survey.of(Campaign(priors=pd.Series([0.4, 0.3, 0.2, 0.1])))
    shown = lately_shown(pd.Series([0] * 799 + [1] + [2, 0, 1, 99] * 50), survey)
    assert shown == pytest.approx([0, 0, (1 / 1000 - 1 / 2000) / (1 / 800 - 1 / 1000), 0, 0])
