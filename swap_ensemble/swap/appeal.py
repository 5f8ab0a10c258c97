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


def fit_shapes(likelihood: Floats, subjects: Records, shapes: Floats) -> Floats:
    """Improve ``shapes`` row by row, given each subject's likelihood of each level."""
    kind, voted = subjects["kind"], subjects["n_votes"] > 0
    groups = [np.flatnonzero(voted & (kind == k)) for k in (DUD, SIM, TEST)]
    duds, sims, tests = (group[:: 1 + group.size // _MOST_SUBJECTS] for group in groups)
    prob = expit(subjects["prior"][tests])[:, np.newaxis]
    if_not, if_lens = (1 - prob) * likelihood[tests], prob * likelihood[tests]

    def best(row: int, *marginals: Floats) -> Floats:
        log_posterior = sum(np.log(each).sum(axis=0) for each in marginals) - _STEPS**2 / 2
        return _FAMILIES[row, np.argmax(log_posterior)]

    family = _FAMILIES[NON_LENS].T
    as_lens = (if_lens @ shapes[LENS])[:, np.newaxis]
    non_lens = best(NON_LENS, if_not @ family + as_lens, likelihood[duds] @ family)
    sim = best(SIM, likelihood[sims] @ _FAMILIES[SIM].T)
    lens = shapes[LENS]
    if FIT_LENS:
        lens = best(LENS, if_lens @ _FAMILIES[LENS].T + (if_not @ non_lens)[:, np.newaxis])
    return np.stack([non_lens, sim, lens])
FIT_LENS = False
