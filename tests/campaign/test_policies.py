import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from swap_ensemble import Campaign, Config
from tests.crowds import GOLDS, PRIORS, by_id, play, table, trained


def retirements(campaign, votes):
    """The number of votes at which subject 1 retires, and why."""
    for count, vote in enumerate(votes, 1):
        made = campaign.observe(table([(1, count - 1, vote)]))
        if 1 in made["subject_id"]:
            return count, campaign.retired()[1]
    return None


@pytest.mark.parametrize(
    ("preset", "votes", "expected"),
    [
        ("euclid-q1", [0] * 9, (6, "rejected")),  # two votes pass 1e-5, but six are required
        ("euclid-q1", [1] * 40, (30, "vote_limit")),
        ("marshall-2016", [0] * 9, (5, "rejected")),  # 2e-4 / 5^5 < 1e-7 < 2e-4 / 5^4
        ("marshall-2016", [1] * 40, None),
        ("refinement", [1] * 60, (50, "vote_limit")),
    ],
)
def test_presets_retire_by_their_published_rules(preset, votes, expected):
    campaign = trained(Config.load(preset), volunteers=60, golds_each=8)

    assert retirements(campaign, votes) == expected


def test_published_retirement_is_final_but_later_votes_count():
    campaign = trained(Config.load("euclid-q1"), volunteers=20, golds_each=8)
    campaign.observe(table((1, who, who >= 6) for who in range(20)))

    row = by_id(campaign).loc[1]
    assert (row.retired_as, row.n_votes, row.detected) == ("rejected", 20, True)


def test_a_threshold_can_wait_for_the_whole_interval():
    rules = {"retire_detected": True, "min_votes": 1}
    counts = [
        retirements(trained(config, volunteers=30, golds_each=8), [1] * 30)
        for use in (False, True)
        for config in [Config.load("euclid-q1").updated(retirement=rules | {"use_interval": use})]
    ]

    # Each vote adds ln 9, with a variance of (1/9 + 9) / 11. The bar is 10.55 above the prior.
    assert counts == [(5, "detected"), (7, "detected")]


@pytest.mark.parametrize("preset", [None, "euclid-q1"])
def test_golds_are_never_retired_or_queued(preset):
    priors = pd.Series(0.5, GOLDS.index[:5])
    campaign = trained(Config.load(preset), volunteers=120, golds_each=2, priors=priors)

    assert campaign.retired().empty
    assert campaign.queue().size == 0


def test_with_neither_priors_nor_a_budget_a_few_noes_retire_a_subject():
    count, reason = retirements(trained(volunteers=20, golds_each=10), [0] * 20)

    assert reason == "rejected"
    assert count <= 4


def test_an_untested_volunteer_never_retires_a_subject_alone():
    config = Config().updated(retirement={"reject_below": 4e-4})
    campaign = trained(config, volunteers=10, golds_each=10)
    campaign.observe(table([(1, 0, 0), (2, "stranger", 0)]))

    assert by_id(campaign).score[2] < 4e-4
    assert campaign.retired().index.tolist() == [1]


def test_a_subject_comes_back_after_a_ban_new_priors_or_later_votes():
    def retired():
        campaign = trained(volunteers=12, golds_each=10, priors=pd.Series({1: 0.002, 2: 0.2}))
        campaign.observe(table((1, who, 0) for who in range(1)))
        assert 1 not in campaign.queue()
        return campaign

    banned, new_priors, later = retired(), retired(), retired()
    banned.ban(0)
    banned.observe(table([(1, 5, 1)]))
    new_priors.update(priors=pd.Series({1: 0.9, 2: 0.002}))
    made = later.observe(table((1, who, 1) for who in range(1, 4)))

    assert all(1 in campaign.queue() for campaign in (banned, new_priors, later))
    assert made["action"].tolist() == ["unretire"]


def test_the_queue_follows_the_priors_and_refills():
    config = Config.load("euclid-q1").updated(queue={"size": 3})
    campaign = trained(config, volunteers=6, golds_each=8, priors=PRIORS[::-1])
    assert sorted(campaign.queue()) == [0, 1, 2]

    campaign.observe(table((1, who, 0) for who in range(6)))
    assert sorted(campaign.queue()) == [0, 2, 3]


def test_a_budget_is_spent_to_the_end_and_finds_more_than_the_published_rules():
    found = {}
    for preset in (None, "euclid-q1"):
        config = Config.load(preset).updated(queue={"size": 600})
        campaign = Campaign(config, priors=PRIORS, golds=GOLDS, budget=12_000)
        truth = play(campaign, seed=1, budget=20_000)
        assert 11_000 < campaign.summary()["votes"] < 12_200
        log_odds = np.log(PRIORS / (1 - PRIORS)) + by_id(campaign).evidence[PRIORS.index]
        found[preset] = truth[log_odds.nlargest(100).index].sum()

    assert found[None] > found["euclid-q1"]


def test_a_tolerated_loss_is_kept_to():
    config = Config().updated(retirement={"tolerated_loss": 0.3}, queue={"size": 1000})
    campaign = Campaign(config, priors=PRIORS, golds=GOLDS)
    truth = play(campaign, seed=2, budget=100_000)

    subjects = by_id(campaign).loc[PRIORS.index]
    lost = (subjects.retired_as == "rejected") | (subjects.n_votes == 0)
    assert 0.1 < truth[lost].sum() / truth.sum() < 0.35


def test_the_random_sample_gets_its_votes_whatever_its_priors():
    config = Config().updated(queue={"random_share": 0.1})
    campaign = Campaign(config, priors=PRIORS, golds=GOLDS, budget=12_000)
    play(campaign, seed=3, budget=12_000)

    sample = campaign.subjects().query("random")
    assert sample.subject_id.max() > 19_000
    assert (sample.n_votes >= 6).mean() > 0.95


def test_inclusion_probabilities_give_unbiased_totals():
    def estimate(seed):
        config = Config().updated(queue={"seed": seed})
        sample = Campaign(config, priors=PRIORS).subjects().query("random")
        return (1 / sample.inclusion_prob).sum(), (sample.prior / sample.inclusion_prob).sum()

    totals = np.mean([estimate(seed) for seed in range(40)], axis=0)
    assert_allclose(totals, [PRIORS.size, PRIORS.sum()], rtol=0.06)


def test_the_share_of_golds_follows_the_published_schedule_or_falls_with_experience():
    published = Campaign(Config.load("marshall-2016")).training_chance([0, 19, 20, 40, 60, 9999])
    ours = Campaign().training_chance(np.arange(10_000))

    assert published.tolist() == [0.4, 0.4, 0.3, 0.2, 0.1, 0.1]
    assert np.all(np.diff(ours) <= 0)
    assert ours[:20].sum() > 4
    assert 0 < ours.mean() < 0.05


def test_a_lists_own_sample_is_the_one_that_gets_votes():
    sample = pd.Series(0.003, PRIORS.index[-60:])
    campaign = Campaign(priors=PRIORS, sample=sample, golds=GOLDS, budget=12_000)
    play(campaign, seed=5, budget=12_000)

    drawn = by_id(campaign).query("random")
    assert drawn.inclusion_prob.to_dict() == sample.to_dict()
    assert (drawn.n_votes >= 6).mean() > 0.9


def test_the_sample_is_the_same_for_ids_as_text_and_obeys_the_vote_limit():
    config = Config().updated(retirement={"max_votes": 2})
    numbers, texts = (Campaign(config, priors=p) for p in (PRIORS, PRIORS.rename(str)))
    sample = by_id(numbers).query("random").index
    numbers.observe(table((sample[0], who, 1) for who in range(2)))

    assert by_id(texts).query("random").index.astype(int).tolist() == sample.tolist()
    assert numbers.retired().to_dict() == {sample[0]: "vote_limit"}


def test_a_retired_subject_must_pass_the_threshold_by_a_margin_to_come_back():
    config = Config().updated(retirement={"reject_below": 0.01}, queue={"random_share": 0.0})
    campaign = trained(config, volunteers=2, golds_each=10, priors=pd.Series({1: 0.012}))
    campaign.observe(table([(1, 0, 0)]))
    weight = by_id(campaign).evidence[1]

    def retired_at(score):
        prior = 1 / (1 + (1 - score) / score * np.exp(weight))
        campaign.add_subjects(priors=pd.Series({1: prior}))
        assert by_id(campaign).lens_like[1] == pytest.approx(score, rel=0.1)
        return 1 in campaign.retired()

    assert [retired_at(score) for score in (0.005, 0.015, 0.03, 0.015)] == [
        True,
        True,
        False,
        False,
    ]


def test_the_final_tables_reopen_what_the_refit_overturns():
    config = Config().updated(crowd={"prior": 0.01})
    campaign = trained(config, volunteers=10, golds_each=22)  # so the next refit is 360 votes away
    campaign.observe(table((1, who, 0) for who in (20, 21, 22)))
    lies = GOLDS.iloc[:16].items()
    campaign.observe(table((s, who, 1 - gold) for s, gold in lies for who in (20, 21, 22)))

    final = campaign.results().subjects.set_index("subject_id")
    assert campaign.retired()[1] == "rejected"
    assert pd.isna(final.retired_as[1])


def test_the_queue_keeps_unseen_subjects_for_those_who_have_seen_the_rest():
    priors = pd.Series(np.where(np.arange(500) < 100, 0.3, 1e-4))
    config = Config().updated(queue={"size": 40, "random_share": 0.0})
    campaign = Campaign(config, priors=priors[:45].combine_first(priors[100:]))
    campaign.observe(table((subject, 0, 1) for subject in range(45)))

    assert (campaign.queue() >= 100).sum() == 40 / 8


def test_golds_fall_away_for_a_crowd_that_is_reliable_or_soon_gone():
    def chance(volunteers, p_right):
        rng, shown = np.random.default_rng(0), GOLDS.iloc[:1600]
        who = np.arange(shown.size) % volunteers
        right = rng.random(shown.size) < rng.uniform(*p_right, volunteers)[who]
        campaign = Campaign(golds=GOLDS)
        campaign.observe(table(zip(shown.index, who, shown == right, strict=True)))
        return campaign.training_chance([0])[0]

    assert chance(15, (0.5, 0.95)) > 0.2
    assert chance(15, (0.98, 0.99)) == chance(801, (0.5, 0.95)) == 0.01


def test_a_reliable_crowd_is_asked_again_less_often():
    def votes_each(p_yes):
        campaign = Campaign(priors=PRIORS, golds=GOLDS, budget=5000)
        play(campaign, seed=6, budget=5000, p_yes=p_yes)
        return by_id(campaign).n_votes[PRIORS.index].loc[lambda n: n > 0].mean()

    assert votes_each((0.005, 0.97)) < 1.5 < 2 < votes_each((0.2, 0.7))
