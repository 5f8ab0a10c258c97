"""Tables as astropy, pandas and VizieR save them."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table
from pandas.testing import assert_frame_equal

from swap_ensemble.catalogue import pieces, read_scores
from swap_ensemble.errors import InputError
from swap_ensemble.tables import read_table, write_table

IDS = [-512345678901234567, 2, 3]
EXPECTED = pd.DataFrame({"object_id": IDS, "net": [0.5, np.nan, 0.25], "note": ["a", "b c", "d"]})
BY_MASK = {"serialize_method": "data_mask"}
SAVED_BY_ASTROPY = {
    "parquet": {"format": "parquet"},
    "fits": {"format": "fits"},
    "fits with a mask": {"format": "fits", **BY_MASK},
    "ecsv": {"format": "ascii.ecsv"},
    "ecsv with a mask": {"format": "ascii.ecsv", **BY_MASK},
    "votable": {"format": "votable"},
    "binary votable": {"format": "votable", "tabledata_format": "binary2"},
    "ipac": {"format": "ascii.ipac"},
    "mrt": {"format": "ascii.mrt"},
}
VIZIER = """#
#   VizieR Astronomical Server
{notes}
#RESOURCE=yCat_0000
#Column\tobject_id\t(I19)\tIdentifier\t[ucd=meta.id]
object_id\tnet\tnote
 \t{unit}\t\x20
-------------------\t----\t---
-512345678901234567\t0.50\ta\x20\x20
                  2\t    \tb c
                  3\t0.25\td\x20\x20

"""


def assert_both_ways_in_give(path, expected=EXPECTED):
    assert_frame_equal(read_table(path), expected)
    assert read_scores([path]).table["net"].dropna().to_dict() == {IDS[0]: 0.5, 3: 0.25}


@pytest.mark.parametrize("form", SAVED_BY_ASTROPY)
def test_a_masked_score_is_missing_whatever_lies_under_the_mask(tmp_path, form):
    net = MaskedColumn([0.5, 0.75, 0.25], mask=[False, True, False])
    table = Table({"object_id": IDS, "net": net, "note": ["a", "b c", "d"]})
    table.write(tmp_path / "table", **SAVED_BY_ASTROPY[form])
    assert_both_ways_in_give(tmp_path / "table")


@pytest.mark.parametrize(("separator", "unit"), [("\t", " "), (";", "mag"), ("|", " ")])
def test_viziers_notes_units_and_rule_are_no_rows(tmp_path, separator, unit):
    text = VIZIER.format(notes="#INFO\tstatus=OK\n" * 300, unit=unit)
    (tmp_path / "asu.tsv").write_text(text.replace("\t", separator))
    assert_both_ways_in_give(tmp_path / "asu.tsv")


@pytest.mark.parametrize("ending", [".vot", ".ecsv", ".fits"])
def test_astropy_reads_what_we_write(tmp_path, ending):
    write_table(EXPECTED.assign(n=pd.array([1, None, 3]), flag=True), tmp_path / f"t{ending}")
    table = Table.read(tmp_path / f"t{ending}")
    assert (table["object_id"].tolist(), table["n"].tolist()) == (IDS, [1, None, 3])
    assert table["flag"].tolist() == [True] * 3


def test_a_cut_votable_is_refused(tmp_path):
    write_table(EXPECTED, path := tmp_path / "t.vot")
    path.write_bytes(path.read_bytes()[:-120])
    with pytest.raises(InputError, match="cut short"):
        read_table(path)


@pytest.mark.parametrize("name", ["subject_id", None])
@pytest.mark.parametrize("ids", [range(101, 111, 2), [9, 5, 7, 1, 2], list("abcde")])
def test_pandas_index_gives_the_ids(tmp_path, monkeypatch, name, ids):
    monkeypatch.setattr(pieces, "PART_ROWS", 2)
    scores = pd.DataFrame({"net": np.arange(5.0)}, pd.Index(ids, name=name))
    scores.to_parquet(path := tmp_path / "t.parquet", row_group_size=2)

    assert read_table(path).to_dict("list") == {"subject_id": list(ids), "net": [0, 1, 2, 3, 4]}
    assert read_scores([path]).table["net"].to_dict() == scores["net"].to_dict()


def test_row_numbers_are_not_taken_for_ids(tmp_path):
    EXPECTED.iloc[[2, 0, 1]].to_parquet(tmp_path / "shuffled.parquet")
    EXPECTED[["net"]].to_parquet(tmp_path / "bare.parquet")
    assert list(read_table(tmp_path / "shuffled.parquet")) == list(EXPECTED)
    assert list(read_table(tmp_path / "bare.parquet")) == ["net"]


@pytest.mark.parametrize("ending", ["fits", "vot", "ecsv"])
def test_astronomers_formats_take_small_integers_flags_with_gaps_and_greek_names(tmp_path, ending):
    flags = pd.array([True, None], "boolean")
    table = pd.DataFrame({"θ": np.int8([-1, 2]), "n": np.uint32([3, 4]), "flag": flags})
    write_table(table, path := tmp_path / f"table.{ending}")
    assert read_table(path).fillna(9).to_numpy().tolist() == [[-1, 3, 1], [2, 4, 9]]
