"""What `evaluate` prints, from each kind of truth that a search leaves.

An evaluation of a partial truth is checked against its own sky. The bootstrap of a whole truth is
checked against the other skies of that world.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter, methodcaller

import numpy as np
import pandas as pd
from claims import Claim
from counts import pilot_grades
from worlds import Case

from swap_ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation import Evaluation, cut_for, evaluate
from swap_ensemble.metrics import Curve

SEEN, RANDOM = 0.08, 0.03
FIGURES = {
    "p50": attrgetter("p50"),
    "completeness_at_50": methodcaller("completeness_at", 0.5),
    "completeness_at_10": methodcaller("completeness_at", 0.1),
    "false_positives_at_50": methodcaller("false_positives_at", 0.5),
    "average_precision": attrgetter("average_precision"),
    "roc_auc": attrgetter("roc_auc"),
}


def claim(route: str, figure: str, case: Case, truth: float, row, name: str, level: float) -> Claim:
    ends = (row[name + end] for end in ("", "_low", "_high"))
    return Claim(route, figure, case.world, truth, *ends, level)


def fitted(scores: pd.DataFrame, truth: pd.DataFrame, columns: list[str]) -> Ensemble:
    inclusion = truth.get("inclusion_prob")
    return Ensemble().fit(scores[columns], truth["truth"], inclusion=inclusion, other_gaps=False)


def routes(case: Case) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """The scores and the truth that a user would have."""
    pilot = pilot_grades(case)
    yield "pilot", case.scores, pilot
    networks = fitted(case.scores, pilot, list(case.scores)).decision_function(case.scores)
    place = pd.Series(networks, case.scores.index).rank(ascending=False, pct=True)
    seen = (place < SEEN) | (np.random.default_rng(case.seed).random(place.size) < RANDOM)
    scores = case.scores.assign(crowd=case.crowd.where(seen))
    second = case.truth[scores["crowd"].drop(pilot.index).nlargest(len(pilot) // 2).index]
    yield "two stages", scores, pd.concat([pilot, second.to_frame("truth")])
    merit = scores["crowd"].rank(pct=True) - 0.1 * place
    yield "top only", scores, case.truth[merit.nlargest(seen.sum() // 10).index].to_frame("truth")
    yield "whole truth", scores, case.truth.to_frame("truth")


def of_this_sky(route: str, case: Case, result: Evaluation) -> Iterator[Claim]:
    main, subjects = result.headline_figures, result.predictions
    yield claim(route, "lenses", case, case.truth.sum(), main, "n_lenses", 0.68)
    curve = Curve.of(case.truth, subjects["log_odds"])
    for name, figure in FIGURES.items():
        yield claim(route, name, case, figure(curve), main, name, 0.68)
    cut = cut_for(result.tables["curves"], completeness=0.5)
    kept = case.truth[subjects["prob"] >= cut["threshold"]].sum() / case.truth.sum()
    yield Claim(route, "completeness of a cut", case.world, kept, cut["completeness"])
    yield from of_each_network(route, case, case, result)


def of_each_network(route: str, case: Case, judge: Case, result: Evaluation) -> Iterator[Claim]:
    alone = result.tables["metrics"].query("method == 'alone'").set_index("inputs")
    for network, score in judge.scores.items():
        curve, row = Curve.of(judge.truth, score), alone.loc[network]
        for name in ("p50", "average_precision", "roc_auc"):
            yield claim(route, f"a network's {name}", case, FIGURES[name](curve), row, name, 0.68)


def pooled(cases: list[Case]) -> Case:
    scores, truth, crowd = (
        pd.concat([getattr(case, name) for case in cases], ignore_index=True)
        for name in ("scores", "truth", "crowd")
    )
    return replace(cases[0], scores=scores, truth=truth, crowd=crowd)


def half(case: Case, which: int) -> Case:
    rows = np.random.default_rng(case.seed).permutation(len(case.truth)) % 2 == which
    return replace(case, scores=case.scores[rows], truth=case.truth[rows], crowd=case.crowd[rows])


def pairs(options) -> Iterator[tuple[Case, Case]]:
    for _, group in groupby(options.skies(), attrgetter("world")):
        skies = list(group)
        for case in skies:
            yield case, pooled([other for other in skies if other is not case])
    for case in options.searches():
        yield half(case, 0), half(case, 1)


def claims(options) -> Iterator[Claim]:
    for case, survey in pairs(options):
        for route, scores, truth in routes(case):
            if route == "whole truth" and len(survey.truth) <= 2 * len(case.truth):
                continue  # The other sky's own error would dominate.
            try:
                result = evaluate(scores, truth["truth"], inclusion=truth.get("inclusion_prob"))
            except InputError:
                yield Claim(f"{route}, evaluate", "lenses", case.world, 1, np.nan)
                continue
            if route != "whole truth":
                yield from of_this_sky(f"{route}, evaluate", case, result)
            else:
                yield from of_each_network(f"{route}, evaluate", case, survey, result)
