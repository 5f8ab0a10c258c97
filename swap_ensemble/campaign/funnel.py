"""How many subjects are at each step of a search, and how many lenses.

A count of lenses is ``[low, best, high]``: a 90% interval that holds both chance, and the doubt in
the outlook.
"""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Floats
from swap_ensemble.campaign.evidence import LEAST_WORTH, TAILS, Evidence
from swap_ensemble.campaign.survey import Survey
from swap_ensemble.grading.ordered import APPEARANCE
from swap_ensemble.grading.outlook import Looks, Outlook
from swap_ensemble.grading.scale import IS_LENS

MORE_VOTES, MORE_LOOKS = 1000, 100
LATELY = 0.2  # of the votes; fewer hold too few lenses, and more reach back to richer times
# In ln(prob). Neither votes nor looks check the ranker where nobody has looked, and on real and
# simulated searches its total there is about this far off.
UNSEEN_DOUBT = 0.8


class Tally(NamedTuple):
    """Rows of subjects, and how many of each row's lenses count towards each figure."""

    looks: Looks
    counts: dict[str, ArrayLike]
    """A fraction is the chance of counting, and a negative count takes lenses away."""
    doubt: float = 0.0
    """The error of ln(prob) that the rows share, beyond the outlook's."""

    @classmethod
    def ungraded(cls, log_odds: Floats, counts: dict[str, Floats], doubt: float = 0.0) -> Self:
        """Any number of subjects that no one has graded, in bins a tenth wide."""
        row, bins = pd.factorize(log_odds.round(1))
        no_votes = Looks(bins, np.ones((bins.size, APPEARANCE.size)))
        binned = {name: np.bincount(row, n, bins.size) for name, n in counts.items()}
        return cls(no_votes, {**binned}, doubt)


def funnel(evidence: Evidence, voted_on: pd.Series) -> dict[str, int | list[float]]:
    """``voted_on`` has the subject of each of the crowd's votes, in order."""
    survey = evidence.survey
    # A subject's worth is less than its probability, so no candidate lies further down.
    likely = evidence.experts.outlook.grades(survey.log_odds) @ IS_LENS >= LEAST_WORTH
    plans = evidence.plans(int(likely.sum()))
    looked, wanted, confirmed = plans["n_votes"] > 0, plans["wanted"], plans["confirmed"]
    voted = survey.voted[survey.others(plans.index[looked | wanted])]
    steps = {
        "waiting": ~voted,
        "seen_by_crowd": voted,
        "candidates": ~looked & wanted,
        "being_graded": looked & wanted & ~confirmed,
        "rejected": looked & ~wanted & ~confirmed,
        "confirmed": confirmed,
    }
    lenses = lens_counts(evidence.outlooks(), _tallies(evidence, plans, voted_on))
    return {**{name: int(rows.sum()) for name, rows in steps.items()}, **lenses}


def _tallies(evidence: Evidence, plans: pd.DataFrame, voted_on: pd.Series) -> list[Tally]:
    survey, graded = evidence.survey, evidence.graded()
    is_next = plans["wanted"] & (plans["n_looks"].clip(1).cumsum() <= MORE_LOOKS)
    rows = plans.assign(graded=plans.index.isin(graded), is_next=is_next).query("graded or is_next")
    shown, rest = lately_shown(voted_on, survey), survey.others(graded)
    singly = {
        "expected_lenses_confirmed": rows["confirmed"],
        "expected_lenses_missed": rows["graded"] & ~rows["confirmed"],
        "lenses_shown_by_1000_votes": rows["graded"] * shown[survey.rows(rows.index)],
        "lenses_confirmed_by_100_looks": rows["is_next"] * rows["lenses"] / (rows["prob"] + 1e-300),
    }
    tallies = [Tally(evidence.looks(rows.index), {**singly})]
    for voted, doubt in ((True, 0.0), (False, UNSEEN_DOUBT)):
        part = rest[survey.voted[rest] == voted]
        counts = {
            "expected_lenses_missed": np.ones(part.size),
            "lenses_shown_by_1000_votes": shown[part],
        }
        tallies.append(Tally.ungraded(survey.log_odds[part], counts, doubt))
    return tallies


def lately_shown(voted_on: pd.Series, survey: Survey) -> Floats:
    """What a lens in each row adds to the new ones that ``MORE_VOTES`` should show; and then 0.

    The crowd sees the best first, so the lenses that it has yet to see are taken to fall as one
    over the votes, at the rate that it has seen them of late.
    """
    first_views = voted_on.reset_index(drop=True).drop_duplicates()
    late = survey.rows(pd.Index(first_views[first_views.index >= (1 - LATELY) * voted_on.size]))
    shown = np.zeros(survey.ids.size + 1)
    shown[late[late >= 0]] = MORE_VOTES / (voted_on.size + MORE_VOTES) * (1 - LATELY) / LATELY
    return shown


def lens_counts(outlooks: list[Outlook], tallies: list[Tally]) -> dict[str, list[float]]:
    rng = np.random.default_rng(1)
    expected: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(len(outlooks)))
    drawn = expected.copy()
    for tally in tallies:
        prob = np.array([each.prob(tally.looks) for each in outlooks])
        prob = (prob * rng.lognormal(0, tally.doubt, (len(outlooks), 1))).clip(0, 1)
        for name, column in tally.counts.items():
            rows = np.flatnonzero(counts := np.asarray(column, float))
            size = np.ceil(np.abs(counts[rows])).astype(np.int64)
            chance = (prob[:, rows] * np.abs(counts[rows]) / size).clip(0, 1)
            expected[name] += prob @ counts
            drawn[name] += rng.binomial(size, chance) @ np.sign(counts[rows])
    return {name: _range(drawn[name], expected[name]) for name in drawn}


def _range(drawn: Floats, expected: Floats) -> list[float]:
    low, high = np.quantile(drawn, TAILS, method="nearest")
    return [round(float(end), 1) for end in (low, np.median(expected).clip(low, high), high)]
