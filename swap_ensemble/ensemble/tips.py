"""Grades that were chosen by something the model does not hold: known lenses, or a crowd's picks.

A likelihood can ignore any choice that was made by its own scores, or by lot. It cannot ignore a
*tip*, which finds lenses among subjects that score alike. Tips that found a share ``c`` of the
lenses leave every other subject with the evidence ``ln(1 - c)``, and the grades do not tell ``c``.
These checks recognise tips, so that a fit takes ``c`` from elsewhere or refuses.
"""

import numpy as np

from swap_ensemble.arrays import Bools, Floats
from swap_ensemble.ensemble.additive import linear_design, linear_log_odds
from swap_ensemble.ensemble.labelled import Labelled
from swap_ensemble.ensemble.logistic import covariance_of, regress

SIGMAS = 4.0  # derived: chance passes this once in 30,000 fits
MIN_STEP, STEP_SIGMAS = 0.6, 3.0  # in log-odds; tuned low, as a false alarm only widens a count
STEP_SD, CURVE_SD = 3.0, 0.3


def are_richer(rows: Labelled, suspect: Bools, line: Floats) -> bool:
    """Whether the ``suspect`` rows hold far more lenses than the others that score like them."""
    if (rows.truth * suspect).sum() < SIGMAS:
        return False
    rows, kept = rows.thinned()
    design, precision = linear_design(rows.z)
    index = linear_log_odds(rows.z, line)
    index = (index - index[rows.truth > 0].mean()) / (index.std() + 1e-9)
    design = np.column_stack([design, index**2, suspect[kept]])
    prior = np.diag(np.append(precision, [CURVE_SD**-2, STEP_SD**-2]))
    fitted = regress(design, rows.evidence, rows.weight, prior)
    variance = covariance_of(design, rows.evidence, rows.weight, prior, fitted)[-1, -1]
    return bool(fitted[-1] > max(MIN_STEP, STEP_SIGMAS * np.sqrt(variance)))


def lean_on_scores(place: Floats, lenses: Floats) -> bool:
    """Whether subjects crowd into the top, where the ``lenses`` are, more than a random draw would.

    Both arguments hold each subject's place in the ranking, from 0 at the top to 1.
    """
    cuts = np.quantile(lenses, [0.25, 0.5, 0.75])
    return any(_exceeds(place, cut) for cut in cuts)


def are_lenses_beside_random(place: Floats, truth: Floats) -> bool:
    """Whether the non-lenses are a random draw, and the lenses too many to have come with them."""
    lenses, others = place[truth > 0], place[truth == 0]
    if lenses.size < SIGMAS or any(_exceeds(others, cut) for cut in (0.01, 0.1, 0.5)):
        return False
    return lean_on_scores(place, lenses)


def _exceeds(place: Floats, cut: float) -> bool:
    """Whether more lie above ``cut`` than chance allows, by the square roots of Poisson counts."""
    return bool(2 * (np.sqrt((place <= cut).sum()) - np.sqrt(cut * place.size)) > SIGMAS)
