"""The counts that `ensemble fit`, `ensemble apply` and `select` print, along each route."""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from claims import Claim
from worlds import Case

import swap_ensemble as se
from swap_ensemble import Config, Ensemble
from swap_ensemble.arrays import expit
from swap_ensemble.ensemble.counts import LEVEL, Count, banded, count
from swap_ensemble.errors import InputError
from swap_ensemble.jobs import demo
from swap_ensemble.simulate.trial import Trial
from swap_ensemble.strategy import lists
from swap_ensemble.strategy.selection import BY_A_MODEL

PILOT, SHOWN, NEXT_LIST = 1000, 6000, 300


def pilot_grades(case: Case) -> pd.DataFrame:
    """``truth`` and ``inclusion_prob`` by id, for 1,000 subjects or a quarter of a small set."""
    listed = lists.pilot(case.scores, min(PILOT, len(case.truth) // 4), seed=case.seed)
    return _graded(case, listed)


def claims(options: Any) -> Iterator[Claim]:
    for case in chain(options.skies(), options.searches()):
        if options.pilot_only:
            yield from _route("pilot", case, case.scores, pilot_grades(case))
        else:
            yield from _walk_through(case)
            yield from _other_truths(case)
    for seed in () if options.pilot_only else options.seeds:
        yield from _experts_stage(seed)


def _walk_through(case: Case) -> Iterator[Claim]:
    """A pilot; volunteers on the top; a list for experts; and a last fit on all the grades."""
    grades = pilot_grades(case)
    ranked = yield from _route("pilot", case, case.scores, grades)
    yield from _route("pilot, no record", case, case.scores, grades[["truth"]])
    fused = case.scores.assign(crowd=case.crowd[_shown(case, ranked)])
    ranked = yield from _route("pilot, crowd", case, fused, grades)
    grades = pd.concat([grades, _graded(case, _next_list(case, ranked, grades))])
    yield from _route("two rounds", case, fused, grades)
    yield from _route("two rounds, no crowd", case, case.scores, grades)


def _other_truths(case: Case) -> Iterator[Claim]:
    """Truth tables as people have them."""
    rng, is_lens, size = np.random.default_rng(case.seed), case.truth == 1, len(case.truth)
    place = case.scores.rank(ascending=False).min(axis=1)
    tops = place <= min(3500, size / 10) / case.scores.shape[1]
    shown = place.rank() <= max(size / 10, min(size / 2, 4000))
    cut = case.crowd[shown].nlargest(min(3000, size // 20)).iloc[-1]
    picked = shown & ((case.crowd > cut) | (case.crowd == case.crowd.max()))
    fused = case.scores.assign(crowd=case.crowd[shown])
    chance = pd.Series(np.where(is_lens, 0.5, min(2000 / size, 0.1)), place.index)
    known = rng.random(size) < chance
    by_lot = rng.random(size) < np.clip(50 / is_lens.sum(), 0.1, 0.3)
    truths = {
        "random sample": (case.scores, by_lot, {}),
        "half of the tops": (case.scores, tops & (rng.random(size) < 0.5), {}),
        "networks' tops": (case.scores, tops, {}),
        "tops, crowd's cut": (fused, tops | picked, {}),
        "tops, crowd's cut, no crowd": (case.scores, tops | picked, {}),
        "crowd's cut, no crowd": (case.scores, picked, {}),
        "known + random": (case.scores, known, {}),
        "known + random, base rate": (case.scores, known, {"base_rate": is_lens.mean()}),
        "known + random, inclusion": (case.scores, known, {}),
    }
    for route, (scores, graded, settings) in truths.items():
        grades = case.truth[graded].to_frame("truth")
        if route.endswith("inclusion"):
            grades["inclusion_prob"] = chance
        yield from _route(route, case, scores, grades, **settings)


def _experts_stage(seed: int) -> Iterator[Claim]:
    """The demo: no pilot, and the grades of fallible experts whom `score` sent to the best."""
    trial = Trial.of(demo.WORLD, seed=seed)
    stage, *_ = trial.play_both(Config(), None, demo.WORLD.crowd.votes, demo.LOOKS)
    voted = stage.campaign.subjects().set_index("subject_id").query("n_votes > 0")
    case = Case("demo", seed, trial.sky.scores, trial.sky.truth, voted["evidence"])
    graded = stage.catalogue().subjects.set_index("subject_id")
    grades = graded[["p_lens"]].assign(truth=graded["grade"].isin(["A", "B"]) * 1)
    yield from _route("experts' stage", case, case.scores.assign(crowd=case.crowd), grades)


def _route(
    route: str, case: Case, scores: pd.DataFrame, grades: pd.DataFrame, **settings: float
) -> Generator[Claim, None, pd.DataFrame]:
    """`fit`, `apply`, and `select experts --exclude`. Returns the ranking. A refusal is empty."""
    try:
        model = se.fit(scores, grades, **settings)
    except InputError:
        yield _claim(route, "fit: survey", case, case.truth, None)
        return pd.DataFrame()
    log_odds = model.decision_function(scores)
    ranked = pd.DataFrame({"prob": expit(log_odds), "log_odds": log_odds}, scores.index)
    counted = partial(_counted, route, case, model)
    yield _claim(route, "fit: survey", case, case.truth, model.expected_lenses_)
    yield counted("apply: survey", ranked)
    yield counted("sum of the top 300", ranked.nlargest(NEXT_LIST, "log_odds"))
    if not model.count_errors_.passed_over:  # Else `select` gives no yield.
        yield counted("select volunteers", ranked.loc[_shown(case, ranked)])
        listed = _next_list(case, ranked, grades)["subject_id"]
        yield counted("select: next list", ranked.loc[listed])
    return ranked


def _shown(case: Case, ranked: pd.DataFrame) -> pd.Series:
    return lists.volunteers(ranked, min(SHOWN, len(ranked) // 2), seed=case.seed)["subject_id"]


def _next_list(case: Case, ranked: pd.DataFrame, grades: pd.DataFrame) -> pd.DataFrame:
    rest = ranked.drop(grades.index)
    return lists.experts(rest, min(NEXT_LIST, len(rest) // 4), seed=case.seed)


def _graded(case: Case, listed: pd.DataFrame) -> pd.DataFrame:
    listed = listed.set_index("subject_id")
    chance = listed["inclusion_prob"].mask(listed["reason"].isin(BY_A_MODEL))  # as `fit` reads it
    return chance.to_frame().assign(truth=case.truth)


def _counted(route: str, case: Case, model: Ensemble, figure: str, rows: pd.DataFrame) -> Claim:
    lenses = count(banded(rows["log_odds"].to_numpy()), model.count_errors_)
    return _claim(route, figure, case, case.truth[rows.index], lenses)


def _claim(route: str, figure: str, case: Case, truth: pd.Series, lenses: Count | None) -> Claim:
    low, best, high = lenses or (np.nan,) * 3
    return Claim(route, figure, case.world, truth.sum(), best, low, high, LEVEL)
