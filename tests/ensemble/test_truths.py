import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from swap_ensemble import Ensemble
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.truths import with_ground_truth
from swap_ensemble.errors import InputError

SCORES = pd.DataFrame({"net": np.arange(6.0), "crowd": [np.nan, 1, 2, 3, 4, 5]})
EXPERTS = Sample.of(SCORES, [0, 0, 1, 0, 1, 1], None, None, EnsembleConfig())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"ground_truth": "crowd-draws"}, [np.nan, 0, 0.5, 0.5, 1, 1]),
        ({"ground_truth": "crowd-threshold"}, [np.nan, 0, 0, 1, 1, 1]),
        ({"ground_truth": "crowd-threshold", "crowd_threshold": 5.0}, [np.nan, 0, 0, 0, 0, 1]),
    ],
)
def test_the_crowd_gives_the_truth_and_leaves_the_scores(settings, expected):
    sample = with_ground_truth(EXPERTS, EnsembleConfig(**settings))
    assert sample.names == ["net"]
    assert_array_equal(sample.truth, expected)


def test_a_crowd_truth_needs_a_crowd():
    with pytest.raises(InputError, match="--crowd, one of: net, crowd"):
        with_ground_truth(EXPERTS, EnsembleConfig(ground_truth="crowd-draws", crowd="people"))


def test_fit_calibrates_a_network_on_the_crowd_and_counts_the_lenses(world, config):
    known = world(20_000, rate=0.02)
    config = config.updated(ensemble={"ground_truth": "crowd-draws"})
    table = known.scores[["a"]].assign(crowd=2 * known.truth + known.evidence() / 3)
    prob = Ensemble(config).fit(table, known.truth).predict(table[["a"]])
    assert prob.sum() == pytest.approx(400, rel=0.05)
    assert prob[known.truth == 1].mean() > 0.4
