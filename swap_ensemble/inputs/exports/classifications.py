"""The classifications of several exports: each whole, once, and in the order they were made."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from swap_ensemble.arrays import Bools, Ints
from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.inputs.exports.fields import Codes
from swap_ensemble.inputs.exports.order import note_holes, time_order
from swap_ensemble.inputs.exports.scan import NO_ID, ROUNDED_ID, Scan
from swap_ensemble.inputs.exports.subjects import SEVERAL
from swap_ensemble.inputs.volunteers import link_sessions, volunteer_key
from swap_ensemble.tables import cells, column_names
from swap_ensemble.tables.ledger import Ledger, Sieve


class Coded(NamedTuple):
    """A text column as codes into its distinct values, with -1 where it is missing."""

    codes: NDArray[np.signedinteger[Any]]
    values: pa.Array

    @classmethod
    def of(cls, codes: Any, values: pa.Array) -> "Coded":
        """From codes into values that may repeat or be null."""
        distinct = values.dictionary_encode()
        renamed = np.append(distinct.indices.fill_null(-1).to_numpy(), np.int32(-1))
        narrow = renamed.astype(np.int8 if len(values) < 100 else np.int32)
        return cls(narrow[codes], distinct.dictionary)

    def where(self, holds: pa.Array) -> Bools:
        """The rows for whose value something ``holds``."""
        return np.append(holds.to_numpy(zero_copy_only=False), False)[self.codes]

    def text(self, rows: Ints) -> pa.Array:
        codes = self.codes[rows]
        return self.values.take(pa.array(codes, mask=codes < 0))

    def ids(self, rows: Ints) -> pd.Categorical:
        """These rows as ids: integers if they all are."""
        codes = self.codes[rows]
        used = np.zeros(len(self.values) + 1, bool)
        used[codes] = True
        used = used[:-1]
        renamed = np.append(np.cumsum(used, dtype=np.int32) - 1, np.int32(-1))
        ids = cells.integers_or_text(self.values.filter(used)).to_pandas()
        return pd.Categorical.from_codes(renamed[codes], pd.Index(ids), validate=False)


class Classifications:
    """Every row of these exports. ``sieve`` has set the broken ones aside."""

    def __init__(
        self,
        paths: Sequence[Path],
        settings: GoldsConfig,
        ledger: Ledger,
        *,
        with_times: bool = False,
        progress: Callable[[str], None] = lambda step: None,
    ) -> None:
        has_ids = np.array(["classification_id" in column_names(path) for path in paths])
        self._by_time = not has_ids.all()
        scan = Scan(paths, settings, with_times=with_times or self._by_time, progress=progress)
        self.answers, self.metadata, self._table = scan.answers, scan.metadata, scan.table
        del scan.table
        ledger.n_rows += len(self._table) + len(scan.broken)
        for file, path in enumerate(paths):
            records = [record for source, record in scan.broken if source == file]
            ledger.skip(path, [record.line for record in records], [r.fault for r in records])
        if not len(self._table):
            raise ledger.nothing_usable()

        self.sieve = Sieve(ledger, paths, self._numbers("file"), self._numbers("line"))
        self.ids, self.answer_codes = self._numbers("classification_id"), self._numbers("answers")
        self.subject, subject_rounded = self._id_column("subject_ids")
        self.account, account_rounded = self._id_column("user_id")
        self.workflow, _ = self._id_column("workflow_id")
        self.workflow_name, self.version = (
            self._text("workflow_name"),
            self._text("workflow_version"),
        )
        self.session, self.name = Coded(*self._encoded("session")), self._text("user_name")
        self.times = self._text("created_at") if with_times or self._by_time else None
        flag = self._text("gold_standard")
        self.gold_mode = flag.where(pc.is_in(pc.utf8_lower(flag.values), pa.array(["true", "1"])))

        self._drop_empty_rows()
        self.sieve.skip_by(
            self.answer_codes, [a if isinstance(a, str) else None for a in self.answers]
        )
        self.sieve.skip(self.ids == ROUNDED_ID, f"the classification id {cells.ROUNDED}")
        self.sieve.skip(subject_rounded, f"the subject id {cells.ROUNDED}")
        self.sieve.skip(account_rounded, f"the user id {cells.ROUNDED}")
        self._check_subjects(self._numbers("data"))
        self._by_time = self._by_time or bool((self.ids[self.sieve.kept] == NO_ID).all())
        if not self._by_time:
            self.sieve.skip(self.ids == NO_ID, "there is no classification id")
        self.sieve.require_some()

    def in_order(self) -> Ints:
        """The rows still in use, earliest first, once repeated ids are left out."""
        rows = np.flatnonzero(self.sieve.kept)
        ids = self.ids[rows]
        if not (ids[1:] > ids[:-1]).all():
            rows = rows[np.argsort(ids, kind="stable")]
            ids = self.ids[rows]
            again = np.append(False, (ids[1:] == ids[:-1]) & (ids[1:] != NO_ID))
            note_holes(ids, self.sieve.files[rows], again, self.sieve)
            self._note_clashes(rows[again], rows[np.roll(again, -1)])
            repeated = np.zeros(self.ids.size, bool)
            repeated[rows[again]] = True
            self.sieve.leave_out(repeated, "repeated classification id")
            rows = rows[~again]
        if self._by_time and self.times is not None:
            rows = rows[time_order(self.times.text(rows).to_pandas(), self.sieve.ledger.notes)]
        return rows

    def volunteers(self, rows: Ints) -> pd.Categorical:
        """The volunteer behind each of these rows."""
        account = link_sessions(self.account.codes[rows], self.session.codes[rows])
        anonymous = rows[account < 0]
        counts = self.sieve.ledger.counts
        counts["anonymous_rows"] += anonymous.size
        counts["rows_linked_to_a_login"] += int((account != self.account.codes[rows]).sum())
        # One row stands for all that share its session, or lack one and share its name.
        session, name = self.session.codes[anonymous], self.name.codes[anonymous]
        alone = self.ids.size + anonymous
        group = np.where(session >= 0, -1 - session, np.where(name >= 0, name, alone))
        _, first, member = np.unique(group, return_index=True, return_inverse=True)
        some = anonymous[first]
        numbers = np.where(self.ids[some] == NO_ID, some, self.ids[some]).tolist()
        handles = (self.session.text(some).to_pylist(), self.name.text(some).to_pylist(), numbers)
        keys = [
            volunteer_key(None, s, n, classification_id=c) for s, n, c in zip(*handles, strict=True)
        ]
        account[account < 0] = len(self.account.values) + member
        values = pa.concat_arrays([self.account.values, pa.array(keys, pa.string())])
        return Coded.of(account, values).ids(np.arange(rows.size))

    def logins(self) -> pd.Series:
        """Each account's login name, by its id."""
        rows = pd.Series(self.account.codes).drop_duplicates(keep="last").index.to_numpy()
        rows = rows[self.account.codes[rows] >= 0]
        ids = pd.Index(np.asarray(self.account.ids(rows)), name="volunteer_id")
        return pd.Series(self.name.text(rows).to_pylist(), ids, name="user_name")

    def _note_clashes(self, repeats: Ints, originals: Ints) -> None:
        clashes = repeats[self.subject.codes[repeats] != self.subject.codes[originals]]
        if clashes.size:
            self.sieve.ledger.notes.append(
                f"{clashes.size:,} rows repeat an id, such as {self.ids[clashes[0]]}, "
                "with another subject. Only the first counts: check that no id was edited."
            )

    def _drop_empty_rows(self) -> None:
        unreadable = np.array([isinstance(answers, str) for answers in self.answers])
        empty = unreadable[self.answer_codes] & (self.ids == NO_ID)
        empty &= (self.subject.codes < 0) & (self.name.codes < 0)
        self.sieve.kept &= ~empty
        self.sieve.ledger.n_rows -= int(empty.sum())

    def _check_subjects(self, data: Codes) -> None:
        """Confirm each subject id by the key of ``subject_data``, which old layouts have alone."""
        table, (codes, values) = self.metadata.table, self.subject
        faults = table["fault"].combine_chunks().dictionary_encode()
        fault_codes = faults.indices.fill_null(-1).to_numpy()[data]
        self.sieve.skip(self.subject.where(pc.match_substring(values, ";")), SEVERAL)
        self.sieve.skip_by(fault_codes, [*faults.dictionary.to_pylist(), None])
        both = pa.concat_arrays([values, table["subject_id"].combine_chunks()])
        keys = Coded.of(len(values) + data, both)
        differs = (codes >= 0) & (keys.codes >= 0) & (codes != keys.codes)
        self.sieve.skip(differs, "the subject id is cut short or altered: subject_data has another")
        self.subject = Coded(np.where(codes >= 0, codes, keys.codes), keys.values)
        self.sieve.skip(self.subject.codes < 0, "there is no subject id")

    def _taken(self, name: str) -> pa.ChunkedArray:
        """A column, which leaves the table so that its memory can be freed after use."""
        pa.default_memory_pool().release_unused()
        column, self._table = self._table[name], self._table.drop_columns(name)
        return column

    def _numbers(self, name: str) -> Any:
        return self._taken(name).to_numpy()

    def _encoded(self, name: str) -> tuple[Any, pa.Array]:
        column = self._taken(name).combine_chunks()
        return column.indices.fill_null(-1).to_numpy(), column.dictionary

    def _tidied(self, name: str) -> tuple[Any, pa.Array]:
        codes, texts = self._encoded(name)
        return codes, cells.tidy_text(texts)

    def _text(self, name: str) -> Coded:
        return Coded.of(*self._tidied(name))

    def _id_column(self, name: str) -> tuple[Coded, Bools]:
        """A column of ids, and the rows in which a spreadsheet rounded them."""
        codes, texts = self._tidied(name)
        restored = cells.restore_ids(texts)
        rounded = pc.and_(restored.is_null(), texts.is_valid())
        return Coded.of(codes, restored), Coded(codes, texts).where(rounded)
