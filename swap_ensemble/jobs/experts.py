"""The later stages of ``score``: from graders' votes to a catalogue, and what to grade next."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
import pyarrow as pa

from swap_ensemble.campaign import Campaign
from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.ids import ids_like, look_up
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.inputs.pooling import Pooling
from swap_ensemble.inputs.votes import Reading
from swap_ensemble.tables import Readable
from swap_ensemble.tables.cells import integers_or_text, to_series
from swap_ensemble.twins import position_columns

if TYPE_CHECKING:
    from swap_ensemble.campaign.experts import ExpertStage

REFINERS_LISTED = 100


class Grading(NamedTuple):
    """Where the experts' or the refiners' votes are, and how many they can give in all."""

    files: Sequence[Readable] = ()
    workflow: int | None = None
    """Without ``files``, it is in the volunteers' exports."""
    budget: int | None = None

    @property
    def have_voted(self) -> bool:
        return bool(self.files) or self.workflow is not None


def check_workflows(config: Config, experts: Grading | None, refiners: Grading | None) -> None:
    """Refuse to count the same votes in two stages."""
    volunteers = config.votes.workflow_ids
    for who, graders in (("experts", experts), ("refiners", refiners)):
        if graders and graders.workflow is not None and not graders.files and not volunteers:
            raise InputError("Name the volunteers' workflow too, with --workflow.")
        if graders and graders.workflow in volunteers:
            raise InputError(f"Workflow {graders.workflow} is the {who}'. Take it from --workflow.")
    if experts and refiners and experts.have_voted and experts.workflow == refiners.workflow:
        own, other = ({Path(path).resolve() for path in each.files} for each in (experts, refiners))
        if experts.workflow is not None or own & other:
            raise InputError("The experts and the refiners have the same votes. Give each its own.")


def read_stage(
    campaign: Campaign,
    reading: Reading,
    experts: Grading | None,
    refiners: Grading | None,
    exports: Sequence[Readable],
    keys: Sequence[Readable],
) -> "ExpertStage":
    """The stage after every refinement vote, and then every look."""
    from swap_ensemble.campaign.experts import ExpertStage
    from swap_ensemble.inputs.looks import read_looks

    experts, refiners = experts or Grading(), refiners or Grading()
    stage = ExpertStage(campaign, experts.budget, refinement_budget=refiners.budget)

    def votes_of(graders: Grading, who: str) -> pd.DataFrame:
        paths = graders.files or exports
        votes = read_looks(paths, campaign.config, graders.workflow, keys, reading, who)
        if len(votes) and not stage.knows(pd.Index(votes["subject_id"])).any():
            raise InputError(
                f"No subject that the {who} graded, such as {votes['subject_id'].iloc[0]}, is "
                "listed or has a vote. Give their list as --key, or use the same ids as the votes."
            )
        return votes

    if refiners.have_voted:
        stage.observe_refinement(votes_of(refiners, "refiners"))
    if experts.have_voted:
        stage.observe(votes_of(experts, "experts"))
        stage.review()
    return stage


def leave_out_twins(
    stage: "ExpertStage", reading: Reading, scores: Sequence[Readable], radius: float
) -> bool:
    """Have the stage list and count each object once. False if ``scores`` have no positions."""
    from swap_ensemble.catalogue.sources import open_sources
    from swap_ensemble.inputs.finished import read_rows
    from swap_ensemble.inputs.positions import degrees_per_unit, in_degrees

    for source in open_sources(scores, []) if scores else ():
        if names := position_columns(source.headers):
            per_unit = degrees_per_unit(source.files[0], names)
            places = Knowledge(scores=in_degrees(read_rows(source, None, names), per_unit))
            by_subject = Pooling(replace(reading, facts={})).knowledge(places).scores
            stage.leave_out_twins(by_subject, radius)
            return True
    return False


def stage_tables(
    stage: "ExpertStage", reading: Reading, *, refines: bool
) -> dict[str, pd.DataFrame]:
    """The next lists and, after any look, the grades and graders, by their files' names."""
    from swap_ensemble.campaign.refinement import most_skilled

    tables = {"next-looks": _with_objects(stage.queue(), reading)}
    if stage.spent:
        catalogue = stage.catalogue()
        graded = catalogue.subjects.sort_values("weighted_grade", ascending=False, kind="stable")
        tables |= {"grades": _with_objects(graded, reading), "graders": catalogue.graders}
    if refines:
        tables["next-refinement"] = _with_objects(stage.refinement_queue(), reading)
        people = stage.campaign.volunteers().set_index("volunteer_id", drop=False)
        if reading.logins is not None:  # Only those who log in can be invited.
            people = people[pd.notna(look_up(reading.logins, people.index))]
        tables["refiners"] = people.loc[most_skilled(people, REFINERS_LISTED)]
    return tables


def _with_objects(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """An id that is no subject's is that of an object which the volunteers never saw."""
    objects, ids = reading.subjects["object_id"], pd.Index(table["subject_id"])
    table = table.assign(subject_id=_one_type(table["subject_id"]))
    if objects.notna().any():
        is_subject = ids_like(ids, objects.index).isin(objects.index)
        known = pd.Series(look_up(objects.astype("string"), ids), table.index)
        table.insert(1, "object_id", _one_type(known.where(is_subject, ids.astype(str).to_numpy())))
    return table


def _one_type(ids: pd.Series) -> pd.Series:
    """Integers if all are, so that they join with the user's own tables, and else text."""
    texts = pa.array(ids.astype("string").to_numpy(object, na_value=None), pa.string())
    return to_series(integers_or_text(texts), exact=True).set_axis(ids.index)
