import pytest

from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.inputs.answers import NoVote, Target, VoteRule, answers_in

LABELS = ["**Lens**", "Ring", "Unsure"]


def outcome(rule, annotations):
    try:
        return rule.vote(answers_in(annotations))
    except NoVote:
        return None


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"yes": ["Lens"]}, [1, 0, 0]), ({"yes": ["Lens"], "no": ["Ring"]}, [1, 0, None])],
)
def test_the_streams_indices_give_the_same_votes_as_an_exports_labels(settings, expected):
    rule = VoteRule(VotesConfig(**settings), {"T0": LABELS})
    assert [outcome(rule, [{"task": "T0", "value": label}]) for label in LABELS] == expected
    assert [outcome(rule, {"T0": [{"task": "T0", "value": n}]}) for n in range(3)] == expected


def test_an_index_without_a_name_is_never_taken_for_a_no():
    with pytest.raises(NoVote, match=r"votes\.labels"):
        VoteRule(VotesConfig(yes=["Lens"])).vote(answers_in([{"task": "T0", "value": 1}]))


def test_a_question_about_one_mark_is_no_task_of_its_own():
    annotations = [
        {"task": "T0", "value": [{"x": 1, "y": 1, "details": [{"task": "T0.0.0"}]}]},
        {"task": "T0.0.0", "markIndex": 0, "value": 1},
    ]
    assert outcome(VoteRule(VotesConfig()), annotations) == 1


SHORTCUT = {"type": "shortcut", "answers": [{"label": "Nothing here"}, {"label": "Bad image"}]}
QUESTION = {"type": "single", "answers": [{"label": "Yes"}, {"label": "No"}]}
MARKER = {"type": "drawing", "tools": [{"label": "Lens"}]}
POINT = [{"x": 1, "y": 1, "tool": 0}]


@pytest.mark.parametrize(
    ("task", "settings", "values", "expected"),
    [
        (QUESTION, {}, [("T0", None), ("T1", [0])], 0),
        (QUESTION, {}, [("T0", None), ("T1", [1])], None),
        (QUESTION, {}, [("T0", 0), ("T1", [])], 1),
        (QUESTION, {"no": ["Bad image"]}, [("T1", [1])], 0),
        (QUESTION, {"no": ["Bad image"]}, [("T0", 1)], 0),
        (QUESTION, {"no": ["Yes"]}, [("T0", 1)], 1),
        (QUESTION, {}, [("T0", POINT)], None),
        (QUESTION, {}, [("T0", [])], None),
        (MARKER, {"yes": ["Lens"]}, [("T0", "No")], None),
        (MARKER, {}, [("T0", []), ("T0", POINT)], 1),
        (MARKER, {}, [("T0", POINT), ("T0", [])], 1),
        (MARKER, {}, [("T0", []), ("T0", None)], 0),
        ({"type": "survey"}, {}, [("T0", [{"choice": "NOTHING", "answers": {}}])], None),
        ({"type": "survey"}, {"yes": ["LENS"]}, [("T0", [{"choice": "NOTHING"}])], 0),
        ({"type": "survey"}, {"yes": ["LENS"]}, [("T0", [{"choice": "LENS"}])], 1),
        ({"type": "subjectGroupComparison"}, {}, [("T0", [{"index": 0, "subject": "1"}])], None),
        ({"type": "subjectGroupComparison"}, {}, [("T0", [])], None),
    ],
)
def test_the_live_rule_knows_each_type_of_task(task, settings, values, expected):
    rule = VoteRule.of_workflow(VotesConfig(**settings), {"T0": task, "T1": SHORTCUT})
    assert outcome(rule, [{"task": key, "value": value} for key, value in values]) == expected


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ({"x": 80, "y": 80, "width": 40, "height": 40}, 1),
        ({"x_center": 100, "y_center": 100, "width": 40, "height": 40}, 1),
        ({"x": 95, "y": 95, "width": 100, "height": 100}, 1),
        ({"x": 105, "y": 105, "width": 100, "height": 100}, 0),
    ],
)
def test_a_box_hits_the_sim_that_it_encloses(box, expected):
    answers = answers_in([{"task": "T0", "value": [box]}])
    assert VoteRule(VotesConfig()).vote(answers, [Target(100, 100, 20)]) == expected
