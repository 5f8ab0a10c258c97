"""Making a change to a campaign: what it would do is worked out first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from swap_ensemble.campaign.inputs import Listing
from swap_ensemble.errors import InputError
from swap_ensemble.live.replay import Replay
from swap_ensemble.live.store import changes
from swap_ensemble.live.store.changes import Change
from swap_ensemble.live.store.file import Store, StoreError
from swap_ensemble.live.store.parts import read_table
from swap_ensemble.strategy.worth import CANDIDATE

MANY_SHARE, MANY_LEAST, MANY_MOST = 0.1, 3, 20
"""Many candidates are a tenth of them, but at least 3, and in any case 20. Chosen."""
NAMED = 5


class Standing(NamedTuple):
    """What a change can alter, by subject id."""

    candidates: pd.Series
    """Why each is retired, or NA."""
    retired: pd.Series
    n_queued: int
    n_waiting: int
    n_unmatched: int
    """Tables of lists or golds that name no known subject."""
    n_to_grade: int | None
    """The experts' queue, where there is a stage of grading."""


class Effect(NamedTuple):
    before: Standing
    after: Standing

    @property
    def lost(self) -> pd.Index:
        """The candidates that the change retires, or rejects where they had retired already."""
        was = self.before.candidates
        now = self.after.retired.reindex(was.index)
        return was.index[(now.notna() & was.isna()) | (now == "rejected")]

    @property
    def is_drastic(self) -> bool:
        many = np.clip(MANY_SHARE * len(self.before.candidates), MANY_LEAST, MANY_MOST)
        return bool(len(self.lost) >= many)

    def sentences(self) -> list[str]:
        before, after = self
        retiring = after.retired.index.difference(before.retired.index)
        returning = before.retired.index.difference(after.retired.index)
        lines = [
            f"Subjects: {len(retiring):,} retire and {len(returning):,} come back.",
            f"Candidates: {len(before.candidates):,} before, {len(after.candidates):,} after.",
            f"Queue: {before.n_queued:,} before, {after.n_queued:,} after.",
            f"Listed and without a vote: {before.n_waiting:,} before, {after.n_waiting:,} after.",
        ]
        if after.n_to_grade is not None:
            lines.append(
                f"Experts' queue: {before.n_to_grade or 0:,} before, {after.n_to_grade:,} after."
            )
        if len(lost := self.lost):
            such = ", ".join(map(str, lost[:NAMED]))
            lines.append(f"Candidates that retire: {len(lost):,}, such as {such}.")
        if after.n_unmatched > before.n_unmatched:
            lines.append("A table names no subject known so far. Upload them, or check its ids.")
        return lines


def standing(store: Store, proposed: Sequence[Change] = ()) -> Standing:
    """Replay the log, with ``proposed`` changes at its end."""
    replay = Replay(store, proposed)
    table = replay.subjects().set_index("subject_id")
    retired_as = table["retired_as"]
    likely = (table["lens_like"] >= CANDIDATE) & (table["n_votes"] > 0) & table["gold"].isna()
    likely &= (retired_as != "rejected") & ((retired_as != "graded") | (table["log_odds"] > 0))
    if stage := replay.stage:
        stage.refresh()
    return Standing(
        table[likely].sort_values("log_odds", ascending=False)["retired_as"],
        replay.retired(),
        len(replay.campaign.queue()),
        replay.campaign.summary()["subjects_waiting"],
        len(replay.register.unmatched()),
        len(stage.queue()) if stage else None,
    )


def standing_now(store: Store) -> Standing | None:
    """None where the log cannot be replayed, which the change at hand may be meant to mend."""
    try:
        return standing(store)
    except (InputError, StoreError):
        return None


def preview(store: Store, proposed: Sequence[Change]) -> Effect:
    require_usable(store, proposed)
    before, after = standing_now(store), standing(store, proposed)
    return Effect(before or after, after)


def make_changes(store: Store, proposed: Sequence[Change], *, confirm: bool = False) -> Effect:
    """Log ``proposed``, for a running service to take up. A drastic effect needs ``confirm``."""
    effect = preview(store, proposed)
    require_consent(effect, confirm=confirm)
    changes.record(store, proposed)
    return effect


def require_consent(effect: Effect, *, confirm: bool) -> None:
    if effect.is_drastic and not confirm:
        share = f"{len(effect.lost):,} of the {len(effect.before.candidates):,} candidates"
        raise InputError(
            "\n".join([f"This would retire {share}.", *effect.sentences()])
            + "\nNothing was changed. If that is what you want, add --confirm."
        )


def require_usable(store: Store, proposed: Sequence[Change]) -> None:
    """Check whole lists now, since the campaign sees a row only when its subject is uploaded."""
    for change in proposed:
        Listing.checked(**{name: change.tables.get(name) for name in changes.FRAMES})
    lists = changes.in_force([*changes.read(store), *changes.placed(store, proposed)])
    tables = (each.tables["features"] for each in lists if "features" in each.tables)
    columns = [set(read_table(store, table, np.arange(0)).columns.map(str)) for table in tables]
    if columns and (odd := columns[0] ^ columns[-1]):
        raise InputError(
            f"These features differ from the campaign's in the columns {sorted(odd)[:NAMED]}. "
            "Give the same columns, or `undo` the earlier features first."
        )
