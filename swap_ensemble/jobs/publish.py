"""From a finished campaign to the catalogue, the selection function and the credits."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from swap_ensemble import __version__, publishing
from swap_ensemble.arrays import Floats
from swap_ensemble.catalogue import Source, subjects_file
from swap_ensemble.config import Config
from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.ids import by_object, ids_like, look_up
from swap_ensemble.inputs import finished
from swap_ensemble.inputs.finished import Scored, objects_shown, open_one, read_ranking
from swap_ensemble.inputs.models import read_model
from swap_ensemble.inputs.truth import read_truth
from swap_ensemble.jobs.publish_crowd import write_credits, write_selection_function
from swap_ensemble.jobs.publish_survey import Survey
from swap_ensemble.output import PROGRAM, output_folder, read_summary, write_summary
from swap_ensemble.publishing.columns import COLUMNS
from swap_ensemble.publishing.cut import NO_ROWS, Cut, Share, quotable
from swap_ensemble.report.wording import counts_lenses
from swap_ensemble.tables import file_format, output_format, read_table, write_table
from swap_ensemble.tables.described import Meaning, write_described
from swap_ensemble.twins import RADIUS

DEFAULT_MIN_PROB = 0.5
_AS_A_RANKING = {"score": "prob", "score_low": "prob_low", "score_high": "prob_high"}
_METHOD = {"votes", "golds", "crowd", "retirement", "queue", "training", "ensemble"}
"""The parts of a config that are recorded. The others may name private addresses."""


@dataclass(frozen=True)
class Sources:
    """The files of ``publish``. ``results`` is a ranking, a campaign, or one of each."""

    results: Sequence[Path]
    catalogue: Path | None = None
    grades: Path | None = None
    exports: Sequence[Path] = ()
    sims: Path | None = None
    model: Path | None = None
    evaluation: Path | None = None

    def files(self) -> list[Path]:
        tables = [self.catalogue, self.grades, *self.exports, self.sims, self.model]
        curves = self.evaluation and self.evaluation / "curves.csv"
        return [Path(subjects_file(p) or p) for p in self.results] + [
            p for p in (*tables, curves) if p
        ]


@dataclass(frozen=True)
class Choices:
    """The other options of ``publish``."""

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


def publish(
    sources: Sources,
    out: Path,
    choices: Choices | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Write the folder ``out``, and return its summary."""
    choices = choices or Choices()
    name = f"catalogue.{choices.format.lower()}"
    output_format(name)
    earlier = _earlier_files(out, sources)
    with output_folder(out) as folder:
        progress("Reading the results")
        ranking, scored = _results(sources)
        model = read_model(sources.model) if sources.model else None
        config = Config.parse(scored.summary["config"]) if scored else Config()
        if model and model.config:
            config = config.model_copy(update={"ensemble": model.config.ensemble})
        if choices.threshold is not None:
            config = config.updated(ensemble={"threshold": choices.threshold})
        catalogue = open_one(sources.catalogue, choices.id_column) if sources.catalogue else None
        survey = Survey(catalogue, ranking, choices.keep)
        tests = scored.tests(ranking or catalogue) if scored else None
        rows, rest, notes = _rows(ranking, tests, sources.grades, config, choices.id_column)

        progress("Matching positions")
        objects = publishing.one_row_each(survey.placed(rows), choices.radius)
        counts = _counts(ranking, scored, model)
        cut, basis = _cut(objects, rest, sources, choices, model, counts)
        table = objects.assign(rank=np.arange(len(objects)) + 1)
        table["passes_cut"] = table["prob"] >= cut.threshold
        table = table[table["passes_cut"] | (table.get("is_lens", 0) == 1)]
        if rest[2].any() and (rows["prob"] >= cut.threshold).sum() >= finished.MOST_HELD:
            raise InputError(f"The cut passes the limit of {finished.MOST_HELD:,} rows. Raise it.")
        facts: dict[str, Any] = {
            "prob_is_of": counts,
            "objects": len(objects) + int(rest[2].sum()),
            "twins_merged": len(rows) - len(objects),
            "candidates": len(table),
            "cut": {"basis": basis} | {k: _plain(v) for k, v in vars(cut).items()},
        }
        if scored and tests is not None and sources.exports:
            credits = (sources.exports, config, scored, objects_shown(tests), table.index, folder)
            marks, facts["volunteers_credited"] = write_credits(*credits, choices.names, progress)
            table = table.assign(**{name: look_up(marks[name], table.index) for name in marks})
        if scored and sources.sims:
            wanted = (choices.properties, choices.sim_cut)
            facts["sims"] = write_selection_function(scored, sources.sims, *wanted, folder)

        progress("Writing the catalogue")
        notes += _gaps(table, survey)
        words = {"counts": counts, "threshold": cut.threshold, "radius": choices.radius}
        record = _provenance(sources, choices, config) | facts
        _write(table, survey, words, record, folder / name)
        summary: dict[str, Any] = facts | {
            "catalogue": name,
            "settings": asdict(choices),
            "warnings": notes,
        }
        write_summary(folder, inputs=sources.files(), provenance=record, **summary)
    for stale in earlier - {out / file for file in read_summary(out)["files"]}:
        stale.unlink()
    return summary


def _earlier_files(out: Path, sources: Sources) -> set[Path]:
    """What ``publish`` last wrote in ``out``. None may stay: it has another cut, or names."""
    summary = read_summary(out)
    if summary and "catalogue" not in summary:
        raise InputError(f"{out} holds the results of another command. Write to another folder.")
    listed = {out / name for name in summary.get("files", ())}
    earlier = {file for file in out.rglob("*") if file in listed} if listed else set()
    if {file.resolve() for file in earlier} & {file.resolve() for file in sources.files()}:
        raise InputError(f"An input is among the files in {out}. Write to another folder.")
    return earlier


def _results(sources: Sources) -> tuple[Source | None, Scored | None]:
    campaigns = [p for p in sources.results if subjects_file(p) or _is_state(p)]
    rankings = [path for path in sources.results if path not in campaigns]
    if len(campaigns) > 1 or len(rankings) > 1:
        raise InputError(
            "Give one ranking, one `score` folder or state file, or one of each. The survey's own "
            "table goes after --catalogue."
        )
    if not campaigns and (sources.exports or sources.sims):
        raise InputError("--export and --sims need the `score` folder or the state file. Add it.")
    if not rankings and (sources.model or sources.evaluation):
        raise InputError("--model and --evaluation describe a ranking. Add it, or drop them.")
    ranking = open_one(rankings[0]) if rankings else None
    if not campaigns:
        return ranking, None
    if file := subjects_file(campaigns[0]):
        return ranking, Scored.read(Path(file).parent)
    from swap_ensemble.jobs.score import score

    with TemporaryDirectory() as scratch:
        score(campaigns[0], folder := Path(scratch, "scores"))
        return ranking, Scored.read(folder)


def _is_state(path: Path) -> bool:
    return not path.is_dir() and file_format(path) == "sqlite"


def _rows(
    ranking: Source | None,
    tests: pd.DataFrame | None,
    grades: Path | None,
    config: Config,
    id_column: str | None,
) -> tuple[pd.DataFrame, Floats, list[str]]:
    """Probabilities, votes and grades by id; the ranking's tail, as ``banded``; and warnings."""
    known, notes = [], []
    if tests is not None:
        if unplaced := int((tests["object_id"].isna() & (tests["n_votes"] > 0)).sum()):
            notes.append(f"{unplaced:,} subjects with votes have no object id, and are left out.")
        crowd = tests.dropna(subset="object_id").sort_values("n_votes", ascending=False)
        crowd = crowd.drop_duplicates("object_id").rename(columns=_AS_A_RANKING)
        crowd["zooniverse_id"] = crowd.index.to_series().convert_dtypes()
        crowd = crowd.set_axis(pd.Index(crowd["object_id"].to_numpy()))
        known.append(crowd[["n_votes", "n_yes", "zooniverse_id"]])
    if grades:
        known.append(graded := _grades(grades, config, id_column, tests))
    if ranking:
        rows, rest = read_ranking(ranking, (each.index for each in known))
    else:
        rows, rest = crowd.filter([*_AS_A_RANKING.values(), "log_odds"]), NO_ROWS
    rows = rows.assign(**{n: look_up(each[n], rows.index) for each in known for n in each})
    if tests is not None:
        rows[["n_votes", "n_yes"]] = rows[["n_votes", "n_yes"]].fillna(0).astype(np.int64)
    if grades:
        lost = ~ids_like(graded.index, rows.index).isin(rows.index)
        if lost.all():
            raise InputError(
                f"No id in {grades}, such as {graded.index[0]}, is among the results, whose ids "
                f"are like {rows.index[0]}. Name its id column with --id."
            )
        if n_lenses := int(graded["is_lens"][lost].sum()):
            notes.append(f"{n_lenses:,} lenses of {grades} are not in the results, nor listed.")
    return rows, rest, notes


def _grades(
    path: Path, config: Config, id_column: str | None, tests: pd.DataFrame | None
) -> pd.DataFrame:
    """``grade`` and ``is_lens`` by object. One that was graded twice takes the better grade."""
    table = read_truth(path, config.ensemble, id_column).rename(columns={"truth": "is_lens"})
    if "object_id" in table and table["object_id"].notna().any():
        table = by_object(table, table["object_id"])
    elif tests is not None:
        table = by_object(table, objects_shown(tests))
    table = table.filter(["grade", "is_lens"])
    table = table.sort_values([*table], ascending=[name == "grade" for name in table])
    return table[~table.index.duplicated()]


def _counts(ranking: Source | None, scored: Scored | None, model: Ensemble | None) -> str:
    """What ``prob`` is the probability of."""
    if ranking and not (model and model.method == "stack"):
        return "a lens, by the model that made the ranking"
    if ranking or (scored and counts_lenses(scored.summary)):
        return "a lens"
    return "a lens or a look-alike"


def _cut(
    objects: pd.DataFrame,
    rest: Floats,
    sources: Sources,
    choices: Choices,
    model: Ensemble | None,
    counts: str,
) -> tuple[Cut, str]:
    """The cut, and what its purity and completeness rest on or why it has none."""
    asked = {"purity": choices.purity, "completeness": choices.completeness}
    wanted = {name: value for name, value in asked.items() if value is not None}
    min_prob = DEFAULT_MIN_PROB if choices.min_prob is None and not wanted else choices.min_prob
    if len(wanted) + (min_prob is not None) > 1:
        raise InputError("Give only one of --purity, --completeness and --min-prob.")
    if sources.evaluation:
        if not wanted:
            raise InputError("--evaluation gives the cut for --purity or --completeness. Add one.")
        return _measured(objects, sources.evaluation, wanted), "the evaluation's held-out curve"
    if counts == "a lens":
        if not model and choices.completeness is not None:
            raise InputError(
                "A campaign's scores cannot count the lenses that its volunteers would all miss. "
                "For --completeness, publish a ranking from `ensemble fit` and `apply`."
            )
        errors = model.count_errors_ if model else None
        cut = publishing.choose_cut(objects, **asked, min_prob=min_prob, errors=errors, rest=rest)
        cut = cut if model else replace(cut, completeness=None)
        return cut, "the grades and probabilities" if sources.grades else "the probabilities"
    if counts == "a lens or a look-alike":
        why = "these scores count look-alikes too. Run `score` with --grades"
    elif model:
        why = "this kind of model's probabilities do not add up to the lenses. Add --evaluation"
    else:
        why = "a ranking does not say how it was calibrated. Add its --model, or --evaluation"
    if min_prob is None:
        raise InputError(f"No purity or completeness can be stated: {why}, or use --min-prob.")
    return Cut(min_prob, int((objects["prob"] >= min_prob).sum())), why


def _measured(objects: pd.DataFrame, evaluation: Path, wanted: dict[str, Any]) -> Cut:
    from swap_ensemble.evaluation.performance import cut_for

    row = cut_for(read_table(evaluation / "curves.csv", require=["threshold"]), **wanted)
    purity = Share(*map(float, row[["purity", "purity_low", "purity_high"]]))
    threshold = quotable(float(row["threshold"]), objects["prob"].to_numpy())
    size = int((objects["prob"] >= threshold).sum())
    return Cut(threshold, size, purity, Share(float(row["completeness"])), level=0.68)


def _plain(value: Any) -> Any:
    if isinstance(value, Share):
        return {name: None if np.isnan(each) else each for name, each in value._asdict().items()}
    return value


def _gaps(table: pd.DataFrame, survey: Survey) -> list[str]:
    notes = []
    if not survey.positions:
        notes.append("There are no positions, so twins were not sought. Add --catalogue.")
    elif unplaced := int(table[["ra", "dec"]].isna().any(axis=1).sum()):
        notes.append(f"{unplaced:,} candidates have no position in the input catalogue.")
    if "prob_low" not in table:
        notes.append("The ranking has no intervals. `ensemble apply --interval` adds them.")
    return notes


def _provenance(sources: Sources, choices: Choices, config: Config) -> dict[str, Any]:
    """Files go by name and checksum, since the catalogue is for the public and their paths not."""
    inputs = []
    for path in sources.files():
        inputs.append({"name": path.name})
        if path.is_file():
            with path.open("rb") as file:
                inputs[-1]["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
    return {
        "program": PROGRAM,
        "version": __version__,
        "inputs": inputs,
        "settings": asdict(choices),
        "config": config.model_dump(mode="json", include=_METHOD),
    }


def _write(
    table: pd.DataFrame, survey: Survey, words: dict[str, Any], record: dict[str, Any], path: Path
) -> None:
    """The catalogue, and beside it columns.csv, which says in any format what its columns are."""
    given, meanings = survey.columns(table.index)
    own = table.assign(object_id=table.index).filter(list(COLUMNS))
    own = own.astype(dict.fromkeys({"is_lens", "n_markers"} & {*own}, "Int64"))
    n_positions = len(survey.positions)
    parts = (own.iloc[:, :1], given.iloc[:, :n_positions], own.iloc[:, 1:])
    whole = pd.concat([*parts, given.iloc[:, n_positions:]], axis=1)
    for name, (description, *others) in COLUMNS.items():
        meanings[name] = Meaning(description.format(**words), *others)
    write_described(whole, path, meanings, record)
    described = pd.DataFrame([{"column": name, **meanings[name]._asdict()} for name in whole])
    write_table(described, path.with_name("columns.csv"))
