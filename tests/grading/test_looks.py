from itertools import product

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from swap_ensemble.grading.looks import FALSE_COST, Graders, plan_looks
from swap_ensemble.grading.outlook import Looks, Outlook

NO_LOOKS = pd.DataFrame(columns=["subject_id", "volunteer_id", "answer"], dtype=np.int64)
GRADERS = Graders.fit(NO_LOOKS)
APPEARANCES = Outlook().appearances


def plan(answers, log_odds, max_votes=10):
    likelihood = GRADERS.confusion[-1, answers].prod(axis=0)[np.newaxis]
    belief = Outlook().belief(Looks(np.array([log_odds]), likelihood))
    return plan_looks(GRADERS, likelihood, belief, np.array([len(answers)]), max_votes)


def test_the_worth_of_two_looks_is_the_sum_over_their_sixteen_answers():
    prior = Outlook().grades(np.array([-1.0]))[0][:, np.newaxis] * APPEARANCES
    value = 0.0
    for pair in product(range(4), repeat=2):
        chance = GRADERS.confusion[-1, pair].prod(axis=0)
        on_votes_alone, by_grade = GRADERS.joint @ chance, prior @ chance
        if on_votes_alone[2:].sum() > on_votes_alone[:2].sum():
            value += by_grade[2:].sum() - FALSE_COST * by_grade[:2].sum()
    planned = plan([], -1.0, max_votes=2)
    assert planned.n_looks == 2
    assert_allclose(planned.worth, value / 2)


def test_the_other_evidence_decides_on_more_looks_but_not_on_the_verdict():
    likely, unlikely = plan([1, 1], 3.0), plan([1, 1], -5.0)
    assert not likely.confirmed
    assert not unlikely.confirmed
    assert likely.worth > 100 * unlikely.worth

    likely, unlikely = plan([2, 2], 3.0), plan([2, 2], -5.0)
    assert likely.confirmed
    assert unlikely.confirmed
    assert unlikely.worth > 100 * likely.worth


def test_one_vote_confirms_nothing_and_the_last_vote_ends_the_plans():
    assert not plan([3], 4.0).confirmed
    assert plan([1, 2, 1], 2.0).worth > 0 == plan([1, 2, 1], 2.0, max_votes=3).worth


def test_held_out_a_vote_is_not_judged_by_itself():
    looks = pd.DataFrame({"subject_id": [1] * 4, "volunteer_id": range(4), "answer": [3, 3, 3, 0]})
    graders, ids = Graders.fit(looks), pd.Index([1])
    typical = GRADERS.confusion[-1, looks["answer"]].prod(axis=0)

    def gap(**how):
        return np.abs(graders.likelihood(looks, ids, **how)[0] - typical / typical.sum()).sum()

    assert gap(held_out=True) < gap() / 2
