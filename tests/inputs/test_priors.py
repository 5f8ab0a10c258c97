import pytest

from swap_ensemble.errors import InputError
from swap_ensemble.inputs.priors import read_priors


def read(tmp_path, rows):
    (path := tmp_path / "ranked.csv").write_text(f"subject_id,prob\n{rows}")
    return read_priors(path)[0]


def test_long_ids_stay_exact_and_repeats_and_gaps_are_dropped(tmp_path):
    priors = read(tmp_path, "-589123456789012345,1\n7,0\n7,0\n8,\n")
    assert priors.to_dict() == {-589123456789012345: 1.0, 7: 0.0}


@pytest.mark.parametrize(
    ("row", "fault"),
    [("8,1.5", "from 0 to 1"), ("7,0.2", "another prob"), (",0.2", "no subject_id")],
)
def test_a_bad_prior_is_named_by_its_line(tmp_path, row, fault):
    with pytest.raises(InputError, match=f"line 3.*{fault}"):
        read(tmp_path, f"7,0.1\n{row}\n")


def test_a_table_without_a_single_prior_is_refused(tmp_path):
    with pytest.raises(InputError, match="no subject a prob"):
        read(tmp_path, "7,\n")
