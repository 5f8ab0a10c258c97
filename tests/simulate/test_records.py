import csv
import io
import json

import pytest

from swap_ensemble import Config
from swap_ensemble.inputs.votes import read_votes
from swap_ensemble.jobs.simulated_files import write_exports
from swap_ensemble.simulate.platform import deal_votes
from swap_ensemble.simulate.records import classifications, write_classification_export


@pytest.fixture(scope="module")
def votes(small_sky, small_crowd):
    return deal_votes(small_sky, small_crowd, small_sky.scores.index[:500], votes_each=4)


@pytest.fixture(scope="module")
def rows(small_sky, votes):
    stream = io.StringIO()
    write_classification_export(stream, small_sky, votes)
    return list(csv.DictReader(io.StringIO(stream.getvalue()), strict=True))


def test_the_export_has_the_columns_of_a_real_one(shared, rows):
    with (shared / "exports/cat-project-classifications.csv").open(encoding="utf-8-sig") as real:
        assert list(rows[0]) == next(csv.reader(real))


def test_a_row_and_caesars_object_tell_of_the_same_vote(small_sky, votes, rows):
    for row, posted, vote in zip(
        rows, classifications(small_sky, votes), votes["vote"], strict=True
    ):
        assert int(row["classification_id"]) == posted["id"]
        assert row["user_id"] == str(posted["user_id"] or "")
        assert json.loads(row["metadata"]) == posted["metadata"]
        assert len(json.loads(row["annotations"])[0]["value"]) == vote
        assert len(posted["annotations"]["T0"][0]["value"]) == vote
        subject = json.loads(row["subject_data"])[str(posted["subject_id"])]
        assert subject == {"retired": None, **posted["subject"]["metadata"]}


def test_the_reader_recovers_the_votes_golds_and_object_ids(small_sky, votes, tmp_path):
    write_exports(tmp_path, small_sky, votes)
    read = read_votes(
        [tmp_path / "classifications.csv"], Config(), subjects=tmp_path / "subjects.csv"
    )

    assert read.votes["subject_id"].tolist() == votes["subject_id"].tolist()
    assert read.votes["vote"].tolist() == votes["vote"].tolist()
    assert read.votes["volunteer_id"].nunique() == votes["volunteer_id"].nunique()
    shown = small_sky.golds[small_sky.golds.index.isin(votes["subject_id"])]
    assert read.golds.to_dict() == shown["gold"].to_dict()
    assert set(read.hard) == set(shown.index[shown["hard"]])
    object_ids = read.subjects["object_id"].dropna()
    assert object_ids.to_dict() == small_sky.galaxies["object_id"][:500].to_dict()
