"""The lenses that budgets of votes and grades deliver in a larger survey (Sect. 4.3)."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from swap_ensemble.arrays import Floats
from swap_ensemble.config.section import Section
from swap_ensemble.forecast.confirmed import Confirmed
from swap_ensemble.forecast.funnel import Funnel, GradingOrder
from swap_ensemble.forecast.pilot import Pilot

ONE_NETWORK, NETWORKS = "one network", "network ensemble"
CROWD_CUT, FULL, ADAPTIVE = "cut on the crowd", "full ensemble", "adaptive queue"
DRAWS = 400
PURITIES = np.arange(1, 20) / 20
LADDER = 3.0 ** (np.arange(-16, 17) / 4)  # Budgets of votes, as multiples of the given one.
ADAPTIVE_LADDER = 3.0 ** np.arange(-3, 3)  # Each rung is a whole simulated campaign.
COST_SD = 0.2
"""Assumed: the scatter, from one campaign to the next, in the logarithm of a subject's votes."""
LOOKS_EACH = 10  # assumed: what a grade cost in Euclid Q1
LOOK_LADDER, HEADROOM = 2.0 ** (np.arange(-16, 1) / 4), 1.3
"""Budgets of looks, as shares of the given one, and how far past it the stage is run."""
PANEL_SD = 0.04
"""The scatter in the logarithm of the lenses confirmed, from one simulated panel to the next."""
DECISIVE = 0.95
"""A strategy is beaten if another delivers more in this share of the possible surveys."""


class Route(NamedTuple):
    """Rows with a score that picks for the volunteers, and one that picks for the experts."""

    first: Floats
    second: Floats
    others: Floats
    """The weight of each row that is a non-lens, per pilot."""
    stand_ins: Any = None
    """Where the rows are not the pilot's entries: a sparse map from its lenses to theirs."""
    experts: Callable[[float], Confirmed] | None = None
    """Where the route was a campaign: runs its experts' stage with so many looks."""


class Scenario(Section):
    """A survey, and what may be spent on it. The defaults are Euclid DR1 on Q1's budgets."""

    scale: float = Field(36.0, gt=0, le=1e5)
    """The survey's size, in multiples of the pilot's."""
    votes: int = Field(800_000, ge=1, le=10**10)
    grades: int = Field(5000, ge=1, le=10**10)
    looks: int | None = Field(None, ge=1, le=10**11)
    """Experts' looks, for the adaptive queue's second stage. Unset, ten for each of `grades`."""
    votes_each: int | None = Field(None, ge=1, le=100)
    """Votes on each inspected subject. Unset, as many as it took in the pilot."""
    lenses: int | None = Field(None, ge=1)
    """The lenses wanted."""
    level: float = Field(0.9, ge=0.5, le=0.99)
    seed: int = Field(0, ge=0)

    @property
    def look_budget(self) -> int:
        return self.looks or LOOKS_EACH * self.grades


@dataclass(frozen=True)
class Forecast:
    """``tables`` has stages, purity and budgets, and needs if a number of lenses is wanted.

    With the adaptive queue it has confirmed, whose last row is also ``facts["confirmed"]``.
    """

    scenario: Scenario
    facts: dict[str, Any]
    tables: dict[str, pd.DataFrame]


def forecast(
    pilot: Pilot, scenario: Scenario, adaptive: Callable[[float], Route] | None = None
) -> Forecast:
    """Scale the pilot up to the survey, and spend the budgets by each strategy.

    ``adaptive`` runs the adaptive queue for a budget of votes. All strategies meet the same
    possible pilots, so their differences are known better than their totals.
    """
    rng = np.random.default_rng(scenario.seed)
    rates = pilot.lens_rates(DRAWS, rng)
    cost = np.append(1, rng.lognormal(0, 0 if scenario.votes_each else COST_SD, DRAWS))

    def surveys(route: Route) -> Funnel:
        lenses = rates if route.stand_ins is None else rates @ route.stand_ins
        funnel = Funnel.of(route.first, route.second, lenses, route.others)
        return funnel.scaled(scenario.scale, pilot.grain, rng)

    ladder = scenario.votes * LADDER
    paid = np.outer(np.append(scenario.votes, ladder), 1 / cost)
    start_up = np.append(0.5, rng.random(DRAWS))
    inspected, *depths = pilot.depth(paid, scenario.votes_each, scenario.scale, start_up)
    stages, budgets, purity, graded = [], [], [], {}
    confirmed: list[dict[str, Any]] = []
    both = None
    for strategy, route in _fixed_routes(pilot):
        funnel = surveys(route)
        graded[strategy] = funnel.inspect(inspected)
        stages.append(_stages(strategy, graded[strategy], inspected, scenario))
        if strategy in (NETWORKS, FULL):
            purity += _purity(strategy, funnel.inspect(), scenario)
        if strategy in (CROWD_CUT, FULL):
            budgets += [
                _budget(strategy, votes, funnel.inspect(count), scenario)
                for votes, count in zip(ladder, depths, strict=True)
            ]
    if adaptive is not None:
        for votes in scenario.votes * (ADAPTIVE_LADDER if scenario.lenses else np.ones(1)):
            funnel = surveys(route := adaptive(votes))
            reached = funnel.first_bands[1][:, 0]
            order = funnel.inspect(reached)
            budgets.append(_budget(ADAPTIVE, votes, order, scenario))
            if votes == scenario.votes:
                graded[ADAPTIVE] = order
                stages.append(_stages(ADAPTIVE, order, reached, scenario))
                confirmed, both = _confirmed(route, rates, scenario, rng)

    rows = {"stages": stages, "purity": purity, "budgets": budgets, "confirmed": confirmed}
    tables = {name: pd.DataFrame(table) for name, table in rows.items() if table}
    if scenario.lenses:
        no_votes = _budget(NETWORKS, 0, graded[NETWORKS], scenario)
        needs = [
            _needs(name, each, [no_votes, *budgets], scenario) for name, each in graded.items()
        ]
        tables["needs"] = pd.DataFrame(needs)
    total = _interval("n_lenses", graded[NETWORKS].lenses.sum(axis=1), scenario)
    best = leaders({name: each.lenses_in_top(scenario.grades)[1:] for name, each in graded.items()})
    facts = {
        "confirmed": both,
        "leaders": best,
        "best_strategy": best[0] if len(best) == 1 else None,
    }
    return Forecast(scenario, total | facts | _facts(pilot, scenario, inspected[0]), tables)


def leaders(delivered: Mapping[str, Floats]) -> list[str]:
    """The strategies that no other beats, given the lenses that each delivers in each survey.

    >>> leaders({"a": np.array([5, 9]), "b": np.array([6, 8]), "c": np.array([4, 8])})
    ['a', 'b']
    """
    return [
        name
        for name, lenses in delivered.items()
        if all(np.mean(rival > lenses) < DECISIVE for rival in delivered.values())
    ]


def _fixed_routes(pilot: Pilot) -> Iterator[tuple[str, Route]]:
    others = pilot.weight * ~pilot.is_lens
    yield ONE_NETWORK, Route(pilot.best_network, pilot.best_network, others)
    yield NETWORKS, Route(pilot.networks, pilot.networks, others)
    if pilot.crowd:
        yield CROWD_CUT, Route(pilot.networks, pilot.crowd.score, others)
        yield FULL, Route(pilot.networks, pilot.crowd.full_log_odds, others)


def _interval(name: str, surveys: Floats, scenario: Scenario) -> dict[str, float]:
    """The expected survey's figure, and the range of the drawn ones'."""
    tails = np.array([1 - scenario.level, 1 + scenario.level]) / 2
    low, high = np.quantile(surveys[1:], tails, method="nearest")
    return {name: surveys[0], f"{name}_low": low, f"{name}_high": high}


def _stages(
    strategy: str, graded: GradingOrder, inspected: Floats, scenario: Scenario
) -> dict[str, Any]:
    return {
        "strategy": strategy,
        "inspected": inspected[0],
        **_interval("lenses_inspected", graded.lenses_in_top(inspected), scenario),
        "graded": min(scenario.grades, graded.subjects[0].sum()),
        **_interval("lenses_delivered", graded.lenses_in_top(scenario.grades), scenario),
    }


def _confirmed(
    route: Route, rates: Any, scenario: Scenario, rng: np.random.Generator
) -> tuple[list[dict[str, Any]], dict[str, Any] | None]:
    """What the experts' stage confirms with each of a ladder of looks, and with the budget."""
    if route.experts is None:
        return [], None
    run = route.experts(HEADROOM * scenario.look_budget)
    # How rich each possible survey is, in the lenses that can be confirmed. Chance enters twice:
    # in the survey, and in the part of it that was simulated.
    found = rates @ (route.stand_ins @ run.found) + 1e-9
    chance = np.sqrt(1 / max(run.lenses[-1], 1) + 1 / max(run.found.sum(), 1))
    richness = found / found[0] * np.append(1, rng.lognormal(0, chance, DRAWS))
    panel = np.append(1, rng.lognormal(0, PANEL_SD, DRAWS))
    rows = [
        {"votes": scenario.votes, "looks": looks}
        | _interval("lenses_confirmed", panel * run.at(looks, richness), scenario)
        for looks in np.unique(np.ceil(scenario.look_budget * LOOK_LADDER).astype(np.int64))
    ]
    last = rows[-1].copy()
    if scenario.lenses:
        last |= _interval(
            "looks_needed", run.looks_for(scenario.lenses / panel, richness), scenario
        )
    return rows, last


def _purity(strategy: str, ranking: GradingOrder, scenario: Scenario) -> list[dict[str, Any]]:
    rows = []
    for purity in PURITIES:
        lenses, others = ranking.at_purity(purity)
        rows.append(
            {"strategy": strategy, "purity": purity}
            | _interval("true_positives", lenses, scenario)
            | _interval("false_positives", others, scenario)
        )
    return rows


def _budget(
    strategy: str, votes: float, graded: GradingOrder, scenario: Scenario
) -> dict[str, Any]:
    delivered = _interval("lenses_delivered", graded.lenses_in_top(scenario.grades), scenario)
    return {"strategy": strategy, "votes": votes} | delivered


def _needs(
    strategy: str, graded: GradingOrder, budgets: list[dict[str, Any]], scenario: Scenario
) -> dict[str, Any]:
    """The grades needed with the given votes, and the votes needed with the given grades."""
    wanted = scenario.lenses or 0
    row = {"strategy": strategy} | _interval("grades", graded.grades_for(wanted), scenario)
    if strategy not in (ONE_NETWORK, NETWORKS):
        ladder = [rung for rung in budgets if rung["strategy"] in (NETWORKS, strategy)]
        votes = np.array([rung["votes"] for rung in ladder])
        for end, opposite in {"": "", "_low": "_high", "_high": "_low"}.items():
            lenses = np.array([rung[f"lenses_delivered{opposite}"] for rung in ladder])
            row[f"votes{end}"] = votes_for(wanted, votes, lenses)
    return row


def votes_for(wanted: float, votes: Floats, lenses: Floats) -> float:
    """Where ``lenses`` first reaches ``wanted``; infinite if it never does.

    Returns diminish, so between two budgets the lenses are taken to rise as the root of the votes.

    >>> votes_for(15, np.array([0, 400]), np.array([10, 20]))
    100.0
    """
    if lenses.max() < wanted:
        return np.inf
    rung = int(np.argmax(lenses >= wanted))
    pair = slice(max(rung - 1, 0), rung + 1)
    return float(np.interp(wanted, lenses[pair], np.sqrt(votes[pair])) ** 2)


def _facts(pilot: Pilot, scenario: Scenario, inspected: float) -> dict[str, Any]:
    """The survey's size, and how much of the forecast rests on guesses."""
    lenses = pilot.weight * pilot.is_lens
    top = slice(int(np.searchsorted(np.cumsum(pilot.weight), inspected / scenario.scale)) + 1)
    return {
        "n_subjects": scenario.scale * pilot.weight.sum(),
        "pilot_lenses": int((pilot.is_lens & pilot.graded).sum()),
        "ungraded_lens_share": lenses[~pilot.graded].sum() / lenses.sum(),
        "unseen_share": pilot.crowd
        and np.average(~pilot.crowd.seen[top], weights=pilot.weight[top] + 1e-12),
    }
