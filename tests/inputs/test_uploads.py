from pathlib import Path

import pandas as pd
import pytest

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.cutouts import find_cutouts
from swap_ensemble.inputs.manifest import write_manifest
from swap_ensemble.inputs.uploads import Material, prepare


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, text=""):
    for name in map(Path, names):
        name.parent.mkdir(exist_ok=True, parents=True)
        name.write_text(text)
    return name


def by_object(material, **settings):
    _, uploads = prepare(material, Config.parse(settings))
    return {(each.object_id, each.is_gold): each for each in uploads}


def test_cutouts_are_found_by_the_names_that_people_give_them():
    names = ("1.png", "12_vis.png", "12_1.jpg", "t/NEG5.png", "a_b/1.png", "123.png", "._1.png")
    make(*(f"cut/{name}" for name in names))

    found = find_cutouts(Path("cut"), pd.Series(["1", "12", "-5", "a_b"]))

    assert found.fillna("").to_numpy().tolist() == [
        ["cut/1.png", ""],
        ["cut/12_1.jpg", "cut/12_vis.png"],
        ["cut/t/NEG5.png", ""],
        ["cut/a_b/1.png", ""],
    ]


@pytest.mark.parametrize(
    "golds",
    [
        "subject_id,gold\ns,1\nd,0\n",
        "ID;Type\ns;Sim\nd;dud\n",
        "filename,#feedback_1_type\ns.png,LENS\nd.png,DUD\n",
        "image,gold\n../cut/s.png,true\n../cut/d.png,false\n",
    ],
)
def test_a_table_of_golds_is_read_as_people_write_it(golds):
    make("cut/1.png", "cut/s.png", "cut/d.png")
    listed, table = make("lists/top.csv", text="id\n1\n"), make("g/golds.csv", text=golds)

    key, uploads = prepare(Material(listed, Path("cut"), golds=table), Config())

    assert key.set_index("subject_id")["gold"].fillna(-1).to_dict() == {"1": -1, "s": 1, "d": 0}
    assert all(each.images[0].samefile(f"cut/{each.object_id}.png") for each in uploads)
    assert all([*each.metadata] == ["#upload_id"] for each in uploads)


def test_a_sim_may_carry_its_galaxys_id_and_a_dud_takes_its_galaxys_place():
    make("1.png", "2.png", "sim.png")
    listed = make("top.csv", text="subject_id,image\n1,1.png\n2,2.png\n")
    golds = make("golds.csv", text="subject_id,image,gold\n1,sim.png,1\n2,2.png,0\n")

    first, again = (by_object(Material(listed, golds=golds)) for _ in range(2))

    assert {*first} == {("1", False), ("1", True), ("2", True)}
    assert first == again


def test_only_what_is_asked_for_is_published():
    make("1.png")
    listed = make("top.csv", text="#object_id,#image_1,#RA,#dec,#prob\n1,1.png,10.5,3,0.5\n")

    upload = by_object(Material(listed), zooniverse={"publish": ["#RA", "object_*"]})["1", False]

    assert upload.metadata == {"#upload_id": upload.upload_id, "#object_id": "1", "#ra": "10.5"}


def test_a_list_from_select_has_the_images_of_its_manifest():
    make("1.png")
    listed = make("top.csv", text="subject_id,path\n1,tile.fits\n")
    write_manifest(pd.read_csv(listed), ["{subject_id}.png"], manifest := Path("top-manifest.csv"))

    assert by_object(Material(listed)) == by_object(Material(manifest))


def test_a_manifest_may_be_cut_down_and_given_a_caption():
    make("1.png", "2.png")
    manifest = Path("top-manifest.csv")
    write_manifest(
        pd.DataFrame({"subject_id": [1, 2], "prob": 0.5}), ["{subject_id}.png"], manifest
    )
    pd.read_csv(manifest)[:1].assign(credit="ESA").to_csv(manifest, index=False)

    [upload] = by_object(Material(manifest)).values()

    assert upload.images == [Path(f"{upload.object_id}.png")]
    assert upload.metadata == {"#upload_id": upload.upload_id, "#credit": "ESA"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,a.png,", "empty or repeated"),
        ("2,,", "has no image"),
        ("2,b.png,", "does not exist"),
        ("2,manifest.csv,", "is not an image"),
        ("2,a.png,maybe", "Write sim or dud"),
    ],
)
def test_a_row_that_cannot_be_uploaded_is_named(row, message):
    make("a.png")
    manifest = make("manifest.csv", text=f"#object_id,#image_1,gold\n1,a.png,\n{row}\n")

    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        by_object(Material(manifest))
    assert not Path("manifest-key.csv").exists()
