import pandas as pd
import pytest

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.random_subset import read_random_subset


def weights(folder, text):
    (folder / "list.csv").write_text(text)
    return read_random_subset(folder / "list.csv", pd.Index([1, 2, 3]), None).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("subject_id\n1\n3\n3\n9\n", [1, 0, 1]),
        ("subject_id,random\n1,TRUE\n2,FALSE\n", [1, 0, 0]),
        ("subject_id,reason\n1,top\n2,random\n", [0, 1, 0]),
        ("subject_id,reason,inclusion_prob\n1,top,1\n2,random,0.25\n", [1, 4, 0]),
    ],
)
def test_each_kind_of_list_gives_weights_that_stand_for_the_survey(tmp_path, text, expected):
    assert weights(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject_id\n9\n", "matched the scores"),
        ("subject_id,reason\n1,top\n", "has the reason 'random'"),
        ("subject_id,inclusion_prob\n1,0.5\n2,\n", "line 3: inclusion_prob"),
    ],
)
def test_a_list_that_gives_no_fair_sample_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        weights(tmp_path, text)
