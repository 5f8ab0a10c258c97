"""Whether the samples of ``publish`` are as pure and complete as it says, on simulated searches.

Each search is played from raw scores with an experts' stage. Then its votes and looks are scored,
fitted, applied and published as a user would, with no truth. A lens is one of the sky's.
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

import swap_ensemble as se
from swap_ensemble.errors import InputError
from swap_ensemble.simulate.trial import Trial

SMALL = se.World().updated(
    sky={"galaxies": 15_000, "lens_share": 0.008, "mimic_share": 0.04, "golds": 400},
    crowd={"volunteers": 150, "votes": 9000},
)
WORLDS = (
    SMALL,
    SMALL.updated(sky={"lens_share": 0.004, "mimic_share": 0.08}),
    SMALL.updated(experts={"shared": 0.5}),
)
LOOKS = 800
ASKED = (("purity", 0.9), ("purity", 0.7), ("completeness", 0.6))


def trial(seed: int) -> Iterator[dict[str, Any]]:
    world = WORLDS[seed % len(WORLDS)]
    played = Trial.of(world, seed=seed)
    _, run, looks = played.play_both(se.Config(), None, world.crowd.votes, LOOKS)
    sky = played.sky
    known = {"golds": sky.golds, "scores": sky.scores, "looks": LOOKS}
    search = se.score(run.votes, **known, expert_votes=looks)
    model = se.fit([sky.scores, search], search.tables["grades"])
    ranked = se.apply(model, [sky.scores, search])
    routes = {"campaign": ([search], None), "ranking": ([ranked, search], model)}
    for route, (results, fitted) in routes.items():
        for name, wanted in ASKED:
            try:
                paper = se.publish(*results, model=fitted, **{name: wanted})
            except InputError:  # No cut is so pure, which it says.
                continue
            sample = sky.truth[paper.catalogue.query("passes_cut")["object_id"]]
            true = sample.mean() if name == "purity" else sample.sum() / sky.truth.sum()
            best, low, high = getattr(paper.cut, name)
            figures = {"stated": best, "true": true, "held": low <= true <= high}
            yield {"route": route, "asked": f"{name} {wanted}", "seed": seed, **figures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=101, help="the first seed")
    parser.add_argument("--skies", type=int, default=18)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # The simulated scores come without positions.
    seeds = range(options.first, options.first + options.skies)
    table = pd.DataFrame(row for seed in seeds for row in trial(seed))
    groups = table.assign(error=table["stated"] - table["true"]).groupby(["route", "asked"])
    summary = groups.agg(
        skies=("true", "size"),
        stated=("stated", "mean"),
        true=("true", "mean"),
        scatter=("error", "std"),
        held=("held", "sum"),
    )
    print(summary.round(3).to_string())
