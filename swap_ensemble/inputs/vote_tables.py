"""Plain tables with a row for each vote, whatever their columns are called."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.config.reading import VotesConfig
from swap_ensemble.errors import InputError
from swap_ensemble.ids import SUBJECT_IDS, VOLUNTEER_COLUMNS
from swap_ensemble.inputs.answers import NoVote, VoteRule, label_key
from swap_ensemble.inputs.golds import BINARY_WORDS
from swap_ensemble.tables import Batch, cells, open_table, tidy_name
from swap_ensemble.tables.ledger import Ledger, Sieve

USUAL_COLUMNS = {
    "subject": (*SUBJECT_IDS, "subject", "object_id"),
    "volunteer": VOLUNTEER_COLUMNS,
    "vote": ("vote", "answer", "grade"),
}


def read_vote_tables(
    paths: Sequence[Path], settings: VotesConfig, ledger: Ledger, *, alone: bool = True
) -> list[pd.DataFrame]:
    """``subject_id, volunteer_id, vote`` of each table. ``alone`` is false beside an export."""
    rule = VoteRule(settings)
    words, tables, seen = _plain_words(rule), [], set()
    for path in paths:
        table, sieve = read_answer_table(path, settings, ledger)
        answers = table.pop("answer").cat
        votes, faults = np.zeros(len(answers.categories), np.int8), []
        for code, answer in enumerate(answers.categories):
            faults.append(f"the vote '{answer[:40]}' is neither a yes nor a no")
            with suppress(NoVote):
                votes[code] = (
                    words[key] if (key := label_key(answer)) in words else rule.side([key])
                )
                faults[code] = None
                seen.add(key)
        sieve.skip_by(answers.codes, [*faults, None])
        tables.append(usable(table.assign(vote=votes[answers.codes] if votes.size else 0), sieve))
    main, others = rule.yes or rule.no, seen - words.keys() - rule.yes - rule.no
    if main and others and not main & seen:
        problem = f"No vote in a table is {' or '.join(map(repr, sorted(main)))}"
        problem += f". They have {', '.join(map(repr, sorted(others)))[:300]}."
        if alone:
            raise InputError(f"{problem} Check --yes and --no.")
        ledger.notes.append(problem)
    elif main and seen - words.keys() and (plain := sorted(seen & words.keys())):
        meanings = ", ".join(f"{word!r} as a {'yes' if words[word] else 'no'}" for word in plain)
        ledger.notes.append(f"Counted {meanings}. If that is wrong, list it with --yes or --no.")
    return tables


def read_answer_table(
    path: Path, settings: VotesConfig, ledger: Ledger
) -> tuple[pd.DataFrame, Sieve]:
    """Every row's ``subject_id``, ``volunteer_id`` and ``answer``, and which rows are in use."""
    file = open_table(path)
    subject, volunteer, vote = (
        _column(role, file.headers, settings, path) for role in USUAL_COLUMNS
    )
    batch = file.read({subject, volunteer, vote, "user_name", "workflow_id", "task"})
    sieve = batch.sieve(ledger)
    _keep_chosen_task(batch, sieve, settings, {subject, volunteer, vote})
    texts = batch.text(vote).dictionary_encode()
    listed = set(map(label_key, [*settings.yes, *settings.no]))
    spellings = [_spelling(text.strip(), listed) for text in texts.dictionary.to_pylist()]
    codes, distinct = pd.factorize(np.array(spellings, object))
    answers = pd.Categorical.from_codes(codes[texts.indices.to_numpy()], distinct, validate=False)
    if answers.isna().any() and any(name.startswith("data.") for name in file.headers):
        raise InputError(
            f"{path} is an extract, in which an empty {vote} is a vote for another answer. Give it "
            "with its data.* columns as they were written, and choose among them with --yes."
        )
    sieve.skip(answers.isna(), "there is no vote")
    ids = {"subject_id": batch.ids(subject), "volunteer_id": batch.ids(volunteer)}
    if volunteer == "user_id" and ids["volunteer_id"].null_count:  # They were not logged in.
        named = (ids["volunteer_id"], batch.ids("user_name"))
        ids["volunteer_id"] = pc.coalesce(*(column.cast("string") for column in named))
    for name, column in ids.items():
        sieve.skip(np.asarray(column.is_null()), f"there is no {name}")
    table = {name: cells.to_series(column, exact=True) for name, column in ids.items()}
    return pd.DataFrame(table | {"answer": answers}, copy=False), sieve


def usable(table: pd.DataFrame, sieve: Sieve) -> pd.DataFrame:
    """The rows in use, whose ids are integers if all of theirs are."""
    if sieve.kept.all():
        return table
    table = table[sieve.kept].reset_index(drop=True)
    return table.assign(**{name: _narrowed(table[name]) for name in ("subject_id", "volunteer_id")})


def _narrowed(ids: pd.Series) -> pd.Series:
    if pd.api.types.is_integer_dtype(ids):
        return ids.astype(np.int64)
    return cells.integers_or_text(pa.array(ids, pa.string())).to_pandas()


def _column(role: str, columns: Collection[str], settings: VotesConfig, path: Path) -> str:
    given = getattr(settings, f"{role}_column")
    for name in [tidy_name(given)] if given else USUAL_COLUMNS[role]:
        if name in columns:
            return name
    raise InputError(
        f"{path} is neither a classification export (with annotations and subject_ids) nor a table "
        f"of votes: it has no column {given or USUAL_COLUMNS[role][0]}. Name the {role}'s column "
        f"with --{role}-column. Its columns are {', '.join(columns)[:300]}."
    )


def _keep_chosen_task(batch: Batch, sieve: Sieve, settings: VotesConfig, used: set[str]) -> None:
    """A table that was flattened from an export may hold several workflows and tasks."""
    columns = {*batch.table.column_names} - used
    if "workflow_id" in columns and settings.workflow_ids:
        workflows = cells.to_series(batch.ids("workflow_id"), exact=True).astype(str)
        wanted = workflows.isin(map(str, settings.workflow_ids)).to_numpy()
        sieve.leave_out(~wanted, "another workflow")
    if "task" in columns:
        tasks = batch.text("task").to_pandas().str.strip()
        keys = sorted(key for key in tasks[sieve.kept].unique() if re.fullmatch(r"T\d+", key))
        if settings.task and keys:
            sieve.leave_out((tasks != settings.task).to_numpy(), "another task")
        elif len(keys) > 1:
            shown = ", ".join(keys[:30])
            raise InputError(f"{batch.file.path} has the tasks {shown}. Choose one with --task.")


def _spelling(text: str, listed: set[str]) -> str | None:
    """A cell as an answer. One that usually means "missing" is an answer if it is listed."""
    if text in cells.MISSING and (not text or label_key(text) not in listed):
        return None
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _plain_words(rule: VoteRule) -> dict[str, int]:
    """1, 0, yes, no, true and false keep their meaning, unless the listed answers change it.

    This depends on the settings alone, so that splitting a table changes no vote.
    """
    listed = dict.fromkeys(rule.yes, 1) | dict.fromkeys(rule.no, 0)
    if any(BINARY_WORDS.get(key, side) != side for key, side in listed.items()):
        return {}
    is_scale = any(key[:1].isdigit() and key not in BINARY_WORDS for key in listed)
    words = {word: side for word, side in BINARY_WORDS.items() if word not in listed}
    return {word: side for word, side in words.items() if not (is_scale and word.isdigit())}
