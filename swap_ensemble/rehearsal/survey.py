"""What a rehearsal searches: a simulated survey, or a lead's own list with a simulated truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.image import imsave

from swap_ensemble.ensemble import Ensemble
from swap_ensemble.simulate.settings import SkySettings
from swap_ensemble.simulate.sky import Sky, simulate_sky
from swap_ensemble.tables import write_table

LENS_SHARE = 0.005
"""Far above a real survey's, so that a small rehearsal has candidates."""
LISTED_SHARE = 0.1
N_GOLDS = 100
LENSES_WITHOUT_PRIOR = 0.02
"""The share of lenses that is simulated among subjects that have no prior."""


@dataclass(frozen=True)
class Survey:
    """``tests`` and ``golds`` have subject_id, truth and appearance, and what a lead would have.

    ``scores`` are the networks', by subject_id.
    """

    tests: pd.DataFrame
    golds: pd.DataFrame
    scores: pd.DataFrame | None

    def write(self, rows: pd.DataFrame, path: Path) -> Path:
        """Some of the tests or golds as a lead's table, each with a cartoon of its truth."""
        kind = "gold" if "gold" in rows else "test"
        for lens in (0, 1):
            _draw(path.with_name(f"{kind}-{lens}.png"), ring=bool(lens))
        images = f"{kind}-" + rows["truth"].astype(int).astype(str) + ".png"
        write_table(rows.drop(columns=["truth", "appearance"]).assign(image=images), path)
        return path


def simulated_survey(*, galaxies: int, seed: int, lens_share: float = LENS_SHARE) -> Survey:
    """The networks' best tenth of a sky. Their priors come from another sky."""
    earlier, sky = (_sky(galaxies, 2 * seed + each, lens_share) for each in (0, 1))
    prob = Ensemble().fit(earlier.scores, earlier.truth).predict(sky.scores)
    priors = pd.Series(np.asarray(prob), sky.scores.index)
    best = priors.nlargest(int(LISTED_SHARE * len(priors))).index
    ids = sky.galaxies["object_id"][best].rename("subject_id")
    hidden = {"truth": sky.truth[best] == 1, "appearance": sky.appearance[best]}
    tests = pd.DataFrame({"subject_id": ids, "prob": priors[best], **hidden})
    return Survey(tests, _golds(sky), sky.scores.loc[best].set_axis(pd.Index(ids)))


def own_survey(listed: pd.DataFrame, scores: pd.DataFrame | None, *, seed: int) -> Survey:
    """Each subject is a lens as often as its prior says, and is given a simulated appearance.

    ``listed`` is as a key has it. Where it has no golds, simulated ones are used.
    """
    sky, rng = _sky(20_000, seed), np.random.default_rng(seed)
    prob = listed["prob"].astype(float) if "prob" in listed else pd.Series(np.nan, listed.index)
    drawn = rng.random(len(listed)) < prob.fillna(LENSES_WITHOUT_PRIOR)
    truth = listed["gold"].fillna(drawn.astype(float)) == 1
    listed = listed.assign(truth=truth, appearance=np.nan)
    is_gold, golds = listed["gold"].notna(), _golds(sky)
    galaxies = pd.DataFrame({"truth": sky.truth, "appearance": sky.appearance[sky.truth.index]})
    for ours, theirs in ((~is_gold, galaxies), (is_gold, golds)):
        for lens in (False, True):
            rows, looks = ours & (truth == lens), theirs["appearance"][theirs["truth"] == lens]
            listed.loc[rows, "appearance"] = rng.choice(looks.to_numpy(), rows.sum())
    common = ["subject_id", "truth", "appearance"]
    tests = listed[~is_gold].filter([*common, "prob", "reason", "inclusion_prob"])
    own = listed.loc[is_gold, [*common, "gold", "hard"]]
    own = own.drop_duplicates(["subject_id", "gold"])
    return Survey(tests, own if len(own) else golds, scores)


def _sky(galaxies: int, seed: int, lens_share: float = LENS_SHARE) -> Sky:
    settings = SkySettings(galaxies=max(galaxies, 4000), lens_share=lens_share, golds=N_GOLDS)
    return simulate_sky(settings, seed=seed)


def _golds(sky: Sky) -> pd.DataFrame:
    golds = sky.golds[["gold", "hard"]]
    ids = "gold-" + golds.index.astype(str)
    return golds.assign(subject_id=ids, truth=golds["gold"] == 1, appearance=sky.appearance)


def _draw(path: Path, *, ring: bool) -> None:
    """A cartoon galaxy, with an Einstein ring if it is a lens."""
    radius = np.hypot(*np.mgrid[-1:1:64j, -1:1:64j])
    light = np.exp(-5 * radius) + ring * 0.4 * np.exp(-(((radius - 0.55) / 0.08) ** 2))
    imsave(path, light, cmap="magma")
