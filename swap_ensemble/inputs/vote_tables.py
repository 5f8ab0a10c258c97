"""Plain tables with a row for each vote, whatever their columns are called."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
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
from swap_ensemble.tables import Readable, TableFile, cells, open_tables, tidy_name
from swap_ensemble.tables.ledger import KeptRows, Ledger

USUAL_COLUMNS = {
    "subject": (*SUBJECT_IDS, "subject", "object_id"),
    "volunteer": VOLUNTEER_COLUMNS,
    "vote": ("vote", "answer", "grade"),
}
_IDS = ("subject_id", "volunteer_id")


def read_vote_tables(
    paths: Sequence[Path], settings: VotesConfig, ledger: Ledger, *, alone: bool = True
) -> pd.DataFrame:
    """``subject_id, volunteer_id, vote`` of these tables. ``alone`` is false beside an export."""
    kept = KeptRows(read_answer_tables(paths, settings, ledger), paths, ledger)
    rule, answers = VoteRule(settings), kept.rows["answer"].cat
    words, keys = _plain_words(rule), [*map(label_key, answers.categories)]
    meanings = np.full(len(keys), -1, np.int8)
    for code, key in enumerate(keys):
        with suppress(NoVote):
            meanings[code] = words[key] if key in words else rule.side([key])
    kept.rows["vote"] = votes = meanings[answers.codes]
    unclear = kept.rows["answer"][votes < 0]
    kept.skip(votes < 0, [f"the vote '{text[:40]}' is neither a yes nor a no" for text in unclear])

    main, labels = rule.yes or rule.no, {*compress(keys, meanings >= 0)} - words.keys()
    if main and labels - rule.no and main.isdisjoint(keys):
        problem = f"No vote in a table is {' or '.join(map(repr, sorted(main)))}"
        problem += f". They have {', '.join(map(repr, sorted(labels)))[:300]}."
        if alone:
            raise InputError(f"{problem} Check --yes and --no.")
        ledger.notes.append(problem)
    elif main and labels and (plain := sorted(words.keys() & {*keys} - rule.yes - rule.no)):
        taken = ", ".join(f"{word!r} as a {'yes' if words[word] else 'no'}" for word in plain)
        ledger.notes.append(f"Counted {taken}. If that is wrong, list it with --yes or --no.")
    return _narrowed(kept.rows[[*_IDS, "vote"]])


def read_answer_tables(
    paths: Sequence[Readable], settings: VotesConfig, ledger: Ledger
) -> pd.DataFrame:
    """``subject_id, volunteer_id, answer``, with ``file`` and ``line``, of the usable rows."""
    files = [next(open_tables(path)) for path in paths]
    table = cells.stacked([_read(file, n, settings, ledger) for n, file in enumerate(files)])
    kept = KeptRows(
        table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get), [*map(Path, paths)], ledger
    )
    if wanted := settings.workflow_ids:
        ours = ["", *(f"{key}{ending}" for key in wanted for ending in ("", ".0", ",0"))]
        kept.leave_out(~kept.rows["workflow_id"].isin(ours), "another workflow")
    tasks = sorted(key for key in kept.rows["task"].unique() if re.fullmatch(r"T\d+", key))
    if len(tasks) > 1 and not settings.task:
        raise InputError(
            f"The votes are for tasks {', '.join(tasks[:30])}. Choose one with --task."
        )
    others = [key for key in tasks if key != (settings.task or key)]
    kept.leave_out(kept.rows["task"].isin(others), "another task")
    kept.skip(kept.rows["answer"].isna(), "there is no vote")
    for name in _IDS:
        kept.skip(kept.rows[name].isna(), f"there is no {name}")
    return _narrowed(kept.rows.drop(columns=["workflow_id", "task"]))


def _read(file: TableFile, number: int, settings: VotesConfig, ledger: Ledger) -> pa.Table:
    """One file's rows. A table that was flattened from an export names its workflows and tasks."""
    subject, volunteer, vote = (_column(role, file, settings) for role in USUAL_COLUMNS)
    batch = file.read({subject, volunteer, vote, "user_name", "workflow_id", "task"})
    ledger.n_rows += len(batch.lines)
    ledger.skip_broken(file.path, batch.broken)
    texts = batch.text(vote).dictionary_encode()
    listed = set(map(label_key, [*settings.yes, *settings.no]))
    spellings = [_spelling(text.strip(), listed) for text in texts.dictionary.to_pylist()]
    if None in spellings and any(name.startswith("data.") for name in file.headers):
        raise InputError(
            f"{file.path} is an extract, in which an empty {vote} is a vote for another answer. "
            "Give it with its data.* columns as they were written, and choose one with --yes."
        )
    volunteers = batch.ids(volunteer)
    if volunteer == "user_id" and volunteers.null_count:  # They were not logged in.
        volunteers = pc.coalesce(volunteers.cast("string"), batch.ids("user_name").cast("string"))
    columns = {
        "subject_id": batch.ids(subject),
        "volunteer_id": volunteers,
        "answer": pa.array(spellings, pa.string()).dictionary_encode().take(texts.indices),
        "file": np.full(len(batch.lines), number, np.uint16),
        "line": batch.lines.astype(np.uint32),
    }
    blank = pa.DictionaryArray.from_arrays(np.zeros(len(batch.lines), np.int32), [""])
    for name in ("workflow_id", "task"):
        given = name in file.headers and name not in (subject, volunteer, vote)
        columns[name] = (
            pc.utf8_trim_whitespace(batch.text(name)).dictionary_encode() if given else blank
        )
    return pa.table(columns)


def _column(role: str, file: TableFile, settings: VotesConfig) -> str:
    given = getattr(settings, f"{role}_column")
    for name in [tidy_name(given)] if given else USUAL_COLUMNS[role]:
        if name in file.headers:
            return name
    raise InputError(
        f"{file.path} is neither a classification export (with annotations and subject_ids) nor a "
        f"table of votes: it has no column {given or USUAL_COLUMNS[role][0]}. Name the {role}'s "
        f"column with --{role}-column. Its columns are {', '.join(file.headers)[:300]}."
    )


def _spelling(text: str, listed: set[str]) -> str | None:
    """A cell as an answer. One that usually means "missing" is an answer if it is listed."""
    if text in cells.MISSING and (not text or label_key(text) not in listed):
        return None
    return re.sub(r"^(-?\d+)([.,]0+)?([eE]\+?0+)?$", r"\1", text)


def _plain_words(rule: VoteRule) -> dict[str, int]:
    """1, 0, yes, no, true and false keep their meaning, unless the listed answers change it.

    This depends on the settings alone, so that splitting a table changes no vote.
    """
    listed = dict.fromkeys(rule.yes, 1) | dict.fromkeys(rule.no, 0)
    if any(BINARY_WORDS.get(key, side) != side for key, side in listed.items()):
        return {}
    is_scale = any(key[:1].isdigit() and key not in BINARY_WORDS for key in listed)
    return {word: side for word, side in BINARY_WORDS.items() if not (is_scale and word.isdigit())}


def _narrowed(rows: pd.DataFrame) -> pd.DataFrame:
    """With ids as integers if those that are left all are."""
    rows = rows.reset_index(drop=True)
    for name in _IDS:
        ids = pa.array(rows[name])
        rows[name] = (ids if ids.type == pa.int64() else cells.integers_or_text(ids)).to_pandas()
    return rows
