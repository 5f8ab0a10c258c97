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
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.link import Link
from swap_ensemble.ensemble.logistic import regress
from swap_ensemble.ensemble.lookup import stored_array

N_GROUPS = 7
"""The weakest classifiers share the last group, and its weights, which bounds the work."""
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

    @classmethod
    def fit(
        cls,
        rows: Labelled,
        terms: Floats,
        constants: Floats,
        link: Link,
        other_gaps: bool,
    ) -> Self:
        """``terms`` holds ``f_j`` for ``rows``, and ``constants`` the intercept and gap terms.

        An imputed truth is the model's own, so it teaches only the patterns that know less.
        Without ``other_gaps``, a pattern that is not among ``rows`` keeps the full model's weights.
        """
        seen = ~np.isnan(terms)
        typical = np.nan_to_num(terms) @ (rows.weight * rows.truth) / (rows.weight @ rows.truth)
        fill = np.where(seen.all(axis=1), typical, constants[1:])
        terms = np.where(seen, terms, fill[:, np.newaxis])
        place = np.argsort(np.argsort(-terms.std(axis=1), kind="stable"))
        group = np.minimum(place, N_GROUPS - 1)
        member = group == np.arange(group.max() + 1)[:, np.newaxis]
        patterns = pattern_of(list(seen), 1 << group)
        share = np.bincount(patterns, minlength=2 ** len(member)) / patterns.size
        mean_z = member @ np.nan_to_num(rows.z) / member.sum(axis=1, keepdims=True)
        rows, terms = replace(rows, z=mean_z), member @ terms

        quick = rows.thinned(terms.sum(axis=0), QUICK_ROWS)
        weights = np.zeros((2 + 2 * len(member), share.size))
        weights[:] = np.c_[np.repeat([constants[0], 1, 0], [1, 1 + len(member), len(member)])]
        for pattern in np.flatnonzero(other_gaps | (share[:-1] > 0)):
            weights[:, pattern] = 0
            some, at = (rows, np.arange(patterns.size)) if share[pattern] > 0.05 else quick
            used = (pattern >> np.arange(len(member))) & 1 > 0
            own = patterns[at] == pattern
            usable = ((patterns[at] & pattern) == pattern) & (some.observed | ~own)
            weights[np.concatenate([[True, True], used, used]), pattern] = _refit(
                some[usable],
                terms[:, at[usable]],
                used,
                link,
                own=own[usable],
                guess=constants[0] + fill @ ~used[group],
            )
        scale, tilt = np.split(weights[2:], 2)
        tilt = tilt / member.sum(axis=1, keepdims=True)
        return cls(1 << group, fill, weights[0], weights[1], scale[group], tilt[group])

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
            stored_array(stored["bend"], n_patterns),
            *(stored_array(stored[name], size, n_patterns) for name in ("scale", "tilt")),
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
) -> Floats:
    """One pattern's baseline, bend, scales and tilts, which stay at the full model's without data.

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
    return np.concatenate([[baseline, 1 + change[2]], 1 + scale, tilt])
