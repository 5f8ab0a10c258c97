"""The classifications that are still in use: what they answer, and who made them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from swap_ensemble.inputs.answers import Answers, NoVote
from swap_ensemble.inputs.subjects import Metadata
from swap_ensemble.inputs.volunteers import link_sessions, volunteer_key
from swap_ensemble.tables import cells
from swap_ensemble.tables.ledger import KeptRows

NO_ID = -1


@dataclass
class Export(KeptRows):
    """The rows of some classification exports and extracts.

    ``classification_id`` and ``answers`` are integers. The export's other columns, and
    ``session``, are categories of text.
    """

    answers: list[Answers] = field(default_factory=list)
    """What each number in the column ``answers`` stands for."""
    metadata: Metadata = field(default_factory=Metadata)
    grids: dict[str, list[str]] = field(default_factory=dict)
    """The members of each subject that stands for a grid."""

    def interpret(self, read: Callable[[str, Answers], Any]) -> Any:
        """``read(workflow, answers)`` of each row. Where it raises ``NoVote``, the row goes."""
        groups = self.rows.groupby(["workflow_id", "answers"], observed=True, sort=False)
        values, reasons = np.full((2, groups.ngroups), None)
        for group, (workflow, code) in enumerate(groups.size().index):
            try:
                values[group] = read(workflow, self.answers[code])
            except NoVote as reason:
                reasons[group] = str(reason)
        codes = groups.ngroup().to_numpy()
        faulty = pd.notna(reasons)[codes]
        self.skip(faulty, reasons[codes[faulty]].tolist())
        return values[codes[~faulty]]

    def volunteers(self) -> pd.Categorical:
        """The volunteer behind each row."""
        accounts = self.rows["user_id"].cat
        codes = link_sessions(accounts.codes, self.rows["session"].cat.codes)
        self.ledger.counts["anonymous_rows"] += int((codes < 0).sum())
        self.ledger.counts["rows_linked_to_a_login"] += int((codes != accounts.codes).sum())
        anonymous = self.rows.loc[codes < 0, ["session", "user_name", "classification_id"]]
        own = anonymous.pop("classification_id").where(lambda ids: ids != NO_ID, anonymous.index)
        anonymous["own"] = own.where(anonymous.isna().all(axis=1), 0)
        groups = anonymous.groupby([*anonymous], observed=True, sort=False, dropna=False).ngroup()
        handles = anonymous[~groups.duplicated()].astype(object).fillna("").to_numpy()
        keys = [volunteer_key(None, tab, name, classification_id=n) for tab, name, n in handles]
        codes[codes < 0] = len(accounts.categories) + pd.factorize(groups)[0]
        return as_ids(categories(codes, accounts.categories.append(pd.Index(keys, dtype=str))))

    def logins(self) -> pd.Series:
        """Each account's login name, by its id."""
        rows = self.rows[["user_id", "user_name"]].drop_duplicates("user_id", keep="last").dropna()
        ids = pd.Index(np.asarray(as_ids(rows["user_id"].array)), name="volunteer_id")
        return pd.Series(rows["user_name"].tolist(), ids, name="user_name")

    def _drop(self, gone: ArrayLike) -> None:
        super()._drop(gone)
        if self.rows.empty:
            raise self.ledger.nothing_usable()


def categories(codes: Any, values: pd.Index | pd.Series) -> pd.Categorical:
    """``values[codes]``, where values may repeat or be missing, and -1 is missing too."""
    renamed, distinct = pd.factorize(values)
    codes = np.append(renamed, -1).astype(np.int32)[codes]
    return pd.Categorical.from_codes(codes, distinct, validate=False)


def as_ids(column: pd.Categorical) -> pd.Categorical:
    """Without unused categories, and as integers if the others all are."""
    used = np.zeros(len(column.categories) + 1, bool)
    used[column.codes] = True
    ids = cells.integers_or_text(pa.array(column.categories[used[:-1]], pa.string())).to_pandas()
    renamed = np.append(np.cumsum(used[:-1]) - 1, -1).astype(np.int32)
    return pd.Categorical.from_codes(renamed[column.codes], pd.Index(ids), validate=False)
