"""Weights for each pattern of gaps: without one classifier, those like it count for more.

For the classifiers that saw a subject::

    L = baseline + sum_j [scale_j f_j(z_j) + tilt_j z_j]

Each pattern is fitted on every subject that has at least its classifiers, so a pattern that never
occurred in training has its weights too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints, logit
from swap_ensemble.ensemble.logistic import regress
from swap_ensemble.ensemble.lookup import stored_array
from swap_ensemble.ensemble.rows import Rows

N_GROUPS = 7
"""The weakest classifiers share the last group, which bounds the number of patterns."""
QUICK_ROWS = 2000
"""Rows enough for a pattern that is rare in training."""
BASELINE_SD, OWN_SD, SCALE_SD, TILT_SD = 10.0, 0.3, 0.15, 0.5


@dataclass(frozen=True)
class Gaps:
    bits: Ints
    """Per classifier, the bit of its group. A subject's pattern has those of the groups seen."""
    fill: Floats
    """Per classifier, what stands for ``f_j`` in a gap."""
    baseline: Floats
    scale: Floats
    tilt: Floats
    """Shape (n_classifiers, n_patterns), as is ``scale``."""

    @classmethod
    def fit(cls, rows: Rows, terms: Floats, intercept: float, gap_terms: Floats) -> Self:
        """``terms`` holds ``f_j`` for ``rows``; the other arguments complete the additive model."""
        seen = ~np.isnan(terms)
        typical = np.nan_to_num(terms) @ (rows.weight * rows.truth) / (rows.weight @ rows.truth)
        fill = np.where(seen.all(axis=1), typical, gap_terms)
        terms = np.where(seen, terms, fill[:, np.newaxis])
        place = np.argsort(np.argsort(-terms.std(axis=1), kind="stable"))
        bits = 1 << np.minimum(place, N_GROUPS - 1)
        patterns = pattern_of(list(seen), bits)
        share = np.bincount(patterns, minlength=2 * bits.max()) / patterns.size

        quick, kept = rows.thinned(terms.sum(axis=0), QUICK_ROWS)
        weights = np.zeros((1 + 2 * bits.size, share.size))
        for pattern in range(share.size):
            some, at = (rows, slice(None)) if share[pattern] > 0.05 else (quick, kept)
            used = (bits & pattern) > 0
            usable = (patterns[at] & pattern) == pattern
            weights[np.concatenate([[True], used, used]), pattern] = _refit(
                some[usable],
                terms[:, at][:, usable],
                used,
                own=patterns[at][usable] == pattern,
                guess=intercept + fill @ ~used,
            )
        return cls(bits, fill, weights[0], *np.split(weights[1:], 2))

    def to_dict(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in vars(self).items()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], size: int) -> Self:
        n_patterns = 2 ** min(size, N_GROUPS)
        bits = stored_array(stored["bits"], size)
        if not ((bits > 0) & (bits < n_patterns)).all():
            raise ValueError("a classifier is in no group")
        return cls(
            bits.astype(np.int64),
            stored_array(stored["fill"], size),
            stored_array(stored["baseline"], n_patterns),
            *(stored_array(stored[name], size, n_patterns) for name in ("scale", "tilt")),
        )


def pattern_of(seen: Sequence[Bools], bits: Ints) -> Ints:
    """Each subject's pattern, from whether each classifier saw it."""
    pattern = np.zeros(seen[0].size, dtype=np.uint8)
    for saw, bit in zip(seen, bits, strict=True):
        pattern |= saw * np.uint8(bit)
    return pattern.astype(np.int64)


def _refit(rows: Rows, terms: Floats, used: Bools, *, own: Bools, guess: float) -> Floats:
    """One pattern's baseline, scales and tilts, which stay at the additive model's without data.

    The pattern's ``own`` subjects get an offset, since a gap can be telling: someone chose not to
    show that subject to the crowd.
    """
    n_used = int(used.sum())
    design = np.column_stack([np.ones(own.size), own, terms[used].T, np.nan_to_num(rows.z[used]).T])
    tilt_sd = 1e-9 if used.all() else TILT_SD
    sd = np.repeat([BASELINE_SD, OWN_SD, SCALE_SD, tilt_sd], [1, 1, n_used, n_used])
    offset = guess + terms[used].sum(axis=0)
    change = regress(design, logit(rows.truth), rows.weight, np.diag(sd**-2.0), offset=offset)
    scale, tilt = change[2:].reshape(2, n_used)
    return np.concatenate([[guess + change[0] + change[1]], 1 + scale, tilt * (not used.all())])
