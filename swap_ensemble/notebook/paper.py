"""The end of a search: ``publish``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.finished import Scored, open_one
from swap_ensemble.jobs.paper import Choices, Materials, Paper, compose, named
from swap_ensemble.jobs.paper_files import write_paper
from swap_ensemble.jobs.publish import Sources, is_campaign, read_campaign, read_curves
from swap_ensemble.notebook.given import (
    Table,
    a_model,
    is_search,
    labels,
    readable,
    readables,
    scored,
    warn,
    with_lists,
)

if TYPE_CHECKING:
    from swap_ensemble.evaluation import Evaluation


def publish(
    *results: Table,
    catalogue: Table = None,
    grades: Table = None,
    model: Ensemble | Path | str | None = None,
    evaluation: "Evaluation | Path | str | None" = None,
    export: Table = None,
    sims: Table = None,
    out: Path | str | None = None,
    **choices: Any,
) -> Paper:
    """The catalogue, selection function and credits, from what ``apply`` and ``score`` returned.

    Give either or both. A ``Campaign`` or an ``ExpertStage`` will do for the second. ``catalogue``
    is the survey's table, whose units and descriptions are kept if it is astropy's. ``choices``
    are the command's other options, such as ``purity``, ``completeness``, ``min_prob``, ``names``
    and ``format``. ``out`` also writes its folder.
    """
    named_results = [each if is_search(each) else readable(each, "ranking") for each in results]
    searches = [each for each in named_results if _is_campaign(each)]
    rankings = [each for each in named_results if not _is_campaign(each)]
    if not results or len(searches) > 1 or len(rankings) > 1:
        raise InputError(
            "Give what `apply` returned, what `score` returned, or one of each. The survey's own "
            "table is catalogue=."
        )
    chosen, exports = Choices(**with_lists(choices)), readables(export, "export")
    survey, graded = readable(catalogue, "catalogue"), labels(grades, "grades")
    properties = readable(sims, "sims")
    folders = Sources([each for each in searches if isinstance(each, Path)]).files()
    inputs = [*rankings, *folders, survey, graded, *exports, properties]
    given = Materials(
        ranking=open_one(rankings[0]) if rankings else None,
        scored=_scored(searches[0]) if searches else None,
        survey=open_one(survey, chosen.id_column) if survey else None,
        grades=graded,
        model=a_model(model),
        curves=_curves(evaluation) if evaluation else None,
        exports=exports,
        sims=properties,
        inputs=[named(each) for each in inputs if each],
    )
    paper = compose(given, chosen)
    if out is not None:
        write_paper(paper, Path(out), [each for each in inputs if isinstance(each, Path)])
    warn(paper.warnings)
    return paper


def _is_campaign(given: Any) -> bool:
    return is_campaign(given) if isinstance(given, Path) else is_search(given)


def _scored(campaign: Any) -> Scored:
    return read_campaign(campaign) if isinstance(campaign, Path) else scored(campaign)


def _curves(evaluation: "Evaluation | Path | str") -> pd.DataFrame:
    if isinstance(evaluation, str | Path):
        return read_curves(Path(evaluation).expanduser())
    return evaluation.tables["curves"]
