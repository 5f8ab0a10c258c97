import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble import ids
from swap_ensemble.errors import InputError
from swap_ensemble.ids import Labels, by_object, by_subject, find_id, id_kind, ids_like, look_up

OBJECTS = pd.Series({1: "2", 2: "30", 3: "40", 4: "40", 5: None})


@given(st.lists(st.integers(-(2**63) + 1, 2**64).map(str) | st.text("-01x", max_size=4)))
def test_a_text_is_an_integer_id_just_where_the_campaign_takes_it_for_one(texts):
    numbers = {int(t) for t in texts if t.removeprefix("-").isdigit() and int(t) < 2**63}
    known = pd.Index(sorted(numbers), dtype="int64")
    found = known.get_indexer(ids_like(pd.Index(texts, dtype="str"), known))
    assert (
        found.tolist() == Labels(known.to_numpy()).find(pd.Index(texts).to_numpy(object)).tolist()
    )


def test_ids_of_two_types_meet():
    assert ids_like(pd.Index(["7", "007", "x"]), pd.Index([1])).tolist() == [7, pd.NA, pd.NA]
    assert ids_like(pd.Index([-7]), pd.Index(["a"])).tolist() == ["-7"]


@pytest.mark.parametrize(
    ("listed", "kind"),
    [
        ([2, 30, 40], "object_id"),
        ([1, 2, 3], "subject_id"),
        ([1, 2], "subject_id"),
        ([1, 2, 3, 99], "subject_id"),
        (range(100), "object_id"),  # A catalogue numbered from 0 has every subject id by chance.
        (["x"], None),
    ],
)
def test_ids_are_taken_the_way_that_explains_them(listed, kind):
    assert id_kind(pd.Index(listed), OBJECTS) == kind


def test_a_survey_is_only_read_until_enough_ids_match(monkeypatch):
    monkeypatch.setattr(ids, "ENOUGH_MATCHES", 2)
    batches = iter([pd.Index([30]), pd.Index([40]), pd.Index([7])])
    assert id_kind(batches, OBJECTS) == "object_id"
    assert next(batches).tolist() == [7]


def test_a_table_is_keyed_either_way_whichever_way_it_came():
    of_objects, of_subjects = pd.Series({30: 0.3, 40: 0.4}), pd.Series({3: 0.3, 4: 0.4, 5: 0.5})

    assert by_subject(of_objects, OBJECTS).to_dict() == {2: 0.3, 3: 0.4, 4: 0.4}
    assert list(by_object(of_subjects, OBJECTS).items()) == [("40", 0.3), ("40", 0.4)]
    assert by_subject(of_subjects, OBJECTS) is of_subjects
    assert by_object(of_objects, OBJECTS) is of_objects


def test_the_id_column_is_the_usual_one_or_the_only_likely_one():
    assert find_id("t", ["tile_id", "id", "object_id"]) == "object_id"
    assert find_id("t", ["grid", "zooid"]) == "zooid"
    assert find_id("t", ["subject_id", "name"], ["name"]) == "name"
    with pytest.raises(InputError, match="Name one with --id"):
        find_id("t", ["tile_id", "zooid"])


def test_values_are_looked_up_among_numbers_and_names_mixed():
    values = pd.Series([0.1, 0.2], [501, "J0946+1006"])
    assert look_up(values, pd.Index(["J0946+1006", 501])).tolist() == [0.2, 0.1]
