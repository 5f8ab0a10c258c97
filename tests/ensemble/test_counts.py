"""Counts from a few grades, however their subjects were chosen."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import poisson

from swap_ensemble import Config, Ensemble
from swap_ensemble.arrays import expit, logit
from swap_ensemble.ensemble.counts import N_BANDS, CountErrors, banded, count
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.vouching import vouched_for
from swap_ensemble.errors import InputError
from swap_ensemble.strategy import lists


@pytest.fixture(scope="module")
def sky(world):
    return world(50_000, rate=0.008)


def tops(sky, size=300):
    return (sky.scores.rank(ascending=False) <= size).any(axis=1)


def lottery(sky, chance):
    return np.random.default_rng(1).random(len(sky.truth)) < chance


def pilot(sky, size=600, seed=0):
    """Each subject's chance, NaN for those that were not drawn."""
    listed = lists.pilot(sky.scores, size, seed=seed).set_index("subject_id")
    return listed["inclusion_prob"].reindex(sky.scores.index)


def fitted(sky, graded, scores=None, inclusion=None, **settings):
    model = Ensemble(Config().updated(ensemble=settings))
    scores = sky.scores if scores is None else scores
    return model.fit(scores, sky.truth.where(graded), inclusion=inclusion)


def vouched(sky, graded, inclusion=None):
    sample = Sample.of(sky.scores, sky.truth.where(graded), None, inclusion, Config().ensemble)
    return vouched_for(sample.scores, sample).rows


def holds(model, sky, widest=3):
    low, _, high = model.expected_lenses_
    return low <= sky.truth.sum() <= high <= widest * low


def test_with_a_perfect_model_a_count_of_rare_lenses_is_poisson():
    exact = CountErrors(np.ones((4000, N_BANDS)), np.ones(N_BANDS), 0)

    lenses = count(banded(np.full(20_000, logit(1e-3))), exact, found=5)

    assert_allclose(lenses, 5 + poisson.ppf([0.05, 0.5, 0.95], 20), atol=1)


def test_where_all_are_graded_the_count_is_known(sky):
    assert fitted(sky, sky.truth >= 0).expected_lenses_ == (400, 400, 400)


def test_the_intervals_of_pilots_hold_the_survey_and_the_next_list(world):
    held = []
    for seed in range(8):
        sky = world(20_000, rate=0.015, seed=seed)
        graded = pilot(sky, 400, seed).notna()
        model = fitted(sky, graded)
        rest = pd.Series(model.decision_function(sky.scores))[~graded].nlargest(100)
        low, _, high = count(banded(rest.to_numpy()), model.count_errors_)
        held += [holds(model, sky), low <= sky.truth[rest.index].sum() <= high]
    assert sum(held) >= 13


def test_the_link_lets_the_odds_level_off_among_mimics():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(30_000, 2))
    prob = 0.3 * expit(4 * scores.sum(axis=1) - 8)
    model = Ensemble().fit(scores, rng.random(30_000) < prob)

    assert model.predict(scores)[scores.sum(axis=1) > 4].mean() < 0.42


def test_draws_spread_as_the_intervals_say(sky):
    model, some = fitted(sky, pilot(sky).notna()), sky.scores.nlargest(1000, "a")[::200]

    ends = np.quantile(model.draws(some, 4000), [0.05, 0.95], axis=0).T

    assert_allclose(np.diff(ends), np.diff(logit(model.interval(some).to_numpy())), rtol=0.06)
    totals = expit(model.draws(sky.scores[::5], 200)).sum(axis=1)
    assert np.median(totals) == pytest.approx(model.predict(sky.scores[::5]).sum(), rel=0.05)


def test_the_ungraded_are_not_counted_as_non_lenses(sky):
    assert sky.truth[tops(sky)].sum() < 0.7 * sky.truth.sum()
    assert holds(fitted(sky, tops(sky)), sky)


def test_a_short_pure_top_is_not_taken_to_go_on_for_ever():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 1))
    truth = rng.random(20_000) < 0.6 * (scores[:, 0] > 2.2)  # Look-alikes keep the top flat.

    model = Ensemble().fit(scores, np.where(scores[:, 0] > 2.4, truth, np.nan))

    low, best, high = model.expected_lenses_
    assert low < truth.sum() < high
    assert best < 10 * truth.sum()
    assert model.interval([[1.0]])["prob_low"][0] < model.predict([[1.0]])[0] / 25


def test_a_count_is_less_sure_the_less_the_grades_show_of_how_lenses_run_out(sky):
    def low_end(graded, inclusion=None):
        """The interval's low end for the ungraded lenses, over their best count."""
        low, best, _ = fitted(sky, graded, inclusion=inclusion).expected_lenses_
        return (low - sky.truth[graded].sum()) / (best - sky.truth[graded].sum())

    assert low_end(tops(sky, 100)) < 0.15  # Lenses are still common where it stops.
    # One more grade, whose chance stands for everyone else, makes a top a design on record.
    deep = tops(sky, 2000)
    chance = pd.Series(1.0, sky.truth.index).mask(~deep, 1 / (~deep).sum())
    with_one = deep | (sky.truth.index == sky.scores["a"].idxmin())
    assert low_end(deep) < 0.85 * low_end(with_one, chance)


def test_a_random_sample_is_taken_as_typical(sky):
    graded = lottery(sky, 0.3)
    expected = sky.truth[graded].mean() * len(graded)
    assert fitted(sky, graded).expected_lenses_.best == pytest.approx(expected, rel=0.15)


def test_subjects_that_the_crowd_never_saw_are_counted_by_the_networks(sky):
    scores = sky.scores.assign(crowd=pd.Series(sky.evidence()).where(sky.scores["a"] > 2))
    model, unseen = fitted(sky, pilot(sky).notna(), scores, pilot(sky)), scores["crowd"].isna()
    alone = fitted(sky, pilot(sky).notna()).predict(sky.scores)
    assert model.predict(scores)[unseen].sum() == pytest.approx(alone[unseen].sum(), rel=0.2)
    assert holds(model, sky)


@pytest.mark.parametrize("after_a_pilot", [False, True])
def test_the_picks_of_a_crowd_that_is_not_among_the_scores_are_not_typical(sky, after_a_pilot):
    inclusion = pilot(sky) if after_a_pilot else None
    first = inclusion.notna() if after_a_pilot else tops(sky)
    graded = first | ((sky.evidence() > 3) & (sky.scores["a"] > 1))

    model = fitted(sky, graded, inclusion=inclusion)

    assert model.predict(sky.scores).sum() == pytest.approx(400, rel=0.3)


@pytest.mark.parametrize("way", ["base rate", "inclusion"])
def test_known_lenses_beside_random_non_lenses_need_their_share_and_then_fit(sky, way):
    inclusion = sky.truth.map({1: 0.4, 0: 0.02})
    graded = lottery(sky, inclusion)
    with pytest.raises(InputError, match="known lenses beside random non-lenses"):
        fitted(sky, graded)

    given = {"base_rate": 0.008} if way == "base rate" else {"inclusion": inclusion}
    prob = pd.Series(fitted(sky, graded, **given).predict(sky.scores))

    top = prob.nlargest(300)
    assert prob.sum() == pytest.approx(400, rel=0.15)
    assert top.sum() == pytest.approx(sky.truth[top.index].sum(), rel=0.2)


def test_candidates_that_a_crowd_picked_from_everywhere_are_refused(world):
    sky = world(100_000, rate=0.002)
    looks_like_one = (sky.truth == 1) | lottery(sky, 0.1 * expit(1.5 * sky.scores["a"] - 5))
    with pytest.raises(InputError, match="Cannot count the lenses"):
        fitted(sky, looks_like_one & (np.arange(100_000) % 2 == 0))


def test_a_crowds_cut_is_refused_without_the_crowd_but_the_top_of_a_ranking_is_not(sky):
    crowd = pd.Series(sky.evidence()).where(sky.scores["a"] > 1.3)
    with pytest.raises(InputError, match="something other than these scores"):
        fitted(sky, crowd > -2)
    assert holds(fitted(sky, crowd > -2, sky.scores.assign(crowd=crowd)), sky, 5)
    assert holds(fitted(sky, sky.scores.eval("2 * a + b").rank(ascending=False) <= 800), sky, 5)


def test_a_crowds_picks_of_common_targets_do_not_pass_for_a_cut(world):
    sky = world(20_000, rate=0.05)
    with pytest.raises(InputError, match="something other than these scores"):
        fitted(sky, (sky.evidence() > -2) & (sky.scores["a"] > 1))


def test_a_lot_that_nothing_vouches_for_needs_its_chances_or_the_users_word(sky):
    chance = np.minimum(0.006 * np.exp(sky.scores["a"]), 0.6)
    graded = lottery(sky, chance)
    with pytest.raises(InputError, match="--chosen-by scores"):
        fitted(sky, graded)
    stated = fitted(sky, graded, chosen_by="scores")
    assert holds(stated, sky)
    assert fitted(sky, graded, inclusion=chance).expected_lenses_ == stated.expected_lenses_


def test_known_lenses_added_to_a_pilot_are_found_lenses_and_no_sample(sky):
    known = (sky.truth == 1) & lottery(sky, 0.6)
    graded = pilot(sky).notna() | known
    trusted = vouched(sky, graded, pilot(sky))
    assert trusted[pilot(sky) < 1].all()
    assert not trusted[known & pilot(sky).isna() & ~tops(sky)].any()
    assert holds(fitted(sky, graded, inclusion=pilot(sky)), sky)


def test_known_lenses_that_are_recorded_as_certain_do_not_spoil_the_pilots_record(sky):
    known = (sky.truth == 1) & lottery(sky, 0.6)
    chance = pilot(sky).fillna(known.map({True: 1.0}))
    trusted = vouched(sky, chance.notna(), chance)
    assert trusted[chance < 1].all()
    assert not trusted[known & pilot(sky).isna() & ~tops(sky)].any()


def test_scattered_grades_with_no_record_that_never_reach_the_bulk_are_not_trusted(sky):
    graded = tops(sky, 100) | (tops(sky, 2000) & lottery(sky, 0.3))
    assert vouched(sky, graded).sum() < graded.sum() / 2


def test_a_cut_on_someone_elses_ranking_needs_no_record(sky):
    graded = sky.scores.eval("b + 2 * c - a / 2").rank(ascending=False) <= 300
    assert (vouched(sky, graded) == graded).all()


def test_known_lenses_are_told_from_a_lot_even_beside_many_non_lenses(world):
    sky = world(4000, rate=0.03)
    with pytest.raises(InputError, match="known lenses"):
        fitted(sky, lottery(sky, sky.truth.map({1: 0.5, 0: 0.12})))


def test_what_weak_scores_cannot_tell_from_a_lot_is_refused_or_gets_a_range_that_holds():
    held = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        truth = rng.random(5000) < 0.02
        scores, graded = rng.normal(np.c_[truth]), rng.random(5000) < np.where(truth, 0.4, 0.1)
        with suppress(InputError):
            model = Ensemble().fit(scores, np.where(graded, truth, np.nan))
            low, best, _ = model.expected_lenses_
            fewest_left = count(
                banded(model.decision_function(scores)[~graded]), model.count_errors_
            )
            held.append(fewest_left.low < truth[~graded].sum() and low < truth.sum() < best / 2)
    assert len(held) >= 6
    assert np.mean(held) > 0.8


def test_the_users_word_narrows_a_random_samples_range_from_below(world):
    sky = world(8000, rate=0.02)
    graded, weak = lottery(sky, 0.15), sky.scores[["c"]]
    low, *rest = fitted(sky, graded, weak).expected_lenses_
    stated_low, *stated_rest = fitted(sky, graded, weak, chosen_by="scores").expected_lenses_
    assert low < stated_low / 2
    assert rest == stated_rest


def test_grades_that_could_be_tips_do_not_raise_the_low_end_above_the_pilots(sky):
    chance = pilot(sky)
    graded = chance.notna() | lottery(sky, 0.3)
    alone, model = (fitted(sky, each, inclusion=chance) for each in (chance.notna(), graded))
    stated = fitted(sky, graded, chosen_by="scores").expected_lenses_
    assert model.expected_lenses_.best == pytest.approx(stated.best)
    assert model.expected_lenses_.low == pytest.approx(alone.expected_lenses_.low, abs=3)
    assert model.expected_lenses_.low < stated.low - 20


def test_lenses_that_no_classifier_notices_are_allowed_for_until_the_bulk_is_graded(world):
    sky = world(20_000, rate=0.01)
    scores = sky.scores + 3 * np.c_[sky.truth]  # No model of these doubts that the bulk is empty.
    few, most = (
        fitted(sky, tops(sky, 1000) | lottery(sky, share), scores, chosen_by="scores")
        for share in (0.002, 0.8)
    )
    assert few.expected_lenses_.high > 1.1 * 200 > 1.02 * 200 > most.expected_lenses_.high
    assert np.quantile(expit(few.draws(scores, 100)).sum(axis=1), 0.95) > 1.1 * 200
    assert few.interval(scores)["prob_high"].min() > 0.1 * 0.01


def test_recorded_chances_that_favour_lenses_unevenly_give_no_narrow_count(sky):
    chance = np.where(sky.truth == 1, 0.001 + 0.8 * (np.arange(50_000) % 2), 0.0005)
    chance[(sky.truth == 1) & (np.arange(50_000) % 4 == 1)] = 0.5
    with pytest.raises(InputError, match="Cannot count"):
        fitted(sky, lottery(sky, chance), inclusion=chance)


def test_a_pilot_is_no_lot_without_the_networks_that_drew_it(sky):
    chance = pilot(sky, 1500)
    assert holds(fitted(sky, chance.notna(), sky.scores[["b"]], chance), sky, 10)


def test_a_stated_base_rate_sets_the_sum_and_spares_the_graded_top(sky):
    prob = fitted(sky, tops(sky), base_rate=0.016).predict(sky.scores)
    assert prob.sum() == pytest.approx(800)
    assert prob[tops(sky)].sum() == pytest.approx(sky.truth[tops(sky)].sum(), rel=0.2)
    with pytest.raises(InputError, match="Correct --base-rate"):
        fitted(sky, tops(sky), base_rate=1e-4)


def test_a_base_rate_carries_an_enriched_table_over_to_the_survey(sky, world):
    enriched = world(3000, rate=0.3, seed=2)
    prob = fitted(enriched, enriched.truth >= 0, base_rate=0.008).predict(sky.scores)
    assert prob.sum() == pytest.approx(400, rel=0.25)


def test_a_weighted_sample_of_the_ungraded_stands_for_them_all(sky):
    graded = tops(sky)
    weight = pd.Series(np.where(tops(sky, 3000), 1.0, 10.0))
    model = Ensemble().fit(sky.scores[lottery(sky, 1 / weight)], sky.truth.where(graded), weight)
    assert_allclose(model.expected_lenses_, fitted(sky, graded).expected_lenses_, rtol=0.1)
