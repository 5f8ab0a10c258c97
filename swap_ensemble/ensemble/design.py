"""What the grades say about the survey, given how their subjects were chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.ensemble import tips
from swap_ensemble.ensemble.additive import fit_line, linear_log_odds
from swap_ensemble.ensemble.counts import LEVEL, Count
from swap_ensemble.ensemble.cuts import chance_of_grading
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.errors import InputError

ALL_GRADED = 0.9  # of the subjects that score alike
SUSPECT = 4.0  # A grade's chance of being made is this many times the share graded among its like.
PLATEAU = 0.6  # of the highest share graded; a cut on the scores leaves a share above this
RAGGED, MOSTLY = 0.3, 0.7  # of the graded, off the plateau; a slanting cut leaves up to 0.3 there
UNLIKED = 0.005  # of the graded, in the half that no classifier likes; a pilot has 0.02 there
COVERED = 0.5  # of the subjects, that the inverses of a whole design's chances add up to at least
MAX_LEAP = 20.0  # lenses for each one found; a pilot of Q1 gives 6, and tips 50 or more
MIN_LENSES = 10  # to count from
MAX_FOUND = 0.98

_AMBIGUOUS = (
    "Cannot count the lenses: {}, so the share of them that was found is unknown. Give one of: "
    "the `score` folder or column by which they were chosen; a column inclusion_prob, each "
    "subject's chance of being listed; --base-rate; or `--unlisted non-lens` if none was missed."
)


@dataclass(frozen=True)
class Design:
    rows: Labelled
    """What the likelihood is given."""
    total: Count | None = None
    """The survey's lenses, where ``rows`` cannot tell."""
    passed_over: float = 0.0
    """The evidence that lies in not having been graded."""


def ambiguous(cause: str) -> InputError:
    """The refusal of a truth table from which no count follows."""
    return InputError(_AMBIGUOUS.format(cause))


class _Grading:
    """How the graded subjects lie among the others, by the classifiers in ``z``."""

    def __init__(self, z: Floats, sample: Sample) -> None:
        self.everyone = Labelled.of(z, np.nan_to_num(sample.truth), sample.weight)
        self.graded, self.lenses = sample.graded, sample.weight * self.everyone.truth
        self.stated = np.full(z.shape[1], np.nan) if sample.inclusion is None else sample.inclusion
        self.recorded = _is_recorded(sample)
        self._line = fit_line(self.everyone)
        merit = linear_log_odds(z, self._line)
        share = chance_of_grading(z, merit, self.graded, sample.weight)
        self.suspect = self.graded & _suspects(share, self.stated, self.graded, self.recorded)
        self.scattered = self.graded & (share < ALL_GRADED)
        self._place = _places(merit, sample.weight * (share < ALL_GRADED))
        self._no_lot = not self.recorded and not reach_the_bulk(z, self.graded, sample.weight)

    def has_tips(self) -> bool:
        suspect = self.suspect[self.graded]
        if self._no_lot and suspect.mean() > RAGGED:
            return True
        return tips.are_richer(self.everyone[self.graded], suspect, self._line)

    @property
    def trusted(self) -> Bools | None:
        """Beside tips, the graded that a cut or a lot chose, if they are enough to count from."""
        rows = self.graded & ~self.suspect
        mostly_tips = self._no_lot and self.suspect[self.graded].mean() > MOSTLY
        return None if mostly_tips or self.lenses[rows].sum() < MIN_LENSES else rows

    def has_known_lenses(self) -> bool:
        rows = self.scattered & ~(self.recorded & np.isnan(self.stated))
        return tips.are_lenses_beside_random(self._place[rows], self.everyone.truth[rows])

    def are_candidates(self, count: Callable[[Bools], Count]) -> bool:
        """Whether grades of no recorded design lean on the scores, yet imply a vast count."""
        found = self._place[self.suspect & (self.lenses > 0)]
        if self.recorded or not found.size:
            return False
        leaning = tips.lean_on_scores(self._place[self.suspect], found)
        return leaning and bool(count(self.graded).best > MAX_LEAP * self.lenses.sum())

    def by_inclusion(self, cause: str) -> Count:
        """Horvitz and Thompson's sum, or a refusal that gives ``cause``."""
        weight, chance = self.lenses[self.lenses > 0], self.stated[self.lenses > 0]
        if not self.recorded or np.isnan(chance).any():
            raise ambiguous(cause)
        variance = np.sum(weight**2 * (1 - chance) / chance**2)
        return _around(np.sum(weight / chance), variance, weight.sum())

    def tipped(self, tipped: Bools, total: Count) -> Design:
        """Where tips were at work, a subject is either a found lens or has been passed over."""
        unfound = max(total.best - self.lenses[~tipped].sum(), 1e-9)
        passed_over = float(np.log1p(-min(self.lenses[tipped].sum() / unfound, MAX_FOUND)))
        against = np.where(self.graded & ~tipped, -np.inf, passed_over)
        return Design(replace(self.everyone, against=against), total, passed_over)


def design_of(
    z: Floats, sample: Sample, base_rate: float | None, count: Callable[[Bools], Count]
) -> Design:
    """The graded rows alone, unless they came from tips. ``count`` is a fit's, to given rows."""
    graded = sample.graded
    rows = Labelled.of(z, sample.truth, sample.weight)
    if graded.all():
        return Design(rows)
    plain = Design(rows[graded], None if base_rate is None else _stated(base_rate, sample))
    if not np.isin(plain.rows.truth, (0, 1)).all():
        return plain
    grading = _Grading(z, sample)
    lenses, suspect = grading.lenses, grading.suspect
    if grading.has_known_lenses():
        cause = "the truth looks like known lenses beside random non-lenses"
        return grading.tipped(grading.scattered, plain.total or grading.by_inclusion(cause))
    if plain.total:
        too_many = count(graded).low > 2 * plain.total.best
        return grading.tipped(grading.scattered, plain.total) if too_many else plain
    if grading.has_tips():
        if (trusted := grading.trusted) is not None:
            return grading.tipped(suspect, _at_least(count(trusted), lenses.sum()))
        cause = "most of them were chosen by something other than these scores"
        return grading.tipped(suspect, grading.by_inclusion(cause))
    if grading.are_candidates(count):
        raise ambiguous("the graded look like candidates that a search picked, and not a sample")
    return plain


def chosen_by(z: Floats, sample: Sample) -> Bools | None:
    """The graded that these classifiers alone chose, by a design on record. None if too few."""
    if not _is_recorded(sample):
        return None
    grading = _Grading(z, sample)
    return grading.trusted if grading.has_tips() else sample.graded


def reach_the_bulk(z: Floats, graded: Bools, weight: Floats) -> bool:
    """Whether some of the graded are in the half of the subjects that no classifier likes."""
    best = np.fmax.reduce(z, initial=-np.inf)
    middle = np.quantile(best, 0.5, weights=weight, method="inverted_cdf")
    return bool((best[graded] <= middle).mean() >= UNLIKED)


def _is_recorded(sample: Sample) -> bool:
    """Whether the grades that have a stated chance stand for the whole survey."""
    if sample.inclusion is None:
        return False
    return bool(np.nansum(sample.weight / sample.inclusion) > COVERED * sample.weight.sum())


def _suspects(share: Floats, stated: Floats, graded: Bools, recorded: bool) -> Bools:
    """Whose grade could be a tip, given the ``share`` graded among subjects that score alike."""
    if not recorded:
        return share < PLATEAU * share.max()
    if np.isnan(stated[graded]).any():  # The others are a sample of the whole survey.
        return np.isnan(stated)
    return (stated > SUSPECT * share) | ((stated == 1) & (share < ALL_GRADED))


def _places(merit: Floats, weight: Floats) -> Floats:
    """The share of ``weight`` that ranks at or above each subject."""
    _, position = np.unique(-merit, return_inverse=True)
    return np.cumsum(np.bincount(position, weight))[position] / max(weight.sum(), 1e-9)


def _stated(base_rate: float, sample: Sample) -> Count:
    total, found = base_rate * sample.weight.sum(), np.nansum(sample.weight * sample.truth)
    if total < found / 2:
        raise InputError(
            f"A base rate of {base_rate:g} makes {total:,.1f} lenses among these subjects, but "
            f"the truth lists {found:,.0f}. Correct --base-rate, or give only the graded rows."
        )
    return _around(max(total, found), max(total - found, 0), found)


def _around(best: float, variance: float, found: float) -> Count:
    reach = np.exp(NormalDist().inv_cdf((1 + LEVEL) / 2) * np.sqrt(variance) / best)
    return Count(float(max(best / reach, found)), float(best), float(best * reach))


def _at_least(total: Count, found: float) -> Count:
    """A log-normal ``total``, given that it is no less than the lenses ``found``."""
    ends = NormalDist().inv_cdf((1 + LEVEL) / 2)
    law = NormalDist(np.log(total.best), np.log(total.high / total.low) / (2 * ends) + 1e-3)
    below = min(law.cdf(np.log(found)), 0.999)
    levels = below + (1 - below) * np.array([1 - LEVEL, 1, 1 + LEVEL]) / 2
    return Count(*(float(max(np.exp(law.inv_cdf(level)), found)) for level in levels))
