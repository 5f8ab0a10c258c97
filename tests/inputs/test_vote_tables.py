from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.votes import read_votes
from tests.inputs.export_rows import MISREAD, row, save, skipped, votes


def table(*answers, start=0):
    rows = (f"{n},ann,{answer}\n" for n, answer in enumerate(answers, start))
    return "subject_id,volunteer_id,vote\n" + "".join(rows)


def test_a_plain_table_keeps_its_order_and_reports_its_faults(read):
    reading = read("Subject ID;volunteer_id;vote\n2;ann;Yes\n1;ann;0,0\n3;bo;\n4;bo;2\n;bo;1\n5;b")
    assert votes(reading) == [(2, "ann", 1), (1, "ann", 0)]
    assert skipped(reading) == {
        4: "there is no vote",
        5: "the vote '2' is neither a yes nor a no",
        6: "there is no subject_id",
        7: "the file is cut short in this row",
    }


def test_a_plain_table_follows_the_exports_and_may_use_labels(read):
    table = "subject_id,volunteer_id,vote\nx1,7,A\nx1,8,X\n"
    reading = read(table, [row(1, 7, 501, "A")], config={"votes": {"yes": ["a"]}})
    assert votes(reading) == [("501", 7, 1), ("x1", 7, 1), ("x1", 8, 0)]


@pytest.mark.parametrize(
    ("answers", "settings", "expected"),
    [
        (["Lens", "None", "", "NA"], {"yes": ["Lens"], "no": ["None"]}, {0: 1, 1: 0}),
        (["Lens", "None"], {"no": ["None"]}, {0: 1, 1: 0}),
        (["Lens", "None"], {"yes": ["Lens"]}, {0: 1}),
        (["1", "0.000e+00", "TRUE", "no"], {"yes": ["Lens"]}, {0: 1, 1: 0, 2: 1, 3: 0}),
        (["3.0", "1", "0", "2"], {"yes": ["2", "3"]}, {0: 1, 1: 0, 2: 0, 3: 1}),
        (["1", "0"], {"yes": ["0"]}, {0: 0, 1: 1}),
        (["Yes", "No"], {"yes": ["No"]}, {0: 0, 1: 1}),
        (["**Yes**: a lens", "No - nothing"], {}, {0: 1, 1: 0}),
    ],
)
def test_a_vote_means_what_the_settings_say(read, answers, settings, expected):
    reading = read(table(*answers), config={"votes": settings})
    assert {subject: vote for subject, _, vote in votes(reading)} == expected


@given(
    answers=st.lists(st.sampled_from(["Lens", "Ring", "1", "0", "None", "no"]), max_size=6),
    settings=st.sampled_from([{"yes": ["Lens"]}, {"yes": ["Lens"], "no": ["None"]}]),
    cut=st.integers(0, 6),
)
def test_splitting_a_table_changes_no_vote(answers, settings, cut):
    answers, config = [*answers, "Lens"], Config.parse({"votes": settings})
    texts = [table(*answers), table(*answers[:cut]), table(*answers[cut:], start=cut)]
    with TemporaryDirectory() as folder:
        whole, *parts = (save(Path(folder, f"{n}.csv"), text) for n, text in enumerate(texts))
        assert votes(read_votes(parts, config)) == votes(read_votes([whole], config))


def test_a_table_of_other_answers_alone_is_all_noes(read):
    reading = read(
        table("Lens"), table("Ring", "Dud", start=1), config={"votes": {"yes": ["Lens"]}}
    )
    assert reading.votes["vote"].tolist() == [1, 0, 0]


def test_a_misspelt_yes_is_refused(read):
    with pytest.raises(
        InputError, match=r"No vote in a table is 'lense'. They have 'lens', 'ring'"
    ):
        read(table("Lens", "Ring"), config={"votes": {"yes": ["Lense"]}})


def test_a_flattened_export_needs_no_flags(read):
    reading = read(MISREAD / "flattened.csv")
    assert (len(reading.votes), reading.votes["vote"].sum()) == (5, 2)
    assert reading.votes.nunique().tolist() == [2, 3, 2]


def test_other_column_names_are_asked_for_and_then_read(read):
    text = "Image Name,worker,Is Lens\nb.png,w1,1\na.png,w1,0\n"
    with pytest.raises(InputError, match=r"--subject-column. Its columns are image_name, worker"):
        read(text)
    columns = {
        "subject_column": "Image Name",
        "volunteer_column": "worker",
        "vote_column": "is lens",
    }
    assert votes(read(text, config={"votes": columns})) == [("b.png", "w1", 1), ("a.png", "w1", 0)]


def test_a_volunteer_without_an_account_goes_by_name_whatever_its_spaces(read):
    text = "subject_id,user_id,user_name,vote\n1,7.0,ann,1\n1,,A\xa0Guest,0\n2,,A Guest,0\n"
    assert read(text).votes["volunteer_id"].tolist() == ["7", "A Guest", "A Guest"]


def test_a_flattened_export_of_several_tasks_is_never_read_as_one(read):
    text = (
        "subject_id,user_name,workflow_id,task,answer\n1,a,20,T0,No\n1,a,20,T1,Yes\n2,a,21,T1,No\n"
    )
    with pytest.raises(InputError, match=r"for tasks T0, T1. Choose one with --task"):
        read(text)
    assert votes(read(text, config={"votes": {"task": "T1", "workflow": 20}})) == [(1, "a", 1)]
