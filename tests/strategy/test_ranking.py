import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest

from swap_ensemble.strategy.ranking import best_first, lottery

MERITS = st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, np.nextafter(1, 2)])


@given(st.dictionaries(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 9), MERITS))
def test_the_order_is_that_of_a_plain_sort_by_falling_merit_then_id(merits):
    ids = pa.array(merits, pa.int64())

    order = best_first(np.array(list(merits.values())), ids)

    assert ids.take(order).to_pylist() == sorted(merits, key=lambda id_: (-merits[id_], id_))


def test_rare_ties_in_a_long_table_break_by_id():
    rng = np.random.default_rng(0)
    merit, ids = rng.random(20_000), rng.permutation(20_000)
    merit[1:500:5] = merit[2:500:5]

    assert best_first(merit, pa.array(ids)).tolist() == np.lexsort([ids, -merit]).tolist()


def test_ties_among_text_ids_break_alphabetically():
    assert best_first(np.array([1.0, 1.0, 2.0]), pa.array(["b", "a", "c"])).tolist() == [2, 1, 0]


def test_tickets_are_uniform_and_unrelated_between_seeds():
    first, second = (lottery(np.arange(20_000), seed) for seed in (0, 1))

    assert kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
