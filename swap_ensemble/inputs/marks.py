"""The votes of classification exports again, this time with the positions of their marks."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import ids_like
from swap_ensemble.inputs.answers import VoteRule
from swap_ensemble.inputs.exports.scan import read_export
from swap_ensemble.inputs.exports.votes import export_votes
from swap_ensemble.inputs.votes import sort_by_content
from swap_ensemble.tables.ledger import Ledger


class Marked(NamedTuple):
    votes: pd.DataFrame
    """``subject_id, volunteer_id, vote`` in order, with repeat views."""
    marks: pd.DataFrame
    """``x, y`` of each mark of a yes, indexed by its row of ``votes``."""
    logins: pd.Series
    """Each account's name, by its id."""


def read_marks(
    paths: Sequence[Path],
    config: Config,
    subjects: pd.Index,
    progress: Callable[[str], None] = lambda step: None,
) -> Marked:
    """The votes and marks on these test ``subjects``, read as ``config`` says."""
    if not (files := sort_by_content(paths, config)["exports"]):
        raise InputError(f"{paths[0]} is no classification export. Correct --export.")
    # Only this setting keeps the coordinates. With no sims' targets below, it changes no vote.
    export = read_export(files, config.updated(golds={"must_hit": True}), Ledger(), progress)
    logins = export.logins()
    votes, facts = export_votes(export, config.votes, pd.DataFrame({"targets": []}))
    tasks = {key: each["task"] for key, each in facts.get("workflows", {}).items()}
    shown = votes["subject_id"].cat.categories
    wanted = votes["subject_id"].isin(ids_like(subjects, shown).dropna()).to_numpy()
    yes = np.flatnonzero(wanted & (votes["vote"] == 1).to_numpy())
    rules = {key: VoteRule(config.votes.of(key)) for key in export.rows["workflow_id"].unique()}
    marks = []
    for row, (workflow, code) in zip(
        votes.index[yes], export.rows[["workflow_id", "answers"]].iloc[yes].to_numpy(), strict=True
    ):
        task = tasks.get(workflow) or facts["task"]
        if answer := export.answers[code].get(task):
            marks += [(row, m.x, m.y) for m in rules[workflow].marks_of_a_yes(task, answer)]
    places = pd.DataFrame(marks, columns=["row", "x", "y"]).set_index("row").astype(float)
    votes = votes.loc[wanted, ["subject_id", "volunteer_id", "vote"]]
    votes = votes.assign(**{name: np.asarray(votes[name]) for name in votes.columns[:2]})
    return Marked(votes, places[np.isfinite(places).all(axis=1)], logins)
