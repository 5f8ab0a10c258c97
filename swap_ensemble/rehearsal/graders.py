"""Simulated people at their browsers, grading what the stand-in shows them."""

import random
from collections.abc import Callable, Mapping, Sequence

from swap_ensemble.grading.scale import GRADES
from swap_ensemble.rehearsal.standin.designator import Designator
from swap_ensemble.rehearsal.standin.project import EXPERTS, Project
from swap_ensemble.rehearsal.standin.workflow import Resource
from swap_ensemble.rehearsal.volunteers import LATE, Cast

LENS, NON_LENS = 2.5, 0.0
"""How each looks, from 0 for an X to 3 for an A."""
EXPERTS_NOISE, REFINERS_NOISE = 0.6, 1.0  # grades; chosen


class Graders:
    """One of the ``people`` at a time fetches a page and grades it, whatever happens meanwhile."""

    def __init__(
        self,
        project: Project,
        workflow: int,
        is_lens: Mapping[int, bool],
        people: Callable[[], Sequence[int | None]],
        rng: random.Random,
    ) -> None:
        self._project, self._workflow, self._is_lens = project, workflow, is_lens
        self._people, self._rng = people, rng
        self._designator = Designator(project.workflows[workflow], rng)
        self._user: int | None = None
        self._page: list[int] = []
        self.cast: list[Cast] = []

    def grade(self, n_looks: int) -> list[Resource]:
        """The next looks, or fewer if someone is shown nothing."""
        made = []
        with self._project.lock:
            for _ in range(n_looks):
                if not self._page:
                    self._user = self._rng.choice(self._people())
                    self._page = self._designator.select(self._user, on_team=True)
                if not self._page:
                    break
                made.append(self._look(self._page.pop()))
        return made

    def _look(self, subject: int) -> Resource:
        noise = EXPERTS_NOISE if self._workflow == EXPERTS else REFINERS_NOISE
        seen = self._rng.gauss(LENS if self._is_lens[subject] else NON_LENS, noise)
        grade, late = GRADES[min(max(round(seen), 0), 3)], self._rng.random() < LATE
        made = self._project.classify(
            subject,
            "ABCX".index(grade),
            user=self._user,
            session=f"grading-{self._user}",
            late=late,
            workflow=self._workflow,
        )
        self.cast.append(Cast(made["id"], subject, self._user, grade))
        return made
