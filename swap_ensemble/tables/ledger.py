"""An account of every row read: used, skipped as unusable, or left out by design."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from swap_ensemble.arrays import Bools
from swap_ensemble.errors import InputError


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


class Sieve:
    """The rows that are still in use. A row goes into the ledger under its first fault only."""

    def __init__(
        self, ledger: Ledger, paths: Sequence[Path], files: ArrayLike, lines: ArrayLike
    ) -> None:
        self.ledger, self.paths = ledger, paths
        self.files, self.lines = np.asarray(files), np.asarray(lines)
        self.kept: Bools = np.ones(self.lines.size, bool)

    def skip(self, faulty: Bools, reason: str) -> None:
        self.skip_by(faulty.view(np.int8), [None, reason])

    def skip_by(self, codes: ArrayLike, reasons: Sequence[str | None]) -> None:
        """Skip each row for ``reasons[code]``, unless that is None."""
        codes, texts = np.asarray(codes), np.array(reasons, object)
        rows = np.flatnonzero(pd.notna(texts)[codes] & self.kept)
        self.kept[rows] = False
        for file in np.unique(self.files[rows]):
            here = rows[self.files[rows] == file]
            self.ledger.skip(
                self.paths[file], self.lines[here].astype(int), texts[codes[here]].tolist()
            )

    def leave_out(self, unwanted: Bools, reason: str) -> None:
        self.ledger.left_out[reason] += int(np.count_nonzero(unwanted & self.kept))
        self.kept &= ~unwanted

    def require_some(self) -> None:
        if not self.kept.any():
            raise self.ledger.nothing_usable()
