import pandas as pd
import pytest

from swap_ensemble.catalogue import pieces
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.knowledge import Knowledge, read_knowledge
from tests.inputs.export_rows import save

LIST = "subject_id,prob,reason,inclusion_prob\n1,0.9,top,1\n2,0.01,random,0.05\n"


def test_nothing_given_is_nothing_known():
    assert read_knowledge() == Knowledge(None, None, None, None, None)


def test_a_list_brings_its_random_sample_along(tmp_path):
    known = read_knowledge(priors=save(tmp_path / "list.csv", LIST))
    assert known.priors.to_dict() == {1: 0.9, 2: 0.01}
    assert known.sample.to_dict() == {2: 0.05}
    assert read_knowledge(priors=save(tmp_path / "a.csv", "subject_id,prob\n1,0.5")).sample is None


@pytest.mark.parametrize("chance", ["", "0", "5"])
def test_a_sampled_subject_needs_the_chance_that_it_had(tmp_path, chance):
    with pytest.raises(InputError, match="line 4: inclusion_prob is"):
        read_knowledge(priors=save(tmp_path / "list.csv", f"{LIST}3,0.1,random,{chance}\n"))


def test_scores_are_joined_by_id_without_coordinates_or_truth(tmp_path):
    first = save(tmp_path / "a.csv", "object_id,ra,cnn,truth\n7,50.1,0.5,1\n8,50.2,0.25,0\n")
    second = save(tmp_path / "b.csv", "object_id,vit\n8,-3.5\n9,2\n")
    known = read_knowledge(scores=[first, second], features=second)
    assert known.scores.fillna(99).to_dict() == {
        "cnn": {7: 0.5, 8: 0.25, 9: 99},
        "vit": {7: 99, 8: -3.5, 9: 2},
    }
    assert known.features.to_dict() == {"vit": {8: -3.5, 9: 2}}


def test_features_keep_their_rows_however_many_are_read_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PART_ROWS", 2)
    table = pd.DataFrame({"id": [9, 8, 7, 6, 5], "PC1": [0.5, 1, None, 3, 4], "PC2": range(5)})
    table.assign(ra=50.0).to_parquet(tmp_path / "f.parquet")
    expected = table.set_index("id").rename_axis("subject_id").astype("float32")
    pd.testing.assert_frame_equal(
        read_knowledge(features=tmp_path / "f.parquet").features, expected
    )


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("subject_id,grade\n1,A\n2,x\n3,\n", {1: "A", 2: "X"}),
        ("subject_id,truth\n1,1\n2,0\n", {1: 1, 2: 0}),
        (
            "subject_id,object_id,grade\n1,-589123456789012345,C\n2,-589123456789012345,B\n3,,X\n",
            {-589123456789012345: "B", 3: "X"},
        ),
    ],
)
def test_grades_are_letters_or_numbers_by_object(tmp_path, table, expected):
    assert read_knowledge(grades=save(tmp_path / "g.csv", table)).grades.to_dict() == expected
