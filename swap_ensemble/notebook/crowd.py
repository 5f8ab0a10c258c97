"""Votes: ``inspect``, ``score``, ``explain``, ``grade`` and ``replay``.

``answers`` say which classifications count: ``workflow``, ``task``, ``yes``, ``no`` and the other
settings of ``[votes]``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble.campaign import Campaign, explanation
from swap_ensemble.inputs import votes as vote_files
from swap_ensemble.inputs.pooling import Pooling
from swap_ensemble.inputs.votes import Reading
from swap_ensemble.jobs import grade as grade_job
from swap_ensemble.jobs import inspect as inspect_job
from swap_ensemble.jobs.experts import Grading
from swap_ensemble.jobs.score import Search, search
from swap_ensemble.notebook.given import (
    Settings,
    Table,
    labels,
    listed,
    readable,
    readables,
    reading,
    settings,
    warn,
)
from swap_ensemble.tables.ledger import Ledger


def inspect(files: Table, config: Settings = None, *, key: Table = None) -> inspect_job.Contents:
    """What exports or tables of votes hold: ``counts``, ``tasks`` and ``subjects``."""
    keys = readables(key, "key")
    return inspect_job.inspect(readables(files, "files"), settings(config), keys=keys)


def read_votes(
    files: Table,
    config: Settings = None,
    *,
    subjects: Table = None,
    golds: Table = None,
    hard_sims: Table = None,
    key: Table = None,
    **answers: Any,
) -> Reading:
    """An export's ``votes``, ``golds`` and ``subjects``, for a ``Campaign`` that you drive."""
    known = _known(subjects=subjects, golds=golds, hard_sims=hard_sims)
    found = vote_files.read_votes(
        readables(files, "votes"), reading(config, answers), keys=readables(key, "key"), **known
    )
    warn(_remarks(found.ledger))
    return found


def score(
    votes: Table,
    config: Settings = None,
    *,
    subjects: Table = None,
    golds: Table = None,
    hard_sims: Table = None,
    key: Table = None,
    priors: Table = None,
    scores: Table = None,
    features: Table = None,
    grades: Table = None,
    skills: Table = None,
    budget: int | None = None,
    ban: Sequence[Any] = (),
    expert_votes: Table = None,
    experts_workflow: int | None = None,
    looks: int | None = None,
    refinement_votes: Table = None,
    refinement_workflow: int | None = None,
    refinement_budget: int | None = None,
    names: bool = False,
    out: Path | str | None = None,
    image: str | None = None,
    **answers: Any,
) -> Search:
    """Score exports, a state file or a table of ``subject_id, volunteer_id, vote``.

    The arguments are the options of the command. ``out`` also writes its folder, with the report.
    """
    stages = (
        Grading(readables(expert_votes, "expert_votes"), experts_workflow, looks),
        Grading(
            readables(refinement_votes, "refinement_votes"), refinement_workflow, refinement_budget
        ),
    )
    experts, refiners = (each if each.have_voted or each.budget else None for each in stages)
    found = search(
        readables(votes, "votes"),
        reading(config, answers) if config or answers else None,
        out=out,
        report=out is not None,
        names=names,
        image=image,
        experts=experts,
        refiners=refiners,
        keys=readables(key, "key"),
        scores=readables(scores, "scores"),
        budget=budget,
        banned=listed(ban),
        **_known(subjects=subjects, golds=golds, hard_sims=hard_sims, skills=skills),
        **_known(priors=priors, features=features),
        grades=labels(grades, "grades"),
    )
    warn(_remarks(found.reading.ledger))
    return found


def explain(search: Search | Campaign, subject: int | str) -> explanation.Explanation:
    """Why a subject, or a catalogue object, has its score: each vote, and what retired it."""
    if isinstance(search, Campaign):
        return explanation.explain(search, subject)
    pooling = Pooling(replace(search.reading, votes=search.subjects.query("n_votes > 0")))
    return explanation.explain(search.campaign, pooling.subject_of(str(subject)))


def grade(
    votes: Table,
    config: Settings = None,
    *,
    reference: Table = None,
    key: Table = None,
    letters: Mapping[str, str] | None = None,
    unordered: bool = False,
    confidence: float | None = None,
    max_votes: int | None = None,
    **answers: Any,
) -> grade_job.Graded:
    """Combine ``subject_id, volunteer_id, grade`` into tables of ``subjects`` and ``graders``.

    ``key`` is the list that was graded, and ``letters`` gives the grade of each other answer.
    """
    graded = grade_job.grade(
        readables(votes, "votes"),
        None,
        reading(config, answers),
        reference=labels(reference, "reference"),
        lists=readables(key, "key"),
        letters=letters,
        unordered=unordered,
        confidence=confidence,
        max_votes=max_votes,
    )
    warn(_remarks(graded.ledger))
    return graded


def replay(
    votes: Reading,
    strategies: Mapping[str, Settings],
    *,
    priors: Table = None,
    lag: int = 500,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What other rules would have saved and lost, on the votes that ``read_votes`` gave.

    Returns a row for each strategy, and one for each likely lens that a strategy loses.
    """
    from swap_ensemble.jobs.replay import replayed

    configs = {name: settings(config) for name, config in strategies.items()}
    return replayed(votes, configs, lag=lag, **_known(priors=priors))


def _known(**tables: Table) -> dict[str, Any]:
    """A Series takes the name of the column that the command's table would have."""
    columns = {"golds": "gold", "priors": "prob"}
    return {n: readable(_named(table, columns.get(n)), n) for n, table in tables.items()}


def _named(table: Table, column: str | None) -> Table:
    return table.rename(column) if column and isinstance(table, pd.Series) else table


def _remarks(ledger: Ledger) -> list[str]:
    reasons = ledger.skipped()["reason"].value_counts()[:5]
    return [*ledger.notes, *(f"Skipped {count:,} rows: {why}." for why, count in reasons.items())]
