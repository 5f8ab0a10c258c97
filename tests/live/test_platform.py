"""Polling, decisions and steering, against the stand-in."""

import random

import pandas as pd
import pytest

from swap_ensemble.live.diagnosis import problems
from swap_ensemble.live.opening import connect
from swap_ensemble.live.polling import Poller
from swap_ensemble.live.store.status import count_votes, unsent
from swap_ensemble.rehearsal.standin.designator import Designator
from swap_ensemble.rehearsal.standin.project import CANDIDATE_SET, POOL_SET, QUEUE_SET, TRAINING_SET
from tests.live.helpers import MARK, PLAIN, READING, SETS, SIM, WRITING, reported, run

SMALL_QUEUE = {"queue": {"size": 3, "min_size": 1, "random_share": 0.0}}


def rejected(live, subject=501):
    live.train(1, 2)
    return live.vote(subject, 1, 2, metadata={"#object_id": str(501 - subject)})


def test_polling_pages_through_everything_and_fetches_golds(live, project):
    gold = project.add_subject(SIM)
    for user in range(1, 451):
        project.classify(gold, MARK, user=user, session="s")
    live.start(READING).step("poll")
    assert live.subjects().loc[gold, ["n_yes", "gold"]].tolist() == [450, 1]


def test_polling_fills_the_gaps_that_caesar_leaves(live, project):
    made = [project.classify(501, [], user=user, session="s") for user in (1, 2, 3)]
    live.start(READING).post(made[2], made[0])
    live.step("poll")
    assert live.store.rows("SELECT id, route FROM classifications ORDER BY id") == [
        (1, "caesar"),
        (2, "poll"),
        (3, "caesar"),
    ]


@pytest.mark.parametrize("restart", [False, True])
def test_a_lower_id_that_commits_late_is_found(live, project, restart):
    now = [0]

    def poller():
        api = connect(live.start(READING).service.config)
        return Poller(live.store, live.service.intake, api, overlap=300, clock=lambda: now[0])

    project.classify(501, [], user=1, session="s", late=True)
    project.classify(501, [], user=2, session="s")
    (polling := poller()).poll()
    assert count_votes(live.store) == 1
    project.settle()
    now[0] = 300
    (poller() if restart else polling).poll()
    assert count_votes(live.store) == 2


def test_each_index_is_read_by_the_labels_of_its_own_version(live, project):
    def ask(version, *labels):
        answers = [{"label": label} for label in labels]
        project.web.resource.update(version=version, tasks={"T0": {"answers": answers}})
        return project.classify(501, 0, user=None, session=version)

    live.start(READING).post(ask("1.1", "Yes", "No"))
    live.step("steer")
    live.post(ask("2.1", "No", "Yes"))
    assert count_votes(live.store) == 1
    live.step("steer")
    assert live.store.rows("SELECT vote FROM classifications") == [(1,), (0,)]


def test_a_retirement_is_stored_with_its_vote_and_confirmed_only_when_seen(live, project):
    cause = rejected(live.start(PLAIN, WRITING))
    live.step("score", "retire", "confirm")
    assert live.decisions() == [(501, "retire", cause, "sent")]
    run(live, project)
    assert live.decisions() == [(501, "retire", cause, "confirmed")]
    assert project.web.retired == {501: "nothing_here"}


def test_a_decision_that_a_crash_kept_from_the_store_is_made_at_the_restart(live):
    cause = rejected(live.start(PLAIN))
    assert live.decisions() == []
    assert live.start().start().decisions() == [(501, "retire", cause, "due")]


def test_a_retirement_outlasts_an_outage_a_restart_and_a_dropped_job(live, site, project):
    rejected(live.start(PLAIN, WRITING))
    site.fault = lambda call: "outage"
    run(live, project)
    assert "503" in live.service.errors()["confirm"]
    site.fault = lambda call: None
    live.start(PLAIN, WRITING).step("confirm", "confirm")
    assert project.jobs
    project.jobs.clear()
    run(live, project)
    assert (project.web.retired, live.service.errors()) == ({501: "nothing_here"}, {})


def test_a_ban_brings_a_subject_back_even_if_its_retirement_is_still_on_the_way(live, project):
    rejected(live.start(PLAIN, WRITING))
    live.step("score", "retire")
    live.start(PLAIN, WRITING, banned=["2"]).step("retire")
    assert [state for *_, state in live.decisions()] == ["sent", "due"]
    run(live, project)
    assert project.web.retired == {}
    assert [state for *_, state in live.decisions()] == ["confirmed", "confirmed"]


def test_a_decision_overturned_before_it_is_sent_is_never_sent(live, site, project):
    rejected(live.start(PLAIN))
    live.step("score")
    run(live.start(PLAIN, WRITING, banned=["2"]), project)
    assert [state for *_, state in live.decisions()] == ["cancelled", "cancelled"]
    assert not any("retire" in call for call in site.calls)


def test_without_permission_nothing_is_written_and_status_says_what_would_be(live, site, project):
    project.sets[QUEUE_SET].add(501)
    project.web.resource["retirement"] = {}
    rejected(live.start(PLAIN, READING, SETS, SMALL_QUEUE))
    run(live, project)
    assert {call for call in site.calls if not call.startswith("GET")} == {"POST /oauth/token"}
    status = live.service.status()
    assert unsent(status)[:2] == [
        "retire 1 subject",
        "add 3 subjects to the queue set",
    ]
    assert "never_retire" in reported(live)


def test_the_set_follows_the_queue_in_the_order_of_the_priors(live, project):
    priors = pd.DataFrame(
        {"prob": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9]}, [0, -1, -2, -3, -4, -5, -9]
    )
    run(live.start(PLAIN, WRITING, SETS, SMALL_QUEUE, priors=priors), project)
    assert project.sets[QUEUE_SET] == {504, 505, 506}  # Object -9 was never uploaded.
    rejected(live, 506)
    run(live, project)
    assert project.sets[QUEUE_SET] == {503, 504, 505, 506}
    assert project.web.completeness() == 1 / 4


def test_an_existing_set_loses_no_gold_and_its_surplus_waits_in_the_pool(live, project):
    project.sets[QUEUE_SET], project.sets[POOL_SET] = project.sets[POOL_SET], set()
    gold = project.add_subject(SIM, QUEUE_SET)
    run(live.start(WRITING, SETS, SMALL_QUEUE), project)
    assert project.sets[QUEUE_SET] == {501, 502, 503, gold}
    assert project.sets[POOL_SET] >= {504, 505, 506}


def test_a_queued_subject_that_a_program_retired_comes_back_and_a_flagged_one_stays(live, project):
    live.start(PLAIN, WRITING, SETS).train(1)
    for subject in (501, 502):
        live.vote(subject, 1, yes=True)
    project.web.retired |= {501: "classification_count", 502: "flagged"}
    run(live, project)
    run(live.start(PLAIN, WRITING, SETS), project)
    assert project.web.retired == {502: "flagged"}
    assert [state for *_, state in live.decisions()] == ["confirmed", "confirmed"]


def test_the_schedule_is_sent_once(live, site, project):
    training = {"training": {"chances": [0.5, 0.1], "stage_length": 2}}
    run(live.start(WRITING, SETS, training), project)
    settings = project.web.resource["configuration"]
    assert settings["training_set_ids"] == [31]
    assert settings["training_chances"][:3] == [0.5, 0.5, 0.1]
    assert settings["training_default_chance"] == 0.1
    assert site.calls.count("PUT /api/workflows/20") == 1


def test_candidates_are_passed_on_and_golds_are_not(live, project):
    live.start(PLAIN, WRITING, {"zooniverse": {"candidate_set": 33}}).train(1, 2, 3)
    live.vote(502, 1, yes=True)
    cause = live.vote(501, 1, 2, yes=True)  # Odds of 25, and so a score above 0.95.
    run(live, project)
    assert project.sets[CANDIDATE_SET] == {501}
    assert live.decisions() == [(501, "promote", cause, "confirmed")]


def test_a_candidate_set_that_fails_holds_up_no_retirement(live, site, project):
    site.fault = lambda call: "outage" if "subject_sets/33" in call else None
    rejected(live.start(PLAIN, WRITING, {"zooniverse": {"candidate_set": 33}}))
    live.vote(502, 1, 2, yes=True)
    run(live, project)
    assert [state for *_, state in live.decisions()] == ["confirmed", "sent"]


def test_a_score_is_posted_to_caesar_when_it_changes(live, site, project):
    caesar = {"zooniverse": {"caesar_reducer": "swap", "caesar_endpoint": f"{site.address}/caesar"}}
    live.start(PLAIN, WRITING, caesar).train(1)
    live.post(project.classify(501, MARK, user=1, session="s"))
    run(live, project)
    run(live.start(PLAIN, WRITING, caesar), project)
    assert project.reductions[501]["score"] == pytest.approx(5 / 6)
    assert sum("reductions" in call for call in site.calls) == 1


def test_a_restart_without_a_config_keeps_the_method_and_calls_nothing(live, site, project):
    live.start(PLAIN, WRITING)
    run(live.start(), project)
    assert (live.service.config.crowd.model, site.calls) == ("online", [])


def test_a_reducer_that_caesar_lacks_is_reported(live, site, project):
    caesar = {"zooniverse": {"caesar_reducer": "oops", "caesar_endpoint": f"{site.address}/caesar"}}
    live.start(PLAIN, WRITING, caesar).post(project.classify(501, MARK, user=1, session="s"))
    run(live, project)
    assert "placeholder reducer with the key oops" in reported(live)


def test_anonymous_volunteers_get_the_share_of_golds_that_newcomers_do(live, project):
    golds = {project.add_subject(SIM, TRAINING_SET) for _ in range(300)}
    for _ in range(30):
        project.add_subject({}, POOL_SET)
    run(live.start(WRITING, SETS, {"training": {"chances": [0.2]}}), project)
    designator = Designator(project.web, random.Random(0))
    shown = [subject for _ in range(200) for subject in designator.select(None)]
    assert sum(each in golds for each in shown) / len(shown) == pytest.approx(0.2, abs=0.03)


def test_a_spent_budget_closes_the_workflow_and_a_larger_one_opens_it(live, project):
    run(live.start(WRITING, SETS, budget=2), project)
    live.vote(501, 1, 2)
    run(live, project)
    assert not project.web.resource["active"]
    assert "The budget is spent" in reported(live)
    run(live.start(WRITING, SETS, budget=100), project)
    assert project.web.resource["active"]


def test_a_workflow_that_a_person_closed_is_reported_and_left_closed(live, project):
    project.web.resource["active"] = False
    run(live.start(WRITING, SETS), project)
    assert not project.web.resource["active"]
    assert "inactive" in reported(live)


def test_the_workflow_closes_when_every_subject_has_retired(live, project):
    run(live.start(PLAIN, WRITING, SETS, {"live": {"review_seconds": 1e-9}}), project)
    assert project.web.resource["active"]
    for subject in range(501, 507):
        rejected(live, subject)
    run(live, project)
    assert (project.web.resource["active"], project.web.completeness()) == (False, 1)


def test_a_failed_page_is_asked_for_again_and_the_queue_does_not_wait(live, site, project):
    for _ in range(600):
        project.add_subject({}, POOL_SET)
    pages = iter([None, None])
    site.fault = lambda call: next(pages, "outage") if call == "GET /api/subjects" else None
    live.start(WRITING, SETS, SMALL_QUEUE).step("pool", "review", "queue")
    assert len(project.sets[QUEUE_SET]) == 3
    site.fault, site.calls = lambda call: None, []
    live.step("pool")
    assert site.calls == ["GET /api/subjects"] * 3  # Pages 3 and 4, and the empty one.
    assert live.store.value("SELECT sum(pooled) FROM subjects") == 606


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("subject_set", [QUEUE_SET, POOL_SET])
def test_a_subject_removed_by_hand_stays_out_until_put_back(live, project, subject_set, restart):
    settings = WRITING, SETS, {"queue": {"size": 10, "random_share": 0.0}}
    run(live.start(*settings), project)
    project.sets[subject_set].remove(502)
    run(live.start(*settings) if restart else live, project)
    run(live.start(*settings), project)
    assert project.sets[QUEUE_SET] == {501, 503, 504, 505, 506}
    assert live.service.status()["review"]["queue"] == 5
    project.sets[subject_set].add(502)
    run(live, project)
    assert 502 in project.sets[QUEUE_SET]


def test_a_removal_by_hand_is_noticed_even_as_the_subject_leaves_the_queue(live, project):
    run(live.start(WRITING, SETS), project)
    project.sets[QUEUE_SET] = {501, 502, 503}
    live.start(WRITING, SETS, {"queue": {"size": 1, "min_size": 1}}).step("review", "queue")
    run(live.start(WRITING, SETS), project)
    assert project.sets[QUEUE_SET] == {501, 502, 503}


def test_a_restored_backup_takes_no_later_trimming_for_a_removal_by_hand(live, project, tmp_path):
    run(live.start(WRITING, SETS), project)
    live.store.copy_to(copy := tmp_path / "backup.db")
    run(live.start(WRITING, SETS, SMALL_QUEUE), project)
    assert len(project.sets[QUEUE_SET]) == 3
    live.path = copy
    run(live.start(WRITING, SETS), project)
    assert len(project.sets[QUEUE_SET]) == 6


def test_subjects_that_join_the_pool_later_are_queued_without_a_prior(live, project):
    priors = pd.DataFrame({"prob": 0.1}, [0, -1, -2, -3, -4, -5])
    run(live.start(WRITING, SETS, priors=priors), project)
    later = project.add_subject({"#object_id": "77"}, POOL_SET)
    run(live, project)
    assert later in project.sets[QUEUE_SET]


@pytest.mark.parametrize("seed", range(3))
def test_no_run_of_failures_is_taken_for_a_removal_by_hand(live, site, project, seed):
    rng = random.Random(seed)
    faults = [None, "outage", "lost reply"]
    site.fault = lambda call: rng.choices(faults, [1, 1, 2])[0] if "links" in call else None
    for _ in range(8):
        priors = pd.DataFrame({"prob": [rng.uniform(0.2, 0.8) for _ in range(6)]}, range(0, -6, -1))
        live.start(PLAIN, WRITING, SETS, SMALL_QUEUE, priors=priors, confirm=True)
        run(live, project, rounds=2)
    site.fault = lambda call: None
    run(live, project)
    assert project.sets[QUEUE_SET] == {501 - each for each in priors["prob"].nlargest(3).index}
    assert live.store.note("removed_by_hand") is None


def test_a_login_that_may_not_read_classifications_is_reported(live, project):
    project.role = "tester"
    run(live.start(READING), project)
    assert "owner or collaborator" not in reported(live)
    project.classify(501, [], user=1, session="s")
    run(live, project)
    assert any(
        each.blocks_votes and "tester" in each.remedy for each in problems(live.service.status())
    )
    project.role = "collaborator"
    run(live, project)
    assert "owner or collaborator" not in reported(live)


def test_an_empty_training_set_is_reported_until_it_is_filled(live, project):
    run(live.start(READING, SETS), project)
    assert "Training set 31 is empty" in reported(live)
    project.add_subject(SIM, TRAINING_SET)
    run(live, project)
    assert "is empty" not in reported(live)
