"""Several workflows of volunteers in one campaign, against the stand-in."""

import csv
import json
import math

import pandas as pd
import pytest

from swap_ensemble.errors import InputError
from swap_ensemble.live.exports import import_exports
from swap_ensemble.live.store.status import count_votes, set_aside
from swap_ensemble.live.store.workflows import followed
from swap_ensemble.rehearsal.standin.project import MOBILE, POOL_SET, QUEUE_SET, WEB
from tests.live.helpers import MARK, PLAIN, READING, SETS, WRITING, posted, reported, run, shows

BOTH = (WEB, MOBILE)
YES, NO = 0, 1  # the answers of a swipe
OWN_QUEUE, OWN_POOL = 40, 41
OWN_SETS = {"zooniverse": {"workflows": {"21": {"queue_set": OWN_QUEUE, "pool_set": OWN_POOL}}}}


def swipe(project, subject, user, answer):
    return project.classify(subject, answer, user=user, session="app", workflow=MOBILE)


def test_each_workflow_has_its_own_task_and_a_volunteer_is_one_person(live, project):
    live.start(PLAIN, READING, workflows=BOTH).train(1, 2)  # On the web.
    project.classify(501, MARK, user=1, session="tab")
    swipe(project, 501, 2, YES)
    swipe(project, 501, 1, NO)  # A repeat view.
    run(live, project)
    assert live.subjects().loc[501, ["n_votes", "log_odds"]].tolist() == pytest.approx(
        [2, math.log(25)]
    )


def test_without_the_api_a_workflow_is_read_by_its_own_settings(live, project):
    own = {"votes": {"workflows": {"21": {"labels": ["Lens", "Nothing"], "yes": ["Lens"]}}}}
    live.start(PLAIN).post(posted(100, value=MARK), swipe(project, 501, 2, YES))
    assert set_aside(live.store) == {"it belongs to workflow 21": 1}
    assert live.start(PLAIN, own, workflows=BOTH).subjects().loc[501, "n_yes"] == 2


def test_every_workflow_is_steered(live, project):
    live.start(PLAIN, WRITING, SETS, workflows=BOTH, budget=19).train(1, 2)
    live.vote(501, 1, 2, metadata=shows(0))
    run(live, project)
    for workflow in map(project.workflows.get, BOTH):
        assert workflow.retired == {501: "nothing_here"}
        assert workflow.resource["configuration"]["training_set_ids"] == [31]
    swipe(project, 502, 3, NO)
    run(live, project)
    assert not any(project.workflows[each].resource["active"] for each in BOTH)
    run(live.start(PLAIN, WRITING, SETS, workflows=(), banned=["2"], budget=50), project)
    for workflow in map(project.workflows.get, BOTH):
        assert (workflow.retired, workflow.resource["active"]) == ({}, True)


def test_a_retirement_is_confirmed_only_when_every_workflow_shows_it(live, site, project):
    live.start(PLAIN, WRITING, workflows=BOTH).train(1, 2)
    live.vote(501, 1, 2)
    site.fault = lambda call: "outage" if "/21" in call else None
    run(live, project)
    assert (live.decisions()[0][-1], [*project.web.retired]) == ("sent", [501])
    assert "setting up the workflow (workflow 21)" in reported(live)
    site.fault = lambda call: None
    run(live, project)
    assert (live.decisions()[0][-1], [*project.workflows[MOBILE].retired]) == ("confirmed", [501])


@pytest.mark.parametrize("banned", [[], ["2"]])
def test_a_workflow_that_joins_later_is_brought_up_to_date(live, project, banned):
    live.start(PLAIN, WRITING).train(1, 2)
    live.vote(501, 1, 2)
    swipe(project, 502, 3, YES)
    project.classify(502, MARK, user=4, session="tab")
    run(live, project)
    run(live.start(PLAIN, WRITING, workflows=BOTH, banned=banned), project, rounds=6)
    assert live.subjects().loc[502, "n_yes"] == 2
    assert [[*project.workflows[each].retired] for each in BOTH] == [[] if banned else [501]] * 2


def test_a_workflow_with_subjects_of_its_own_has_the_same_objects_queued(live, project):
    mobile = [project.add_subject(shows(-number), OWN_POOL) for number in range(6)]
    project.workflows[MOBILE].resource["links"]["subject_sets"] = ["31", str(OWN_QUEUE)]
    priors = pd.DataFrame({"prob": [0.6, 0.5, 0.4, 0.3, 0.2, 0.15]}, range(0, -6, -1))
    two = {"queue": {"size": 2, "min_size": 1, "random_share": 0.0}}
    run(live.start(PLAIN, WRITING, SETS, OWN_SETS, two, workflows=BOTH, priors=priors), project)
    assert (project.sets[QUEUE_SET], project.sets[OWN_QUEUE]) == ({501, 502}, {*mobile[:2]})

    live.train(1, 2)
    live.post(project.classify(501, [], user=1, session="s"), swipe(project, mobile[0], 2, NO))
    run(live, project)
    assert (project.sets[QUEUE_SET], project.sets[OWN_QUEUE]) == ({501, 502, 503}, {*mobile[:3]})
    assert mobile[0] in project.workflows[MOBILE].retired
    assert (len(project.sets[POOL_SET]), live.store.note("removed_by_hand")) == (6, None)
    assert project.workflows[MOBILE].resource["configuration"]["subject_set_chances"].keys() == {
        "31",
        str(OWN_QUEUE),
    }


def test_each_workflow_keeps_its_own_problems(live, project):
    project.workflows[MOBILE].resource["prioritized"] = True
    project.classify(501, [], user=1, session="s")
    run(live.start(READING, workflows=BOTH), project)
    assert "Workflow 21: Subjects are shown in a fixed order" in reported(live)
    assert "Workflow 20: Subjects" not in reported(live)
    assert "shows this login none" not in reported(live)  # Workflow 21 has no classification yet.


def test_a_workflow_can_leave_only_while_none_of_its_votes_count(live, project):
    live.start(READING, workflows=(WEB, 12)).start(READING, workflows=BOTH)
    swipe(project, 501, 1, YES)
    run(live, project)
    with pytest.raises(InputError, match="lose the classifications of 21"):
        live.start(workflows=[WEB])
    with pytest.raises(InputError, match="Give each one role"):
        live.start(workflows=BOTH, experts=MOBILE)
    assert followed(live.start({"votes": {"workflow": WEB}}, workflows=()).store).crowd == [*BOTH]


def test_an_extract_is_not_guessed_to_be_of_the_first_workflow(live):
    extract = {"classification_id": 1, "subject_id": 501, "user_id": 7, "data": {"0": 1}}
    live.start({"votes": {"yes": ["0"]}}, workflows=BOTH)
    live.service.intake.receive([json.dumps(extract).encode()], "sqs")
    assert count_votes(live.store) == 0


@pytest.mark.parametrize("exported", [BOTH, BOTH[:1]])
def test_an_export_gives_each_vote_its_workflow(live, tmp_path, exported):
    tasks = {WEB: {"task": "T0", "value": MARK}, MOBILE: {"task": "T1", "value": "Yes"}}
    rows = [
        {"classification_id": each, "user_name": f"v{each}", "user_id": each, "workflow_id": each}
        | {"workflow_version": "1.1", "created_at": "2025-03-04 09:08:07 UTC", "metadata": "{}"}
        | {"annotations": json.dumps([tasks[each]]), "subject_data": "{}", "subject_ids": 501}
        for each in exported
    ]
    with (export := tmp_path / "export.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    import_exports(live.start(workflows=BOTH).store, live.service.config, [export])
    stored = live.store.rows("SELECT workflow_id, vote FROM classifications")
    assert stored == [(each, 1) for each in exported]
