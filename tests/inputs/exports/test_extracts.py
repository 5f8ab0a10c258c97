import pytest

from swap_ensemble.errors import InputError
from tests.inputs.export_rows import MISREAD, row, skipped, votes

START = "classification_id,user_name,user_id,workflow_id,task,created_at,subject_id,extractor"


def extract(extractor, columns, *rows):
    """Each row is a classification id, a task and the cells under ``columns``."""
    lines = [f"{n},ann,7.0,20,{task},,{100 + n},{extractor},{cells}" for n, task, cells in rows]
    return "\n".join([f"{START},{columns}", *lines, ""])


def by_subject(reading):
    return {subject: vote for subject, _, vote in votes(reading)}


def test_a_yes_no_extract_needs_no_flags(read):
    reading = read(MISREAD / "extract.csv")
    assert (len(reading.votes), reading.votes["vote"].sum()) == (5, 2)
    assert reading.votes[["subject_id", "volunteer_id"]].nunique().tolist() == [2, 3]


def test_the_answer_none_differs_from_no_answer(read):
    rows = [(1, "T0", ",1.0,"), (2, "T0", ",,1.0"), (3, "T0", "1.0,,"), (4, "T0", ",,")]
    text = extract("question_extractor", "data.None,data.lens,data.none", *rows)
    reading = read(text, config={"votes": {"yes": ["Lens"]}})
    assert by_subject(reading) == {101: 1, 102: 0}
    assert [*skipped(reading)] == [4, 5]


def test_a_label_may_be_given_as_volunteers_read_it(read):
    rows = [(1, "T0", "1,"), (2, "T0", ",1")]
    text = extract("question_extractor", "data.a-ring-or-arc,data.not-sure", *rows)
    for label in ("A ring, or arc!", "a-ring-or-arc"):
        assert by_subject(read(text, config={"votes": {"yes": [label]}})) == {101: 1, 102: 0}


def test_the_tasks_of_one_classification_are_joined_across_rows_and_files(read):
    rows = [(1, "T0", ",1.0,"), (1, "T2", ",,1.0"), (2, "T0", ",,"), (2, "T2", ",,")]
    questions = extract("question_extractor", "data.no,data.yes,data.ring", *rows)
    shortcut = extract("shortcut_extractor", "data.nothing-here", (1, "T1", ""), (2, "T1", "1.0"))
    reading = read(shortcut, questions)
    assert by_subject(reading) == {101: 1, 102: 0}
    assert reading.ledger.n_rows - reading.ledger.left_out.total() == 2
    chosen = {"votes": {"task": "T2", "yes": ["ring"]}}
    assert by_subject(read(questions, config=chosen)) == {101: 1}


def test_a_marker_extract_gives_a_yes_for_a_mark(read):
    rows = [(1, "T0", '"[1.5, 2]",'), (2, "T0", ","), (3, "T0", ",[4]")]
    text = extract(
        "point_extractor_by_frame", "data.frame0.T0_tool0_x,data.frame0.T0_tool1_x", *rows
    )
    assert by_subject(read(text)) == {101: 1, 102: 0, 103: 1}
    assert by_subject(read(text, config={"votes": {"yes": ["1"]}})) == {101: 0, 102: 0, 103: 1}


def test_an_extract_and_its_export_count_once(read):
    text = extract("question_extractor", "data.no,data.yes", (1, "T0", ",1.0"), (2, "T0", "1.0,"))
    assert votes(read(text, [row(1, 7, 101, "Yes")])) == [(101, 7, 1), (102, 7, 0)]


def test_an_extract_whose_yes_column_was_renamed_is_refused(read):
    text = (MISREAD / "extract.csv").read_text().replace("data.yes", "vote")
    with pytest.raises(InputError, match="an empty vote is a vote for another answer"):
        read(text)


def test_another_extractor_is_refused_by_name(read):
    with pytest.raises(InputError, match="survey_extractor"):
        read(extract("survey_extractor", "data.choice", (1, "T0", "lens")))
