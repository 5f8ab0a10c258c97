"""Tell when scores are not on the scale that a model was fitted on.

A shortlist, or another field, has other scores than the fitted table, but within much the same
range. Percentages, logits and logarithms of probabilities do not.
"""

from collections.abc import Sequence

import numpy as np

from swap_ensemble.arrays import Floats
from swap_ensemble.ensemble.lookup import LARGEST
from swap_ensemble.errors import InputError

ROUNDING = 1e-3  # of a probability that was stored in few bits
STRAY_PROBABILITIES, STRAYS = 1e-3, 0.05
"""The share of scores that may lie out of range: beyond 0 and 1 where the model knew only
probabilities, and otherwise beyond the fitted range by half of its width."""
ENOUGH = 30  # scores, to tell that all of them lying between 0 and 1 is no accident


def range_of(scores: Floats, *, whole: bool = True) -> tuple[float, float]:
    """The lowest and highest finite score. Only a ``whole`` survey's scores show the floor."""
    finite = scores[np.abs(scores) < LARGEST]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    return (low if whole or low == high or _unit(low, high) else -LARGEST), high


def tally(columns: Sequence[Floats], ranges: Floats) -> Floats:
    """For each classifier: its scores, those out of range, and those between 0 and 1."""
    counts = np.zeros((3, len(ranges)))
    for j, (column, (low, high)) in enumerate(zip(columns, ranges, strict=True)):
        margin = high / 2 - low / 2
        ends = (-ROUNDING, 1 + ROUNDING) if _unit(low, high) else (low - margin, high + margin)
        finite = np.isfinite(column)
        outside = finite & ((column < ends[0]) | (column > ends[1]))
        counts[:, j] = [
            np.count_nonzero(x) for x in (finite, outside, (column >= 0) & (column <= 1))
        ]
    return counts


def require_same_scale(counts: Floats, ranges: Floats, names: Sequence[str]) -> None:
    """Fail if, by a whole table's ``tally``, a classifier's scale has changed."""
    for name, (low, high), (n_scores, n_outside, n_unit) in zip(
        names, ranges, counts.T, strict=True
    ):
        if low == high:  # The model makes nothing of a constant.
            continue
        if n_outside > n_scores * (STRAY_PROBABILITIES if _unit(low, high) else STRAYS):
            now = f"{n_outside:,.0f} of these {n_scores:,.0f} lie far outside that"
        elif n_unit >= max(n_scores, ENOUGH) and (low < -1 or high > 2):
            now = "these all lie between 0 and 1"
        else:
            continue
        start = "scores up" if low == -LARGEST else f"{low:.3g}"
        raise InputError(
            f"The scores of {name} are on another scale than the model's. It was fitted on "
            f"{start} to {high:.3g}, and {now}. Convert them back (from percent, say, or "
            "logits), leave missing scores empty, or run `ensemble fit` on this scale."
        )


def _unit(low: float, high: float) -> bool:
    return low >= 0 and high <= 1
