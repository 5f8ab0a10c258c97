"""What `grade` states, on simulated experts with and without shared errors, and on real votes."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from claims import Claim
from worlds import REAL, REAL_VOTES

from swap_ensemble.grading import consensus
from swap_ensemble.grading.scale import GRADES
from swap_ensemble.simulate.experts import simulate_experts
from swap_ensemble.simulate.settings import ExpertSettings

SUBJECTS, REFERENCE = 2000, 200
LISTS = {"Q1-like list": np.array([6700, 500, 250, 250]) / 7700, "even list": np.full(4, 0.25)}


def lens_claims(route: str, world: str, prob: pd.Series, is_lens: pd.Series) -> Iterator[Claim]:
    yield Claim(route, "sum of p_lens", world, is_lens.sum(), prob.sum())
    for cut in (0.5, 0.9):
        if (above := prob > cut).sum() >= 20:
            figure = f"mean p_lens above {cut}"
            yield Claim(route, figure, world, is_lens[above].mean(), prob[above].mean())


def claims(options) -> Iterator[Claim]:
    for shared, world, votes, seed in product((0, 0.3, 0.6), LISTS, (3, 10), options.seeds):
        truth = pd.Series(np.random.default_rng(seed).choice(GRADES, SUBJECTS, p=LISTS[world]))
        settings = ExpertSettings(shared=shared, votes_each=votes)
        subjects = consensus(simulate_experts(truth, settings, seed=seed)).subjects
        route, letters = f"grade, shared error {shared}", subjects["grade"]
        stated = np.choose(letters.map(GRADES.index), [subjects[f"p_{each}"] for each in GRADES])
        yield Claim(route, "mean p of the letter", world, (letters == truth).mean(), stated.mean())
        yield from lens_claims(route, world, subjects["p_lens"], truth.isin(["A", "B"]))

    for world, seed in product(REAL + REAL_VOTES if options.data else (), options.seeds):
        votes, truth = (
            pd.read_parquet(options.data / "searches" / world / f"{name}.parquet")
            if world in REAL
            else pd.read_csv(options.data / "votes" / world / f"{name}.csv")
            for name in ("votes", "truth")
        )
        votes = votes.sample(frac=1, random_state=seed).groupby("subject_id").head(10)
        truth = truth.set_index("subject_id")["truth"].sample(frac=1, random_state=seed)
        known, truth = truth[:REFERENCE], truth[REFERENCE:]
        for route, reference in {"grade": None, "grade --reference": known}.items():
            subjects = consensus(votes.rename(columns={"vote": "answer"}), reference).subjects
            prob = subjects.set_index("subject_id")["p_1"].reindex(truth.index)
            yield from lens_claims(route, world, prob, truth)
