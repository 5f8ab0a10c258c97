import pandas as pd
import pytest

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.key import extend_key, read_key

OBJECT = -512345678901234567


def test_the_same_object_gets_an_unrelated_id_in_another_key(tmp_path):
    listed = pd.DataFrame({"subject_id": [OBJECT]})
    first, second = (extend_key(listed, tmp_path / f"{name}-key.csv") for name in "ab")
    assert first.index[0] != second.index[0]


def test_a_rewritten_list_keeps_every_id_that_may_have_been_uploaded(tmp_path):
    path = tmp_path / "list-key.csv"
    first = pd.DataFrame({"subject_id": [OBJECT, 2], "prob": [0.1, 0.2]})
    before = extend_key(first, path)
    after = extend_key(pd.DataFrame({"subject_id": ["2", "sim"], "gold": [None, 1]}), path)

    key = read_key([path])
    assert after.index[0] == before.index[1]
    assert key["subject_id"].tolist() == ["2", "sim", str(OBJECT)]
    assert key.loc[before.index[0], "prob"] == 0.1
    assert key["gold"].fillna(-1).tolist() == [-1, 1, -1]


def test_a_list_or_a_manifest_stands_for_its_key(tmp_path):
    (tmp_path / "top.csv").write_text("subject_id,prob\n7,0.5\n")
    (tmp_path / "top-manifest.csv").write_text("#upload_id\nu1\n")
    with pytest.raises(InputError, match=r"needs its key, .*top-key\.csv"):
        read_key([tmp_path / "top-manifest.csv"])
    (tmp_path / "top-key.csv").write_text("upload_id,subject_id,gold,hard\nu1,7,1,1\nu2,8,,\n")

    key = read_key([tmp_path / "top.csv", tmp_path / "top-manifest.csv"])

    assert key[["subject_id", "hard"]].to_dict("index") == {
        "u1": {"subject_id": 7, "hard": True},
        "u2": {"subject_id": 8, "hard": False},
    }


@pytest.mark.parametrize(
    ("row", "message"),
    [("u1,8,", "two different subjects"), ("u2,,1", "line 3: an id"), ("u2,8,2", "line 3: gold")],
)
def test_a_damaged_key_is_refused(tmp_path, row, message):
    (path := tmp_path / "top-key.csv").write_text(f"upload_id,subject_id,gold\nu1,7,\n{row}\n")
    with pytest.raises(InputError, match=message):
        read_key([path])
