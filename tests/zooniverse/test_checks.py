import pytest

from swap_ensemble.config import Config
from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.zooniverse.checks import workflow_faults

SETS = {"project": 10, "queue_set": 30, "training_sets": [31], "pool_set": 32}
CONFIG = Config.parse({"zooniverse": SETS, "votes": {"task": "T0"}})


def test_a_well_set_workflow_has_no_faults():
    assert workflow_faults(Project().workflow, CONFIG) == []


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
        ({"configuration": {"subject_set_chances": {"30": 0.8}}}, "omits sets [31]"),
    ],
)
def test_each_spoiling_setting_is_named(change, fault):
    (found,) = workflow_faults({**Project().workflow, **change}, CONFIG)
    assert fault in found


def test_training_ids_given_as_text_are_named():
    workflow = {**Project().workflow, "configuration": {"training_set_ids": ["31"]}}
    (found,) = workflow_faults(workflow, CONFIG.updated(zooniverse={"training_sets": []}))
    assert "integers" in found
