"""What `evaluate` and `forecast` print, from each kind of truth that a search leaves.

An evaluation of a partial truth is checked against its own sky. A forecast, and the bootstrap of
a whole truth, are checked against other skies of that world, or the other half of a real search.
The adaptive queue needs simulated volunteers, and is checked by ../forecast.py.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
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
from swap_ensemble.forecast import Pilot, Scenario, forecast, strategies
from swap_ensemble.forecast.pilot import GOLD_OVERHEAD
from swap_ensemble.metrics import Curve

SEEN, RANDOM, VOTES_EACH = 0.08, 0.03, 7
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


def of_another_sky(
    route: str, case: Case, survey: Case, result: Evaluation, fit: Callable[[list[str]], Ensemble]
) -> Iterator[Claim]:
    """Search ``survey`` by each strategy, with models fitted on the pilot."""
    inspected = round(SEEN * len(survey.truth))
    scenario = Scenario(
        scale=len(survey.truth) / len(case.truth),
        votes=round(inspected * VOTES_EACH * GOLD_OVERHEAD),
        votes_each=VOTES_EACH,
        grades=int(round(min(survey.truth.sum(), inspected / 2), -1)),
    )
    outlook = forecast(Pilot.of(result.predictions, result.drawn_lenses), scenario)
    yield claim(route, "lenses", case, survey.truth.sum(), outlook.facts, "n_lenses", 0.9)

    table = survey.scores.assign(crowd=survey.crowd, truth=survey.truth)
    table["networks"] = fit(list(case.scores)).decision_function(survey.scores)
    best, top = result.facts["best_network"], table.nlargest(inspected, "networks")
    orders = {strategies.ONE_NETWORK: (table.nlargest(inspected, best), best)}
    orders[strategies.NETWORKS] = top, "networks"
    if result.facts["crowd"]:
        top = top.assign(full=fit([*case.scores, "crowd"]).decision_function(top))
        orders |= {strategies.CROWD_CUT: (top, "crowd"), strategies.FULL: (top, "full")}
    delivered = {}
    for row in outlook.tables["stages"].to_dict("records"):
        picked, second = orders[row["strategy"]]
        found = Curve.of(picked["truth"], picked[second]).lenses_in_top(scenario.grades)
        delivered[row["strategy"]] = found
        yield claim(route, "picked", case, picked["truth"].sum(), row, "lenses_inspected", 0.9)
        yield claim(route, "delivered", case, found, row, "lenses_delivered", 0.9)
    if named := outlook.facts["best_strategy"]:
        yield Claim(route, "best strategy", case.world, max(delivered.values()), delivered[named])
    row = outlook.tables["purity"].query("purity == 0.5").iloc[0]
    pure = Curve.of(table["truth"], table["networks"]).completeness_at(0.5) * survey.truth.sum()
    yield claim(route, "lenses at 50% purity", case, pure, row, "true_positives", 0.9)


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
            try:
                result = evaluate(scores, truth["truth"], inclusion=truth.get("inclusion_prob"))
            except InputError:
                yield Claim(f"{route}, evaluate", "refused", case.world, 1, 1)
                continue
            if route != "whole truth":
                yield from of_this_sky(f"{route}, evaluate", case, result)
            elif len(survey.truth) > 2 * len(case.truth):  # Else its own error would dominate.
                yield from of_each_network(f"{route}, evaluate", case, survey, result)
            if route != "top only":  # The networks alone could not be fitted to it.
                yield from of_another_sky(
                    f"{route}, forecast", case, survey, result, partial(fitted, scores, truth)
                )
