"""Appeal: how much a subject looks like a lens, from 0 for a plain dud to 1 for a typical sim.

A volunteer's log-odds of saying yes rise in a straight line with appeal ``x``::

    logit P(yes) = (1 - x) logit(1 - PD) + x logit(PL)

Published SWAP is the case in which every lens has appeal 1 and every other subject 0. Letting it
vary gives mimics, hard lenses, and votes that are correlated given the true class.

A *shape* is a normal distribution over ``LEVELS``. A table of shapes has a row for each of duds,
sims, lenses, plain non-lenses and mimics. What fools networks tends to fool people, so the share of
mimics among non-lenses rises with their prior.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit

N_LEVELS, STEP, LOWEST = 16, 0.125, -0.375
LEVELS = LOWEST + STEP * np.arange(N_LEVELS)
LENS, PLAIN, MIMIC = 2, 3, 4  # after DUD and SIM
NARROWEST = 0.4 * STEP  # derived: the least spread at which a mean moves smoothly between levels
BRIGHTEST_MIMICS = 0.65  # of the way to the lenses; any nearer, and they could stand in for them
TINY = 1e-200  # no level is impossible

# Each parameter's usual value and prior width. They are broad guesses, which a few hundred votes
# overrule, and span the simulator's worlds and the real crowds of docs/evidence.md.
PARAMETERS = {
    "lens mean, above lens_appeal": (0.0, 0.15),
    "log of the spread of lenses and sims": (-1.55, 0.3),
    "mean of plain test subjects": (0.0, 0.1),
    "logit of their spread, and duds', as a share of the lenses'": (0.0, 1.5),
    "logit of where mimics lie between plain subjects and their brightest": (1.0, 1.0),
    "logit of their spread, as a share of the lenses'": (1.0, 1.0),
    "logit of the share of mimics, at the mean prior": (-3.0, 1.5),
    "its slope against the prior log-odds": (0.5, 0.5),
    "shift of the prior log-odds": (0.0, 4.0),
    "slope of that shift against them": (0.0, 0.6),
}
USUAL, WIDTHS = np.array(list(PARAMETERS.values())).T
LENS_MEAN, MIMIC_LEVEL, MIMIC_SLOPE, SHIFT, STRETCH = 0, 6, 7, 8, 9
N_SHAPED = MIMIC_LEVEL  # the parameters on which the shapes depend come first


class Mimics(NamedTuple):
    """The log-odds that a non-lens is a mimic, as a straight line in its prior log-odds."""

    level: float
    slope: float
    centre: float

    def share(self, prior: Floats) -> Floats:
        return expit(self.level + self.slope * (prior - self.centre))


@dataclass(frozen=True)
class Appeal:
    """How appeal is spread among subjects."""

    lens_appeal: float
    correlated: bool
    parameters: Floats = field(default_factory=USUAL.copy)
    centre: float = 0.0
    """The mean prior log-odds of the voted subjects."""
    first_shift: float = 0.0
    """A rough shift, from which the fitted one is counted."""
    mimics_per_lens: float = 0.0
    """Among the subjects whose votes clearly set them apart from plain ones."""
    mimics_below: float = np.inf
    lenses_above: float = -np.inf
    """Limits on the mean appeal of each, for a campaign that has no sims."""
    errors: Floats = field(default_factory=lambda: np.diag(WIDTHS))
    """Steps in the parameters, each of one standard deviation along an independent direction."""

    @cached_property
    def shapes(self) -> Floats:
        return self.shapes_of(self.parameters[np.newaxis])[0]

    @property
    def shift(self) -> float:
        """What the votes would add to the subjects' prior log-odds."""
        return self.first_shift + float(self.parameters[SHIFT])

    @property
    def shift_error(self) -> float:
        return float(np.linalg.norm(self.errors[:, SHIFT]))

    def shifted(self, prior: Floats) -> Floats:
        """The prior log-odds, at the level and slope that the votes would give them."""
        return prior + self.shift + self.parameters[STRETCH] * (prior - self.centre)

    @property
    def mimics(self) -> Mimics:
        level, slope = self.parameters[[MIMIC_LEVEL, MIMIC_SLOPE]].tolist()
        return Mimics(level, slope, self.centre)

    def variance(self, likelihood: Floats, prior: Floats, free: Bools) -> Floats:
        """The variance that the parameters' errors give to these test subjects' log-odds.

        Their ``prior`` is taken to have been shifted already.
        """
        if not self.correlated:
            return np.where(free, self.shift_error**2, 0.0)
        prior, steps = prior - self.shift, np.vstack([np.zeros(USUAL.size), self.errors])
        log_odds = []
        for step, shapes in zip(steps, self.shapes_of(self.parameters + steps), strict=True):
            other = replace(self, parameters=self.parameters + step)
            lens, plain, mimic = shapes[[LENS, PLAIN, MIMIC]] @ likelihood.T
            non_lens = plain + other.mimics.share(prior) * (mimic - plain)
            log_odds.append(free * other.shifted(prior) + np.log(lens / (non_lens + TINY) + TINY))
        return np.square(np.array(log_odds) - log_odds[0]).sum(axis=0)

    def shapes_of(self, parameters: Floats) -> Floats:
        """A table of shapes for each row of ``parameters``."""
        if not self.correlated:
            exact = np.equal.outer([0, 1, 1, 0, 0], LEVELS).astype(float)
            return np.tile(exact, (len(parameters), 1, 1))
        lens, spread, plain, plain_spread, mimic, mimic_spread = parameters.T[:N_SHAPED, :, None]
        lens, spread = self.lens_appeal + lens, np.exp(spread)
        brightest = np.minimum(plain + BRIGHTEST_MIMICS * (lens - plain), self.mimics_below)
        dud = np.minimum(plain, 0)  # Duds are never more striking than plain test subjects.
        duds, plains = (_normal(mean, spread * expit(plain_spread)) for mean in (dud, plain))
        mimics = _normal(plain + (brightest - plain) * expit(mimic), spread * expit(mimic_spread))
        mimics = _above(mimics, plains)
        lenses = _above(_normal(lens, spread), mimics)
        return np.stack([duds, _normal(1.0, spread), lenses, plains, mimics], axis=1)


def _normal(mean: Floats | float, spread: Floats) -> Floats:
    density = np.exp(-0.5 * (LEVELS - mean) ** 2 / (spread**2 + NARROWEST**2)) + TINY
    return density / density.sum(axis=1, keepdims=True)


def _above(shape: Floats, below: Floats) -> Floats:
    """``shape``, cut so that its ratio to ``below`` never falls: more appeal is more evidence."""
    cut = below * np.minimum.accumulate((shape / below)[:, ::-1], axis=1)[:, ::-1]
    return cut / cut.sum(axis=1, keepdims=True) + TINY
