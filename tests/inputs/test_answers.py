import pytest

from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.inputs.answers import NoVote, VoteRule, answers_in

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
