import pytest

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.exports.votes import read_answers
from swap_ensemble.inputs.votes import read_votes
from tests.inputs.export_rows import MARK, row, save

NEWER_MARK = [{"x": 1, "y": 2, "toolIndex": 0, "toolType": "point", "tool_label": None}]


@pytest.fixture
def read(tmp_path):
    """One row for each value, which may be a dict of tasks or a pair with a workflow version."""

    def run(values, **settings):
        pairs = [value if isinstance(value, tuple) else (value, "1.1") for value in values]
        rows = [
            row(
                n, 7, n, value, tasks=value if isinstance(value, dict) else None, workflow_version=v
            )
            for n, (value, v) in enumerate(pairs)
        ]
        return read_votes([save(tmp_path / "e.csv", rows)], Config.parse({"votes": settings}))

    return run


def votes(reading):
    return dict(zip(reading.votes["subject_id"], reading.votes["vote"], strict=True))


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        ([MARK, [], NEWER_MARK, None, {}], {}, {0: 1, 1: 0, 2: 1}),
        ([[], []], {}, {0: 0, 1: 0}),
        (["Yes", "No", None, "unknown answer label"], {}, {0: 1, 1: 0}),
        ([{"T0": "No", "T1": "Too dark"}, {"T0": "Yes"}, {"T1": "Noisy"}], {}, {0: 0, 1: 1}),
        ([{"T5": [{"task": "T1", "value": v}]} for v in (MARK, [])], {}, {0: 1, 1: 0}),
        (["Lens", "Ring", "Unsure", None], {"yes": ["lens"]}, {0: 1, 1: 0, 2: 0}),
        (["Lens", "Ring", "Unsure"], {"yes": ["Lens"], "no": ["Ring"]}, {0: 1, 1: 0}),
        (["Lens", "Nothing"], {"no": ["Nothing"]}, {0: 1, 1: 0}),
        ([["Ring", "Arc"], ["Ring"], [], None], {"yes": ["Arc"]}, {0: 1, 1: 0, 2: 0}),
        ([["Ring", "Arc"], ["Ring"], []], {"yes": ["Arc"], "no": ["Ring"]}, {0: 1, 1: 0}),
        ([MARK, [{"x": 1, "tool_label": "Dust"}], []], {"yes": ["Lens"]}, {0: 1, 1: 0, 2: 0}),
        ([0, 1], {"yes": ["0"]}, {0: 1, 1: 0}),
        ([0, 1], {"labels": ["Yes", "No"]}, {0: 1, 1: 0}),
        ([([], "1.9"), ([], "1.10"), ([], "2.1")], {"min_version": "1.10"}, {1: 0, 2: 0}),
        ([([], "1.9"), ([], "1.10"), ([], "2.1")], {"max_version": "1"}, {0: 0, 1: 0}),
    ],
)
def test_each_kind_of_task_gives_the_votes_that_were_meant(read, values, settings, expected):
    assert votes(read(values, **settings)) == expected


def test_a_yes_no_question_is_not_read_as_a_marker_task(read):
    assert votes(read(["No", "No", "No"])) == {0: 0, 1: 0, 2: 0}


def test_restyled_answers_are_one_answer_and_are_counted(read):
    reading = read(["Yes", "No", ("![a](b.png) **Yes**, a lens", "1.2"), ("no.\n", "1.2")])
    assert votes(reading) == {0: 1, 1: 0, 2: 1, 3: 0}
    assert reading.facts["reworded_answers"]["no"] == ["No", "no.\n"]


def test_a_reworded_yes_never_becomes_a_no(read):
    values = ["Lens", "Nothing"] * 4 + [("Arc", "1.2"), ("Nothing", "1.2")] * 4
    with pytest.raises(InputError, match="reworded: 'Arc' occurs only"):
        read(values, yes=["Lens"])
    assert sum(votes(read(values, yes=["Lens", "Arc"])).values()) == 8
    assert "reworded" in read(values, yes=["Lens"], no=["Nothing"]).ledger.notes[0]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        ([{"T0": MARK, "T1": "Yes"}], {}, r"--task T0  \(marker.*\n  --task T1  \(Yes/No"),
        (["Yes", "No", "No idea"], {}, "--yes LABEL.*No idea: 1"),
        (["Lens", "Ring"], {"yes": ["Lense"]}, "No answer to task T0 is 'lense'"),
        ([MARK], {"task": "T9"}, "no task T9. Add one of:\n  --task T0"),
        ([MARK], {"workflow": 21}, "no workflow 21. Add one of:\n  --workflow 20"),
        ([MARK], {"min_version": "9"}, "1 x another workflow version"),
        (["Yes"], {"yes": ["Yes"], "no": ["yes"]}, "both yes and no"),
    ],
)
def test_an_unclear_choice_lists_the_options(read, values, settings, message):
    with pytest.raises(InputError, match=message):
        read(values, **settings)


def test_one_of_several_workflows_must_be_chosen(tmp_path):
    path = save(tmp_path / "e.csv", [row(1, 7, 1, MARK), row(2, 7, 2, "No", workflow_id=21)])
    with pytest.raises(InputError, match=r"--workflow 20 .*\n  --workflow 21"):
        read_votes([path], Config())
    assert votes(read_votes([path], Config.parse({"votes": {"workflow": 21}}))) == {2: 0}


def test_raw_answers_come_in_one_spelling(tmp_path):
    values = ["A", "**A**", "a", "B", None]
    path = save(tmp_path / "e.csv", [row(n, 7, n, value) for n, value in enumerate(values)])
    answers, ledger = read_answers([path], Config())
    assert answers["answer"].tolist() == ["A", "A", "A", "B"]
    assert ledger.skipped()["line"].tolist() == [6]
