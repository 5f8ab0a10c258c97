"""From files of votes, or a state file, to a campaign that has observed them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.knowledge import Knowledge, read_knowledge
from swap_ensemble.inputs.pooling import Pooling
from swap_ensemble.inputs.skills import read_skills
from swap_ensemble.inputs.subjects import keys_beside
from swap_ensemble.inputs.votes import Reading, read_votes
from swap_ensemble.jobs.experts import Grading
from swap_ensemble.tables import Readable, TableFile, file_format

if TYPE_CHECKING:
    from swap_ensemble.campaign.experts import ExpertStage

File = Readable
Files = File | Sequence[File]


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
    paths, keys = as_paths(files), as_paths(keys)
    tables = {"priors": _path(priors), "features": _path(features), "grades": _path(grades)}
    knowledge = read_knowledge(config, scores=as_paths(scores), **tables)
    sources: dict[str, Any] = {"subjects": _path(subjects), "golds": _path(golds)}
    sources["hard_sims"] = _path(hard_sims)
    if is_state(paths):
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
        keys += keys_beside([tables["priors"], *as_paths(scores)])
        reading = read_votes(paths, config or Config(), keys=keys, progress=progress, **sources)
        inputs = {"config": config, "golds": reading.golds, "hard": reading.hard, "banned": ()}
    if budget is not None:
        inputs["budget"] = budget
    if skills:
        inputs["skills"] = read_skills(skills)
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


def state_stage(
    paths: list[Path],
    campaign: Campaign,
    reading: Reading,
    experts: Grading | None,
    refiners: Grading | None,
) -> "ExpertStage | None":
    """The stages that a state file holds, with every grade handed over, and any budgets given."""
    if not is_state(paths):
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


def is_state(paths: list[Any]) -> bool:
    return any(isinstance(p, Path) and not p.is_dir() and file_format(p) == "sqlite" for p in paths)


def _path(file: File | None) -> Any:
    """A Path, unless it is None or a table in memory."""
    return Path(file) if isinstance(file, str) and file else file or None


def as_paths(files: Files | None) -> list[Any]:
    return [*map(_path, [files] if isinstance(files, Path | str | TableFile) else files or ())]


def _volunteer(name: str, reading: Reading) -> Any:
    """The id of the volunteer who has this id or login."""
    if name in set(map(str, reading.votes["volunteer_id"].unique())):
        return name
    if reading.logins is not None and (ids := reading.logins.index[reading.logins == name]).size:
        return ids.tolist()[0]
    raise InputError(f"No vote is from {name!r}. Ban a volunteer_id of volunteers.csv, or a login.")
