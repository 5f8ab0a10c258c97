import pandas as pd
import pytest

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.key import read_key
from swap_ensemble.inputs.manifest import write_manifest

OBJECT = -512345678901234567


def test_a_manifest_tells_nothing_and_its_key_everything(tmp_path):
    listed = pd.DataFrame({"subject_id": [OBJECT], "prob": [0.25], "Tile": [102], "note": "=1+1"})
    images = ["{subject_id}.png", "https://example.org/{tile}/{object_id}.png"]
    write_manifest(listed, images, manifest := tmp_path / "top-manifest.csv")
    (tmp_path / f"{OBJECT}.png").write_text("pixels")

    [(upload_id, row)] = read_key([manifest]).iterrows()
    name = f"top-images/{upload_id}-1.png"
    assert pd.read_csv(manifest).to_dict("records") == [{"#upload_id": upload_id, "#image_1": name}]
    assert (tmp_path / name).read_text() == "pixels"
    address = f"https://example.org/102/{OBJECT}.png"
    assert row[["subject_id", "prob", "image_2"]].tolist() == [OBJECT, 0.25, address]
    assert "'=1+1" in (tmp_path / "top-key.csv").read_text()


def test_the_order_of_a_manifest_does_not_follow_the_ranks(tmp_path):
    write_manifest(pd.DataFrame({"subject_id": range(500)}), [], manifest := tmp_path / "m.csv")

    ranks = read_key([manifest]).loc[pd.read_csv(manifest)["#upload_id"], "subject_id"]

    assert abs(ranks.reset_index(drop=True).corr(pd.Series(range(500)))) < 0.3  # 6.7 sigma


def test_a_lists_own_image_column_is_used(tmp_path):
    write_manifest(pd.DataFrame({"subject_id": ["a"], "Image": ["a.png"]}), [], tmp_path / "m.csv")

    assert read_key([tmp_path / "m.csv"])["image_1"].tolist() == ["a.png"]


def test_a_users_own_manifest_is_not_replaced(tmp_path):
    (tmp_path / "m.csv").write_text("id,image\n1,a.png\n")

    with pytest.raises(InputError, match="is in the way"):
        write_manifest(pd.DataFrame({"subject_id": [1]}), [], tmp_path / "m.csv")
