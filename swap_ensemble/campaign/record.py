"""All that a campaign was told, in the terms of its public methods. Its state follows from this."""

from typing import Any, NamedTuple

import pandas as pd

CALLS = ("add_subjects", "add_grades", "set_budget")
"""The methods that act from their place among the votes on. The others change the arguments."""


class Call(NamedTuple):
    """One of ``CALLS``, made after ``place`` votes."""

    place: int
    method: str
    arguments: dict[str, Any]


class Record(NamedTuple):
    arguments: dict[str, Any]
    """The constructor's, as bans, new golds and updates have left them."""
    votes: pd.DataFrame
    """Each volunteer's first vote on each subject, in order, with those of the banned."""
    calls: list[Call]
    n_rows: int
    """The rows observed, with the repeat views."""
