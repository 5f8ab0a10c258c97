"""Weights for each pattern of gaps: without one classifier, those like it count for more.

For the classifiers that saw a subject::

    L = baseline + sum_j [scale_j f_j(z_j) + tilt_j z_j] + bend h(A)

Each pattern is fitted on every subject that has at least its classifiers, so a pattern that never
occurred in training has its weights too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints
from swap_ensemble.ensemble.additive import SLOPE_SD
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.link import BREAKS, PRECISION, Link
from swap_ensemble.ensemble.logistic import covariance_of, regress, square_root
from swap_ensemble.ensemble.lookup import stored_array

N_GROUPS = 7
"""The weakest classifiers share the last group, and its weights, which bounds the work."""
COMMON = 0.01  # of the subjects; a pattern with more has an estimate of its own error
QUICK_ROWS = 2000
"""Rows enough for a pattern that is rare in training."""
BASELINE_SD, OWN_SD, BEND_SD, SCALE_SD, TILT_SD = 10.0, 0.3, 0.3, 0.15, 0.5  # tuned: fusion.py


@dataclass(frozen=True)
class Gaps:
    bits: Ints
    """Per classifier, the bit of its group. A subject's pattern has those of the groups seen."""
    fill: Floats
    """Per classifier, what stands for ``f_j`` in a gap."""
    baseline: Floats
    bend: Floats
    scale: Floats
    tilt: Floats
    """Shape (n_classifiers, n_patterns), as is ``scale``."""
    roots: dict[int, Floats]
    """For each common pattern with a gap, the root of the covariance of its ``error_design``."""

    @classmethod
    def fit(
        cls,
        rows: Labelled,
        imputed: Bools,
        terms: Floats,
        constants: Floats,
        link: Link,
    ) -> Self:
        """``terms`` holds ``f_j`` for ``rows``, and ``constants`` the intercept and gap terms.

        An ``imputed`` truth is the model's own, so it teaches only the patterns that know less.
        """
        seen = ~np.isnan(terms)
        typical = np.nan_to_num(terms) @ (rows.weight * rows.truth) / (rows.weight @ rows.truth)
        fill = np.where(seen.all(axis=1), typical, constants[1:])
        terms = np.where(seen, terms, fill[:, np.newaxis])
        place = np.argsort(np.argsort(-terms.std(axis=1), kind="stable"))
        group = np.minimum(place, N_GROUPS - 1)
        member = group == np.arange(group.max() + 1)[:, np.newaxis]
        patterns = pattern_of(list(seen), 1 << group)
        share = np.bincount(patterns, rows.weight, 2 ** len(member)) / rows.weight.sum()
        rows, terms = replace(rows, z=_mean_z(rows.z, 1 << group)), member @ terms

        quick = rows.thinned(terms.sum(axis=0), QUICK_ROWS)
        weights = np.zeros((2 + 2 * len(member), share.size))
        weights[:, -1] = np.repeat([constants[0], 1, 0], [1, 1 + len(member), len(member)])
        roots = {}
        for pattern in range(share.size - 1):
            some, at = (rows, np.arange(patterns.size)) if share[pattern] > COMMON else quick
            used = (pattern >> np.arange(len(member))) & 1 > 0
            own = patterns[at] == pattern
            usable = ((patterns[at] & pattern) == pattern) & ~(own & imputed[at])
            weights[np.concatenate([[True, True], used, used]), pattern], log_odds = _refit(
                some[usable],
                terms[:, at[usable]],
                used,
                link,
                own=own[usable],
                guess=constants[0] + fill @ ~used[group],
            )
            if share[pattern] > COMMON:
                real = ~imputed[usable]
                known = replace(rows[usable][real], z=rows.z[:, usable][:, real] * np.c_[used])
                roots[pattern] = _root(known, own[usable][real], log_odds[real], link)
        scale, tilt = np.split(weights[2:], 2)
        tilt = tilt / member.sum(axis=1, keepdims=True)
        return cls(1 << group, fill, weights[0], weights[1], scale[group], tilt[group], roots)

    def error_design(self, z: Floats, log_odds: Floats, link: Link) -> Floats:
        """The ways in which a pattern's ``log_odds`` can be off: in level, in bend and in slope."""
        return np.hstack([link.design(log_odds), _mean_z(z, self.bits).T])

    def to_dict(self) -> dict[str, Any]:
        arrays = {name: array.tolist() for name, array in vars(self).items() if name != "roots"}
        return arrays | {"roots": {str(key): root.tolist() for key, root in self.roots.items()}}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], size: int) -> Self:
        n_patterns, width = 2 ** min(size, N_GROUPS), BREAKS.size + min(size, N_GROUPS)
        bits = stored_array(stored["bits"], size)
        if not ((bits > 0) & (bits < n_patterns)).all():
            raise ValueError("a classifier is in no group")
        return cls(
            bits.astype(np.int64),
            stored_array(stored["fill"], size),
            stored_array(stored["baseline"], n_patterns),
            stored_array(stored["bend"], n_patterns),
            *(stored_array(stored[name], size, n_patterns) for name in ("scale", "tilt")),
            {int(key): stored_array(root, width, width) for key, root in stored["roots"].items()},
        )


def pattern_of(seen: Sequence[Bools], bits: Ints) -> Ints:
    """Each subject's pattern, from whether each classifier saw it."""
    pattern = np.zeros(seen[0].size, dtype=np.uint8)
    for saw, bit in zip(seen, bits, strict=True):
        pattern |= saw * np.uint8(bit)
    return pattern.astype(np.int64)


def _refit(
    rows: Labelled,
    terms: Floats,
    used: Bools,
    link: Link,
    *,
    own: Bools,
    guess: float,
) -> tuple[Floats, Floats]:
    """One pattern's baseline, bend, scales and tilts, and the log-odds that they give the rows.

    The pattern's ``own`` subjects get an offset, since a gap can be telling: someone chose not to
    show that subject to the crowd.
    """
    n_used = int(used.sum())
    total = guess + terms[used].sum(axis=0)
    bend = link(total)
    design = np.column_stack([np.ones(own.size), own, bend, terms[used].T, rows.z[used].T])
    sd = np.repeat([BASELINE_SD, OWN_SD, BEND_SD, SCALE_SD, TILT_SD], [1, 1, 1, n_used, n_used])
    change = regress(design, rows.evidence, rows.weight, np.diag(sd**-2.0), offset=total + bend)
    scale, tilt = change[3:].reshape(2, n_used)
    baseline = guess + change[0] + change[1]
    weights = np.concatenate([[baseline, 1 + change[2]], 1 + scale, tilt])
    return weights, total + bend + design @ change


def _root(rows: Labelled, own: Bools, log_odds: Floats, link: Link) -> Floats:
    """By Laplace's approximation. Other patterns' rows may be offset from this one's ``own``."""
    design = np.column_stack([link.design(log_odds), rows.z.T, ~own])
    sd = np.repeat([1, SLOPE_SD, OWN_SD], [BREAKS.size, len(rows.z), 1])
    precision = np.diag(sd**-2.0)
    precision[: BREAKS.size, : BREAKS.size] = PRECISION
    precision[0, 0] = BASELINE_SD**-2
    problem = design, rows.evidence, rows.weight, precision
    return square_root(covariance_of(*problem, np.zeros(sd.size), offset=log_odds)[:-1, :-1])


def _mean_z(z: Floats, bits: Ints) -> Floats:
    """Of each group, with 0 for a gap."""
    return np.stack([np.nan_to_num(z[bits == bit]).mean(axis=0) for bit in np.unique(bits)])
