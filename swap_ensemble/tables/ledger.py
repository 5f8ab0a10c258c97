"""An account of every row read: used, skipped as unusable, or left out by design."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.errors import InputError
from swap_ensemble.tables.reader import Broken


@dataclass
class Ledger:
    """What became of the rows of some files, and what their reader should be told."""

    n_rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """Repeats, and what a filter excludes."""
    counts: Counter[str] = field(default_factory=Counter)
    """Special cases among the rows that were used."""
    notes: list[str] = field(default_factory=list)
    _skipped: list[pd.DataFrame] = field(default_factory=list)

    def skip(self, path: Path, lines: ArrayLike, reasons: Sequence[str] | str) -> None:
        if np.size(lines):
            self._skipped.append(
                pd.DataFrame({"file": str(path), "line": lines, "reason": reasons})
            )

    def skip_broken(self, path: Path, broken: Sequence[Broken]) -> None:
        """Enter the lines that are no whole row."""
        self.n_rows += len(broken)
        self.skip(path, [row.line for row in broken], [row.fault for row in broken])

    def skipped(self) -> pd.DataFrame:
        """``file``, ``line`` and ``reason`` of each unusable row."""
        if not self._skipped:
            return pd.DataFrame({"file": [], "line": [], "reason": []})
        return pd.concat(self._skipped).sort_values(["file", "line"], ignore_index=True)

    def nothing_usable(self) -> InputError:
        """The error for a run that is left with no rows."""
        skipped = self.skipped()
        counts = skipped["reason"].value_counts()[:8]
        first = skipped.drop_duplicates("reason").set_index("reason")
        causes = [
            "{:,} x {} (first at {}, line {})".format(count, reason, *first.loc[reason])
            for reason, count in counts.items()
        ]
        causes += [f"{count:,} x {reason}" for reason, count in (+self.left_out).items()]
        if not causes:
            return InputError(
                "There are no rows below the header. Check that this is the right file."
            )
        return InputError(
            "\n  ".join([f"None of the {self.n_rows:,} rows is usable:", *causes])
            + "\n`swap-ensemble inspect FILE` shows what an export holds."
        )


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
