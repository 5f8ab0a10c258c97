"""Experts of uneven quality, who grade subjects A, B, C or X and partly share their errors.

The grades are worth 3, 2, 1 and 0. An expert reports the nearest to::

    true grade + shared * N(0, 1) + bias + noise * N(0, 1)

The first draw is the subject's own, and misleads every expert alike.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from swap_ensemble.arrays import Floats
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
    bias, noise = _draw_experts(settings, rng)

    panels = rng.random((len(grades), settings.experts)).argsort(axis=1)[:, : settings.votes_each]
    worth = pd.Index(GRADES).get_indexer(grades)[:, np.newaxis]
    seen = rng.normal(worth + bias[panels], noise[panels])
    seen += settings.shared * rng.standard_normal(worth.shape)
    columns = {
        "subject_id": grades.index.repeat(panels.shape[1]),
        "volunteer_id": panels.ravel() + 1,
        "grade": _letters(seen.ravel()),
    }
    return pd.DataFrame(columns)


class Experts:
    """A panel that grades what it is shown. ``grades`` holds every subject's true letter."""

    def __init__(
        self, grades: pd.Series, settings: ExpertSettings | None = None, *, seed: int = 0
    ) -> None:
        settings = settings or ExpertSettings()
        self._rng = rng = np.random.default_rng([seed, *b"experts"])
        self._bias, self._noise = _draw_experts(settings, rng)
        self._ids = grades.index
        self._appearance = pd.Index(GRADES).get_indexer(grades) + rng.normal(
            0, settings.shared, len(grades)
        )
        self._seen: defaultdict[int, list[int]] = defaultdict(list)

    def look(self, subject_ids: ArrayLike) -> pd.DataFrame:
        """A vote on each subject, by a random expert who has not seen it, while there is one."""
        rows = self._ids.get_indexer(pd.Index(subject_ids))
        experts = np.array([self._next_expert(row) for row in rows.tolist()], np.int64)
        rows, experts = rows[experts >= 0], experts[experts >= 0]
        seen = self._rng.normal(self._appearance[rows] + self._bias[experts], self._noise[experts])
        columns = {"subject_id": self._ids[rows], "volunteer_id": experts + 1}
        return pd.DataFrame(columns | {"grade": _letters(seen)})

    def _next_expert(self, row: int) -> int:
        seen = self._seen[row]
        if len(seen) == self._bias.size:
            return -1
        while (expert := int(self._rng.integers(self._bias.size))) in seen:
            pass
        seen.append(expert)
        return expert


def mean_grades(votes: pd.DataFrame) -> pd.Series:
    """The letter nearest to each subject's mean vote, as a panel would publish it."""
    worth = pd.Series(pd.Index(GRADES).get_indexer(votes["grade"]), index=votes["subject_id"])
    mean = worth.groupby(level=0, sort=False).mean()
    letters = np.array(GRADES)[np.floor(mean.to_numpy() + 0.5).astype(np.int64)]
    return pd.Series(letters, index=mean.index, name="grade")


def _draw_experts(settings: ExpertSettings, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each expert's bias and noise."""
    bias = rng.normal(0, settings.bias, settings.experts)
    return bias, settings.noise * rng.lognormal(0, settings.noise_spread, settings.experts)


def _letters(seen: Floats) -> NDArray[np.str_]:
    return np.array(GRADES)[np.rint(seen).clip(0, 3).astype(np.int64)]
