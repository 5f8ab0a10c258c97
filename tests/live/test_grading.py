"""The experts' and the refinement workflow, against the stand-in."""

import json
import random
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from swap_ensemble.campaign import Campaign
from swap_ensemble.campaign.experts import ExpertStage
from swap_ensemble.live.dashboard import render_dashboard, render_subject
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.store.log import read_looks
from swap_ensemble.live.store.status import count_votes, set_aside, unsent
from swap_ensemble.rehearsal.standin.designator import Designator
from swap_ensemble.rehearsal.standin.project import (
    CANDIDATE_SET,
    EXPERTS,
    POOL_SET,
    REFINEMENT,
    REFINEMENT_SET,
)
from tests.live.helpers import (
    DUD,
    MARK,
    PLAIN,
    READING,
    SETS,
    SIM,
    WRITING,
    posted,
    reported,
    run,
    shows,
)

GRADING = {"zooniverse": {"candidate_set": CANDIDATE_SET, "refinement_set": REFINEMENT_SET}}
LABELLED = {"votes": {"grade_labels": [*"ABCX"]}}
STAGES = {"experts": EXPERTS, "refinement": REFINEMENT}


def grade(project, subject, letter, *users, workflow=EXPERTS):
    answer = "ABCX".index(letter)
    return [
        project.classify(subject, answer, user=each, session="s", workflow=workflow)
        for each in users
    ]


@pytest.fixture
def started(live, project):
    """Two good volunteers have said yes to subject 501."""

    def start(*settings, **setup):
        live.start(PLAIN, WRITING, SETS, GRADING, *settings, **{"experts": EXPERTS} | setup)
        live.train(1, 2)
        live.vote(501, 1, 2, yes=True, metadata=shows(0))
        run(live, project, rounds=2)
        return live

    return start


def test_a_subject_leaves_the_experts_once_settled_and_returns_on_a_dissent(started, project):
    live = started()
    assert project.sets[CANDIDATE_SET] == {*range(501, 507)}
    grade(project, 501, "A", 91, 92)
    grade(project, 502, "X", 91, 93, 94, 95)
    run(live, project)
    assert project.sets[CANDIDATE_SET] == {*range(503, 507)}
    assert (count_votes(live.store), live.decisions()) == (18, [])
    grade(project, 501, "X", 93, 94)
    run(live, project)
    assert 501 in project.sets[CANDIDATE_SET]


def test_the_experts_set_follows_the_crowds_latest_votes(started, project):
    live = started(looks=10)
    assert project.sets[CANDIDATE_SET] == {501}
    live.train(3, 4, 5)
    live.vote(501, 3, 4, 5)
    live.vote(504, 1, 2, yes=True, metadata=shows(-3))
    live.step("review", "grading 23")
    assert project.sets[CANDIDATE_SET] == {504}


def test_the_budget_of_looks_is_changed_while_it_runs(started, project, cli):
    live = started(looks=20)
    assert len(project.sets[CANDIDATE_SET]) == 2  # A round is a tenth of the budget.
    grade(project, 501, "A", 91, 92)
    run(live, project)
    assert (
        "Experts' queue: 2 before, 0 after"
        in cli("budget", "--looks", 2, "--state", live.path).stdout
    )
    run(live, project)
    assert (project.sets[CANDIDATE_SET], [*project.web.retired]) == (set(), [501])  # It is graded.
    assert re.search("(?s)2 of 2 looks.*501 +graded", cli("status", "--state", live.path).stdout)
    assert "graded a lens, 2 yes of 2" in render_dashboard(live.service)
    assert "<b>graded a lens</b>" in render_subject(live.service, "501")
    cli(
        "undo",
        max(each for (each,) in live.store.rows("SELECT id FROM changes")),
        "--state",
        live.path,
    )
    run(live, project)
    assert (len(project.sets[CANDIDATE_SET]), project.web.retired) == (2, {})
    assert "--looks" in cli("budget", "--state", live.path, code=2).stderr


def test_when_the_looks_end_at_most_one_subject_goes_on_being_shown(started, project):
    live = started(looks=100)
    designator = Designator(project.workflows[EXPERTS], random.Random(0))
    grade(project, 501, "A", 91)
    live.step("poll 23")
    live.start(PLAIN, WRITING, SETS, GRADING, looks=1).step("review", "grading 23")
    assert len(designator.select(92, on_team=True)) <= 1


def test_a_lone_expert_is_not_left_with_only_what_they_have_seen(started, project):
    live = started(looks=20)
    for _ in range(6):
        seen = {look.subject_id for look in read_looks(live.store)}
        grade(project, min(project.sets[CANDIDATE_SET] - seen), "B", 91)
        live.step("poll 23", "review", "grading 23")
    assert len(read_looks(live.store)) == 6


def test_what_people_put_in_the_experts_set_stays_and_what_they_withdraw_goes(started, project):
    own = project.add_subject({}, CANDIDATE_SET)
    live = started()
    project.sets[POOL_SET].remove(501)
    run(live, project)
    assert project.sets[CANDIDATE_SET] == {own, *range(502, 507)}


def test_the_experts_set_outlasts_failures_and_restarts(started, site, project):
    live, rng = started(), random.Random(0)
    faults = [None, "outage", "lost reply"]
    site.fault = lambda call: rng.choice(faults) if "links" in call else None
    for looks in (10, 50, 20, 40, 30):
        live.start(PLAIN, WRITING, SETS, GRADING, looks=looks).step("review", "grading 23")
    site.fault = lambda call: None
    live.step("grading 23")
    assert project.sets[CANDIDATE_SET] == live.service.plan.to_grade[EXPERTS]
    assert len(project.sets[CANDIDATE_SET]) == 3


def test_without_permission_status_says_what_the_experts_would_get(live, site, project):
    run(live.start(PLAIN, READING, SETS, GRADING, experts=EXPERTS), project)
    assert "add 6 subjects to the sets for grading" in unsent(live.service.status())
    assert {call for call in site.calls if not call.startswith("GET")} == {"POST /oauth/token"}


def test_a_look_waits_for_its_labels_and_some_never_count(live, project):
    gold = project.add_subject(SIM)
    looks = [*grade(project, 501, "B", 91, 92, None), *grade(project, gold, "A", 91)]
    live.start(PLAIN, experts=EXPERTS, banned=["92"]).post(*looks)
    assert "votes.grade_labels" in next(iter(set_aside(live.store)))
    run(live.start(PLAIN, READING), project)
    assert [look.grade for look in read_looks(live.store)] == [*"BBA"]
    assert [*set_aside(live.store)] == [
        "it is in the experts' workflow, from someone not logged in"
    ]
    assert live.service.scorer.refresh().stage.spent == 1


def test_an_expert_can_be_banned(started, project, cli):
    live = started()
    grade(project, 501, "A", 91, 92)
    run(live, project, rounds=2)
    cli("ban", 91, "--state", live.path)
    run(live, project, rounds=1)
    assert (live.service.scorer.refresh().stage.spent, "banned" in reported(live)) == (1, False)
    assert 501 in project.sets[CANDIDATE_SET]


def test_a_grading_workflow_that_is_wrongly_set_up_is_reported(live, project):
    experts = project.workflows[EXPERTS].resource
    experts["tasks"]["T0"]["answers"] = [
        {"label": each} for each in ("Sure", "Likely", "Maybe", "No")
    ]
    experts["retirement"] = {}
    run(live.start(READING, experts=EXPERTS), project)
    for remedy in ("never_retire", "votes.grade_labels", "zooniverse.candidate_set"):
        assert remedy in reported(live).partition("Workflow 23")[2]
    grade(project, 501, "C", 91)
    run(live.start(READING, LABELLED), project)
    assert ([look.grade for look in read_looks(live.store)], "grade_labels" in reported(live)) == (
        ["C"],
        False,
    )


def test_refinement_has_its_own_queue_which_an_experts_look_ends(started, project):
    live = started(refinement=REFINEMENT)
    assert 502 in project.sets[REFINEMENT_SET]
    grade(project, 502, "B", 1, None, workflow=REFINEMENT)
    grade(project, 502, "B", 91)
    run(live, project)
    assert 502 not in project.sets[REFINEMENT_SET]
    funnel = live.service.status()["review"]["funnel"]
    assert (funnel["votes"], funnel["refinement_votes"], funnel["looks"]) == (18, 2, 1)


def test_the_most_skilled_are_assigned_the_refinement_workflow_once(started, site, project):
    invite = {"zooniverse": {"invite": 2}}
    live = started(invite, refinement=REFINEMENT)
    users = range(11, 31)  # User 11 misses no sim, and each next pair misses one more.
    for gold in range(20):
        messages = [(9200, MARK * (gold >= (u - 10) // 2), SIM, u) for u in users]
        messages += [(9300, [], DUD, u) for u in users]
        live.post(*(posted(next(live.numbers), s + gold, u, v, m) for s, v, m, u in messages))
    project.user_settings = {user: {} for user in users if user != 11}  # 11 has been deleted.
    run(live, project)
    run(live.start(PLAIN, WRITING, SETS, GRADING, invite), project)
    assigned = {user: each for user, each in project.user_settings.items() if each}
    assert assigned == {12: {"workflow_id": "22"}, 13: {"workflow_id": "22"}}
    assert site.calls.count("POST /api/project_preferences/update_settings") == 3
    assert "workflow assignment" not in reported(live)
    project.experimental_tools = []
    live.step("steer 22")
    assert "workflow assignment" in reported(live)


def mixed_log(seed):
    """Votes, refinement votes and looks in a random order, on 60 subjects with priors."""
    rng = np.random.default_rng(seed)
    priors = pd.Series(rng.uniform(0.05, 0.6, 60), range(501, 561))
    is_lens, rows = rng.random(60) < priors, []
    for workflow in rng.choice([20, REFINEMENT, EXPERTS], 700, p=[0.55, 0.2, 0.25]).tolist():
        subject = int(rng.integers(501, 561))
        high = is_lens[subject] != (rng.random() < 0.15)
        letter = str(rng.choice([*"AB"] if high else [*"CXX"]))
        rows.append((workflow, subject, int(rng.integers(1, 30)), int(high), letter))
    return priors, pd.DataFrame(
        rows, columns=["workflow", "subject_id", "volunteer_id", "vote", "grade"]
    )


def post_rows(live, rows):
    live.post(
        *(
            posted(
                number + 1,
                subject,
                user,
                MARK * vote if workflow == 20 else "ABCX".index(letter),
                workflow_id=workflow,
            )
            for number, workflow, subject, user, vote, letter in rows.itertuples()
        )
    )


def test_the_service_a_restart_and_score_all_equal_a_stage_fed_one_by_one(live, cli, tmp_path):
    priors, rows = mixed_log(0)
    live.start(LABELLED, priors=priors.to_frame("prob"), looks=150, **STAGES)
    stage = ExpertStage(Campaign(live.service.config, priors=priors), 150)
    feed = {
        20: stage.campaign.observe,
        REFINEMENT: stage.observe_refinement,
        EXPERTS: stage.observe,
    }
    for _, run_of_one_kind in rows.groupby((rows["workflow"].diff() != 0).cumsum()):
        feed[run_of_one_kind["workflow"].iloc[0]](run_of_one_kind)
    for start in range(0, len(rows), 97):
        post_rows(live, rows[start : start + 97])
        live.step("review")
    assert min(stage.spent - 50, stage.refinement_spent) > 100  # So each has had its reviews.

    stage.refresh()
    for replay in (live.service.scorer.refresh(), Replay(live.store)):
        replay.stage.refresh()
        assert_frame_equal(replay.subjects(), stage.campaign.subjects())
        assert_frame_equal(replay.stage.catalogue().subjects, stage.catalogue().subjects)
        assert_frame_equal(replay.stage.refinement_queue(), stage.refinement_queue())
    assert live.retired() == {*stage.campaign.retired().index} > set()

    expected = stage.catalogue().subjects.set_index("subject_id")[["grade", "n_votes", "confirmed"]]
    for flags in ((), ("--budget", 5000)):
        cli("score", live.path, "--out", out := tmp_path / f"scores{len(flags)}", *flags)
        graded = pd.read_csv(out / "grades.csv", index_col="subject_id")
        assert graded.loc[expected.index, expected.columns].to_dict() == expected.to_dict()
        assert json.loads((out / "summary.json").read_text())["funnel"]["look_budget"] == 150
    refused = cli("score", live.path, "--out", out, "--experts-workflow", EXPERTS, code=2)
    assert "Drop that flag" in refused.stderr


def test_the_catalogue_names_an_object_by_the_volunteers_subject(live, cli, tmp_path):
    priors = pd.DataFrame({"prob": 0.3}, ["galaxy-1", "galaxy-2"])
    live.start(PLAIN, LABELLED, priors=priors, experts=EXPERTS).train(1)
    live.vote(501, 1, yes=True, metadata=shows("galaxy-1"))
    live.post(*(posted(u, 700, u, 0, shows("galaxy-1"), workflow_id=EXPERTS) for u in (91, 92)))
    cli("score", live.path, "--out", tmp_path / "scores")
    graded = pd.read_csv(tmp_path / "scores/grades.csv")
    assert graded[["subject_id", "object_id", "confirmed"]].to_numpy().tolist() == [
        [501, "galaxy-1", True]
    ]


def test_skill_carries_over_from_an_earlier_campaign(live, cli, tmp_path):
    live.start(PLAIN).train(1)
    cli("score", live.path, "--out", tmp_path / "first")
    skills = pd.read_csv(tmp_path / "first/volunteers.csv")
    live.path = tmp_path / "second.db"
    live.start(PLAIN, skills=skills.assign(user_name="Vera")).vote(501, 1, yes=True)
    expected = Campaign(live.service.config, skills=skills)
    expected.observe(pd.DataFrame({"subject_id": [501], "volunteer_id": 1, "vote": 1}))
    assert (
        live.start().subjects().loc[501, "log_odds"] == expected.subjects()["log_odds"].item() > 0
    )
    assert len(live.start(skills=skills).store.rows("SELECT * FROM changes")) == 1
