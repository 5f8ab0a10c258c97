import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score

from swap_ensemble import Campaign, Config
from swap_ensemble.swap.appeal import LENS, LEVELS, MIMIC, PLAIN, USUAL, WIDTHS, Appeal
from swap_ensemble.swap.appeal_fit import fit_appeal
from swap_ensemble.swap.learning import FINAL_EFFORT
from swap_ensemble.swap.state import SIM, SUBJECT, TEST
from tests.crowds import GOLDS, by_id, even_votes, random_votes, table, trained


def weight_of(campaign, who, vote, subject):
    campaign.observe(table([(subject, who, vote)]))
    return campaign.history([subject]).weight.iloc[-1]


def test_evidence_is_the_likelihood_ratio_summed_over_appeal():
    config = Config().updated(crowd={"learn_from_tests": False})
    campaign = Campaign(config)
    campaign.observe(table([(1, 1, 1), (1, 2, 1), (1, 3, 0)]))

    yes = expit((1 - LEVELS) * logit(1 - 0.9) + LEVELS * logit(0.8))
    yes = yes.clip(0.01, 0.99)
    marginal = Appeal(0.8, correlated=True).shapes @ (yes**2 * (1 - yes))
    if_not = expit(3) * marginal[PLAIN] + expit(-3) * marginal[MIMIC]
    assert_allclose(by_id(campaign).evidence[1], math.log(marginal[LENS] / if_not), rtol=1e-6)


@given(st.lists(st.floats(-2, 2), min_size=10, max_size=10))
def test_lenses_have_more_appeal_than_non_lenses_at_every_level(deviations):
    shapes = Appeal(0.8, True, USUAL + WIDTHS * deviations).shapes

    assert_allclose(shapes.sum(axis=1), 1, atol=1e-9)
    lenses, mimics, plain = shapes[[LENS, MIMIC, PLAIN]].cumsum(axis=1)
    assert np.all((lenses <= mimics + 1e-9) & (mimics <= plain + 1e-9))


def test_agreeing_votes_add_less_and_less():
    campaign = trained(volunteers=12, golds_each=10)
    campaign.observe(table((1, who, 1) for who in range(12)))

    weights = campaign.history([1]).weight
    assert (weights > 0).all()
    assert weights.iloc[-1] < weights.iloc[0] / 4


def test_a_newcomer_starts_from_what_the_crowd_has_shown():
    after_good_crowd = weight_of(trained(volunteers=20, golds_each=10), 99, 1, subject=1)

    assert after_good_crowd > weight_of(Campaign(), 99, 1, subject=1) > 0


def test_false_alarms_on_test_subjects_lower_a_skill():
    campaign = Campaign()
    campaign.observe(table((s, who, who == 1 and s % 2) for s in range(200) for who in (1, 2, 3)))

    assert_allclose(campaign.volunteers().p_dud, [0.5, 0.99, 0.99], atol=0.06)


def test_no_record_makes_a_vote_weigh_more_than_the_limit():
    campaign = trained(
        Config().updated(crowd={"correlated_votes": False}), volunteers=1, golds_each=1000
    )

    assert_allclose(weight_of(campaign, 0, 1, subject=1), math.log(99))


def test_a_volunteer_who_turns_after_200_golds_is_neutral_within_ten():
    campaign = trained(volunteers=1, golds_each=100)
    campaign.observe(table((s, 0, 1 - gold) for s, gold in GOLDS.iloc[200:210].items()))

    assert weight_of(campaign, 0, 1, subject=1) < 0.3
    assert campaign.volunteers().flag[0] == "turned"


def test_votes_from_before_a_turn_keep_their_weight():
    campaign = trained(volunteers=3, golds_each=100)
    campaign.observe(table([(1, 0, 1)]))
    campaign.observe(table((s, 0, gold) for s, gold in GOLDS.iloc[200:230].items()))
    campaign.observe(table((s, 0, 1 - gold) for s, gold in GOLDS.iloc[230:700].items()))

    assert by_id(campaign).evidence[1] > 1
    assert campaign.history([1], campaign.results()).weight.item() > 1


def test_hostile_volunteers_are_flagged_and_honest_ones_are_not():
    votes, truth = random_votes(1)
    shown = pd.concat([GOLDS.iloc[:80], truth.iloc[:80]]).sample(frac=1, random_state=0)
    coin = np.random.default_rng(0).integers(2, size=shown.size)
    ways = {"yes-to-all": 1, "no-to-all": 0, "random": coin, "contrary": 1 - shown.to_numpy()}
    campaign = Campaign(golds=GOLDS)
    campaign.observe(votes)
    for name, vote in ways.items():
        campaign.observe(
            pd.DataFrame({"subject_id": shown.index, "volunteer_id": name, "vote": vote})
        )

    for volunteers in (campaign.volunteers(), campaign.results().volunteers):
        flagged = volunteers.set_index("volunteer_id").flag.dropna()
        assert flagged.to_dict() == {name: name for name in ways}


@pytest.mark.parametrize("n_golds", [0, 4, 2000])
def test_the_refit_finds_the_base_rate_and_the_lenses_with_any_number_of_golds(n_golds):
    votes, truth = random_votes(2, gold_share=0.15 if n_golds > 4 else 0.0)
    golds = GOLDS if n_golds > 4 else truth.iloc[:n_golds]
    campaign = Campaign(golds=golds)
    campaign.observe(votes)
    results = campaign.results()

    scores = results.subjects.set_index("subject_id").score.reindex(truth.index).dropna()
    share = votes.groupby("subject_id").vote.mean()[scores.index]
    assert results.summary["base_rate"] == pytest.approx(truth.mean(), rel=0.35)
    precision = [average_precision_score(truth[scores.index], each) for each in (scores, share)]
    assert precision[0] > precision[1]


def test_a_stated_base_rate_is_kept():
    campaign = Campaign(Config().updated(crowd={"prior": 0.2}), golds=GOLDS)
    campaign.observe(random_votes(3)[0])

    assert_allclose(campaign.results().subjects.prior, 0.2)


def test_the_interval_narrows_as_a_skill_is_better_known():
    def width(golds_each):
        campaign = Campaign(Config.load("euclid-q1"), golds=GOLDS)
        golds = GOLDS.iloc[: 2 * golds_each]
        campaign.observe(table((s, 0, g if s % 10 < 8 else 1 - g) for s, g in golds.items()))
        campaign.observe(table([(1, 0, 1)]))
        row = by_id(campaign).loc[1]
        return logit(row.score_high) - logit(row.score_low)

    # At PL = PD = 0.8, the variance of ln PL - ln(1 - PD) is (0.2 / 0.8 + 0.8 / 0.2) / n.
    assert width(1000) == pytest.approx(2 * 1.645 * math.sqrt(4.25 / 1000), rel=0.01)
    assert width(10) > 5 * width(1000)


def test_real_crowds_are_ranked_better_than_by_any_peer_on_average(shared):
    def precision(folder):
        campaign = Campaign(golds=pd.read_csv(folder / "golds.csv", index_col=0).gold)
        campaign.observe(pd.read_csv(folder / "votes.csv"))
        truth = pd.read_csv(folder / "truth.csv", index_col=0).truth
        scores = campaign.results().subjects.set_index("subject_id").log_odds
        return average_precision_score(truth, scores[truth.index])

    sets = ["proton_beam", "product", "rte", "sp_amt"]
    dawid_skene = [0.703, 0.716, 0.968, 0.933]  # crowd-kit 1.4.2, the best peer on average
    ours = [precision(shared / "votes" / name) for name in sets]
    assert np.mean(ours) > np.mean(dawid_skene) + 0.01


def scored(votes, **arguments):
    campaign = Campaign(**arguments)
    campaign.observe(votes)
    return campaign.results().subjects.set_index("subject_id").sort_index()


@pytest.mark.parametrize("rate", [0.02, 0.5, 0.85, 0.95])
def test_with_no_golds_scores_sum_to_the_lenses_in_any_row_order(rate):
    truth = pd.Series(np.arange(1500) < 1500 * rate)
    votes = even_votes(0, truth, 5)
    shuffled, lenses_first = scored(votes), scored(votes.sort_values("subject_id"))

    assert shuffled.score.sum() == pytest.approx(truth.sum(), rel=0.2)
    assert_allclose(lenses_first.score[shuffled.index], shuffled.score, rtol=1e-3)
    assert shuffled.query("n_yes == 5").score.min() > 0.9
    assert shuffled.query("n_yes == 0").score.max() < 0.1


def test_with_one_vote_each_a_yes_ranks_above_a_no_and_nothing_is_detected():
    subjects = scored(even_votes(1, pd.Series(np.arange(8000) < 80), 1, p_yes=(0.2, 0.7)))

    assert subjects.query("n_yes == 1").score.min() > subjects.query("n_yes == 0").score.max()
    assert not subjects.detected.any()


def test_one_who_always_says_yes_is_not_taken_for_the_average_volunteer():
    votes = even_votes(2, pd.Series(np.arange(1000) < 50), 5)
    campaign = Campaign()
    campaign.observe(pd.concat([votes, table((subject, 99, 1) for subject in range(500, 520))]))

    assert campaign.results().volunteers.set_index("volunteer_id").p_dud[99] < 0.2


def test_votes_are_weighed_again_once_their_volunteer_is_known():
    campaign = Campaign(golds=GOLDS)
    first = weight_of(campaign, 0, 1, subject=1)
    campaign.observe(
        table((s, who, who == 0 or g) for s, g in GOLDS[:40].items() for who in range(5))
    )

    assert first > 1
    assert abs(by_id(campaign).evidence[1]) < first / 3


def test_non_lenses_that_the_priors_favour_are_expected_to_fool_people():
    rng, priors = np.random.default_rng(3), pd.Series(np.repeat([0.002, 0.05], 1500))
    is_mimic = (priors > 0.01) & (rng.random(priors.size) < 0.3)
    kind = pd.Series(np.where(rng.random(priors.size) < priors, 2, is_mimic))
    golds = even_votes(3, GOLDS[:400], 3, p_yes=(0.03, 0.9))
    votes = pd.concat([even_votes(3, kind, 6, p_yes=(0.03, 0.35, 0.9)), golds])

    evidence = (
        scored(votes, priors=priors, golds=GOLDS).loc[priors.index].query("n_yes == 2").evidence
    )
    assert evidence[evidence.index >= 1500].mean() < evidence[evidence.index < 1500].mean() - 0.5


def test_skills_carry_over_from_an_earlier_campaign():
    earlier = pd.DataFrame({"volunteer_id": [1, 2], "p_lens": [0.95, 0.5], "p_dud": [0.99, 0.5]})
    campaign = Campaign(skills=earlier.assign(n_votes=1000))
    weights = [weight_of(campaign, who, 1, subject=who) for who in (1, 3, 2)]

    assert weights == sorted(weights, reverse=True)
    assert weights[2] < 0.5
    assert campaign.results().volunteers.p_dud.tolist() == pytest.approx([0.98, 0.8, 0.52], abs=0.1)


def test_the_appeal_fit_finds_the_slope_that_flat_priors_lack():
    rng = np.random.default_rng(0)
    subjects = np.zeros(20_000, SUBJECT)
    subjects["kind"], subjects["prior"] = TEST, rng.normal(-4, 1, subjects.size)
    is_lens = rng.random(subjects.size) < expit(-4 + 1.8 * (subjects["prior"] + 4))
    measured = rng.normal(0.8 * is_lens, 0.22)
    likelihood = np.exp(-0.5 * ((LEVELS - measured[:, np.newaxis]) / 0.18) ** 2)
    free = np.ones(subjects.size, bool)

    fitted = fit_appeal(Appeal(0.8, True, centre=-4.0), likelihood, subjects, free, FINAL_EFFORT)

    assert fitted.shifted(np.array([-5.0, -3.0])) == pytest.approx([-5.8, -2.2], abs=0.3)


def test_with_no_golds_a_lens_is_what_most_of_a_real_crowd_likes(shared):
    subjects = scored(pd.read_csv(shared / "votes" / "proton_beam" / "votes.csv"))

    by_yeses = subjects.groupby("n_yes").score.mean()
    assert by_yeses[1] < 0.3 < 0.7 < by_yeses[4]


@pytest.mark.parametrize("n_golds", [0, 300])
def test_stated_skills_are_the_shares_of_right_votes_where_subjects_differ(n_golds):
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(2, size=2000))
    chance = expit(np.where(truth, 2.0, -4.0) + rng.normal(0, 1.5, truth.size))
    voters = rng.permuted(np.tile(np.arange(30), (truth.size, 1)), axis=1)[:, :8]
    yes = rng.random(voters.shape) < chance[:, np.newaxis]
    campaign = Campaign(golds=truth[:n_golds])
    campaign.observe(table(zip(truth.index.repeat(8), voters.flat, yes.flat, strict=True)))

    stated = campaign.results().volunteers[["p_lens", "p_dud"]].mean()

    assert_allclose(stated, [yes[truth == 1].mean(), 1 - yes[truth == 0].mean()], atol=0.03)


def test_lenses_stay_near_lens_appeal_though_the_brightest_outshine_the_sims():
    subjects = np.zeros(600, SUBJECT)
    subjects["kind"] = np.repeat([SIM, TEST, TEST], 200)
    likelihood = np.exp(-50 * np.subtract.outer(np.repeat([1, 1.4, 0], 200), LEVELS) ** 2) + 1e-100

    fitted = fit_appeal(Appeal(0.8, True), likelihood, subjects, np.ones(600, bool), FINAL_EFFORT)

    assert 0.9 < fitted.lens_appeal + fitted.parameters[0] <= 0.95 + 1e-9
