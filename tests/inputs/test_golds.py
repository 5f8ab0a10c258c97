import pytest

from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.golds import read_golds, subject_facts
from tests.inputs.export_rows import save


def test_a_gold_value_inside_other_text_makes_no_gold():
    facts = subject_facts({"#feedback_1_type": "NOT_LENS", "name": "DUD"}, GoldsConfig())
    assert (facts.gold, facts.unknown) == (None, "NOT_LENS")


def test_a_gold_table_takes_the_usual_spellings(tmp_path):
    table = "subject_id,gold,hard\n1,1.0,TRUE\n2,dud,\n3,-1,\n4,NA,\n5, True,0\n1,LENS,\n"
    golds = read_golds(save(tmp_path / "g.csv", table), GoldsConfig())
    assert golds["gold"].to_dict() == {1: 1, 2: 0, 5: 1}
    assert golds.index[golds["hard"]].tolist() == [1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("subject_id,gold\n1,1\n2,0\n1,0\n", "line 4: subject 1 has conflicting"),
        ("subject_id,gold\n1,1\n2,maybe\n", "line 3: gold is 'maybe'"),
        ("subject_id,gold\n,1\n", "line 2: a gold has no subject_id"),
        ("subject_id,label\n1,1\n", "no column gold"),
    ],
)
def test_a_faulty_gold_table_is_refused_by_line(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        read_golds(save(tmp_path / "g.csv", table), GoldsConfig())
