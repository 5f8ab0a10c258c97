import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.errors import InputError
from swap_ensemble.jobs.fit import load_training
from swap_ensemble.strategy import lists
from swap_ensemble.twins import first_twins

ARCSEC = 1 / 3600


def test_distance_is_on_the_sphere():
    # At 80 degrees, 2 arcsec of right ascension are 0.35 arcsec on the sky.
    ra = [10, 10 + 2 * ARCSEC] * 2
    assert first_twins(ra, [80, 80, 0, 0]).tolist() == [0, 0, 2, 3]


def test_a_chain_of_neighbours_is_not_one_object():
    assert first_twins([10] * 4, 0.4 * ARCSEC * np.arange(4)).tolist() == [0, 0, 2, 2]


def test_missing_placeholder_and_rounded_positions_match_nothing():
    ra = [1.23456, np.nan, np.nan, -999, -999, *[0] * 30]
    assert first_twins(ra, ra).tolist() == list(range(35))
    assert first_twins([10.25, 10.25], [3.5, 3.5]).tolist() == [0, 1]
    with pytest.raises(InputError, match="30 arcsec"):
        first_twins(ra, ra, 3600)


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), max_size=15))
def test_each_row_goes_to_the_first_standing_row_within_the_radius(steps):
    places = 0.13 * np.array(steps, float).reshape(-1, 2)
    expected = []
    for row, place in enumerate(places):
        near = (k for k in sorted(set(expected)) if np.hypot(*(place - places[k])) < 0.5)
        expected.append(next(near, row))
    assert first_twins(*(0.001 + places.T * ARCSEC)).tolist() == expected


@pytest.fixture
def tiled():
    """500 objects, best first, each on four tiles. Object ``n`` has the ids 4n to 4n + 3."""
    ids = np.arange(2000)
    columns = {"prob": 0.9 - ids / 2500, "ra": 10 + ids // 4 / 100, "dec": ids % 4 * ARCSEC / 10}
    return pd.DataFrame({"subject_id": ids, **columns})


def test_a_list_has_each_object_once_and_is_still_full(tiled):
    listed = lists.volunteers(tiled, 100, random_share=0.5)
    assert listed["subject_id"][:50].tolist() == list(range(0, 200, 4))
    assert (listed["subject_id"] // 4).nunique() == len(listed) == 100


def test_select_passes_over_twins_and_those_of_excluded_subjects(cli, tiled, tmp_path):
    tiled.to_csv(ranked := tmp_path / "ranked.csv", index=False)
    tiled[:400:4][["subject_id"]].to_csv(graded := tmp_path / "graded.csv", index=False)
    command = ("select", "refinement", ranked, "--count", 10, "--out", out := tmp_path / "a.csv")

    assert "Left out: 27 twins" in cli(*command).stdout
    assert pd.read_csv(out).filter(regex="ra$|dec").columns.tolist() == ["ra", "dec"]
    cli(*command, "--exclude", graded)
    assert pd.read_csv(out)["subject_id"].tolist() == list(range(400, 440, 4))
    cli(*command, "--radius", 0)
    assert pd.read_csv(out)["subject_id"].tolist() == list(range(10))


def test_positions_in_radians_are_matched_as_those_in_degrees(cli, tiled, tmp_path):
    """Taken for degrees, neighbours 20 arcsec apart would be twins."""
    ra = 10 + tiled["subject_id"] // 4 * 20 * ARCSEC
    table = Table.from_pandas(tiled.assign(ra=np.radians(ra), dec=np.radians(tiled["dec"])))
    table["ra"].unit = table["dec"].unit = "rad"
    table.write(ranked := tmp_path / "ranked.fits")
    pd.DataFrame({"subject_id": [0, 4, 400, 800], "truth": [1, 1, 0, 0]}).to_csv(
        graded := tmp_path / "graded.csv", index=False
    )
    cli(
        "select",
        "refinement",
        ranked,
        "--count",
        3,
        "--exclude",
        graded,
        "--out",
        tmp_path / "a.csv",
    )
    assert pd.read_csv(tmp_path / "a.csv")["subject_id"].tolist() == [8, 12, 16]
    assert load_training([ranked], graded).counts["twins"] == 1500
