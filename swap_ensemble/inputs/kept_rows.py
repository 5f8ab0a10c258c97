"""The rows of some files that are still in use. A ledger accounts for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.tables.ledger import Ledger
from swap_ensemble.tables.reader import Broken


@dataclass
class KeptRows:
    """A table from which rows are dropped, so that each is listed under its first fault only."""

    rows: pd.DataFrame
    """With ``line``, and ``file``, which is a position in ``paths``."""
    paths: Sequence[Path]
    ledger: Ledger

    def skip(self, faulty: ArrayLike, reasons: Sequence[str] | str) -> None:
        """Drop unusable rows, and list them. ``reasons`` is one for all, or one for each."""
        if np.any(faulty):
            for file, rows in self.rows[faulty].assign(reason=reasons).groupby("file"):
                self.ledger.skip(self.paths[file], rows["line"].astype(int), rows["reason"])
            self._drop(faulty)

    def leave_out(self, unwanted: ArrayLike, reason: str) -> None:
        """Drop rows by design, and count them."""
        self.ledger.left_out[reason] += int(np.sum(unwanted))
        if np.any(unwanted):
            self._drop(unwanted)

    def _drop(self, gone: ArrayLike) -> None:
        self.rows = self.rows[~np.asarray(gone)]


def list_broken(broken: Sequence[Broken], path: Path, ledger: Ledger) -> None:
    """Enter the lines that are no whole row."""
    ledger.n_rows += len(broken)
    ledger.skip(path, [row.line for row in broken], [row.fault for row in broken])
