"""The counts that `ensemble fit`, `ensemble apply` and `select` print, along each route."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from claims import Claim
from worlds import Case

from swap_ensemble import Config, Ensemble
from swap_ensemble.arrays import expit
from swap_ensemble.ensemble.counts import LEVEL, Count, banded, count
from swap_ensemble.errors import InputError
from swap_ensemble.strategy import lists
from swap_ensemble.strategy.selection import BY_A_MODEL

PILOT, SHOWN, NEXT_LIST = 1000, 6000, 300


def pilot_grades(case: Case) -> pd.DataFrame:
    """``truth`` and ``inclusion_prob`` by id, for 1,000 subjects or a quarter of a small set."""
    listed = lists.pilot(case.scores, min(PILOT, len(case.truth) // 4), seed=case.seed)
    return _graded(case, listed)


def claims(options: Any) -> Iterator[Claim]:
    for case in chain(options.skies(), options.searches()):
        yield from _walk_through(case)
    for case in options.skies():
        yield from _other_truths(case)


def _walk_through(case: Case) -> Iterator[Claim]:
    """A pilot; volunteers on the top; a list for experts; and a last fit on all the grades."""
    grades = pilot_grades(case)
    model = _fit(case.scores, grades)
    ranked = _ranked(model, case.scores)
    yield _claim("pilot", "fit: survey", case, case.truth, model.expected_lenses_)
    yield _counted("pilot", "apply: survey", case, model, ranked)
    yield from _next_list("pilot", case, model, ranked, grades)[1]
    shown = lists.volunteers(ranked, min(SHOWN, len(ranked) // 2), seed=case.seed)
    shown = shown.set_index("subject_id")
    yield _counted("pilot", "select volunteers", case, model, shown)

    fused = case.scores.assign(crowd=case.crowd[shown.index])
    model = _fit(fused, grades)
    yield _claim("pilot, crowd", "fit: survey", case, case.truth, model.expected_lenses_)
    listed, figures = _next_list("pilot, crowd", case, model, _ranked(model, fused), grades)
    yield from figures

    grades = pd.concat([grades, _graded(case, listed)])
    for route, scores in {"two rounds": fused, "two rounds, no crowd": case.scores}.items():
        yield _claim(route, "fit: survey", case, case.truth, _total(scores, grades))


def _other_truths(case: Case) -> Iterator[Claim]:
    """Truth tables as people have them. A refusal leaves a claim empty."""
    rng, is_lens = np.random.default_rng(case.seed), case.truth == 1
    place = case.scores.rank(ascending=False).min(axis=1)
    tops = place <= 3500 / case.scores.shape[1]
    shown = place.rank() <= len(place) / 10
    picked = shown & (case.crowd >= case.crowd[shown].nlargest(3000).iloc[-1])
    chance = pd.Series(np.where(is_lens, 0.5, 2000 / len(place)), place.index)
    known = rng.random(len(place)) < chance
    truths = {
        "networks' tops": (case.scores, tops, {}),
        "tops, crowd's cut": (case.scores.assign(crowd=case.crowd[shown]), tops | picked, {}),
        "the same, no crowd": (case.scores, tops | picked, {}),
        "crowd's cut, no crowd": (case.scores, picked, {}),
        "known + random": (case.scores, known, {}),
        "the same, base rate": (case.scores, known, {"base_rate": is_lens.mean()}),
        "the same, inclusion": (case.scores, known, {}),
    }
    for route, (scores, graded, settings) in truths.items():
        grades = case.truth[graded].to_frame("truth")
        if route.endswith("inclusion"):
            grades["inclusion_prob"] = chance
        try:
            model = _fit(scores, grades, **settings)
        except InputError:
            yield _claim(route, "fit: survey", case, case.truth, None)
            continue
        yield _claim(route, "fit: survey", case, case.truth, model.expected_lenses_)
        top = _ranked(model, scores).nlargest(NEXT_LIST, "log_odds")
        yield _counted(route, "top 300", case, model, top)


def _next_list(
    route: str, case: Case, model: Ensemble, ranked: pd.DataFrame, grades: pd.DataFrame
) -> tuple[pd.DataFrame, list[Claim]]:
    rest = ranked.drop(grades.index)
    listed = lists.experts(rest, min(NEXT_LIST, len(rest) // 4), seed=case.seed)
    return listed, [
        _counted(route, "select experts", case, model, listed.set_index("subject_id")),
        _counted(route, "select: ungraded", case, model, rest),
    ]


def _graded(case: Case, listed: pd.DataFrame) -> pd.DataFrame:
    listed = listed.set_index("subject_id")
    chance = listed["inclusion_prob"].mask(listed["reason"].isin(BY_A_MODEL))  # as `fit` reads it
    return chance.to_frame().assign(truth=case.truth)


def _fit(scores: pd.DataFrame, grades: pd.DataFrame, **settings: float) -> Ensemble:
    config = Config().updated(ensemble=settings)
    return Ensemble(config).fit(
        scores, grades["truth"], inclusion=grades.get("inclusion_prob"), other_gaps=False
    )


def _total(scores: pd.DataFrame, grades: pd.DataFrame) -> Count | None:
    """None where `fit` refuses."""
    try:
        return _fit(scores, grades).expected_lenses_
    except InputError:
        return None


def _ranked(model: Ensemble, scores: pd.DataFrame) -> pd.DataFrame:
    log_odds = model.decision_function(scores)
    return pd.DataFrame({"prob": expit(log_odds), "log_odds": log_odds}, scores.index)


def _counted(route: str, figure: str, case: Case, model: Ensemble, rows: pd.DataFrame) -> Claim:
    lenses = count(banded(rows["log_odds"].to_numpy()), model.count_errors_)
    return _claim(route, figure, case, case.truth[rows.index], lenses)


def _claim(route: str, figure: str, case: Case, truth: pd.Series, lenses: Count | None) -> Claim:
    low, best, high = lenses or (np.nan,) * 3
    return Claim(route, figure, case.world, truth.sum(), best, low, high, LEVEL)
