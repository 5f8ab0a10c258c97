"""What a campaign learns of its priors from scores, features and grades."""

import copy
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score

from swap_ensemble import Campaign, Config, Ensemble
from swap_ensemble.errors import InputError
from tests.crowds import GOLDS, PRIORS, by_id, even_votes, play, table

RNG = np.random.default_rng(0)
TRUTH = pd.Series((RNG.random(6000) < 0.03).astype(int))
NOISE = pd.DataFrame(RNG.normal(size=(TRUTH.size, 12))).add_prefix("x")
SCORES = pd.DataFrame(RNG.normal(size=(TRUTH.size, 2)), columns=["good", "useless"])
SCORES["good"] += 1.5 * TRUTH
FEATURES = NOISE.add(np.outer(TRUTH, [1.5, -1.5, *[0] * 10]))
RELIABLE = (0.01, 0.95)


def searched(budget=1600, **arguments):
    campaign = Campaign(golds=GOLDS, budget=budget, **arguments)
    play(campaign, seed=1, budget=budget, truth=TRUTH, p_yes=RELIABLE)
    return campaign


def precision(campaign):
    return average_precision_score(TRUTH, by_id(campaign).log_odds[TRUTH.index])


@pytest.fixture(scope="module")
def plain():
    return searched(scores=SCORES)


@pytest.fixture(scope="module")
def with_features():
    return searched(scores=SCORES, features=FEATURES)


def test_raw_scores_become_the_priors_that_the_truth_would_give(plain):
    exact = expit(logit(0.03) + 1.5 * SCORES.good - 1.5**2 / 2)
    prior = by_id(plain).prior[TRUTH.index]

    assert np.corrcoef(logit(prior), logit(exact))[0, 1] > 0.97
    assert prior.sum() == pytest.approx(TRUTH.sum(), rel=0.3)


def test_no_rising_transform_of_a_score_changes_anything(plain):
    assert_frame_equal(searched(scores=100 * expit(SCORES)).subjects(), plain.subjects())


@pytest.mark.parametrize(("factor", "stretch"), [(1 / 100, 1), (30, 1), (1, 1.8)])
def test_priors_get_their_level_and_slope_from_the_votes(factor, stretch):
    odds = factor * (PRIORS / (1 - PRIORS)) ** stretch
    campaign = Campaign(priors=odds / (1 + odds), golds=GOLDS, budget=8000)
    play(campaign, seed=4, budget=8000, p_yes=RELIABLE)

    learnt = by_id(campaign).prior[PRIORS.index]
    assert_allclose([learnt[:100].sum(), learnt[100:2000].sum()], [15.1, 32.2], rtol=0.35)


def test_the_published_method_learns_nothing():
    campaign = searched(config=Config.load("euclid-q1"), scores=SCORES, features=FEATURES)

    assert_allclose(by_id(campaign).prior, 5e-4)


def test_features_find_what_the_networks_missed(plain, with_features):
    assert precision(with_features) > precision(plain) + 0.1


@pytest.mark.parametrize(
    "features", [NOISE, NOISE * 0 + 7, NOISE * np.nan], ids=["noise", "constant", "missing"]
)
def test_useless_features_cost_almost_nothing(plain, features):
    assert precision(searched(scores=SCORES, features=features)) > precision(plain) - 0.04


def test_features_in_any_units_and_with_gaps_still_teach(plain):
    units = 10.0 ** np.arange(-6, 6)[::-1] + 1e-9
    features = (FEATURES * units + 5 * units).mask(NOISE > 2).iloc[100:]

    assert precision(searched(scores=SCORES, features=features)) > precision(plain) + 0.05


def test_a_subjects_own_votes_do_not_come_back_through_its_prior():
    # With as many features as this, a plain fit would give every voted lens a high prior.
    truth = TRUTH[:800]
    features = pd.DataFrame(np.random.default_rng(1).normal(size=(truth.size, 150)))
    campaign = Campaign(features=features)
    campaign.observe(even_votes(1, truth, 3, p_yes=RELIABLE))
    prior = logit(campaign.results().subjects.set_index("subject_id").prior)

    assert abs(prior[truth == 1].mean() - prior[truth == 0].mean()) < 0.5 * prior.std()


def test_some_votes_go_to_unlikelier_subjects_that_would_teach_more():
    campaign = searched(600, scores=SCORES, features=FEATURES)
    campaign.set_budget(4000)
    unseen = by_id(campaign).query("n_votes == 0 and not random")
    queued = unseen.index.isin(campaign.queue())

    assert unseen.prior[queued].min() < unseen.prior[~queued].max() / 1.2


def test_the_ranker_gives_other_subjects_the_campaigns_priors(with_features):
    unseen = by_id(with_features).query("n_votes == 0")
    model = Ensemble.from_dict(with_features.ranker().to_dict())
    log_odds = model.decision_function(SCORES.join(FEATURES).loc[unseen.index])

    assert np.corrcoef(log_odds, unseen.log_odds)[0, 1] > 0.995
    assert np.abs(log_odds - unseen.log_odds).mean() < 0.4


@pytest.fixture(scope="module")
def look_alikes():
    """A search in which two of every three subjects that fool everyone are no lens."""
    is_lens = TRUTH * (np.random.default_rng(2).random(TRUTH.size) < 1 / 3)
    return is_lens, pd.concat(
        [even_votes(2, TRUTH, 3, p_yes=RELIABLE), even_votes(2, GOLDS[:200], 1)]
    )


def test_grades_turn_the_crowds_favourites_into_probabilities_of_a_lens(look_alikes):
    is_lens, votes = look_alikes
    campaign = Campaign(scores=SCORES, golds=GOLDS)
    campaign.observe(votes)
    favourites = by_id(campaign).query("gold.isna() and score > 0.9").index
    before = campaign.summary()
    campaign.add_grades(is_lens[favourites[::2]].map({1: "A", 0: "x"}))
    after, subjects = campaign.summary(), by_id(campaign)

    assert (before["score_counts"], before["expected_lenses_found"]) == (
        "lenses and look-alikes",
        None,
    )
    assert before["expected_lens_like_found"] == pytest.approx(TRUTH.sum(), rel=0.15)
    assert after["expected_lenses_found"] == pytest.approx(is_lens.sum(), rel=0.25)
    assert subjects.score[favourites[1::2]].mean() == pytest.approx(1 / 3, abs=0.12)
    assert_allclose(subjects.score[favourites[::2]], is_lens[favourites[::2]], atol=1e-6)
    assert set(subjects.retired_as[favourites[::2]]) == {"graded"}
    assert campaign.ranker().predict(SCORES).sum() == pytest.approx(is_lens.sum(), rel=0.3)


@pytest.mark.parametrize("mimics", [0.0, 0.07])
def test_priors_tell_the_look_alikes_only_where_there_are_mimics_too(mimics):
    priors = expit(logit(0.03) + 1.5 * SCORES.good - 1.5**2 / 2) / 2.5
    kind = (2 * TRUTH).mask((TRUTH == 0) & (NOISE.x5.rank(pct=True) < mimics), 1)
    golds = even_votes(2, GOLDS[:300], 2, p_yes=RELIABLE)
    campaign = Campaign(priors=priors, golds=GOLDS)
    campaign.observe(pd.concat([golds, even_votes(2, kind, 6, p_yes=(0.01, 0.3, 0.95))]))

    expected = pytest.approx(TRUTH.sum() / 2.5, rel=0.3) if mimics else None
    assert campaign.results().summary["expected_lenses_found"] == expected


def test_lenses_far_fainter_than_the_sims_are_not_taken_for_mimics():
    golds = even_votes(4, GOLDS[:400], 2, p_yes=(0.02, 0.97))
    campaign = Campaign(scores=SCORES, golds=GOLDS)
    campaign.observe(pd.concat([golds, even_votes(4, TRUTH, 8, p_yes=(0.02, 0.45))]))

    assert campaign.results().subjects.query("gold.isna()").score.sum() > 0.6 * TRUTH.sum()


def test_grades_show_that_what_passed_for_mimics_are_faint_lenses():
    golds = even_votes(4, GOLDS[:400], 2, p_yes=(0.02, 0.97))
    campaign = Campaign(golds=GOLDS)
    bright = TRUTH * (NOISE.x5 > 0.7)
    campaign.observe(pd.concat([golds, even_votes(4, TRUTH + bright, 8, p_yes=(0.02, 0.5, 0.9))]))
    before = campaign.results().subjects.set_index("subject_id").query("gold.isna()")
    graded = before.nlargest(300, "log_odds").index[::2]
    campaign.add_grades(TRUTH[graded])
    after = campaign.results().subjects.set_index("subject_id").score

    others = TRUTH.drop(graded)
    assert before.score[others.index].sum() < 0.65 * others.sum()
    assert after[others.index].sum() == pytest.approx(others.sum(), rel=0.25)


def test_an_error_in_the_priors_dies_away_without_swinging():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.normal(size=(8000, 2)), columns=["good", "other"])
    is_mimic, is_lens = (rng.random(8000) < expit(1.2 * scores.good - rarity) for rarity in (2, 5))
    kind = is_mimic.astype(int).mask(is_lens, 2)
    votes = pd.concat([even_votes(1, GOLDS, 1), even_votes(1, kind, 3, p_yes=(0.08, 0.5, 0.85))])
    campaign = Campaign(scores=scores, golds=GOLDS)
    campaign.observe(votes)
    method, subjects = campaign._search.method, campaign._search.roster.subjects
    subjects["prior"][:8000] += scores.other
    weights = []
    for _ in range(4):
        priors = method.review(campaign._search.log.counted, subjects, scheduled=True)
        weights.append(np.polyfit(scores.other, priors[:8000], 1)[0])

    assert (np.diff(weights) > 0).all()
    assert abs(weights[-1]) < 0.02


def test_a_long_list_is_still_reviewed_ten_times_in_a_budget():
    campaign = Campaign(priors=pd.Series(1e-3, range(100_000)), budget=2000)
    shifts = set()
    for start in range(0, 2000, 100):
        campaign.observe(table((n, n % 40, n % 50 == 0) for n in range(start, start + 100)))
        shifts.add(campaign.subjects(voted=True).prior[0])

    assert len(shifts) >= 10


def test_votes_overrule_a_score_that_runs_the_wrong_way():
    campaign = Campaign(scores=-SCORES[["good"]])
    campaign.observe(even_votes(5, TRUTH, 4, p_yes=(0.05, 0.9)))

    assert precision(campaign) > 0.9


def test_a_list_of_known_lenses_says_nothing_of_look_alikes(look_alikes):
    is_lens, votes = look_alikes
    campaign = Campaign(scores=SCORES, golds=GOLDS)
    campaign.observe(votes)
    campaign.add_grades(is_lens[is_lens == 1])

    assert campaign.summary()["score_counts"] == "lenses and look-alikes"


def test_a_grade_that_is_taken_back_returns_its_subject_to_the_queue():
    campaign = Campaign(scores=SCORES)
    best = campaign.queue()[-1]
    graded, ungraded = (campaign.add_grades(pd.Series({best: grade})) for grade in ("X", None))

    assert [*graded["action"], *ungraded["action"]] == ["retire", "unretire"]
    assert best in campaign.queue()


@settings(max_examples=4)
@given(cuts=st.lists(st.integers(0, 1200), max_size=8))
def test_changes_keep_their_places_in_any_split_and_after_a_recomputation(cuts):
    votes = even_votes(3, TRUTH[:400], 3)
    changes = {
        300: lambda campaign: campaign.add_subjects(
            scores=SCORES[300:900], features=FEATURES[:900]
        ),
        700: lambda campaign: campaign.add_grades(TRUTH[:150]),
        900: lambda campaign: campaign.set_budget(3000),
    }

    def run(edges):
        campaign = Campaign(scores=SCORES[:300], features=FEATURES[:300], budget=2000)
        for start, stop in itertools.pairwise(sorted({0, *edges, *changes, len(votes)})):
            campaign.observe(votes[start:stop])
            changes.get(stop, id)(campaign)
        return campaign

    whole, split, recomputed = run([]), run(cuts), run([])
    recomputed.update()
    for other in (split, recomputed):
        assert_frame_equal(whole.subjects(), other.subjects(), check_exact=True)
        assert_array_equal(whole.queue(), other.queue())


def test_a_second_list_adds_to_the_first():
    campaign = Campaign(priors=pd.Series({1: 0.2, 2: 0.1}))
    campaign.add_subjects(priors=pd.Series({2: np.nan, 3: 0.3}))

    assert_allclose(by_id(campaign).prior[[1, 2, 3]], [0.2, 0.1, 0.3])
    assert sorted(campaign.queue()) == [1, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"features": FEATURES.replace(FEATURES.x3[7], np.inf)}, "'x3' of subject 7 is infinite"),
        ({"features": FEATURES.rename(lambda row: f"obj{row}")}, "No id of the features"),
        ({"features": FEATURES.assign(name="a")}, "'name' of the features"),
        ({"features": pd.DataFrame(np.zeros((2, 3000)))}, "the limit is 2,048"),
        ({"scores": SCORES.iloc[[0, 0]]}, "Subject 0 is twice"),
    ],
)
def test_unusable_tables_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Campaign(**{"scores": SCORES} | arguments)


@pytest.mark.parametrize(
    ("grades", "cause"),
    [({1: "maybe"}, "A, B, C or X"), ({1: 2}, "0 or 1"), ({-5: 1}, "No graded")],
)
def test_unusable_grades_are_refused_and_change_nothing(grades, cause):
    campaign = Campaign(scores=SCORES[:50])
    campaign.observe(table([(1, 1, 1)]))
    before = campaign.subjects()
    with pytest.raises(InputError, match=cause):
        campaign.add_grades(pd.Series(grades))

    assert_frame_equal(campaign.subjects(), before)


def test_a_refused_list_changes_nothing():
    campaign = Campaign(scores=SCORES[:300])
    before = campaign.subjects()
    with pytest.raises(InputError, match="No id of the features"):
        campaign.add_subjects(scores=SCORES[300:], features=FEATURES.rename("obj{}".format))

    assert_frame_equal(campaign.subjects(), before)


def test_features_alone_make_a_list_that_can_grow():
    campaign = Campaign(features=FEATURES[:300])
    campaign.add_subjects(features=FEATURES[300:500])

    assert len(campaign.subjects()) == 500


def test_a_copy_goes_on_as_the_original_does():
    votes = even_votes(6, TRUTH[:400], 3)
    campaign = Campaign(scores=SCORES[:300], budget=2000)
    campaign.observe(votes[:700])
    copied = copy.deepcopy(campaign)
    for start in range(700, len(votes), 20):
        for each in (campaign, copied):
            each.observe(votes[start : start + 20])

    assert_frame_equal(copied.subjects(), campaign.subjects())
