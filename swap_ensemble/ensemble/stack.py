"""The default fusion: a regularised logistic stack on smooth monotone curves of the ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swap_ensemble.arrays import Floats, logit
from swap_ensemble.ensemble.additive import Additive, linear_design, linear_log_odds, spline_design
from swap_ensemble.ensemble.gaps import Gaps, pattern_of
from swap_ensemble.ensemble.logistic import regress
from swap_ensemble.ensemble.lookup import Lookup, stored_array
from swap_ensemble.ensemble.ranks import normal_scores
from swap_ensemble.ensemble.rows import Rows
from swap_ensemble.ensemble.sample import Sample
from swap_ensemble.ensemble.selection import complete


@dataclass(frozen=True)
class Stack:
    """Fitted together, correlated classifiers share their weight, and none has a veto."""

    ranks: list[Lookup]
    """Per classifier, from its score to z."""
    curves: list[Lookup]
    """Per classifier, from its score to ``f_j(z)``."""
    additive: Additive
    gaps: Gaps

    @classmethod
    def fit(cls, sample: Sample, base_rate: float | None = None) -> Self:
        z, ranks = zip(*(normal_scores(s, sample.weight) for s in sample.scores), strict=True)
        population = _population(np.stack(z), sample, base_rate)
        pilot, _ = population.thinned()
        design, precision = linear_design(pilot.z)
        line = regress(design, logit(pilot.truth), pilot.weight, np.diag(precision))
        rows, _ = population.thinned(linear_log_odds(population.z, line))

        additive = Additive.fit(rows, [rank.values[[0, -1]] for rank in ranks], line)
        terms = np.stack([additive.curve(*pair) for pair in enumerate(rows.z)])
        intercept, *gap_terms = additive.coefficients[: 1 + len(ranks)]
        gaps = Gaps.fit(rows, terms, intercept, np.array(gap_terms))
        if base_rate is not None:
            gaps = replace(gaps, baseline=gaps.baseline + logit(base_rate) - logit(population.rate))
        return cls._of(list(ranks), additive, gaps)

    @classmethod
    def _of(cls, ranks: list[Lookup], additive: Additive, gaps: Gaps) -> Self:
        curves = [
            Lookup(rank.knots, additive.curve(j, rank.values)) for j, rank in enumerate(ranks)
        ]
        return cls(ranks, curves, additive, gaps)

    def terms(self, scores: Sequence[Floats]) -> list[Floats]:
        """The baseline, then each classifier's contribution. They sum to the log-odds."""
        gaps = self.gaps
        terms = [curve(column) for curve, column in zip(self.curves, scores, strict=True)]
        seen = [~np.isnan(column) for column in scores]
        if all(saw.all() for saw in seen):  # the same sums as below, where every tilt is 0
            scaled = (scale * term for scale, term in zip(gaps.scale[:, -1], terms, strict=True))
            return [np.full(scores[0].size, gaps.baseline[-1]), *scaled]
        pattern = pattern_of(seen, gaps.bits)
        baseline = gaps.baseline[pattern]
        for j, saw in enumerate(seen):
            scale = gaps.scale[j][pattern]
            terms[j] = scale * terms[j] + gaps.tilt[j][pattern] * self.ranks[j](scores[j])
            if not saw.all():
                terms[j] = np.where(saw, terms[j], 0)
                baseline += ~saw * scale * gaps.fill[j]
        return [baseline, *terms]

    def error(self, scores: Sequence[Floats]) -> Floats:
        """The standard error of the log-odds, ``sqrt(x' C x)``, by Laplace's approximation."""
        z = np.stack([rank(column) for rank, column in zip(self.ranks, scores, strict=True)])
        designs = (spline_design(part, self.additive.breaks) for part in np.array_split(z, 16, 1))
        return np.sqrt(np.concatenate([(x @ self.additive.covariance * x).sum(1) for x in designs]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "ranks": [rank.to_dict() for rank in self.ranks],
            "breaks": [breaks.tolist() for breaks in self.additive.breaks],
            "coefficients": self.additive.coefficients.tolist(),
            "covariance": self.additive.covariance.tolist(),
            "gaps": self.gaps.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        ranks = [Lookup.from_dict(rank) for rank in stored["ranks"]]
        breaks = [stored_array(each, len(each)) for each in stored["breaks"]]
        if len(breaks) != len(ranks):
            raise ValueError("each classifier needs its breaks")
        size = 1 + sum(each.size for each in breaks)
        additive = Additive(
            breaks,
            stored_array(stored["coefficients"], size),
            stored_array(stored["covariance"], size, size),
        )
        return cls._of(ranks, additive, Gaps.from_dict(stored["gaps"], len(ranks)))


def _population(z: Floats, sample: Sample, base_rate: float | None) -> Rows:
    """Rows that stand for all subjects: the graded reweighted, or else the ungraded filled in."""
    rows = Rows(z, sample.truth, sample.weight, np.ones(sample.weight.size))
    if sample.inclusion is None:
        return complete(rows, base_rate)
    graded = rows[sample.graded]
    graded = replace(graded, weight=sample.graded_weight, trust=sample.inclusion[sample.graded])
    return graded if _can_stand_alone(graded, sample.weight.sum()) else complete(rows, base_rate)


def _can_stand_alone(graded: Rows, n_subjects: float) -> bool:
    """Whether inverse-probability weights account for the survey, and not by one grade's luck.

    Weights that are heavy only for non-lenses, as in a case-control sample, leave nothing to luck.
    """
    is_lens = graded.truth > 0
    case_control = graded.weight[is_lens].max() < graded.weight[~is_lens].min(initial=np.inf)
    steady = graded.weight.max() < 0.1 * graded.weight @ graded.truth
    return bool(graded.weight.sum() > 0.8 * n_subjects and (case_control or steady))
