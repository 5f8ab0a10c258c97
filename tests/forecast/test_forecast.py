import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.arrays import expit
from swap_ensemble.errors import InputError
from swap_ensemble.forecast import Pilot, Scenario, forecast
from swap_ensemble.forecast.adaptive import borrow_appearance
from swap_ensemble.forecast.funnel import Funnel, GradingOrder
from swap_ensemble.forecast.pilot import donors
from swap_ensemble.forecast.strategies import CROWD_CUT, FULL, NETWORKS, ONE_NETWORK
from swap_ensemble.metrics.ranking import rank_bands
from swap_ensemble.simulate.settings import World


def predictions(size, rng):
    """Two independent Gaussian classifiers, whose log-odds are known exactly."""
    truth = rng.random(size) < 0.02
    networks, crowd = (rng.normal(gap * truth) * gap - gap**2 / 2 for gap in (2, 2.5))
    return pd.DataFrame(
        {
            "weight": 1.0,
            "truth": truth.astype(float),
            "best_network_score": networks + rng.normal(0, 2, size),
            "networks_log_odds": networks - 3.9,
            "crowd_score": crowd,
            "log_odds": networks + crowd - 3.9,
            "prob": expit(networks + crowd - 3.9),
        }
    )


def two_stages(table, inspected, graded, second="log_odds"):
    return table.nlargest(inspected, "networks_log_odds").nlargest(graded, second)["truth"].sum()


def stages_of(table, **scenario):
    pilot = Pilot.of(table)
    return forecast(pilot, Scenario(**scenario)).tables["stages"].set_index("strategy")


@pytest.fixture(scope="module")
def table():
    return predictions(20_000, np.random.default_rng(0))


def test_the_forecast_is_the_scaled_count_of_a_plain_two_stage_cut(table):
    stages = stages_of(table, scale=10.0, votes=77_000, votes_each=7, grades=3000)
    delivered = stages["lenses_delivered"]

    assert stages["inspected"].tolist() == pytest.approx([10_000] * 4)
    assert stages["lenses_inspected"][FULL] == pytest.approx(
        10 * two_stages(table, 1000, 1000), 0.02
    )
    assert delivered[FULL] == pytest.approx(10 * two_stages(table, 1000, 300), 0.02)
    assert delivered[CROWD_CUT] == pytest.approx(
        10 * two_stages(table, 1000, 300, "crowd_score"), 0.02
    )
    assert delivered[ONE_NETWORK] < delivered[NETWORKS] < delivered[FULL]


def test_votes_are_charged_as_they_fell_in_the_pilot(table):
    costly = table["networks_log_odds"].rank(ascending=False) <= 100
    stages = stages_of(table.assign(n_votes=np.where(costly, 30, 5)), scale=1.0, votes=4400)

    assert stages["inspected"][FULL] == pytest.approx(100 + (4000 - 3000) / 5)


def test_a_costly_top_may_be_the_pilots_start_which_a_survey_pays_once(table):
    costly = table["networks_log_odds"].rank(ascending=False) <= 100
    pilot = Pilot.of(table.assign(n_votes=np.where(costly, 30, 5)))

    depths = pilot.depth(np.array([44_000.0]), None, 10, start_up=np.array([0, 1]))
    assert depths == pytest.approx([1000 + 10_000 / 5, 100 + 37_000 / 5])


def test_grades_left_over_follow_the_networks(table):
    delivered = stages_of(table, scale=1.0, votes=77, grades=500)["lenses_delivered"]

    assert delivered[FULL] == pytest.approx(delivered[NETWORKS])


def test_the_budget_needed_delivers_what_was_wanted(table):
    pilot = Pilot.of(table)
    budgets = {"scale": 10.0, "votes": 200_000, "grades": 4000}
    needs = forecast(pilot, Scenario(**budgets, lenses=2500)).tables["needs"].set_index("strategy")

    for budget in ("votes", "grades"):
        low, needed, high = needs.loc[FULL, [f"{budget}_low", budget, f"{budget}_high"]]
        stages = stages_of(table, **budgets | {budget: round(needed)})
        assert stages["lenses_delivered"][FULL] == pytest.approx(2500, rel=0.01)
        assert low < needed < high


def test_no_vote_is_needed_where_the_networks_alone_are_enough(table):
    pilot = Pilot.of(table)
    needs = forecast(pilot, Scenario(scale=1.0, lenses=10)).tables["needs"].set_index("strategy")

    assert needs["votes"][FULL] == 0


def test_more_lenses_than_the_survey_holds_are_out_of_reach(table):
    pilot = Pilot.of(table)
    needs = forecast(pilot, Scenario(scale=1.0, lenses=1000)).tables["needs"].set_index("strategy")

    assert needs.loc[FULL, ["grades", "votes"]].tolist() == [np.inf, np.inf]


def test_intervals_cover_independent_surveys_at_their_stated_rate():
    rng = np.random.default_rng(1)
    outcomes = np.array([two_stages(predictions(15_000, rng), 900, 300) for _ in range(100)])
    covered = []
    for _ in range(100):
        pilot = Pilot.of(predictions(5000, rng))
        scores, rates = (pilot.networks, pilot.crowd.full_log_odds), pilot.lens_rates(100, rng)
        drawn = Funnel.of(*scores, rates, 1.0 * ~pilot.is_lens).scaled(3, 1, rng).inspect(900)
        low, high = np.quantile(drawn.lenses_in_top(300)[1:], [0.1, 0.9])
        covered.append(np.mean((low <= outcomes) & (outcomes <= high)))

    assert np.mean(covered) == pytest.approx(0.8, abs=0.07)


def test_the_error_of_the_ungraded_lenses_is_in_the_interval(table):
    graded = table.assign(truth=table["truth"].where(table["prob"] > 0.2))
    known, unknown = graded.index[graded["truth"] == 1], graded.index[graded["truth"].isna()]
    drawn = pd.concat(
        pd.DataFrame({"draw": draw, "subject_id": known.union(unknown[: 5 * draw]), "weight": 1.0})
        for draw in range(101)
    )
    facts = forecast(Pilot.of(graded, drawn), Scenario(scale=1.0)).facts

    interval = [facts[f"n_lenses{end}"] - known.size for end in ("_low", "", "_high")]
    assert interval == pytest.approx([25, 250, 475], abs=30)
    assert facts["ungraded_lens_share"] == pytest.approx(1 - known.size / facts["n_lenses"])
    with pytest.raises(InputError, match="evaluate` again"):
        Pilot.of(graded)


@pytest.mark.parametrize(("votes", "best"), [(400_000, FULL), (77, None)])
def test_a_best_strategy_is_named_only_where_the_pilot_can_tell(table, votes, best):
    pilot = Pilot.of(table.assign(best_network_score=table["networks_log_odds"]))
    for seed in range(3):
        scenario = Scenario(scale=10.0, votes=votes, grades=2000, seed=seed)
        assert forecast(pilot, scenario).facts["best_strategy"] == best


def test_an_unseen_subject_borrows_only_from_a_seen_one_of_its_class():
    rng = np.random.default_rng(0)
    truth, seen = rng.random(500) < 0.2, rng.random(500) < 0.3
    donor = donors(seen, truth, np.ones(500))

    assert seen[donor].all()
    assert (truth[donor] == truth).all()
    assert (donor[seen] == np.flatnonzero(seen)).all()


def test_the_largest_sample_at_a_purity_may_lie_past_a_dip():
    ranking = GradingOrder(np.array([[1.0, 0, 5, 0]]), np.array([[1.0, 4, 5, 10]]))

    assert np.ravel(ranking.at_purity(0.5)) == pytest.approx([6, 6])


@given(st.lists(st.integers(-5, 5) | st.none(), min_size=1, max_size=200))
def test_bands_keep_the_order_of_the_scores_and_never_split_a_tie(scores):
    score = np.array(scores, dtype=float)
    bands = pd.Series(rank_bands(score, 1.15)).groupby(np.nan_to_num(score, nan=-9))

    assert (bands.nunique() == 1).all()
    assert bands.first().is_monotonic_decreasing


def test_a_crowd_of_single_votes_does_not_decide_what_lenses_look_like(table):
    coins = np.random.default_rng(0).integers(2, size=len(table))
    pilot = Pilot.of(table.assign(crowd_score=coins * 1.0, n_votes=1))
    appearance, _ = borrow_appearance(pilot, World(), 0)

    assert appearance[pilot.is_lens].mean() > appearance[~pilot.is_lens].mean() + 3


def test_clear_lenses_on_which_the_queue_spent_few_votes_still_look_like_lenses(table):
    stopped_early = table["crowd_score"].mask(table["networks_log_odds"] > 0, 0.0)
    pilot = Pilot.of(table.assign(crowd_score=stopped_early))
    appearance, _ = borrow_appearance(pilot, World(), 0)

    clear = pilot.is_lens & (pilot.networks > 0)
    assert appearance[clear].mean() > appearance[pilot.is_lens & ~clear].mean()
