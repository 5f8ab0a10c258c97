from unittest.mock import patch

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.catalogue import pieces
from swap_ensemble.catalogue.sort import merge_runs, spill_run
from swap_ensemble.catalogue.workers import start_workers

LOG_ODDS = st.sampled_from([-1.5, -0.0, 0.0, 2.0]) | st.floats(allow_nan=False)
SUBJECTS = [st.dictionaries(ids, LOG_ODDS, min_size=4) for ids in (st.integers(-99, 99), st.text())]


def merged(subjects, n_runs):
    rows = pa.table({"subject_id": list(subjects), "log_odds": list(subjects.values())})
    size = patch.object(pieces, "PART_ROWS", len(rows) // n_runs)
    with size, start_workers() as workers:
        parts = (rows.take(list(range(n, len(rows), n_runs))) for n in range(n_runs))
        runs = [spill_run(part, workers.scratch) for part in parts]
        return list(merge_runs(runs, workers))


@given(st.one_of(SUBJECTS), st.integers(1, 4))
def test_merged_runs_are_a_plain_sort_with_consecutive_ranks(subjects, n_runs):
    rows = pa.concat_tables(merged(subjects, n_runs)).to_pydict()

    assert rows["subject_id"] == sorted(subjects, key=lambda id_: (-subjects[id_], id_))
    assert rows["rank"] == list(range(1, len(subjects) + 1))


def test_stretches_stay_short_when_every_row_ties():
    stretches = merged(dict.fromkeys(range(40_000), -7.0), n_runs=10)

    assert max(map(len, stretches)) < 4400
