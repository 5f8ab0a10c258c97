import pytest

from swap_ensemble.errors import InputError
from tests.inputs.export_rows import MARK, row, votes

ROWS = [
    row(1, None, 501, MARK, session="tab"),
    row(2, 7, 502, None, tasks={"T3": "Lens"}, workflow_id=21, session="tab"),
    row(3, 8, 502, None, tasks={"T3": "Dud"}, workflow_id=21),
    row(4, 8, 503, "Yes", workflow_id=22),
    row(5, 8, 501, []),
]
OWN = {"workflow": 20, "workflows": {"21": {"yes": ["Lens"]}}}


def test_workflows_with_their_own_tasks_give_one_table_of_the_same_people(read):
    reading = read(ROWS, config={"votes": OWN})
    assert votes(reading) == [(501, 7, 1), (502, 7, 1), (502, 8, 0), (501, 8, 0)]
    assert reading.facts["workflow"] == [20, 21]
    assert reading.facts["workflows"]["21"]["task"] == "T3"


def test_a_list_of_plain_workflows_needs_no_more_settings(read):
    reading = read(ROWS, config={"votes": {"workflow": [22, 20]}})
    assert [(subject, vote) for subject, _, vote in votes(reading)] == [
        (501, 1),
        (503, 1),
        (501, 0),
    ]


def test_one_workflows_versions_leave_the_others_alone(read):
    own = {"20": {"min_version": "4"}, "22": {}}
    assert votes(read(ROWS, config={"votes": {"workflows": own}})) == [(503, 8, 1)]


def test_an_error_names_its_workflow_and_where_to_settle_it(read):
    with pytest.raises(InputError, match=r"(?s)^Workflow 21: Task T3.*\[votes.workflows.21\]"):
        read(ROWS, config={"votes": {"workflow": [20, 21]}})
    with pytest.raises(InputError, match="no workflow 23"):
        read(ROWS, config={"votes": {"workflow": [20, 23]}})


def test_a_workflows_export_has_no_hole_where_the_projects_has_another(read):
    assert not read(ROWS, [ROWS[0], ROWS[4]], config={"votes": OWN}).ledger.notes
