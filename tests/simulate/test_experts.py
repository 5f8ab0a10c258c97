import pandas as pd
import pytest

from swap_ensemble.simulate.experts import mean_grades, simulate_experts
from swap_ensemble.simulate.settings import ExpertSettings

GRADES = pd.Series(list("ABCX") * 250, index=range(5000, 6000))


def test_flawless_experts_give_the_true_grades():
    votes = simulate_experts(GRADES, ExpertSettings(noise=1e-6, bias=0.0, shared=0.0))
    assert votes["grade"].tolist() == GRADES.repeat(10).tolist()


def test_experts_differ_in_quality_and_their_mean_beats_the_typical_one():
    votes = simulate_experts(GRADES, seed=1)
    right = votes["grade"] == votes["subject_id"].map(GRADES)
    accuracy = right.groupby(votes["volunteer_id"]).mean()
    assert not votes.duplicated(["subject_id", "volunteer_id"]).any()
    assert accuracy.max() - accuracy.min() > 0.3
    assert accuracy.median() < (mean_grades(votes) == GRADES).mean() < 1


def test_a_shared_error_misleads_every_expert_alike():
    votes = simulate_experts(GRADES[GRADES == "C"], ExpertSettings(noise=1e-6, bias=0, shared=0.5))
    assert (votes.groupby("subject_id")["grade"].nunique() == 1).all()
    assert (votes["grade"] == "C").mean() == pytest.approx(0.683, abs=0.08)  # Within one sigma.


def test_a_mean_halfway_between_grades_takes_the_better():
    votes = pd.DataFrame({"subject_id": [2, 2, 1, 1, 1], "grade": list("BCAXX")})
    assert mean_grades(votes).to_dict() == {2: "B", 1: "C"}
