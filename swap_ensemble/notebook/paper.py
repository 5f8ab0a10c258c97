"""The end of a search: ``publish``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from swap_ensemble.ensemble import Ensemble
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.finished import open_one
from swap_ensemble.jobs.paper import Choices, Materials, Paper, compose, named
from swap_ensemble.jobs.paper_files import write_paper
from swap_ensemble.notebook.given import Table, is_search, labels, readable, readables, scored, warn

if TYPE_CHECKING:
    from swap_ensemble.evaluation import Evaluation


def publish(
    *results: Table,
    catalogue: Table = None,
    grades: Table = None,
    model: Ensemble | None = None,
    evaluation: "Evaluation | None" = None,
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
    searches = [each for each in results if is_search(each)]
    rankings = [readable(each, "ranking") for each in results if not is_search(each)]
    if not results or len(searches) > 1 or len(rankings) > 1:
        raise InputError(
            "Give what `apply` returned, what `score` returned, or one of each. The survey's own "
            "table is catalogue=."
        )
    chosen, exports = Choices(**choices), readables(export, "export")
    survey, graded = readable(catalogue, "catalogue"), labels(grades, "grades")
    properties = readable(sims, "sims")
    inputs = [*rankings, survey, graded, *exports, properties]
    given = Materials(
        ranking=open_one(rankings[0]) if rankings else None,
        scored=scored(searches[0]) if searches else None,
        survey=open_one(survey, chosen.id_column) if survey else None,
        grades=graded,
        model=model,
        curves=evaluation.tables["curves"] if evaluation else None,
        exports=exports,
        sims=properties,
        inputs=[named(each) for each in inputs if each],
    )
    paper = compose(given, chosen)
    if out is not None:
        write_paper(paper, Path(out), [each for each in inputs if isinstance(each, Path)])
    warn(paper.warnings)
    return paper
