"""A survey like Euclid Q1: lenses, their mimics, and eight correlated networks.

Each galaxy has an *appearance*, how much it looks like a lens to a person, and each network has a
response to it. Both are in standard deviations of the ordinary galaxies. Lenses and mimics draw a
prominence ``u ~ N(0, 1)`` that raises both::

    response_i = separation_i * signal_kind * exp(SIGNAL_SPREAD * u) + noise_i
    appearance = appearance_kind + spread_kind * (r * u + sqrt(1 - r^2) * N(0, 1))

The constants are tuned to the Euclid Q1 ensemble paper; docs/evidence.md compares the two.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, Ints, expit
from swap_ensemble.grading.scale import GRADES
from swap_ensemble.simulate.settings import SkySettings


class Network(NamedTuple):
    family: str
    separation: float
    """Response to a typical lens, set so that P50 is that of the paper's Table 1."""
    gain: float
    offset: float
    """The raw score is ``expit(gain * response + offset)``, which is not a probability."""


class Kind(NamedTuple):
    grade: str
    signal: float
    appearance: float
    spread: float
    shared: float
    """``r``: how far what stands out to the networks also stands out to people."""


NETWORKS = {
    "model_1": Network("best", 2.30, 1.8, -4.0),
    "model_2a": Network("ou100", 1.52, 3.0, -2.0),
    "model_2b": Network("ou100", 1.49, 2.6, -2.5),
    "model_3a": Network("leuzzi", 0.97, 3.5, -1.5),
    "model_3b": Network("leuzzi", 0.56, 4.0, -1.0),
    "model_3c": Network("leuzzi", 0.45, 2.5, -0.5),
    "model_4": Network("best", 2.80, 1.3, -4.5),
    "model_5": Network("transformer", 1.02, 2.0, -1.0),
}
KINDS = {
    "ordinary": Kind("X", 0.0, 0.0, 1.0, 0.4),
    "mimic": Kind("X", 0.42, 2.1, 1.22, 0.9),
    "C": Kind("C", 0.70, 4.3, 0.85, 0.4),
    "B": Kind("B", 0.92, 4.45, 0.85, 0.4),
    "A": Kind("A", 1.08, 5.5, 0.85, 0.4),
}
SIM_APPEARANCE, SIM_SPREAD = 6.0, 1.4
SIGNAL_SPREAD = 0.19

# Correlations of the networks' noise within a family, and between families (Sect. 4.1).
ORDINARY_CORRELATION = {"best": 0.575, "ou100": 0.75, "leuzzi": 0.7}, 0.15
LENS_CORRELATION = {"ou100": 0.6, "leuzzi": 0.6}, 0.0

FIRST_SUBJECT_ID = 100_000_000
FIELDS = np.array([[269.73, 66.02], [52.93, -28.09], [61.24, -48.42]])
"""Right ascension and declination of three patches of sky, in degrees."""


@dataclass(frozen=True)
class Sky:
    """Three tables indexed by ``subject_id``. Ids are consecutive, the galaxies' first.

    ``galaxies`` has object_id, ra, dec, kind, grade (A, B, C or X), truth (1 for A and B) and
    appearance; ``scores`` a column per network; ``golds`` gold (1 for a sim), hard and appearance.
    """

    galaxies: pd.DataFrame
    scores: pd.DataFrame
    golds: pd.DataFrame

    @property
    def truth(self) -> pd.Series:
        """1 for the grade A and B lenses, and 0 for every other galaxy."""
        return self.galaxies["truth"]

    @property
    def hard_sims(self) -> pd.Index:
        """The ids of the sims that a volunteer may miss without penalty."""
        return self.golds.index[self.golds["hard"]]

    @property
    def appearance(self) -> pd.Series:
        """How much each subject, gold or not, looks like a lens to a person."""
        return pd.concat([self.galaxies["appearance"], self.golds["appearance"]])


def simulate_sky(settings: SkySettings | None = None, *, seed: int = 0) -> Sky:
    """Draw a survey. Row order says nothing about the truth.

    >>> sky = simulate_sky(SkySettings(galaxies=10_000, lens_share=0.01))
    >>> sky.scores.shape, int(sky.truth.sum())
    ((10000, 8), 100)
    """
    settings = settings or SkySettings()
    rng = np.random.default_rng([seed, *b"sky"])
    kind = _draw_kinds(settings, rng)
    response, appearance = _draw_looks(kind, settings.network_strength, rng)
    grade = pd.Categorical([each.grade for each in KINDS.values()], categories=GRADES)[kind]
    index = pd.RangeIndex(FIRST_SUBJECT_ID, FIRST_SUBJECT_ID + kind.size, name="subject_id")
    galaxies = _draw_positions(index, rng).assign(
        kind=pd.Categorical.from_codes(kind, list(KINDS)),
        grade=grade,
        truth=grade.isin(["A", "B"]).astype(np.int64),
        appearance=appearance,
    )
    scores = {
        name: expit(network.gain * row + network.offset)
        for (name, network), row in zip(NETWORKS.items(), response, strict=True)
    }
    golds = _draw_golds(
        pd.RangeIndex(index.stop, index.stop + settings.golds, name=index.name), rng
    )
    return Sky(galaxies, pd.DataFrame(scores, index=index), golds)


def _draw_kinds(settings: SkySettings, rng: np.random.Generator) -> Ints:
    """Each galaxy's position in ``KINDS``."""
    lenses = round(settings.lens_share * settings.galaxies)
    rare = [round(settings.mimic_share * settings.galaxies), lenses, lenses // 2, (lenses + 1) // 2]
    counts = [settings.galaxies - sum(rare), *rare]
    return rng.permutation(np.repeat(np.arange(len(KINDS)), counts))


def _draw_looks(kind: Ints, strength: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The networks' responses, of shape (n_networks, n_galaxies), and the appearances."""
    response = _network_noise(kind.size, *ORDINARY_CORRELATION, rng=rng)
    # An ordinary galaxy that happens to excite the networks draws the eye a little too.
    prominence = response.mean(axis=0)
    prominence /= prominence.std()

    rare = np.flatnonzero(kind)
    prominence[rare] = rng.standard_normal(rare.size)
    signal, mean, spread, shared = np.array([each[1:] for each in KINDS.values()]).T
    separation = strength * np.array([network.separation for network in NETWORKS.values()])
    response[:, rare] = _network_noise(rare.size, *LENS_CORRELATION, rng=rng) + np.outer(
        separation, signal[kind[rare]] * np.exp(SIGNAL_SPREAD * prominence[rare])
    )
    own = np.sqrt(1 - shared**2)[kind] * rng.standard_normal(kind.size)
    return response, mean[kind] + spread[kind] * (shared[kind] * prominence + own)


def _network_noise(
    size: int, within: dict[str, float], between: float, *, rng: np.random.Generator
) -> Floats:
    families = [network.family for network in NETWORKS.values()]
    correlation = np.array(
        [[within.get(a, between) if a == b else between for a in families] for b in families]
    )
    np.fill_diagonal(correlation, 1)
    return np.linalg.cholesky(correlation) @ rng.standard_normal((len(families), size))


def _draw_positions(index: pd.Index, rng: np.random.Generator) -> pd.DataFrame:
    """Coordinates, and ids that spell them as Euclid's do: 18 or 19 digits, negative if south."""
    centres = FIELDS[rng.integers(len(FIELDS), size=index.size)]
    ra, dec = np.round((centres + rng.uniform(-2.3, 2.3, centres.shape)).T * 1e7).astype(np.int64)
    object_id = np.sign(dec) * (ra * 10**9 + np.abs(dec))
    return pd.DataFrame({"object_id": object_id, "ra": ra / 1e7, "dec": dec / 1e7}, index=index)


def _draw_golds(index: pd.Index, rng: np.random.Generator) -> pd.DataFrame:
    """Sims, which are plainer to see than real lenses, and duds, which are ordinary galaxies."""
    is_sim = np.arange(index.size) % 2 == 0
    draw = rng.standard_normal(index.size)
    columns = {
        "gold": is_sim.astype(np.int64),
        "hard": is_sim & (draw < -1.28),  # the faintest tenth
        "appearance": np.where(is_sim, SIM_APPEARANCE + SIM_SPREAD * draw, draw),
    }
    return pd.DataFrame(columns, index=index)
