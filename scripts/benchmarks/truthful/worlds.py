"""Skies of different shapes, and real searches, each with its whole truth.

Only ``q1`` comes from the package's simulator. The others share no code or formula with it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.simulate.settings import SkySettings
from swap_ensemble.simulate.sky import simulate_sky

REAL = ("bird", "cat", "deer", "noisy-bear", "treat")
REAL_VOTES = ("product", "proton_beam", "rte", "sp_amt")


@dataclass(frozen=True)
class Case:
    """One sky. Everything is indexed by ``subject_id``."""

    world: str
    seed: int
    scores: pd.DataFrame
    truth: pd.Series
    crowd: pd.Series
    """What a crowd would make of each subject, if shown it. Higher is likelier."""


def q1(seed: int, scale: float = 1) -> Case:
    """Euclid Q1: 497 lenses in 1.09 million, eight networks, and a heavy tail of mimics."""
    sky = simulate_sky(SkySettings(galaxies=round(1_090_000 * scale)), seed=seed)
    noise = np.random.default_rng([seed, 1]).normal(0, 0.5, len(sky.truth))
    return Case("q1", seed, sky.scores, sky.truth, sky.galaxies["appearance"] + noise)


def gaussian(seed: int, scale: float = 1) -> Case:
    """400 lenses in 400,000, no mimics, and four networks with correlated Gaussian noise."""
    rng, is_lens = _start(seed, 400_000 * scale, 1e-3)
    noise = 0.6 * rng.normal(size=is_lens.size) + 0.8 * rng.normal(size=(4, is_lens.size))
    response = noise + np.outer([2.9, 2.5, 2.0, 1.2], is_lens)
    return _case("gaussian", seed, response, is_lens, 3.5 * is_lens + rng.normal(size=is_lens.size))


def faint(seed: int, scale: float = 1) -> Case:
    """750 lenses in 300,000, many too faint to notice. Each network has artefacts of its own."""
    rng, is_lens = _start(seed, 300_000 * scale, 2.5e-3)
    arcs = is_lens * rng.gamma(3.0, 1.3, is_lens.size)
    arcs += ~is_lens * (rng.random(is_lens.size) < 0.02) * rng.exponential(0.9, is_lens.size)
    noise = 0.4 * rng.normal(size=arcs.size) + 0.8 * rng.standard_t(6, size=(5, arcs.size))
    response = noise + np.outer([1.0, 0.9, 0.8, 0.6, 0.3], arcs)
    crowd = 0.6 * arcs + 1.5 * is_lens + rng.normal(size=arcs.size)
    return _case("faint", seed, expit(2 * response - 5), is_lens, crowd)


def common(seed: int, scale: float = 1) -> Case:
    """2,400 targets in 60,000, of two kinds. Each of three networks is poor at one kind or both."""
    rng, is_lens = _start(seed, 60_000 * scale, 0.04)
    second = rng.random(is_lens.size) < 0.35
    signal = np.where(second, [[0.7], [2.6], [1.0]], [[2.6], [1.2], [1.0]])
    response = is_lens * signal + rng.logistic(0, 0.55, signal.shape)
    crowd = 3 * is_lens + rng.normal(size=is_lens.size)
    return _case("common", seed, np.exp(response), is_lens, crowd)


WORLDS: dict[str, Callable[[int, float], Case]] = {
    world.__name__: world for world in (q1, gaussian, faint, common)
}


def real(folder: Path, seed: int) -> Case:
    """A real search: a network's scores, and the share of yeses in five of each subject's votes."""
    scores, truth, votes = (
        pd.read_parquet(folder / f"{name}.parquet").set_index("subject_id")
        for name in ("scores", "truth", "votes")
    )
    five = votes["vote"].sample(frac=1, random_state=seed).groupby(level=0).head(5)
    crowd = five.groupby(level=0).mean().reindex(truth.index)
    return Case(folder.name, seed, scores.loc[truth.index], truth["truth"], crowd)


def _start(seed: int, size: float, rate: float) -> tuple[np.random.Generator, np.ndarray]:
    rng = np.random.default_rng([seed, round(1 / rate)])
    return rng, rng.random(round(size)) < rate


def _case(world: str, seed: int, scores: Floats, is_lens: np.ndarray, crowd: Floats) -> Case:
    index = pd.RangeIndex(1, 1 + is_lens.size, name="subject_id")
    table = pd.DataFrame(scores.T, index).add_prefix("net_")
    return Case(world, seed, table, pd.Series(is_lens * 1, index), pd.Series(crowd, index))
