"""A simulated crowd at its browsers, classifying what the stand-in shows it."""

import random
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from swap_ensemble.rehearsal.standin.designator import Designator
from swap_ensemble.rehearsal.standin.project import MOBILE, SWIPES, WEB, Project
from swap_ensemble.rehearsal.standin.workflow import Resource
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.records import MARK
from swap_ensemble.simulate.settings import CrowdSettings

LATE = 0.02
"""The share of classifications that the API shows only after later ones."""
VOTES_EACH = 25
"""The mean, which keeps a small crowd from being all newcomers."""


class Cast(NamedTuple):
    """A classification as it was made. Its answer is a vote or a grade."""

    id: int
    subject_id: int
    user_id: int | None
    answer: int | str


class Volunteers:
    """``appearance`` says how much each subject looks like a lens, by its Zooniverse id.

    ``on_phones`` is the share of sessions in which they swipe, and do not mark.
    """

    def __init__(
        self,
        project: Project,
        appearance: Mapping[int, float],
        *,
        turns: int,
        seed: int,
        on_phones: float = 0.0,
    ) -> None:
        self._project, self._appearance, self._rng = project, appearance, random.Random(seed)
        settings = CrowdSettings(votes=turns, volunteers=max(turns // VOTES_EACH, 20))
        self._crowd = simulate_crowd(settings, seed=seed)
        self._turns = self._crowd.turns[["volunteer_id", "session"]].to_numpy().tolist()
        self._pages: defaultdict[int, list[int]] = defaultdict(list)
        self._turn = 0
        self._workflows: defaultdict[int, int] = defaultdict(
            lambda: MOBILE if self._rng.random() < on_phones else WEB
        )
        self.designators = {
            each: Designator(project.workflows[each], self._rng) for each in (WEB, MOBILE)
        }
        self.cast: list[Cast] = []

    @property
    def turns_left(self) -> int:
        return len(self._turns) - self._turn

    def classify(self, n_turns: int) -> list[Resource]:
        """Let the next volunteers vote. Whoever finds the workflow closed waits for it."""
        made = []
        with self._project.lock:
            for volunteer, session in self._turns[self._turn : self._turn + n_turns]:
                user, page = (volunteer if volunteer > 0 else None), self._pages[session]
                page += [] if page else self.designators[self._workflows[session]].select(user)
                if not page:
                    break
                made.append(self._vote(page.pop(), user, session))
        return made

    def _vote(self, subject: int, user: int | None, session: int) -> Resource:
        turn = slice(self._turn, self._turn + 1)
        vote = int(self._crowd.vote(turn, np.array([self._appearance[subject]]))[0])
        self._turn += 1
        workflow, late = self._workflows[session], self._rng.random() < LATE
        answer = [MARK] * vote if workflow == WEB else SWIPES.index("Yes" if vote else "No")
        made = self._project.classify(
            subject, answer, user=user, session=f"session-{session}", late=late, workflow=workflow
        )
        self.cast.append(Cast(made["id"], subject, user, vote))
        return made
