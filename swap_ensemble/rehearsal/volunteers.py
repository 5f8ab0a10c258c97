"""A simulated crowd at its browsers, classifying what the stand-in shows it."""

import random
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from swap_ensemble.rehearsal.standin.designator import Designator
from swap_ensemble.rehearsal.standin.project import Project
from swap_ensemble.rehearsal.standin.workflow import Resource
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.records import MARK
from swap_ensemble.simulate.settings import CrowdSettings

LATE = 0.02
"""The share of classifications that the API shows only after later ones."""
VOTES_EACH = 25
"""The mean, which keeps a small crowd from being all newcomers."""


class Cast(NamedTuple):
    subject_id: int
    user_id: int | None
    vote: int


class Volunteers:
    """``appearance`` says how much each subject looks like a lens, by its Zooniverse id."""

    def __init__(
        self, project: Project, appearance: Mapping[int, float], *, turns: int, seed: int
    ) -> None:
        self._project, self._appearance, self._rng = project, appearance, random.Random(seed)
        settings = CrowdSettings(votes=turns, volunteers=max(turns // VOTES_EACH, 20))
        self._crowd = simulate_crowd(settings, seed=seed)
        self._turns = self._crowd.turns[["volunteer_id", "session"]].to_numpy().tolist()
        self._pages: defaultdict[int, list[int]] = defaultdict(list)
        self._turn = 0
        self.designator = Designator(project.web, self._rng)
        self.cast: list[Cast] = []
        """Every classification, whose ids run from 1."""

    @property
    def turns_left(self) -> int:
        return len(self._turns) - self._turn

    def classify(self, n_turns: int) -> list[Resource]:
        """Let the next volunteers vote. Whoever finds the workflow closed waits for it."""
        made = []
        with self._project.lock:
            for volunteer, session in self._turns[self._turn : self._turn + n_turns]:
                user, page = (volunteer if volunteer > 0 else None), self._pages[session]
                page += [] if page else self.designator.select(user)
                if not page:
                    break
                made.append(self._vote(page.pop(), user, session))
        return made

    def _vote(self, subject: int, user: int | None, session: int) -> Resource:
        turn = slice(self._turn, self._turn + 1)
        vote = int(self._crowd.vote(turn, np.array([self._appearance[subject]]))[0])
        self._turn += 1
        self.cast.append(Cast(subject, user, vote))
        late = self._rng.random() < LATE
        return self._project.classify(
            subject, [MARK] * vote, user=user, session=f"session-{session}", late=late
        )
