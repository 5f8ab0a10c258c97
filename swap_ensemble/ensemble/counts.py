"""How many lenses a set of subjects holds, with an interval.

The best count is the sum of the probabilities. It is off for two reasons: the model is, for all
subjects alike, and each subject either is a lens or is not. For the first, a model keeps draws of
the factor by which it is off, in each band of log-odds, and of a rate of lenses that no classifier
notices, which are as common in one band as in another.
"""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from swap_ensemble.arrays import Floats, Ints, expit
from swap_ensemble.ensemble.lookup import stored_array

LEVEL = 0.9
REACH = NormalDist().inv_cdf((1 + LEVEL) / 2)  # standard errors, either way
N_DRAWS = 400  # derived: the ends of a 90% interval are then good to 1 point
LOWEST_BAND, BAND_WIDTH, N_BANDS = -14.0, 2.0, 9  # in log-odds; the outer two are open
_MIDDLES = LOWEST_BAND + BAND_WIDTH * (np.arange(N_BANDS) + 0.5)
MISGRADED, UNLIKELY = 1.0, -2.0  # log-odds; tuned on the grades of simulated experts' stages


class Count(NamedTuple):
    """A number of lenses, inside its 90% interval."""

    low: float
    best: float
    high: float

    def __str__(self) -> str:
        return f"{self.best:,.{int(self.best < 100)}f} ({self.low:,.0f} to {self.high:,.0f})"

    def widened(self, error: float) -> "Count":
        """With a further, independent standard ``error``."""
        below, above = np.hypot([self.best - self.low, self.high - self.best], REACH * error)
        return Count(max(self.best - float(below), 0), self.best, self.best + float(above))


def banded(log_odds: Floats, weight: Floats | float = 1.0) -> Floats:
    """Per band: the lenses expected, their variance, and the subjects. Parts' tables add up."""
    prob, band = expit(log_odds), _band(log_odds)
    terms = (weight * prob, weight * prob * (1 - prob), weight * np.ones(prob.size))
    return np.stack([np.bincount(band, term, N_BANDS) for term in terms]).astype(np.float64)


def count(bands: Floats, errors: "CountErrors", found: float = 0) -> Count:
    """The lenses in what was ``banded``, plus those ``found``."""
    lenses, variance, subjects = bands
    best = float(lenses.sum())
    mean = errors.drawn(bands).sum(axis=1)
    scatter = errors.drawn(bands) @ (variance / (lenses + 1e-300)) + 1e-9
    # A gamma law with that mean and scatter is skewed as a small count is.
    drawn = np.random.default_rng(0).gamma(mean**2 / scatter, scatter / (mean + 1e-300))
    low, high = np.quantile(drawn.clip(0, subjects.sum()), [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Count(found + min(round(low), best), found + best, found + max(round(high), best))


@dataclass(frozen=True)
class CountErrors:
    factors: Floats
    """Shape (N_DRAWS, N_BANDS): the true count over the model's."""
    medians: Floats
    """What the factors were divided by. Every error in the slopes adds lenses to a sum, so draws
    around a fit count more than it does, just as it counts more than the truth."""
    passed_over: float
    """The evidence against an ungraded subject, where the graded were picked by tips."""
    blind: Floats = field(default_factory=lambda: np.zeros(N_BANDS))
    """Per band, a further error in the log-odds, downwards only, for lenses that no grade shows."""
    unnoticed: float = 0.0
    """The error, upwards only, in the chance that a subject is a lens whatever its scores."""

    @classmethod
    def of(cls, log_odds: Floats, draws: Floats, weight: Floats, passed_over: float) -> Self:
        """From ``draws`` of the ``log_odds`` of a weighted sample of the subjects."""
        member = weight[:, np.newaxis] * (_band(log_odds)[:, np.newaxis] == np.arange(N_BANDS))
        tiny = 1e-12  # An empty band gets a factor of 1.
        factors = (expit(draws) @ member + tiny) / (expit(log_odds) @ member + tiny)
        medians = np.median(factors, axis=0)
        return cls((factors / medians).round(3), medians, passed_over)

    def blinded(self, blind: Floats) -> Self:
        """With that further error in each band."""
        factors = self.factors * np.exp(_shortfalls(len(self.factors)) * blind)
        return replace(self, factors=factors.round(4), blind=self.blind + blind)

    def misgraded(self) -> Self:
        """For a fit to fallible grades of the top. False lenses there flatten its slope."""
        return self.blinded(np.where(_MIDDLES < UNLIKELY, MISGRADED, 0.0))

    def drawn(self, bands: Floats) -> Floats:
        """Shape (N_DRAWS, N_BANDS): the lenses to expect in what was ``banded``, by each draw."""
        lenses, _, subjects = bands
        return self.factors * lenses + self._rates(len(self.factors)) * (subjects - lenses)

    def applied(self, log_odds: Floats, deviations: Floats) -> Floats:
        """Draws of ``log_odds``, from the model's own ``deviations``, that count as we do."""
        blind = np.interp(log_odds, _MIDDLES, self.blind) * _shortfalls(len(deviations))
        drawn = log_odds + deviations + blind - np.interp(log_odds, _MIDDLES, np.log(self.medians))
        return np.log(_odds(drawn) + self._rates(len(deviations)))

    def bounds(self, log_odds: Floats, error: Floats, reach: float) -> tuple[Floats, Floats]:
        """``log_odds``, less and plus ``reach`` times the model's own ``error`` and ours."""
        low = log_odds - reach * np.hypot(error, np.interp(log_odds, _MIDDLES, self.blind))
        odds = _odds(log_odds)
        rise = np.hypot(_odds(log_odds + reach * error) - odds, reach * self.unnoticed)
        return low, np.log(odds + rise)

    def _rates(self, n_draws: int) -> Floats:
        return -self.unnoticed * _shortfalls(n_draws, seed=2)

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        factors = stored_array(stored["factors"], len(stored["factors"]), N_BANDS)
        return cls(
            factors.clip(0),
            stored_array(stored["medians"], N_BANDS).clip(1e-9),
            float(stored_array(stored["passed_over"])),
            stored_array(stored["blind"], N_BANDS),
            abs(float(stored_array(stored["unnoticed"]))),
        )


def _odds(log_odds: Floats) -> Floats:
    return np.exp(log_odds.clip(-700, 700))


def _shortfalls(n_draws: int, seed: int = 1) -> Floats:
    """A column of standard normal draws, with 0 for those above it."""
    return np.random.default_rng(seed).normal(size=(n_draws, 1)).clip(max=0)


def _band(log_odds: Floats) -> Ints:
    return ((log_odds - LOWEST_BAND) / BAND_WIDTH).clip(0, N_BANDS - 1).astype(np.int64)
