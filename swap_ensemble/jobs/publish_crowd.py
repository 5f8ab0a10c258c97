"""The volunteers' part of a paper: their marks, their credits, and the sims that they found."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from swap_ensemble import publishing
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import ids_like, look_up
from swap_ensemble.inputs.finished import Scored
from swap_ensemble.inputs.marks import read_marks
from swap_ensemble.inputs.sims import read_sim_properties
from swap_ensemble.tables import table_files, write_table
from swap_ensemble.tables.described import Meaning, read_meanings


def write_credits(
    exports: Sequence[Path],
    config: Config,
    scored: Scored,
    objects: pd.Series,
    candidates: pd.Index,
    folder: Path,
    names: bool,
    progress: Callable[[str], None],
) -> tuple[pd.DataFrame, int]:
    """Write credits.csv and finders.csv. Returns the marks by candidate, and the number credited.

    ``objects`` gives each subject's object.
    """
    objects = objects[objects.isin(ids_like(candidates, objects).dropna())]
    votes, marks, logins = read_marks(exports, config, objects.index, progress)
    if votes.empty and scored.subjects["n_votes"].reindex(objects.index).sum():
        raise InputError(
            f"{exports[0]} has no vote on a candidate. Give the export that was scored."
        )
    flags = scored.volunteers.set_index("volunteer_id")["flag"]
    votes = votes[~pd.Series(look_up(flags, votes["volunteer_id"]), votes.index).isin(["banned"])]
    votes = votes.assign(object_id=look_up(objects, votes["subject_id"]))
    credits = publishing.credit_list(scored.volunteers, logins)
    finders = publishing.first_finders(votes, credits)
    order = candidates.get_indexer(ids_like(pd.Index(finders["object_id"]), candidates))
    hidden = [] if names else ["user_name"]
    write_table(credits.drop(columns=hidden), folder / "credits.csv")
    write_table(
        finders.drop(columns=hidden).iloc[order.argsort(kind="stable")], folder / "finders.csv"
    )

    marks = marks.join(votes.drop_duplicates(["object_id", "volunteer_id"]), how="inner")
    if marks.empty:
        return pd.DataFrame(), len(credits)
    # Two subjects of one object may be framed differently, so their marks are not mixed.
    places = publishing.mark_positions(marks).sort_values(
        "n_markers", ascending=False, kind="stable"
    )
    places["mark_subject_id"] = places.index.to_series().convert_dtypes()
    places = places.set_axis(pd.Index(look_up(objects, places.index).to_numpy()))
    return places[~places.index.duplicated()], len(credits)


def write_selection_function(
    scored: Scored, path: Path, properties: Sequence[str], cut: float | None, folder: Path
) -> dict[str, Any]:
    """Write selection-function.csv and a figure for each property. Returns the sims' counts."""
    from swap_ensemble.report.recovery_figures import recovery_figure
    from swap_ensemble.report.style import styled

    subjects = scored.subjects
    sims = subjects[(subjects["gold"] == 1) & (subjects["n_votes"] > 0)]
    if sims.empty:
        raise InputError("No sim has a vote, so there is no selection function. Drop --sims.")
    # A likely lens is shown until it is settled and a sim is not, so by default no bar is set
    # that only many votes could reach.
    sims = sims.assign(recovered=sims["evidence"] > 0 if cut is None else sims["score"] >= cut)
    given = read_sim_properties(path, sims["object_id"], properties)
    sims = sims.loc[given.index]
    table = publishing.selection_function(sims, given)
    meanings = read_meanings(table_files(path)[0])
    table.insert(1, "unit", [meanings.get(name, Meaning()).unit for name in table["property"]])
    write_table(table, folder / "selection-function.csv")
    (folder / "figures").mkdir()
    for name, bins in table.groupby("property", sort=False):
        figure, stem = recovery_figure(bins, bins["unit"].iloc[0]), re.sub(r"\W", "_", str(name))
        with styled():
            for ending in ("pdf", "png"):
                figure.savefig(folder / "figures" / f"recovery-{stem[:80]}.{ending}", dpi=200)
    return {
        "with_votes": len(sims),
        "recovered": int(sims["recovered"].sum()),
        "rule": "their votes favour a lens" if cut is None else f"score >= {cut:g}",
        "median_votes": float(sims["n_votes"].median()),
        "properties": list(given),
    }
