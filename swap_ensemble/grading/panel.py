"""From a table of answers to a table of subjects and one of graders."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from swap_ensemble.arrays import Floats, Ints
from swap_ensemble.errors import InputError
from swap_ensemble.grading.em import Ballots, Solution, information_bits, normalised
from swap_ensemble.grading.ordered import solve_ordered
from swap_ensemble.grading.scale import GRADES, LENS
from swap_ensemble.grading.unordered import solve_unordered

CONFIDENCE = 0.8
MIN_VOTES, MAX_VOTES = 2, 10
"""No subject is settled by one person, and none is asked about for ever."""
MAX_ANSWERS = 40


@dataclass(frozen=True)
class Consensus:
    subjects: pd.DataFrame
    graders: pd.DataFrame


def consensus(
    votes: pd.DataFrame,
    reference: pd.Series | None = None,
    *,
    confidence: float = CONFIDENCE,
    max_votes: int = MAX_VOTES,
) -> Consensus:
    """Weigh each person's answers by their bias and reliability, which are learnt together.

    ``votes`` has ``subject_id``, ``volunteer_id``, and either ``grade`` (A, B, C or X) or
    ``answer`` (any labels, in no order). Only a person's first vote on a subject counts.
    ``reference`` holds trusted grades or answers by subject id: they teach, set the scale, and
    stand. A subject needs ``another_look`` until its result would stand with this ``confidence``.

    >>> votes = pd.DataFrame(
    ...     {"subject_id": [1, 1, 1, 2, 2], "volunteer_id": [7, 8, 9, 7, 8], "grade": list("AABXX")}
    ... )
    >>> consensus(votes).subjects["grade"].tolist()
    ['A', 'X']
    """
    ordered = "grade" in votes
    column = "grade" if ordered else "answer"
    votes = _first_votes(votes, column)
    subject, subjects = pd.factorize(votes["subject_id"], sort=True)
    grader, graders = pd.factorize(votes["volunteer_id"], sort=True)
    trusted = (pd.Series() if reference is None else reference).astype(object).reindex(subjects)
    labels = _labels(pd.concat([votes[column], trusted.dropna()]), ordered)
    answer, known = labels.get_indexer(votes[column]), labels.get_indexer(trusted)

    ballots = Ballots.of(subject, grader, answer, len(labels))
    solution = solve_ordered(ballots, known) if ordered else solve_unordered(ballots, known)
    scale = normalised(solution.joint, axis=0)  # The chance of each right answer, in each state.
    prob = np.where(
        known[:, np.newaxis] < 0, solution.posterior @ scale.T, np.eye(len(labels))[known]
    )
    tallies, result = ballots.tallies(), _result(prob, ordered)
    n_votes = tallies.sum(axis=1).astype(np.int64)
    doubt = _doubt(solution.posterior, _result(scale.T, ordered), result, ordered)
    in_doubt = (n_votes < MIN_VOTES) | (doubt > 1 - confidence)

    table = {
        "subject_id": subjects,
        column: labels[result],
        **(_grade_columns(prob, tallies) if ordered else {"majority": labels[tallies.argmax(1)]}),
        **{f"p_{label}": prob[:, number] for number, label in enumerate(labels)},
        "n_votes": n_votes,
        "another_look": in_doubt & (n_votes < max_votes) & (known < 0),
        "in_reference": known >= 0,
    }
    people = _graders(ballots.counts(np.eye(len(labels))[result]), solution, ordered)
    return Consensus(pd.DataFrame(table), pd.DataFrame({"volunteer_id": graders, **people}))


def _first_votes(votes: pd.DataFrame, column: str) -> pd.DataFrame:
    needed = ["subject_id", "volunteer_id", column]
    if any(name not in votes for name in needed):
        raise InputError("Votes need the columns subject_id, volunteer_id, and grade or answer.")
    votes = votes[needed].dropna().drop_duplicates(needed[:2])
    if votes.empty:
        raise InputError("There are no votes. Each needs a subject, a volunteer and an answer.")
    return votes


def _labels(answers: pd.Series, ordered: bool) -> pd.Index:
    found = pd.Index(sorted(answers.unique(), key=str))
    if ordered and (strays := found.difference(GRADES, sort=False)).size:
        raise InputError(f"{strays[0]!r} is not a grade. Use A, B, C or X, in capitals.")
    if not ordered and not 2 <= len(found) <= MAX_ANSWERS:
        raise InputError(
            f"The question has {len(found):,} different answers, and we score 2 to {MAX_ANSWERS}. "
            "Check that this is the right task or column."
        )
    return pd.Index(GRADES) if ordered else found


def _result(prob: Floats, ordered: bool) -> Ints:
    """The likeliest answer, or the median grade, which is A or B if a lens is likelier than not."""
    return (prob.cumsum(axis=1) > 0.5 if ordered else prob).argmax(axis=1)


def _doubt(posterior: Floats, by_state: Ints, result: Ints, ordered: bool) -> Floats:
    """The chance that endless votes would give another result.

    A change from lens to non-lens, or back, counts three times.
    """
    cost = (by_state != result[:, np.newaxis]).astype(np.float64)
    if ordered:
        cost += 2 * ((by_state >= LENS) != (result >= LENS)[:, np.newaxis])
    return (posterior * cost).sum(axis=1)


def _grade_columns(prob: Floats, tallies: Floats) -> dict[str, Floats]:
    worth = np.arange(len(GRADES))
    return {
        "weighted_grade": prob @ worth,
        "mean_grade": normalised(tallies) @ worth,
        "p_lens": prob[:, LENS:].sum(axis=1),
    }


def _graders(counts: Floats, solution: Solution, ordered: bool) -> dict[str, np.ndarray]:
    """``counts`` has shape (n_graders, answer given, final answer)."""
    n_votes = counts.sum(axis=(1, 2))
    columns = {
        "n_votes": np.rint(n_votes).astype(np.int64),
        "agreement": np.trace(counts, axis1=1, axis2=2) / n_votes,
        "skill_bits": information_bits(solution.confusion, solution.joint.sum(axis=0)),
    }
    if ordered:
        excess = np.subtract.outer(np.arange(len(GRADES)), np.arange(len(GRADES)))
        bias, square = ((counts * excess**power).sum(axis=(1, 2)) / n_votes for power in (1, 2))
        columns |= {"bias": bias, "noise": np.sqrt(np.maximum(square - bias**2, 0))}
    return columns
