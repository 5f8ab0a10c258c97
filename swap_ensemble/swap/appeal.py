"""Appeal: the chance that a subject looks like a lens to whoever sees it.

A volunteer says yes to a subject of appeal ``x`` with probability ``x PL + (1 - x)(1 - PD)``.
Published SWAP is the case in which every lens has appeal 1 and every other subject 0. Letting it
vary gives mimics, hard lenses, and votes that are correlated given the true class.

A *shape* is a distribution over ``LEVELS``. A table of shapes has a row for each of non-lenses,
sims and real lenses.
"""

import numpy as np

from swap_ensemble.arrays import Floats, expit
from swap_ensemble.swap.state import DUD, SIM, TEST, Records

LEVELS = np.array([0.0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.87, 1.0])
NON_LENS, LENS = DUD, TEST

_EDGES = np.concatenate([[0.0], (LEVELS[1:] + LEVELS[:-1]) / 2, [1.0]])
_STEPS = np.linspace(-3, 3, 25)  # standard deviations of the log-normal prior on each exponent
_MOST_SUBJECTS = 20_000


def _family(exponent: float, spread: float, tail: float) -> Floats:
    """Shapes with the Kumaraswamy distribution ``1 - (1 - x^a)^tail``, one for each step of a."""
    exponents = exponent * np.exp(spread * _STEPS)
    return np.diff(1 - (1 - _EDGES ** exponents[:, np.newaxis]) ** tail) + 1e-12


_FAMILIES = np.stack([_family(0.2, 0.6, 3.0), _family(6.0, 0.6, 1.0), _family(2.0, 0.3, 1.0)])
TYPICAL_SHAPES = np.ascontiguousarray(_FAMILIES[:, _STEPS.size // 2])
PUBLISHED_SHAPES = np.eye(LEVELS.size)[[0, -1, -1]]


def fit_shapes(likelihood: Floats, subjects: Records) -> Floats:
    """The most probable table of shapes, given each subject's likelihood of each level."""
    stride = 1 + len(subjects) // _MOST_SUBJECTS
    kind, voted = subjects["kind"], subjects["n_votes"] > 0
    duds, sims, tests = (np.flatnonzero(voted & (kind == k)) for k in (DUD, SIM, TEST))
    tests = tests[::stride]
    prob = expit(subjects["prior"][tests])[:, np.newaxis]
    if_not = (1 - prob) * (likelihood[tests] @ _FAMILIES[NON_LENS].T)
    if_lens = prob * (likelihood[tests] @ _FAMILIES[LENS].T)

    def best(*marginals: Floats) -> int:
        return int(np.argmax(sum(np.log(m).sum(axis=0) for m in marginals) - _STEPS**2 / 2))

    lens = _STEPS.size // 2
    non_lens = best(if_not + if_lens[:, [lens]], likelihood[duds[::stride]] @ _FAMILIES[NON_LENS].T)
    sim = best(likelihood[sims[::stride]] @ _FAMILIES[SIM].T)
    return _FAMILIES[[NON_LENS, SIM, LENS], [non_lens, sim, lens]]
