import pytest

from swap_ensemble.config import Config
from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.zooniverse.checks import state_flaws, workflow_flaws

SETS = {"project": 10, "queue_set": 30, "training_sets": [31], "pool_set": 32}
CONFIG = Config.parse({"zooniverse": SETS, "votes": {"task": "T0"}})


def test_a_well_set_workflow_has_no_flaws():
    assert workflow_flaws(Project().web.resource, CONFIG) == []


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"retirement": {}}, "retires every subject at 15"),
        ({"retirement": {"criteria": "classification_count", "options": {"count": 40}}}, "at 40"),
        ({"prioritized": True}, "fixed order"),
        ({"tasks": {"T1": {}}}, "no task T0"),
        ({"links": {"project": "11", "subject_sets": ["30", "31"]}}, "belongs to project 11"),
        ({"links": {"project": "10", "subject_sets": ["31"]}}, "Nobody is shown subject set 30"),
        ({"links": {"project": "10", "subject_sets": ["30", "31", "32"]}}, "32 is shown beside"),
        ({"grouped": True}, "mixes in no golds"),
        ({"configuration": {"spacewarps_training_sets": [5]}}, "spacewarps_training_sets"),
        ({"configuration": {"gold_standard_sets": [5]}}, "gold_standard_sets"),
        ({"active": False}, "inactive"),
        ({"finished_at": "2025-03-05T10:00:00.000Z"}, "finished"),
    ],
)
def test_each_spoiling_setting_is_named(change, fault):
    workflow = {**Project().web.resource, **change}
    (found,) = workflow_flaws(workflow, CONFIG) + state_flaws(workflow)
    assert fault in found.what


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({}, "no training schedule"),
        ({"training_set_ids": ["31"]}, "holds text"),
        ({"training_set_ids": [31]}, "anonymous"),
        ({"training_set_ids": [31], "subject_set_chances": {"30": 0.8}}, "omits sets [31]"),
    ],
)
def test_a_schedule_that_is_left_to_the_lead_is_checked(settings, fault):
    links = {"project": "10", "subject_sets": ["30", "31"]}
    workflow = {**Project().web.resource, "configuration": settings, "links": links}
    (found,) = workflow_flaws(
        workflow, CONFIG.updated(zooniverse={"training_sets": [], "queue_set": None})
    )
    assert fault in found.what
