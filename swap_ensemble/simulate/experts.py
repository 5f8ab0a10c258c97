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
from swap_ensemble.simulate.crowd import THRESHOLD
from swap_ensemble.simulate.settings import ExpertSettings

LOGISTIC_SD = np.pi / np.sqrt(3)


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


class SimulatedGraders:
    """People who grade what they are shown.

    ``appearance`` is by subject, in grades, and ``people`` has each one's bias and noise, by id.
    """

    def __init__(
        self, appearance: pd.Series, people: pd.DataFrame, rng: np.random.Generator
    ) -> None:
        self.appearance, self._people, self._rng = appearance, people, rng
        self._seen: defaultdict[int, list[int]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._people)

    def look(self, subject_ids: ArrayLike) -> pd.DataFrame:
        """A vote on each subject, by a random grader who has not seen it, while there is one."""
        rows = self.appearance.index.get_indexer(pd.Index(subject_ids))
        graders = np.array([self._next_grader(row) for row in rows.tolist()], np.int64)
        shown, who = (
            self.appearance.iloc[rows[graders >= 0]],
            self._people.iloc[graders[graders >= 0]],
        )
        seen = self._rng.normal(shown.to_numpy() + who["bias"].to_numpy(), who["noise"].to_numpy())
        columns = {"subject_id": shown.index, "volunteer_id": who.index, "grade": _letters(seen)}
        return pd.DataFrame(columns)

    def _next_grader(self, row: int) -> int:
        seen, size = self._seen[row], len(self)
        if len(seen) == size:
            return -1
        while (grader := int(self._rng.integers(size))) in seen:
            pass
        seen.append(grader)
        return grader


class Experts(SimulatedGraders):
    """``grades`` holds every subject's true letter."""

    def __init__(
        self, grades: pd.Series, settings: ExpertSettings | None = None, *, seed: int = 0
    ) -> None:
        settings = settings or ExpertSettings()
        rng = np.random.default_rng([seed, *b"experts"])
        bias, noise = _draw_experts(settings, rng)
        people = pd.DataFrame({"bias": bias, "noise": noise}, 1 + np.arange(bias.size))
        seen = pd.Index(GRADES).get_indexer(grades) + rng.normal(0, settings.shared, len(grades))
        super().__init__(pd.Series(seen, grades.index), people, rng)


class Refiners(SimulatedGraders):
    """Volunteers, as rows of a ``Crowd``'s table, who keep their own thresholds and noise.

    With no ``insight`` they see the ``appearance`` that the crowd saw, and say C or better where
    they would have said yes. With an insight of 1 they see what the ``experts`` see.
    """

    def __init__(
        self,
        volunteers: pd.DataFrame,
        appearance: pd.Series,
        experts: Experts,
        insight: float,
        *,
        seed: int = 0,
    ) -> None:
        seen = (1 - insight) * (appearance - THRESHOLD + 0.5) + insight * experts.appearance
        bias, noise = THRESHOLD - volunteers["threshold"], LOGISTIC_SD * volunteers["noise"]
        people = pd.DataFrame({"bias": bias, "noise": noise})
        super().__init__(seen, people, np.random.default_rng([seed, *b"refiners"]))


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
