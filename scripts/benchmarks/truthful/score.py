"""The probabilities and counts that `score` and a campaign give."""

import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from claims import Claim
from worlds import REAL

from swap_ensemble import Campaign, Config
from swap_ensemble.arrays import expit, logit
from swap_ensemble.campaign.tables import Results
from swap_ensemble.metrics import Curve
from swap_ensemble.simulate.judge import network_priors
from swap_ensemble.simulate.settings import World
from swap_ensemble.simulate.trial import Trial

VOLUNTEERS = 60
CROWDS = {  # the ranges of PL and PD, and the scatter of subjects' log-odds of a yes
    "reliable": ((0.85, 0.95), (0.95, 0.995), 0.0),
    "mixed": ((0.6, 0.95), (0.8, 0.98), 0.0),
    "hard subjects": ((0.7, 0.95), (0.9, 0.99), 1.0),
}
RATES = (0.001, 0.01, 0.1, 0.5, 0.95)
SKIES = {
    "q1": {},
    "no mimics": {"mimic_share": 0.0},
    "common": {"lens_share": 0.005},
    "weak networks": {"network_strength": 0.7, "lens_share": 0.002},
}
GALAXIES, VOTES_PER_GALAXY, GRADES, REAL_GRADES = 300_000, 0.08, 300, 60
FEWEST_COUNTED = 2  # lenses; a range from 0 to 1 holds the truth too easily


def claims(options: Any) -> Iterator[Claim]:
    for seed, crowd, rate, votes_each in product(options.seeds, CROWDS, RATES, (1, 4, 10)):
        yield from _without_golds(seed, crowd, rate, votes_each)
    for seed, sky in product(options.seeds, SKIES):
        yield from _steered(seed, sky, options.scale)
    for name, seed in product(REAL if options.data else [], options.seeds):
        yield from _replayed(options, name, seed)
    for name, votes, truth in _real_votes(options):
        yield from _against_shares(f"no golds, {name}", name, votes, truth)[1]


def _without_golds(seed: int, crowd: str, rate: float, votes_each: int) -> Iterator[Claim]:
    rng, size = np.random.default_rng([seed, votes_each]), round(np.clip(40 / rate, 3000, 40_000))
    truth, (*ranges, scatter) = rng.permutation(size) < round(rate * size), CROWDS[crowd]
    steps = rng.integers(1, 6, size=(size, votes_each)).cumsum(axis=1)
    who = (rng.integers(VOLUNTEERS, size=(size, 1)) + steps) % VOLUNTEERS
    p_lens, p_dud = (rng.uniform(*each, VOLUNTEERS)[who] for each in ranges)
    chance = logit(np.where(truth[:, None], p_lens, 1 - p_dud)) + rng.normal(0, scatter, (size, 1))
    yes = rng.random(who.shape) < expit(chance)
    columns = {"subject_id": np.arange(size).repeat(votes_each), "volunteer_id": who.ravel()}
    votes = pd.DataFrame(columns).assign(vote=yes.ravel()).sample(frac=1, random_state=seed)

    route, world = f"no golds, {votes_each} votes each", f"{crowd}, {rate}"
    scored, figures = _against_shares(route, world, votes, pd.Series(truth))
    yield from figures
    if not scatter:  # The score that the true skills and base rate would give is then known.
        weights = np.log(np.where(yes, p_lens / (1 - p_dud), (1 - p_lens) / p_dud))
        exact = expit(logit(rate) + weights.sum(axis=1))
        for row in rng.permutation(np.flatnonzero(np.abs(exact - 0.5) < 0.48))[:20]:
            ends = scored.loc[row, ["score", "score_low", "score_high"]]
            yield Claim(route, "score: a doubtful subject", world, exact[row], *ends, 0.9)


def _against_shares(
    route: str, world: str, votes: pd.DataFrame, truth: pd.Series
) -> tuple[pd.DataFrame, list[Claim]]:
    results = [_results(rows) for rows in (votes, votes.sort_values("subject_id"))]
    scored, by_subject = (
        each.subjects.set_index("subject_id").loc[truth.index] for each in results
    )
    rankings = scored["n_yes"] / scored["n_votes"], scored["log_odds"]
    precisions = [Curve.of(truth, each).average_precision for each in rankings]
    total = scored["score"].sum()
    figures = [Claim(route, "score: AP against the vote share's", world, *precisions)]
    if scored["n_votes"].median() >= 3:
        figures += [
            Claim(route, "score: total", world, truth.sum(), total),
            Claim(route, "score: total in another order", world, total, by_subject["score"].sum()),
        ]
    figures += _yields(route, world, results[0].summary, scored, truth, "lens_like")
    return scored, figures


def _results(votes: pd.DataFrame) -> Results:
    campaign = Campaign()
    campaign.observe(votes)
    return campaign.results()


def _real_votes(options: Any) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    for folder in sorted((options.data / "votes").iterdir()) if options.data else []:
        parts = (pd.read_csv(folder / name, index_col=0) for name in ("truth.csv", "golds.csv"))
        truth = pd.concat(part.squeeze() for part in parts)
        yield folder.name, pd.read_csv(folder / "votes.csv"), truth
    for name in REAL if options.data else []:
        votes, truth = (
            pd.read_parquet(options.data / "searches" / name / f"{table}.parquet")
            for table in ("votes", "truth")
        )
        truth = truth.set_index("subject_id")["truth"]
        votes = votes[votes["subject_id"].isin(truth.index)].sample(frac=1, random_state=0)
        yield name, votes.groupby("subject_id").head(6), truth


def _steered(seed: int, sky: str, scale: float) -> Iterator[Claim]:
    """From calibrated priors; and from raw scores, with grades on a fifth of the best subjects."""
    world = World().updated(sky={"galaxies": round(GALAXIES * scale), **SKIES[sky]})
    trial, budget = Trial.of(world, seed=seed), round(VOTES_PER_GALAXY * world.sky.galaxies)
    campaign, _ = trial.play(Config(), network_priors(trial.sky, Config()), budget)
    yield from _today("campaign, priors", sky, campaign, trial.sky.truth, "lenses")
    campaign, _ = trial.play(Config(), None, budget)
    _grade(campaign, trial.sky.truth, GRADES, seed)
    yield from _today("campaign, scores and grades", sky, campaign, trial.sky.truth, "lenses")


def _grade(campaign: Campaign, truth: pd.Series, count: int, seed: int) -> None:
    best = campaign.subjects().query("gold.isna()").nlargest(5 * count, "log_odds")
    campaign.add_grades(truth[best["subject_id"].sample(count, random_state=seed)])


def _replayed(options: Any, name: str, seed: int) -> Iterator[Claim]:
    """A real search. Until it has grades, its targets stand for what is lens-like."""
    sys.path.insert(0, str(options.data.parent))
    replay = import_module("replay")
    search = replay.Search.read(options.data / "searches" / name)
    features = search.features if seed % 2 else None
    campaign = Campaign(scores=search.scores, features=features, golds=search.golds, budget=1000)
    replay.play(campaign, search, 1000, seed)
    yield from _today("campaign, scores", name, campaign, search.truth, "lens_like")
    _grade(campaign, search.truth, REAL_GRADES, seed)
    yield from _today("campaign, scores and grades", name, campaign, search.truth, "lenses")


def _today(
    route: str, world: str, campaign: Campaign, truth: pd.Series, counted: str
) -> Iterator[Claim]:
    table = campaign.subjects().set_index("subject_id").loc[truth.index]
    return _yields(route, world, campaign.summary(), table, truth, counted)


def _yields(
    route: str,
    world: str,
    summary: dict[str, Any],
    table: pd.DataFrame,
    truth: pd.Series,
    counted: str,
) -> Iterator[Claim]:
    if summary[f"expected_{counted}_found"] is None:
        return
    graded, seen = table["retired_as"] == "graded", table["n_votes"] > 0
    likely = seen & (table["lens_like"] >= 0.05) & (table["retired_as"] != "rejected")
    found, is_open = likely.mask(graded, truth == 1), table["retired_as"].isna()
    groups = {
        "found": found,
        "lost": ~found & ~is_open,
        "undecided": ~found & is_open & seen,
        "unseen": is_open & ~seen,
    }
    for fate, rows in groups.items():
        name = f"expected_{counted}_{fate}"
        if max(summary[name], truth[rows].sum()) >= FEWEST_COUNTED:
            stated = summary[name], *summary[f"{name}_range"]
            yield Claim(route, name, world, truth[rows].sum(), *stated, 0.9)
    high = (table["score"] > 0.5) & ~graded
    yield Claim(route, "scores above 0.5", world, truth[high].sum(), table["score"][high].sum())
