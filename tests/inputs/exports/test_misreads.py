"""Small exports of kinds that are easily misread."""

import json

import pytest

from swap_ensemble.errors import InputError
from tests.inputs.export_rows import MARK, MISREAD, SIM, row, skipped, votes


def tally(reading):
    """The number of votes and of yeses on each subject."""
    groups = reading.votes.groupby("subject_id", observed=True)["vote"]
    return {subject: (len(votes), votes.sum()) for subject, votes in groups}


def totals(reading):
    return len(reading.votes), reading.votes["vote"].sum()


def test_a_survey_is_no_marker_task(read):
    with pytest.raises(InputError, match=r"--yes LABEL.*multiple choice"):
        read(MISREAD / "survey-task.csv")
    assert totals(read(MISREAD / "survey-task.csv", config={"votes": {"yes": ["LENS"]}})) == (9, 3)


def test_a_task_recorded_twice_counts_its_answer_and_not_its_default(read):
    assert totals(read(MISREAD / "task-twice.csv")) == (3, 2)


def test_a_box_round_a_sim_hits_it_however_it_is_recorded(read):
    reading = read(MISREAD / "rectangle-must-hit.csv", config={"golds": {"must_hit": True}})
    assert tally(reading)[101] == (3, 2)


@pytest.mark.parametrize(
    "settings", [{}, {"no": ["Nothing here"]}, {"yes": ["Yes"], "no": ["No", "Nothing here"]}]
)
def test_a_nothing_here_shortcut_is_a_no(read, settings):
    reading = read(MISREAD / "shortcut-answer.csv", config={"votes": settings})
    assert totals(reading) == (4, 1)
    assert not reading.ledger.notes


def test_another_shortcut_is_named_where_its_rows_are_skipped(read):
    rows = [row(1, 7, 1, "Yes"), row(2, 7, 2, None, tasks={"T0": None, "T1": ["Bad image"]})]
    assert skipped(read(rows)) == {3: "task T0 was not answered; 'Bad image' was ticked"}


@pytest.mark.parametrize(
    ("name", "settings"), [("marker", {}), ("marker", {"yes": ["Lens"]}), ("question", {})]
)
def test_one_stray_annotation_costs_only_its_own_line(read, name, settings):
    reading = read(MISREAD / f"stray-{name}.csv", config={"votes": settings})
    assert totals(reading) == (6, 3)
    assert skipped(reading) == {8: "task T0 holds another task's kind of answer"}


@pytest.mark.parametrize("stray", [{"T0": "Spiral"}, {"T0": []}, {"T0": ["A"]}, {"T4": MARK}])
def test_a_stray_label_or_task_is_skipped_too(read, stray):
    rows = [row(n, 7, n, ("No", "Yes")[n % 2]) for n in range(6)]
    reading = read([*rows, row(6, 7, 6, None, tasks=stray)])
    assert (totals(reading), [*skipped(reading)]) == ((6, 3), [8])


def test_a_rare_mark_is_no_stray(read):
    assert totals(read([row(n, 7, n, MARK * (n == 5)) for n in range(200)])) == (200, 1)


@pytest.mark.parametrize("name", ["grid-group-id-only.csv", "grid-member-ids.csv"])
def test_a_grid_gives_a_vote_to_each_member(read, name):
    assert tally(read(MISREAD / name)) == {101: (3, 2), 102: (3, 0), 103: (3, 1), 104: (3, 0)}


def test_a_grid_that_lists_only_members_keeps_the_first_and_their_golds(read):
    data = json.dumps({"2": {}, "1": SIM})
    picks = [[{"index": 0, "subject": "1"}], [], [{"index": 0, "subject": "9"}]]
    rows = [row(n, n + 1, "1;2", value, subject_data=data) for n, value in enumerate(picks)]
    reading = read(rows)
    assert votes(reading) == [(1, 1, 1), (2, 1, 0), (1, 2, 0), (2, 2, 0)]
    assert reading.golds.to_dict() == {1: 1}
    assert [*skipped(reading)] == [4]


def test_a_question_about_a_whole_grid_scores_no_placeholder(read):
    rows = [row(1, 7, 900, "Yes", about={"#group_subject_ids": "1-2"}), row(2, 7, 3, "No")]
    assert skipped(read(rows)) == {2: "the classification has several subjects"}


def test_a_version_that_lost_its_zero_is_restored_with_a_warning(read):
    reading = read(MISREAD / "version-lost-zero.csv", config={"votes": {"min_version": "9.10"}})
    assert reading.votes["classification_id"].tolist() == [2, 3]
    assert "'9.1' is taken to be 9.10" in reading.ledger.notes[0]


@pytest.mark.parametrize(
    ("versions", "kept"),
    [
        (["3.9", "3.1", "3.11"], [1, 2]),
        (["3.1", "3.9", "3.11"], [2]),
        (["3.2", "3.1", "3.3", "3.10"], [3]),
    ],
)
def test_only_a_version_that_fits_between_its_neighbours_gains_a_zero(read, versions, kept):
    rows = [row(n, 7, n, [], workflow_version=version) for n, version in enumerate(versions)]
    reading = read(rows, config={"votes": {"min_version": "3.10"}})
    assert reading.votes["subject_id"].tolist() == kept


def test_an_export_in_a_tar_archive_is_whole(read):
    reading = read(MISREAD / "export.tar.gz")
    assert (reading.ledger.n_rows, len(reading.votes), skipped(reading)) == (2, 2, {})
