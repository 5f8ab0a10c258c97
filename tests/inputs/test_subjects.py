import pytest

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.exports.votes import read_answers
from swap_ensemble.inputs.subjects import keys_beside, read_objects
from tests.inputs.export_rows import DUD, row, save

OBJECT = -589123456789012345
KEY = f"""upload_id,subject_id,image_1,gold,hard,prob,inclusion_prob
ua,{OBJECT},https://example.org/a.png,,,0.5,0.25
ub,12,cutouts/b.png,1,true,,
"""
ABOUT = {501: {"#upload_id": "ua"}, 502: {"#upload_id": "ub"}, 503: DUD | {"#object_id": "13"}}
ROWS = [row(subject, 7, subject, "Yes", about=about) for subject, about in ABOUT.items()]


@pytest.fixture
def key(tmp_path):
    return save(tmp_path / "top-key.csv", KEY)


def test_the_key_gives_objects_and_golds_beside_those_in_the_metadata(read, key, tmp_path):
    listed = save(tmp_path / "top.csv", f"subject_id,prob\n{OBJECT},0.5\n")
    for reading in (read(ROWS, keys=[key]), read(ROWS, keys=[listed]), read(ROWS, key)):
        assert reading.subjects["object_id"].to_dict() == {501: OBJECT, 502: 12, 503: 13}
        assert reading.golds.to_dict() == {502: 1, 503: 0}
        assert reading.hard.tolist() == [502]
        assert reading.subjects["image"].dropna().to_dict() == {501: "https://example.org/a.png"}
        assert not reading.ledger.notes
    assert keys_beside([listed, None, tmp_path / "other.csv"]) == [key]


def test_upload_ids_without_their_key_are_refused_unless_golds_are_given(read, tmp_path):
    with pytest.raises(InputError, match=r"2 subjects carry an #upload_id.*Add --key"):
        read(ROWS)
    reading = read(ROWS, golds=save(tmp_path / "g.csv", "subject_id,gold\n502,1\n"))
    assert "Add --key" in reading.ledger.notes[0]


def test_a_second_list_needs_its_key_only_if_its_votes_count(read, key):
    rows = [*ROWS, row(9, 7, 504, "No", about={"#upload_id": "uc"}, workflow_id=21)]
    assert len(read(rows, keys=[key], config={"votes": {"workflow": 20}}).votes) == 3
    with pytest.raises(InputError, match="1 subjects carry an #upload_id, such as 'uc'"):
        read(rows, keys=[key], config={"votes": {"workflow": [20, 21]}})


def test_graders_answers_carry_the_chance_of_being_listed(key, tmp_path):
    older = row(
        9, 7, 504, "No", about={"#object_id": "14", "#inclusion_prob": "0.5", "#reason": "random"}
    )
    answers, _ = read_answers([save(tmp_path / "e.csv", [*ROWS, older])], Config(), [key])
    chances = answers.set_index("object_id")["inclusion_prob"].dropna()
    assert chances.to_dict() == {OBJECT: 0.25, 14: 0.5}
    assert answers["reason"].dropna().tolist() == ["random"]


def test_a_subject_export_names_its_objects_through_the_key(key, tmp_path):
    path = save(tmp_path / "s.csv", 'subject_id,metadata\n501,"{""#upload_id"":""ua""}"\n')
    assert read_objects(path, [key]).to_numpy().tolist() == [[501, OBJECT]]
