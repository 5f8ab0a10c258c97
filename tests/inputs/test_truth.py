import numpy as np
import pytest
from numpy.testing import assert_array_equal

from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.truth import read_truth

LETTERS = "subject_id,grade\n1, a\n2,B \n3,c\n4,Non-lens\n5,\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "truth.csv").write_text(text)
        return read_truth(tmp_path / "truth.csv", EnsembleConfig(**settings))

    return read


@pytest.mark.parametrize(("grade_c", "value"), [("non-lens", 0), ("lens", 1), ("omit", np.nan)])
def test_a_and_b_are_lenses_and_c_is_a_choice(read, grade_c, value):
    listed = read(LETTERS, grade_c=grade_c)
    assert listed["grade"].to_dict() == {1: "A", 2: "B", 3: "C", 4: "X"}
    assert_array_equal(listed["truth"], [1, 1, value, 0])


def test_numbers_reach_the_threshold_and_a_repeat_can_take_its_highest(read):
    text = "ZooID;Expert_Grade\na;2,3\nb;1,3\nc;1\na;0,3\n"
    listed = read(text, threshold=1.3, repeats="highest")
    assert listed["truth"].to_dict() == {"a": 1, "b": 1, "c": 0}


def test_truth_may_be_spelt_in_words_and_long_ids_stay_exact(read):
    listed = read("object_id,truth,inclusion_prob\n-635282015461649158,True,1\n7,FALSE,0.25\n")
    assert listed["truth"].to_dict() == {-635282015461649158: 1, 7: 0}
    assert listed["inclusion"].tolist() == [1, 0.25]


@pytest.mark.parametrize("grades", ["A,B,C,D", "Definite lens,probable,Possible_lens,unlikely"])
def test_grades_may_run_to_d_or_be_words(read, grades):
    rows = "".join(f"{n},{grade}\n" for n, grade in enumerate(grades.split(",")))
    assert read(f"object_id,grade\n{rows}")["grade"].tolist() == ["A", "B", "C", "X"]


def test_only_a_chance_that_rests_on_the_scores_alone_is_kept(read):
    rows = "1,A,top of net,1\n2,X,random,0.01\n3,A,top,1\n4,A,,\n"
    listed = read(f"subject_id,grade,reason,inclusion_prob\n{rows}")
    assert_array_equal(listed["inclusion"], [1, 0.01, np.nan, np.nan])


def test_repeats_that_agree_count_once(read):
    assert read("subject_id,grade\n1,B\n1,A\n2,X\n")["grade"].to_dict() == {1: "A", 2: "X"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject_id,grade\n1,A\n2,Q\n", "line 3: grade 'Q' is not a grade"),
        ("subject_id,truth\n1,1\n2,0.5\n", "line 3: truth '0.5' is not 0 or 1"),
        ("subject_id,truth\n1,1\n2,0\n1,0\n", "line 4: subject_id '1' has conflicting truth"),
        ("subject_id,grade\n1,0.3\n2,3\n", "from 0.3 to 3.*--threshold"),
        ("subject_id,truth\n,1\n,0\n", "no id beside any grade"),
        ("subject_id,truth,inclusion_prob\n1,1,0\n", "line 2: inclusion_prob"),
        ("subject_id,score\n1,1\n", "needs one column called truth"),
        ("subject_id,grade\n1,\n", "nothing in its column grade"),
    ],
)
def test_a_faulty_table_is_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
