"""What the ungraded subjects hold, when experts grade only a selected few.

They are not all non-lenses, and the graded are not typical of them. So we learn from the scores
who was graded, extend the lenses' distribution into what was not, and give each ungraded subject
its probability of being a lens in place of a grade.
"""

from dataclasses import replace

import numpy as np

from swap_ensemble.arrays import Bools, Floats, expit
from swap_ensemble.ensemble.additive import INTERCEPT_SD, linear_design, linear_log_odds, ramps
from swap_ensemble.ensemble.logistic import regress, shift_to_rate
from swap_ensemble.ensemble.ranks import normal_scores
from swap_ensemble.ensemble.rows import Rows, prominence, systematic_sample

N_ROWS = 16_000
NEGLECT_BREAKS = np.array([0.3, 2, 4, 50])
TRUSTED_LENSES = 5
"""All the estimated grades together count as this many real lenses, in the intervals."""
CURVE_SD = 1.0


def complete(rows: Rows, base_rate: float | None) -> Rows:
    """``rows`` with no unknown truth left, weighted to resemble the whole population."""
    graded = ~np.isnan(rows.truth)
    if graded.all():
        return rows
    # A crowd that saw nearly all of the graded says nothing about those that it did not see.
    seen = ~np.isnan(rows.z)
    partial = seen[:, graded].mean(axis=1) > seen @ rows.weight / rows.weight.sum() + 0.25
    inspected = seen[partial].any(axis=0)
    chance = _chance_of_grading(rows, graded)
    best = chance[graded].max() if base_rate is None else 1.0
    if partial.any() and not partial.all() and np.nansum(rows.truth[inspected]) > 0:
        others = replace(rows, z=rows.z[~partial])
        prob = _estimate(others, _chance_of_grading(others, graded))
        prob[inspected] = _estimate(rows[inspected], chance[inspected])
    else:
        prob = _estimate(rows, chance)

    # The graded are a sample at the rate ``best`` at most. The ungraded make up what it lacks.
    lacking = np.maximum(best - chance, 0) / np.maximum(1 - chance, 1e-12)
    weight = rows.weight * np.where(graded, 1, lacking if base_rate is None else 1)
    if base_rate is not None:
        unfound = base_rate * weight.sum() - np.nansum(weight * rows.truth)
        rate = np.clip(unfound / weight[~graded].sum(), 1e-12, 1 - 1e-6)
        log_odds = np.log(prob[~graded] + 1e-300) - np.log1p(1e-12 - prob[~graded])
        prob[~graded] = expit(log_odds + shift_to_rate(log_odds, weight[~graded], rate))
    trust = TRUSTED_LENSES / max(weight[~graded] @ prob[~graded], TRUSTED_LENSES)
    filled = Rows(rows.z, np.where(graded, rows.truth, prob), weight, np.where(graded, 1, trust))
    return filled[weight > 0]


def _chance_of_grading(rows: Rows, graded: Bools) -> Floats:
    """The share graded among subjects with like scores. A small tree finds the experts' cuts."""
    from sklearn.tree import DecisionTreeClassifier

    total = np.nansum(rows.z, axis=0)
    features = np.empty((graded.size, len(rows.z) + 1), dtype=np.float32)
    features[:, :-1], features[:, -1] = np.nan_to_num(rows.z, nan=-10).T, total
    importance, order = rows.weight * prominence(rows.z, rows.weight), np.argsort(total)
    samples = [systematic_sample(importance * side, order, N_ROWS) for side in (graded, ~graded)]
    kept, chance = map(np.concatenate, zip(*samples, strict=True))

    share = np.average(graded, weights=rows.weight)
    entropy = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
    tree = DecisionTreeClassifier(
        criterion="log_loss",
        max_leaf_nodes=32,
        min_samples_leaf=20,
        min_impurity_decrease=max(0.005 * entropy, 16 / rows.weight.sum()),
        random_state=0,
    )
    leaf = tree.fit(features[kept], graded[kept], rows.weight[kept] / chance).apply(features)
    return np.bincount(leaf, rows.weight * graded)[leaf] / np.bincount(leaf, rows.weight)[leaf]


def _estimate(rows: Rows, chance: Floats) -> Floats:
    """Each subject's probability of being a lens, were it ungraded.

    Where few are graded, those few may have been picked on something that we cannot see, such as
    a crowd's votes. Their odds are then too high by a factor of up to 1 / chance, which we measure
    from the step at the experts' cuts. With u the normal score of a linear fusion::

        logit P(lens | graded) = a + b u + c u^2 + favour(chance),    c <= 0

    The quadratic says that the lenses' u is Gaussian, as the population's is by construction.
    """
    graded = np.flatnonzero(~np.isnan(rows.truth))
    best = chance[graded].max()
    levels, level = np.unique(chance, return_inverse=True)
    neglect = ramps(np.log(best / np.maximum(levels, 1e-300)), NEGLECT_BREAKS)
    known, kept = rows[graded].thinned(N_ROWS)
    kept = graded[kept]

    design, precision = linear_design(known.z)
    line, _ = _regress_with_favour(known, design, precision, neglect[level[kept]])
    u, _ = normal_scores(linear_log_odds(rows.z, line), rows.weight)
    u -= np.average(u[kept], weights=known.weight * known.truth)
    precision = np.array([INTERCEPT_SD, 10, CURVE_SD]) ** -2.0
    powers = np.vander(u[kept], 3, increasing=True)
    (a, b, c), favour = _regress_with_favour(known, powers, precision, neglect[level[kept]], True)
    if c < 0:
        u = np.minimum(u, -b / (2 * c))
    log_odds = a + b * u + c * u**2

    share = np.minimum(chance / best, 0.5)
    found = share * expit(log_odds + (neglect @ favour)[level])
    return ((expit(log_odds) - found) / (1 - share)).clip(0, 1)


def _regress_with_favour(
    rows: Rows, design: Floats, precision: Floats, neglect: Floats, concave: bool = False
) -> list[Floats]:
    """The coefficients of ``design``, then those of ``neglect``, which lie between 0 and 1."""
    size = design.shape[1]
    bounds = np.repeat([[-np.inf, 0], [np.inf, 1]], [size, neglect.shape[1]], axis=1)
    if concave:
        bounds[1, size - 1] = 0
    precision = np.diag(np.append(precision, np.ones(neglect.shape[1])))
    design = np.column_stack([design, neglect])
    return np.split(regress(design, rows.truth, rows.weight, precision, bounds=bounds), [size])
