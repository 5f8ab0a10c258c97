import pandas as pd
import pytest

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.golds import subject_facts
from swap_ensemble.inputs.manifest import read_manifest, write_manifest

OBJECT = -512345678901234567


def test_a_manifest_names_each_image_and_keeps_the_exact_id(tmp_path):
    listed = pd.DataFrame({"subject_id": [OBJECT], "prob": [0.25], "Tile": [102], "note": "=1+1"})
    images = ["https://example.org/{tile}/{object_id}.png", "{subject_id}.png"]
    write_manifest(listed, images, tmp_path / "manifest.csv")
    (tmp_path / f"{OBJECT}.png").touch()

    [upload] = read_manifest(tmp_path / "manifest.csv")

    address = f"https://example.org/102/{OBJECT}.png"
    assert upload.images == [address, tmp_path / f"{OBJECT}.png"]
    assert (upload.metadata["#prob"], upload.metadata["#tile"]) == ("0.25", "102")
    facts = subject_facts(upload.metadata, Config().golds)
    assert (facts.object_id, facts.image) == (str(OBJECT), address)
    assert ",'=1+1" in (tmp_path / "manifest.csv").read_text()


def test_a_lists_own_image_column_is_used(tmp_path):
    write_manifest(pd.DataFrame({"subject_id": ["a"], "Image": ["a.png"]}), [], tmp_path / "m.csv")

    assert pd.read_csv(tmp_path / "m.csv").to_dict("list") == {
        "#object_id": ["a"],
        "#image_1": ["a.png"],
    }


def test_a_users_own_manifest_is_not_replaced(tmp_path):
    (tmp_path / "m.csv").write_text("id,image\n1,a.png\n")

    with pytest.raises(InputError, match="is in the way"):
        write_manifest(pd.DataFrame({"subject_id": [1]}), [], tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,a.png", "empty or repeated"),
        ("2,", "has no image"),
        ("2,b.png", "does not exist"),
        ("2,manifest.csv", "is not an image"),
    ],
)
def test_a_row_that_cannot_be_uploaded_is_named(tmp_path, row, message):
    (tmp_path / "a.png").touch()
    (tmp_path / "manifest.csv").write_text(f"#object_id,#image_1\n1,a.png\n{row}\n")

    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read_manifest(tmp_path / "manifest.csv")
