"""The share that was graded among subjects that score alike, against which tips show.

This is a classification tree on histograms. Unlike scikit-learn's, it takes every row of a survey
in a fraction of a second, less than that library takes to import.
"""

import numpy as np

from swap_ensemble.arrays import Bools, Floats, Ints

BIN, REACH = 0.002, 7.0
N_BINS = round(2 * REACH / BIN) + 2
MIN_GAIN, MIN_SHARE = 16.0, 0.005
"""A cut must gain this many nats, which chance does not, and this share of the whole entropy."""


def chance_of_grading(z: Floats, merit: Floats, graded: Bools, weight: Floats) -> Floats:
    """For each subject, the share graded among those on its side of every cut.

    Cuts are on one classifier's ``z``, a gap being lowest, on their sum, or on ``merit``.
    """
    total = np.nansum(z, axis=0)
    features = [*z, *((each - each.mean()) / (each.std() or 1) for each in (total, merit))]
    bins = np.stack([_bins(feature) for feature in features]) + np.int16(N_BINS) * graded

    def histogram(rows: Ints) -> Floats:
        """Shape (2, n_features, N_BINS), the ungraded first."""
        counts = [np.bincount(own[rows], weight[rows], 2 * N_BINS) for own in bins]
        return np.array(counts, np.float64).reshape(len(bins), 2, N_BINS).swapaxes(0, 1)

    everyone = np.arange(graded.size)
    nodes, chance = [(everyone, histogram(everyone))], np.empty(graded.size)
    enough = max(MIN_GAIN, MIN_SHARE * float(_entropy(nodes[0][1][:, 0].sum(axis=1))))
    while nodes:
        rows, counts = nodes.pop()
        gain, feature, cut = _best_cut(counts)
        if gain < enough:
            chance[rows] = np.average(graded[rows], weights=weight[rows])
            continue
        low = bins[feature][rows] % N_BINS <= cut
        fewer, more = sorted((rows[low], rows[~low]), key=len)
        part = histogram(fewer)
        nodes += [(fewer, part), (more, counts - part)]
    return chance


def _bins(z: Floats) -> Ints:
    return ((np.fmax(z, -REACH).clip(max=REACH) + REACH) / BIN).astype(np.int16)


def _best_cut(counts: Floats) -> tuple[float, int, int]:
    """The gain in nats, the feature, and the last bin below the cut."""
    feature, cut = np.nonzero(counts.sum(axis=0) > 1e-6)
    whole = counts[:, 0].sum(axis=1)
    below = counts.cumsum(axis=2)[:, feature, cut]
    left = _entropy(below) + _entropy(whole[:, np.newaxis] - below)
    best = left.argmin()
    return float(_entropy(whole) - left[best]), int(feature[best]), int(cut[best])


def _entropy(counts: Floats) -> Floats:
    """``-sum_k n_k ln(n_k / n)``, over the first axis."""
    counts = np.maximum(counts, 1e-12)
    return -(counts * np.log(counts / counts.sum(axis=0))).sum(axis=0)
