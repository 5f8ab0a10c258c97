"""What `forecast` prints from each kind of truth that a search leaves.

It is checked against other skies of that world, or the other half of a real search. The adaptive
queue and the experts' stage need simulated people, and are checked by campaigns.py.
"""

from collections.abc import Callable, Iterator
from functools import partial

from claims import Claim
from evaluate import SEEN, claim, fitted, pairs, routes
from worlds import Case

from swap_ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.evaluation import Evaluation, evaluate
from swap_ensemble.forecast import Pilot, Scenario, forecast, strategies
from swap_ensemble.forecast.pilot import GOLD_OVERHEAD
from swap_ensemble.metrics import Curve

VOTES_EACH = 7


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


def claims(options) -> Iterator[Claim]:
    for case, survey in pairs(options):
        for route, scores, truth in routes(case):
            if route == "top only":  # The networks alone could not be fitted to it.
                continue
            try:
                result = evaluate(scores, truth["truth"], inclusion=truth.get("inclusion_prob"))
            except InputError:
                continue
            fit = partial(fitted, scores, truth)
            yield from of_another_sky(f"{route}, forecast", case, survey, result, fit)
