"""Polling, decisions and steering, against the stand-in."""

import pandas as pd
import pytest

from swap_ensemble.live.opening import connect
from swap_ensemble.live.polling import Poller
from swap_ensemble.live.store.status import count_votes, unsent, warnings
from swap_ensemble.rehearsal.standin.project import CANDIDATE_SET, POOL_SET, QUEUE_SET
from tests.live.helpers import MARK, PLAIN, SIM

READING = {"zooniverse": {"project": 10, "poll_seconds": 1e-9}}
WRITING = {"zooniverse": {**READING["zooniverse"], "write": True}}
SETS = {"zooniverse": {"queue_set": 30, "training_sets": [31], "pool_set": 32}}
SMALL_QUEUE = {"queue": {"size": 3, "min_size": 1, "random_share": 0.0}}


@pytest.fixture
def project(site):
    for number in range(6):
        site.project.add_subject({"#object_id": str(-number)}, POOL_SET)
    return site.project


def run(live, project, rounds=4):
    for _ in range(rounds):
        live.step()
        project.settle()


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
        project.workflow.update(version=version, tasks={"T0": {"answers": answers}})
        return project.classify(501, 0, user=None, session=version)

    live.start(READING).post(ask("1.1", "Yes", "No"))
    live.step("steer")
    live.post(ask("2.1", "No", "Yes"))
    assert count_votes(live.store) == 1
    live.step("steer")
    assert live.store.rows("SELECT vote FROM classifications") == [(1,), (0,)]


def test_a_retirement_is_stored_with_its_vote_and_confirmed_only_when_seen(live, project):
    cause = rejected(live.start(PLAIN, WRITING))
    live.step("score", "retire", "retire")
    assert live.decisions() == [(501, "retire", cause, "sent")]
    run(live, project)
    assert live.decisions() == [(501, "retire", cause, "confirmed")]
    assert project.retired == {501: "nothing_here"}


def test_a_decision_that_a_crash_kept_from_the_store_is_made_at_the_restart(live):
    cause = rejected(live.start(PLAIN))
    assert live.decisions() == []
    assert live.start().start().decisions() == [(501, "retire", cause, "due")]


def test_a_retirement_outlasts_an_outage_a_restart_and_a_dropped_job(live, site, project):
    rejected(live.start(PLAIN, WRITING))
    site.fault = lambda call: "outage"
    run(live, project)
    assert "503" in live.service.errors()["retire"]
    site.fault = lambda call: None
    live.start(PLAIN, WRITING).step("retire", "retire")
    assert project.jobs
    project.jobs.clear()
    run(live, project)
    assert (project.retired, live.service.errors()) == ({501: "nothing_here"}, {})


def test_a_ban_brings_a_subject_back_even_if_its_retirement_is_still_on_the_way(live, project):
    rejected(live.start(PLAIN, WRITING))
    live.step("score", "retire")
    live.start(PLAIN, WRITING, banned=["2"]).step("retire")
    assert [state for *_, state in live.decisions()] == ["sent", "due"]
    run(live, project)
    assert project.retired == {}
    assert [state for *_, state in live.decisions()] == ["confirmed", "confirmed"]


def test_a_decision_overturned_before_it_is_sent_is_never_sent(live, site, project):
    rejected(live.start(PLAIN))
    live.step("score")
    run(live.start(PLAIN, WRITING, banned=["2"]), project)
    assert [state for *_, state in live.decisions()] == ["cancelled", "cancelled"]
    assert not any("retire" in call for call in site.calls)


def test_without_permission_nothing_is_written_and_status_says_what_would_be(live, site, project):
    project.sets[QUEUE_SET].add(501)
    project.workflow["retirement"] = {}
    rejected(live.start(PLAIN, READING, SETS, SMALL_QUEUE))
    run(live, project)
    assert {call for call in site.calls if not call.startswith("GET")} == {"POST /oauth/token"}
    status = live.service.status()
    assert unsent(status)[:3] == [
        "retire 1 subjects",
        "add 3 subjects to the queue set",
        "remove 1 subjects from the queue set",
    ]
    assert "never_retire" in warnings(status)[0]


def test_the_set_follows_the_queue_in_the_order_of_the_priors(live, project):
    priors = pd.DataFrame(
        {"prob": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9]}, [0, -1, -2, -3, -4, -5, -9]
    )
    run(live.start(PLAIN, WRITING, SETS, SMALL_QUEUE, priors=priors), project)
    assert project.sets[QUEUE_SET] == {504, 505, 506}  # Object -9 was never uploaded.
    rejected(live, 506)
    run(live, project)
    assert project.sets[QUEUE_SET] == {503, 504, 505}


def test_an_existing_set_loses_no_gold_and_its_surplus_waits_in_the_pool(live, project):
    project.sets[QUEUE_SET], project.sets[POOL_SET] = project.sets[POOL_SET], set()
    gold = project.add_subject(SIM, QUEUE_SET)
    run(live.start(WRITING, SETS, SMALL_QUEUE), project)
    assert project.sets[QUEUE_SET] == {501, 502, 503, gold}
    assert project.sets[POOL_SET] == {504, 505, 506}


def test_a_queued_subject_that_a_program_retired_comes_back_and_a_flagged_one_stays(live, project):
    live.start(PLAIN, WRITING, SETS).train(1)
    for subject in (501, 502):
        live.vote(subject, 1, yes=True)
    project.retired |= {501: "classification_count", 502: "flagged"}
    run(live, project)
    run(live.start(PLAIN, WRITING, SETS), project)
    assert project.retired == {502: "flagged"}
    assert [state for *_, state in live.decisions()] == ["confirmed", "confirmed"]


def test_the_schedule_is_sent_once(live, site, project):
    training = {"training": {"chances": [0.5, 0.1], "stage_length": 2}}
    run(live.start(WRITING, SETS, training), project)
    settings = project.workflow["configuration"]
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
    live.vote(501, 1, yes=True)
    run(live, project)
    run(live.start(PLAIN, WRITING, caesar), project)
    assert project.reductions[501]["score"] == pytest.approx(5 / 6)
    assert sum("reductions" in call for call in site.calls) == 1


def test_a_restart_without_a_config_keeps_the_method_and_calls_nothing(live, site, project):
    live.start(PLAIN, WRITING)
    run(live.start(), project)
    assert (live.service.config.crowd.model, site.calls) == ("online", [])
