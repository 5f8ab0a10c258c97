"""People who grade A, B, C or X in one workflow: their votes, and what is learnt from those."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from swap_ensemble.campaign.survey import Survey
from swap_ensemble.errors import InputError
from swap_ensemble.grading.looks import Graders
from swap_ensemble.grading.outlook import Looks, Outlook
from swap_ensemble.grading.scale import GRADES, grade_of
from swap_ensemble.ids import as_ids

LOOK_COLUMNS = ("subject_id", "volunteer_id", "grade")
IDS = list(LOOK_COLUMNS[:2])
FIRST_REVIEW, REVIEW_GROWTH = 100, 0.4  # votes, and their growth from one review to the next


class Panel:
    """A person's first vote on a subject counts. ``budget`` is the votes in all, if limited."""

    def __init__(self, budget: int | None) -> None:
        self.set_budget(budget)
        self.votes = pd.DataFrame(columns=[*IDS, "answer"], dtype=np.int64)
        self.graders, self.outlook = Graders.fit(self.votes), Outlook()
        self.n_reviewed = 0

    def set_budget(self, budget: int | None) -> None:
        if budget is not None and budget < 1:
            raise InputError(f"The graders' budget is {budget}. Give at least 1 look in all.")
        self.budget = budget

    @property
    def spent(self) -> int:
        return len(self.votes)

    def affordable(self, size: int) -> int:
        return size if self.budget is None else min(size, max(self.budget - self.spent, 0))

    @property
    def until_review(self) -> int:
        """Reviews come at fixed counts of votes, of which the budget is one."""
        due = FIRST_REVIEW
        while due <= self.spent:
            due += max(FIRST_REVIEW, int(REVIEW_GROWTH * due))
        return self.affordable(due - self.spent) or due - self.spent

    def take(self, votes: pd.DataFrame) -> Iterator[bool]:
        """Add ``subject_id, volunteer_id, grade`` in row order, pausing where a review is due.

        Each pause says whether it is the last.
        """
        every = pd.concat([self.votes, _checked(votes)][not self.spent :], ignore_index=True)
        every = every.assign(**{name: as_ids(every[name], name) for name in IDS})
        every = every.drop_duplicates(IDS, ignore_index=True)
        while (due := self.spent + self.until_review) <= len(every):
            self.votes = every[:due]
            yield due + self.until_review > len(every)
        self.votes = every

    def fit_graders(self) -> None:
        self.graders, self.n_reviewed = Graders.fit(self.votes), self.spent

    def n_votes(self) -> pd.Series:
        """By subject, for those that have any."""
        return self.votes["subject_id"].value_counts(sort=False)

    def looks(self, ids: pd.Index, survey: Survey) -> Looks:
        likelihood = self.graders.likelihood(self.votes, ids, held_out=True)
        return Looks(survey.log_odds_of(ids), likelihood)

    def facts(self) -> dict[str, Any]:
        """What ``restored`` needs besides the votes."""
        surprise = self.outlook.surprise.tolist()
        return {"budget": self.budget, "n_reviewed": self.n_reviewed, "outlook": surprise}

    @classmethod
    def restored(cls, facts: dict[str, Any], votes: pd.DataFrame) -> Self:
        panel = cls(facts["budget"])
        votes = votes.assign(**{name: as_ids(votes[name], name) for name in IDS})
        panel.votes = votes[: facts["n_reviewed"]]
        panel.fit_graders()
        panel.votes, panel.outlook = votes, Outlook(np.array(facts["outlook"]))
        return panel


def _checked(votes: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in LOOK_COLUMNS if name not in votes]:
        raise InputError(f"The looks lack {missing}. They need the columns {LOOK_COLUMNS}.")
    answer = pd.Index(GRADES).get_indexer(votes["grade"].astype(object).map(grade_of))
    if (answer < 0).any():
        stray = votes["grade"].iloc[answer.argmin()]
        raise InputError(f"{stray!r} is not a grade. Use A, B, C or X.")
    return votes[IDS].assign(answer=answer)
