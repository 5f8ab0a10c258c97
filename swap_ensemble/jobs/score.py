"""From files of votes to tables of subjects and volunteers."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from swap_ensemble.campaign import Campaign, Results
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import look_up
from swap_ensemble.inputs.exports.order import holes_since
from swap_ensemble.inputs.knowledge import Knowledge, read_knowledge
from swap_ensemble.inputs.pooling import NOT_UPLOADED, Pooling
from swap_ensemble.inputs.subjects import keys_beside
from swap_ensemble.inputs.votes import Reading, read_votes
from swap_ensemble.jobs.experts import (
    Grading,
    check_workflows,
    leave_out_twins,
    read_stage,
    stage_tables,
)
from swap_ensemble.output import output_folder, read_summary, write_summary
from swap_ensemble.tables import Readable, TableFile, file_format, read_table, write_table

if TYPE_CHECKING:
    from swap_ensemble.campaign.experts import ExpertStage

File = Readable
Files = File | Sequence[File]


@dataclass(frozen=True, repr=False)
class Search:
    """What ``score`` found, and the campaign and experts' stage that it was found with."""

    tables: dict[str, pd.DataFrame]
    """By the names of the command's files."""
    summary: dict[str, Any]
    campaign: Campaign
    stage: "ExpertStage | None"
    reading: Reading
    """Without its votes."""

    @property
    def subjects(self) -> pd.DataFrame:
        return self.tables["subjects"]

    @property
    def volunteers(self) -> pd.DataFrame:
        return self.tables["volunteers"]

    def __repr__(self) -> str:
        return f"Search({self.summary['votes']:,} votes; tables: {', '.join(self.tables)})"


def load_campaign(
    files: Files,
    config: Config | None = None,
    *,
    golds: File | None = None,
    hard_sims: File | None = None,
    subjects: File | None = None,
    keys: Files = (),
    priors: File | None = None,
    scores: Files = (),
    features: File | None = None,
    grades: File | None = None,
    budget: int | None = None,
    banned: Sequence[str] = (),
    skills: File | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[Campaign, Reading]:
    """A campaign that has observed the votes in ``files``, and what was read from them.

    In the campaign, the subjects that show one object go by the lowest of their ids. A state file
    with nothing else gives the service's own campaign.
    """
    paths, keys = _paths(files), _paths(keys)
    tables = {"priors": _path(priors), "features": _path(features), "grades": _path(grades)}
    knowledge = read_knowledge(config, scores=_paths(scores), **tables)
    sources: dict[str, Any] = {"subjects": _path(subjects), "golds": _path(golds)}
    sources["hard_sims"] = _path(hard_sims)
    if _is_state(paths):
        from swap_ensemble.live.recorded import read_lived, read_state

        if keys:
            raise InputError("A state file holds its own keys. Add one with `add --key`.")
        changes = (paths[1:], config, scores, budget, banned, skills)
        if not any((*changes, *tables.values(), *sources.values())):
            progress("Replaying the state file")
            if lived := read_lived(paths[0]):
                return lived
        reading, inputs = read_state(paths, config, **sources)
    else:
        keys += keys_beside([tables["priors"], *_paths(scores)])
        reading = read_votes(paths, config or Config(), keys=keys, progress=progress, **sources)
        inputs = {"config": config, "golds": reading.golds, "hard": reading.hard, "banned": ()}
    if budget is not None:
        inputs["budget"] = budget
    if skills:
        inputs["skills"] = read_table(skills)
    inputs["banned"] = [*inputs["banned"], *(_volunteer(str(name), reading) for name in banned)]
    pa.default_memory_pool().release_unused()
    progress(f"Scoring {len(reading.votes):,} votes")
    return _observed(reading, inputs, knowledge), reading


def _observed(reading: Reading, inputs: dict[str, Any], knowledge: Knowledge) -> Campaign:
    """Each table of ``knowledge`` takes the place of that in ``inputs``, which is by subject."""
    pooling = Pooling(reading)
    reading.ledger.notes += pooling.notes()
    for name, table in pooling.knowledge(knowledge)._asdict().items():
        if table is not None:
            inputs[name] = table
        elif inputs.get(name) is not None:
            inputs[name] = pooling.once(inputs[name])
    grades = inputs.pop("grades", None)
    campaign = Campaign(**inputs)
    campaign.observe(pooling.votes())
    if grades is not None:
        campaign.add_grades(grades)
    return campaign


def score(
    files: Files, out: Path | str, config: Config | None = None, **options: Any
) -> dict[str, Any]:
    """Write the tables to ``out`` and return its summary. ``options`` go to ``search``."""
    return search(files, config, out=out, **options).summary


def search(
    files: Files,
    config: Config | None = None,
    *,
    out: Path | str | None = None,
    report: bool = False,
    names: bool = False,
    image: str | None = None,
    experts: Grading | None = None,
    refiners: Grading | None = None,
    progress: Callable[[str], None] = lambda step: None,
    **sources: Any,
) -> Search:
    """Score ``files``, and write the folder ``out`` if any. ``sources`` go to ``load_campaign``."""
    named = (each and each.workflow and not each.files for each in (experts, refiners))
    if any(named) and _is_state(_paths(files)):
        raise InputError("A state file knows the workflows in which people grade. Drop that flag.")
    check_workflows(config or Config(), experts, refiners)
    with output_folder(out, "volunteers.csv") if out else nullcontext() as folder:
        campaign, reading = load_campaign(files, config, progress=progress, **sources)
        reading.ledger.notes += _holes(read_summary(Path(out)), reading) if out else []
        second_stage: dict[str, Any] = {}
        tables = {}
        stage = _stored_stage(_paths(files), campaign, reading, experts, refiners)
        if stage or experts or refiners:
            progress("Weighing the experts")
            keys = [*_paths(sources.get("keys")), *keys_beside(_paths(sources.get("scores")))]
            stage = stage or read_stage(campaign, reading, experts, refiners, _paths(files), keys)
            second_stage["twins_sought"] = leave_out_twins(
                stage, reading, _paths(sources.get("scores")), campaign.config.ensemble.radius
            )
            refines = bool(refiners or stage.refinement_spent or stage.refinement_budget)
            second_stage["funnel"] = stage.funnel()
            tables = stage_tables(stage, reading, refines=refines)
        del reading.votes  # The campaign has its own, and the refit needs the memory.
        pa.default_memory_pool().release_unused()
        results = _described(campaign.results(), reading, names=names)
        if not results.summary["votes"]:
            raise InputError("Every vote is from a banned volunteer. Lift a ban.")
        skipped = reading.ledger.skipped()
        summary = _summary(results, reading, skipped) | second_stage
        tables = {
            "subjects": _best_first(results.subjects.astype({"gold": "Int8"}), "log_odds"),
            "volunteers": _best_first(results.volunteers, "contribution"),
            "skipped": skipped,
        } | tables
        tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
        found = Search(tables, summary, campaign, stage, reading)
        if not folder:
            return found
        progress("Writing the tables")
        for name, table in tables.items():
            write_table(table, folder / f"{name}.csv")
        if report:
            progress("Drawing the report")
            _write_report(found, results, folder, names, image, [*map(Path, _paths(files))])
        given = [each for name, each in sources.items() if name not in ("budget", "banned")]
        given += [graders.files for graders in (experts, refiners) if graders]
        inputs = [Path(path) for each in (files, *given) for path in _paths(each)]
        if sources.get("scores") or sources.get("features") or _is_state(_paths(files)):
            summary["model"] = _write_ranker(campaign, folder / "model.json", inputs)
        write_summary(folder, config=campaign.config, inputs=inputs, **summary)
    return found


def _stored_stage(
    paths: list[Path],
    campaign: Campaign,
    reading: Reading,
    experts: Grading | None,
    refiners: Grading | None,
) -> "ExpertStage | None":
    """The stages that a state file holds, with every grade handed over, and any budgets given."""
    if not _is_state(paths):
        return None
    from swap_ensemble.live.recorded import stored_stage

    if (stage := stored_stage(paths[0], campaign, reading)) is None:
        return None
    experts, refiners = experts or Grading(), refiners or Grading()
    if experts.files or refiners.files:
        if stage.spent or stage.refinement_spent:
            raise InputError(f"{paths[0]} holds graders' votes. Score it without further ones.")
        return None
    stage.set_refinement_budget(refiners.budget or stage.refinement_budget)
    stage.set_budget(experts.budget or stage.budget)
    stage.review()
    return stage


def _write_report(
    found: Search,
    results: Results,
    folder: Path,
    names: bool,
    pattern: str | None,
    files: list[Path],
) -> None:
    from swap_ensemble.report.crowd import write_crowd_report
    from swap_ensemble.report.thumbnails import ID_FIELD, thumbnail

    def image_of(name: object, location: object) -> str | None:
        location = pattern.replace(ID_FIELD, str(name)) if pattern else location
        return thumbnail(location, [*(file.parent for file in files), Path()])

    path, grades = folder / "report.html", found.tables.get("grades")
    write_crowd_report(
        found.campaign, results, path, show_names=names, grades=grades, image_of=image_of
    )


def _write_ranker(campaign: Campaign, path: Path, inputs: list[Path]) -> bool:
    """Whether there was a ranker to write: a state file may hold no scores or features."""
    from swap_ensemble.inputs.models import write_model

    if not campaign.has_ranker:
        return False
    write_model(campaign.ranker(), path, inputs=inputs)
    return True


def _is_state(paths: list[Any]) -> bool:
    return any(isinstance(p, Path) and not p.is_dir() and file_format(p) == "sqlite" for p in paths)


def _path(file: File | None) -> Any:
    """A Path, unless it is None or a table in memory."""
    return Path(file) if isinstance(file, str) and file else file or None


def _paths(files: Files | None) -> list[Any]:
    return [*map(_path, [files] if isinstance(files, Path | str | TableFile) else files or ())]


def _volunteer(name: str, reading: Reading) -> Any:
    """The id of the volunteer who has this id or login."""
    if name in set(map(str, reading.votes["volunteer_id"].unique())):
        return name
    if reading.logins is not None and (ids := reading.logins.index[reading.logins == name]).size:
        return ids.tolist()[0]
    raise InputError(f"No vote is from {name!r}. Ban a volunteer_id of volunteers.csv, or a login.")


def _described(results: Results, reading: Reading, *, names: bool) -> Results:
    """The results with what the files say of each subject and, if asked, each volunteer."""
    subjects, volunteers = results.subjects, results.volunteers
    if NOT_UPLOADED in reading.facts:
        is_subject = pd.notna(
            look_up(reading.subjects["hard"].astype(float), subjects["subject_id"])
        )
        subjects = subjects[is_subject | (subjects["n_votes"] > 0)].infer_objects()
    details = {name: reading.subjects[name] for name in ("object_id", "image")}
    for name, values in (details | {"other_subject_ids": Pooling(reading).others()}).items():
        if values.notna().any():
            subjects = subjects.assign(**{name: look_up(values, subjects["subject_id"])})
    if names and reading.logins is not None:
        volunteers = volunteers.assign(
            user_name=look_up(reading.logins, volunteers["volunteer_id"])
        )
    return results._replace(subjects=_one_id_type(subjects), volunteers=_one_id_type(volunteers))


def _one_id_type(table: pd.DataFrame) -> pd.DataFrame:
    """Golds and priors may bring integer ids to a table of text ones."""
    name = table.columns[0]
    return table.astype({name: str}) if table[name].dtype == object else table


def _best_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    ids = pd.factorize(table.iloc[:, 0], sort=True)[0]
    return table.take(np.lexsort((ids, -table[column].to_numpy())))


def _summary(results: Results, reading: Reading, skipped: pd.DataFrame) -> dict[str, Any]:
    ledger, facts = reading.ledger, results.summary
    left_out = ledger.left_out + Counter(
        {"repeat view": facts["repeat_views"], "banned volunteer": facts["votes_banned"]}
    )
    notes = list(ledger.notes)
    if len(reading.golds) and not facts["votes_on_golds"]:
        notes.append(f"None of the {len(reading.golds):,} golds has a vote. Check their ids.")
    voted = results.subjects[results.subjects["n_votes"] > 0]
    on_golds = {kind: voted[voted["gold"] == gold] for kind, gold in (("sims", 1), ("duds", 0))}
    return {
        "rows_read": ledger.n_rows,
        "rows_used": facts["votes"],
        "rows_skipped": len(skipped),
        "skipped": skipped["reason"].value_counts()[:100].to_dict(),
        "left_out": dict(left_out),
        **ledger.counts,
        **reading.facts,
        "sims": int(reading.golds.sum()),
        "duds": int((reading.golds == 0).sum()),
        "hard_sims": len(reading.hard),
        **{f"votes_on_{kind}": int(rows["n_votes"].sum()) for kind, rows in on_golds.items()},
        **{f"yes_on_{kind}": int(rows["n_yes"].sum()) for kind, rows in on_golds.items()},
        "objects_pooled": int(voted.get("other_subject_ids", pd.Series()).notna().sum()),
        **facts,
        "warnings": notes,
    }


def _holes(earlier: dict[str, Any], reading: Reading) -> list[str]:
    """Compare with the last run into the same folder, if it read the same task."""
    same = all(earlier.get(name) == reading.facts.get(name) for name in ("workflow", "task"))
    if not same or "classification_ids" not in earlier or "classification_id" not in reading.votes:
        return []
    return holes_since(earlier["classification_ids"], reading.votes["classification_id"].to_numpy())
