import pandas as pd
import pytest

from swap_ensemble.simulate.experts import Experts, mean_grades, simulate_experts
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


def test_a_panel_never_looks_twice_and_shares_its_error_between_rounds():
    settings = ExpertSettings(experts=3, noise=0.01, bias=0, shared=1)
    panel = Experts(pd.Series("C", range(200)), settings)
    looks = pd.concat([panel.look(range(200)) for _ in range(4)])
    assert len(looks) == len(looks.drop_duplicates(["subject_id", "volunteer_id"])) == 600
    assert (looks.groupby("subject_id")["grade"].nunique() == 1).mean() > 0.9
    assert 0.3 < (looks["grade"] == "C").mean() < 0.47  # within half a sigma: 0.38
