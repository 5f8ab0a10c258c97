"""A finished search as the tables of its paper. ``publish`` reads for it, and then writes it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble import __version__, publishing
from swap_ensemble.arrays import Floats
from swap_ensemble.catalogue import Source
from swap_ensemble.config import Config
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.ids import among, ids_like, look_up
from swap_ensemble.inputs import finished
from swap_ensemble.inputs.finished import Scored, read_grades, read_ranking
from swap_ensemble.inputs.marks import read_marks
from swap_ensemble.inputs.sims import read_sim_properties
from swap_ensemble.inputs.survey import Survey
from swap_ensemble.output import PROGRAM
from swap_ensemble.publishing import known
from swap_ensemble.publishing.basis import LENS, Basis
from swap_ensemble.publishing.cut import NO_ROWS, Cut, chances
from swap_ensemble.publishing.objects import with_twins
from swap_ensemble.publishing.recovery import voted_sims
from swap_ensemble.tables import Readable, TableFile, open_tables, tidy_name
from swap_ensemble.tables.described import Meaning
from swap_ensemble.tables.frames import meanings_in
from swap_ensemble.twins import RADIUS

_METHOD = {"votes", "golds", "crowd", "retirement", "queue", "training", "ensemble"}
"""The parts of a config that are recorded. The others may name private addresses."""


@dataclass(frozen=True)
class Materials:
    """What a paper is made from: a ranking, a campaign or both, and whatever else there is."""

    ranking: Source | None = None
    scored: Scored | None = None
    survey: Source | None = None
    grades: Readable | None = None
    """By default, those of the campaign's experts."""
    model: Ensemble | None = None
    curves: pd.DataFrame | None = None
    exports: Sequence[Path] = ()
    sims: Readable | None = None
    inputs: Sequence[dict[str, str]] = ()
    """What ``named`` gives for each."""


@dataclass(frozen=True)
class Choices:
    """The options of ``publish``."""

    purity: float | None = None
    completeness: float | None = None
    min_prob: float | None = None
    radius: float = RADIUS
    keep: Sequence[str] = ()
    id_column: str | None = None
    threshold: float | None = None
    properties: Sequence[str] = ()
    sim_cut: float | None = None
    names: bool = False
    format: str = "fits"


@dataclass(frozen=True)
class Paper:
    """The tables that ``publish`` writes. Those that need an export or sims may be None."""

    catalogue: pd.DataFrame = field(repr=False)
    meanings: dict[str, Meaning] = field(repr=False)
    """Each column's description, unit and UCD."""
    cut: Cut
    selection_function: pd.DataFrame | None = field(repr=False)
    credits: pd.DataFrame | None = field(repr=False)
    finders: pd.DataFrame | None = field(repr=False)
    summary: dict[str, Any] = field(repr=False)
    warnings: list[str]


def compose(
    given: Materials, choices: Choices, progress: Callable[[str], None] = lambda step: None
) -> Paper:
    """One row for each object that passes the cut, or that the experts graded as a lens."""
    scored, config = given.scored, _config(given, choices)
    if not scored and (given.exports or given.sims):
        raise InputError("--export and --sims need the `score` folder or the state file. Add it.")
    if not given.ranking and (given.model or given.curves is not None):
        raise InputError("--model and --evaluation describe a ranking. Add it, or drop them.")
    basis = Basis(bool(given.ranking), given.model, given.curves, scored.summary if scored else {})
    survey = Survey(given.survey, given.ranking, choices.keep)
    tests = scored.tests(given.ranking or given.survey) if scored else None
    rows, rest, notes = _rows(given, tests, basis, config, choices.id_column)

    progress("Matching positions")
    objects = publishing.one_row_each(survey.placed(rows), choices.radius)
    twins = rows[~among(rows.index, objects.index)]
    if basis.summary.get("twins_sought"):  # Its funnel then counted only those that were graded.
        twins = twins.dropna(subset=[*twins.filter(["is_lens", "n_looks"])], how="all")
    cut, why = basis.cut(
        objects,
        purity=choices.purity,
        completeness=choices.completeness,
        min_prob=choices.min_prob,
        rest=rest,
        in_twins=chances(twins).sum(),
    )
    if rest[2].any() and (rows["prob"] >= cut.threshold).sum() >= finished.MOST_HELD:
        raise InputError(f"The cut passes the limit of {finished.MOST_HELD:,} rows. Raise it.")
    table = objects.assign(rank=np.arange(len(objects)) + 1)
    table["passes_cut"] = table["prob"] >= cut.threshold
    table = table[table["passes_cut"] | (table.get("is_lens", 0) == 1)]
    if not given.ranking and basis.counts == LENS:  # It has become their prob.
        table = table.drop(columns="prob_graded", errors="ignore")
    facts: dict[str, Any] = {
        "prob_is_of": basis.counts,
        "objects": len(objects) + int(rest[2].sum()),
        "twins_merged": len(rows) - len(objects),
        "candidates": len(table),
        "cut": {"basis": why} | cut.to_dict(),
    }
    credits = finders = recovery = None
    if scored and tests is not None and given.exports:
        shown = with_twins(known.objects_shown(tests), table)
        marks, credits, finders = _thanks(given.exports, config, scored, shown, progress)
        table = table.assign(**{name: look_up(marks[name], table.index) for name in marks})
        finders = finders.iloc[table.index.get_indexer(finders["object_id"]).argsort(kind="stable")]
        hidden = [] if choices.names else ["user_name"]
        credits, finders = (
            t.drop(columns=hidden).reset_index(drop=True) for t in (credits, finders)
        )
        facts["volunteers_credited"] = len(credits)
    if scored and given.sims:
        recovery, facts["sims"] = _recovery(scored, given.sims, choices)

    words = {"counts": basis.counts, "threshold": cut.threshold, "radius": choices.radius}
    catalogue, meanings = survey.described(table, words)
    record: dict[str, Any] = {"program": PROGRAM, "version": __version__, "inputs": [*given.inputs]}
    record |= {
        "settings": asdict(choices),
        "config": config.model_dump(mode="json", include=_METHOD),
    }
    summary = facts | {"settings": asdict(choices), "provenance": record | facts}
    notes += _gaps(table, survey)
    return Paper(catalogue, meanings, cut, recovery, credits, finders, summary, notes)


def named(table: Readable) -> dict[str, str]:
    """Files go by name and checksum, since the catalogue is for the public and their paths not."""
    if isinstance(table, TableFile) or not Path(table).is_file():
        return {"name": Path(table).name}
    with Path(table).open("rb") as file:
        return {"name": Path(table).name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _config(given: Materials, choices: Choices) -> Config:
    config = Config.parse(given.scored.summary["config"]) if given.scored else Config()
    if given.model and given.model.config:
        config = config.model_copy(update={"ensemble": given.model.config.ensemble})
    if choices.threshold is not None:
        config = config.updated(ensemble={"threshold": choices.threshold})
    return config


def _rows(
    given: Materials,
    tests: pd.DataFrame | None,
    basis: Basis,
    config: Config,
    id_column: str | None,
) -> tuple[pd.DataFrame, Floats, list[str]]:
    """Probabilities, votes and grades by id; the ranking's tail, as ``banded``; and warnings."""
    crowd, grades, notes = None, None, []
    if tests is not None:
        crowd = known.crowd_by_object(tests)
        if unplaced := int((tests["object_id"].isna() & (tests["n_votes"] > 0)).sum()):
            notes.append(f"{unplaced:,} subjects with votes have no object id, and are left out.")
    if source := given.grades or (given.scored.experts_grades() if given.scored else None):
        table = read_grades(source, config.ensemble, id_column if given.grades else None)
        grades = known.grades_by_object(table, tests)
    if given.ranking:
        pinned = (each.index for each in (crowd, grades) if each is not None)
        ranking, rest = read_ranking(given.ranking, pinned)
    else:
        assert crowd is not None
        ranking, rest = known.ranked_by_campaign(crowd, None), NO_ROWS
    if grades is not None and not among(ids_like(grades.index, ranking.index), ranking.index).any():
        raise InputError(
            f"No id in {source}, such as {grades.index[0]}, is among the results, whose ids are "
            f"like {ranking.index[0]}. Name its id column with --id."
        )
    if crowd is not None and not given.ranking and basis.counts == LENS:
        ranking = known.ranked_by_campaign(crowd, grades)
    if grades is not None:
        lost = ~among(ids_like(grades.index, ranking.index), ranking.index)
        if n_lenses := int(grades["is_lens"][lost].sum()):
            notes.append(f"{n_lenses:,} lenses of {source} are not in the results, nor listed.")
    return known.joined(ranking, crowd, grades), rest, notes


def _thanks(
    exports: Sequence[Path],
    config: Config,
    scored: Scored,
    shown: pd.Series,
    progress: Callable[[str], None],
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Marks by candidate, credits and finders. ``shown`` gives each subject's candidate."""
    votes, marks, logins = read_marks(exports, config, shown.index, progress)
    if votes.empty and scored.subjects["n_votes"].reindex(shown.index).sum():
        raise InputError(
            f"{exports[0]} has no vote on a candidate. Give the export that was scored."
        )
    flags = scored.volunteers.set_index("volunteer_id")["flag"]
    votes = votes[~pd.Series(look_up(flags, votes["volunteer_id"]), votes.index).isin(["banned"])]
    votes = votes.assign(object_id=look_up(shown, votes["subject_id"]))
    credits = publishing.credit_list(scored.volunteers, logins)
    return (
        publishing.marks_by_object(marks, votes),
        credits,
        publishing.first_finders(votes, credits),
    )


def _recovery(
    scored: Scored, table: Readable, choices: Choices
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The selection function, and the sims' counts."""
    sims = voted_sims(scored.subjects, cut := choices.sim_cut)
    properties = read_sim_properties(table, sims["object_id"], choices.properties)
    sims, meanings = sims.loc[properties.index], meanings_in(next(open_tables(table)))
    recovery = publishing.selection_function(sims, properties)
    units = [meanings.get(tidy_name(name), Meaning()).unit for name in recovery["property"]]
    recovery.insert(1, "unit", units)
    return recovery, {
        "with_votes": len(sims),
        "recovered": int(sims["recovered"].sum()),
        "rule": "their votes favour a lens" if cut is None else f"score >= {cut:g}",
        "median_votes": float(sims["n_votes"].median()),
        "properties": list(properties),
    }


def _gaps(table: pd.DataFrame, survey: Survey) -> list[str]:
    notes = []
    if not survey.positions:
        notes.append("There are no positions, so twins were not sought. Add --catalogue.")
    elif unplaced := int(table[["ra", "dec"]].isna().any(axis=1).sum()):
        notes.append(f"{unplaced:,} candidates have no position in the input catalogue.")
    if "prob_low" not in table:
        notes.append("The ranking has no intervals. `ensemble apply --interval` adds them.")
    return notes
