import numpy as np
import pandas as pd
import pytest

from swap_ensemble import Config
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.judge import cross_fit, crowd_evidence, final_ranking, network_priors
from swap_ensemble.simulate.trial import Trial, lost_subjects

Q1 = Config.load("euclid-q1")


@pytest.mark.parametrize("config", [Config(), Q1], ids=["stack", "product"])
def test_cross_fitting_finds_no_lenses_in_noise(config):
    rng = np.random.default_rng(0)
    scores, truth = pd.DataFrame(rng.random((400, 30))), pd.Series(np.arange(400) % 4 == 0)
    log_odds = cross_fit(scores.rename(columns=str), truth.astype(int), config, best_subset=False)
    assert Curve.of(truth, log_odds).roc_auc == pytest.approx(0.5, abs=0.1)


def test_equation_1_on_its_best_subset_is_not_misled_by_copies(small_sky):
    copies = {f"copy_{number}": small_sky.scores["model_3c"] for number in range(8)}
    scores = small_sky.scores[["model_4"]].assign(**copies)
    best, every = (
        Curve.of(small_sky.truth, cross_fit(scores, small_sky.truth, Q1, best_subset=choice))
        for choice in (True, False)
    )
    assert best.average_precision > every.average_precision + 0.1


def test_a_crowd_that_knows_the_truth_ranks_every_lens_first(small_sky):
    assert final_ranking(small_sky, small_sky.truth, Config()).lenses_in_top(80) >= 78


def test_a_subject_without_votes_has_no_evidence():
    subjects = pd.DataFrame({"subject_id": [1, 2], "n_votes": [0, 3], "evidence": [0.0, -2.0]})
    assert crowd_evidence(subjects).to_dict() == {2: -2.0}


def test_a_subject_is_lost_if_retired_and_no_candidate():
    subjects = pd.DataFrame(
        [(1, None, 1e-9), (2, "rejected", 1e-6), (3, "vote_limit", 1e-4), (4, "vote_limit", 0.99)],
        columns=["subject_id", "retired_as", "lens_like"],
    )
    assert lost_subjects(subjects).tolist() == [2, 3]


@pytest.mark.parametrize("config", [Config(), Q1], ids=["default", "euclid-q1"])
def test_a_campaign_pays_for_its_golds_and_improves_on_the_networks(small_sky, small_crowd, config):
    trial, priors = (
        Trial(small_sky, small_crowd, lag=100, seed=1),
        network_priors(small_sky, config),
    )
    campaign, run = trial.play(config.updated(queue={"size": 600}), priors, 8000)
    outcome = trial.judge(campaign, run, top=160)

    shown = run.votes["subject_id"]
    tests = shown[~shown.isin(small_sky.golds.index)].unique()
    assert outcome.votes == 8000 > outcome.votes_on_golds > 0
    assert (outcome.subjects_seen, outcome.lenses_seen) == (
        tests.size,
        small_sky.truth[tests].sum(),
    )
    assert outcome.lenses_found > Curve.of(small_sky.truth, priors).lenses_in_top(160) + 5
