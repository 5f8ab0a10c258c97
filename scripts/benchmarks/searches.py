"""Average precision of a campaign's own log-odds, in closed loop on real people's votes.

SHARED holds replay.py, which plays a campaign, and data/searches. The plain rule is its `FirstNo`.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble import Campaign, Config

SEARCHES = ("cat", "bird", "deer", "noisy-bear", "treat")
RULES = ("plain rule", "scores", "scores and features")


def precisions(shared: Path, rules: list[str], name: str, budget: int, seed: int) -> dict[str, Any]:
    sys.path.insert(0, str(shared))
    replay = import_module("replay")
    search = replay.Search.read(shared / "data" / "searches" / name)
    start = partial(Campaign, Config(), scores=search.scores, golds=search.golds, budget=budget)
    makers = {"plain rule": partial(replay.FirstNo, search.scores), "scores": start}
    if search.features is not None:
        makers["scores and features"] = partial(start, features=search.features)
    figures = {
        rule: replay.judge(make(), search, budget, seed)
        for rule, make in makers.items()
        if rule in rules
    }
    return {"search": name, "votes": budget, **figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=SEARCHES)
    parser.add_argument("--rules", nargs="+", choices=RULES, default=RULES)
    parser.add_argument("--budgets", type=int, nargs="+", default=[1000, 2000, 4000])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    cases = pd.MultiIndex.from_product([options.searches, options.budgets, range(options.seeds)])
    with ProcessPoolExecutor(2) as pool:
        one = partial(precisions, options.shared, options.rules)
        table = pd.DataFrame(pool.map(one, *zip(*cases, strict=True)))
    print(table.groupby(["search", "votes"], sort=False).mean().round(3).to_string(na_rep=""))
