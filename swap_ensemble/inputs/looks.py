"""Graders' looks, under the ids by which a campaign knows their subjects."""

from collections.abc import Sequence

import pandas as pd

from swap_ensemble.config import Config
from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.grades import as_grades, read_graders_answers
from swap_ensemble.inputs.pooling import Pooling
from swap_ensemble.inputs.votes import Reading
from swap_ensemble.tables import Readable

FEWEST_GRADES = 0.9  # share of the answers; with fewer, this is some other question


def read_looks(
    paths: Sequence[Readable],
    config: Config,
    workflow: int | None,
    keys: Sequence[Readable],
    crowd: Reading,
    who: str = "experts",
) -> pd.DataFrame:
    """``subject_id, volunteer_id, grade`` in order. What is left out is noted in ``crowd``."""
    own = config.model_copy(update={"votes": VotesConfig(workflow=workflow)})
    answers, ledger = read_graders_answers(paths, own, keys)
    grades = as_grades(answers["answer"], {})
    if grades.notna().mean() < FEWEST_GRADES:
        raise InputError(
            f"The {who} answered {answers['answer'][grades.isna()].mode()[0][:40]!r}, which is "
            "not A, B, C or X. Run `grade --letter` on their votes, and give that as --grades."
        )
    ids = Pooling(crowd).of_graded(answers["subject_id"], answers.get("object_id"))
    looks = answers[["volunteer_id"]].assign(subject_id=ids.array, grade=grades)
    unused = {
        "could not be read": len(ledger.skipped()),
        "give no grade": int(grades.isna().sum()),
        "are of golds, or of an object whose id is another subject's": int(ids.isna().sum()),
    }
    crowd.ledger.notes += [
        f"{count:,} of the {who}' looks {why}, and are left out."
        for why, count in unused.items()
        if count
    ]
    return looks.dropna()
