"""A campaign's results with what its files said: the tables and summary of ``score``."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble.campaign import Results
from swap_ensemble.ids import look_up
from swap_ensemble.inputs.exports.order import holes_since
from swap_ensemble.inputs.pooling import NOT_UPLOADED, Pooling
from swap_ensemble.inputs.votes import Reading


def described(results: Results, reading: Reading, *, names: bool) -> Results:
    """The results with what the files say of each subject and, if asked, each volunteer."""
    subjects, volunteers = results.subjects, results.volunteers
    if NOT_UPLOADED in reading.facts:
        is_subject = pd.notna(
            look_up(reading.subjects["hard"].astype(float), subjects["subject_id"])
        )
        subjects = subjects[is_subject | (subjects["n_votes"] > 0)].infer_objects()
    details = {name: reading.subjects[name] for name in ("object_id", "image")}
    for name, values in (details | {"other_subject_ids": Pooling(reading).others()}).items():
        if values.notna().any():
            subjects = subjects.assign(**{name: look_up(values, subjects["subject_id"])})
    if names and reading.logins is not None:
        volunteers = volunteers.assign(
            user_name=look_up(reading.logins, volunteers["volunteer_id"])
        )
    return results._replace(subjects=_one_id_type(subjects), volunteers=_one_id_type(volunteers))


def _one_id_type(table: pd.DataFrame) -> pd.DataFrame:
    """Golds and priors may bring integer ids to a table of text ones."""
    name = table.columns[0]
    return table.astype({name: str}) if table[name].dtype == object else table


def best_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """By falling ``column``, and by id among ties."""
    ids = pd.factorize(table.iloc[:, 0], sort=True)[0]
    return table.take(np.lexsort((ids, -table[column].to_numpy())))


def summarised(results: Results, reading: Reading, skipped: pd.DataFrame) -> dict[str, Any]:
    """The counts and warnings of ``summary.json``."""
    ledger, facts = reading.ledger, results.summary
    left_out = ledger.left_out + Counter(
        {"repeat view": facts["repeat_views"], "banned volunteer": facts["votes_banned"]}
    )
    notes = list(ledger.notes)
    if len(reading.golds) and not facts["votes_on_golds"]:
        notes.append(f"None of the {len(reading.golds):,} golds has a vote. Check their ids.")
    voted = results.subjects[results.subjects["n_votes"] > 0]
    on_golds = {kind: voted[voted["gold"] == gold] for kind, gold in (("sims", 1), ("duds", 0))}
    return {
        "rows_read": ledger.n_rows,
        "rows_used": facts["votes"],
        "rows_skipped": len(skipped),
        "skipped": skipped["reason"].value_counts()[:100].to_dict(),
        "left_out": dict(left_out),
        **ledger.counts,
        **reading.facts,
        "sims": int(reading.golds.sum()),
        "duds": int((reading.golds == 0).sum()),
        "hard_sims": len(reading.hard),
        **{f"votes_on_{kind}": int(rows["n_votes"].sum()) for kind, rows in on_golds.items()},
        **{f"yes_on_{kind}": int(rows["n_yes"].sum()) for kind, rows in on_golds.items()},
        "objects_pooled": int(voted.get("other_subject_ids", pd.Series()).notna().sum()),
        **facts,
        "warnings": notes,
    }


def holes(earlier: dict[str, Any], reading: Reading) -> list[str]:
    """Compare with the last run into the same folder, if it read the same task."""
    same = all(earlier.get(name) == reading.facts.get(name) for name in ("workflow", "task"))
    if not same or "classification_ids" not in earlier or "classification_id" not in reading.votes:
        return []
    return holes_since(earlier["classification_ids"], reading.votes["classification_id"].to_numpy())
