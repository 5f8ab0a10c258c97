"""Experts of uneven quality, who grade subjects A, B, C or X and partly share their errors.

The grades are worth 3, 2, 1 and 0. An expert reports the nearest to::

    true grade + shared * N(0, 1) + bias + noise * N(0, 1)

The first draw is the subject's own, and misleads every expert alike.
"""

import numpy as np
import pandas as pd

from swap_ensemble.grading.scale import GRADES
from swap_ensemble.simulate.settings import ExpertSettings


def simulate_experts(
    grades: pd.Series, settings: ExpertSettings | None = None, *, seed: int = 0
) -> pd.DataFrame:
    """Votes (subject_id, volunteer_id, grade) on subjects whose true ``grades`` are letters.

    >>> simulate_experts(pd.Series({7: "A", 8: "X"}), ExpertSettings(votes_each=3)).shape
    (6, 3)
    """
    settings = settings or ExpertSettings()
    rng = np.random.default_rng([seed, *b"experts"])
    bias = rng.normal(0, settings.bias, settings.experts)
    noise = settings.noise * rng.lognormal(0, settings.noise_spread, settings.experts)

    panels = rng.random((len(grades), settings.experts)).argsort(axis=1)[:, : settings.votes_each]
    worth = pd.Index(GRADES).get_indexer(grades)[:, np.newaxis]
    seen = rng.normal(worth + bias[panels], noise[panels])
    seen += settings.shared * rng.standard_normal(worth.shape)
    given = np.rint(seen).clip(0, 3).astype(np.int64)
    columns = {
        "subject_id": grades.index.repeat(panels.shape[1]),
        "volunteer_id": panels.ravel() + 1,
        "grade": np.array(GRADES)[given.ravel()],
    }
    return pd.DataFrame(columns)


def mean_grades(votes: pd.DataFrame) -> pd.Series:
    """The letter nearest to each subject's mean vote, as a panel would publish it."""
    worth = pd.Series(pd.Index(GRADES).get_indexer(votes["grade"]), index=votes["subject_id"])
    mean = worth.groupby(level=0, sort=False).mean()
    letters = np.array(GRADES)[np.floor(mean.to_numpy() + 0.5).astype(np.int64)]
    return pd.Series(letters, index=mean.index, name="grade")
