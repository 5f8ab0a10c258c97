"""The page of ``ensemble evaluate``: which figures it has, and which lines each one shows."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from swap_ensemble.errors import InputError
from swap_ensemble.evaluation import Evaluation, cut_for
from swap_ensemble.evaluation.heldout import (
    ALL,
    BEST_SUBSET,
    BY_TRUTH,
    ENSEMBLE,
    EQUATION_1,
    MEAN,
    NETWORKS,
    Fusion,
)
from swap_ensemble.evaluation.performance import ALONE, RANDOM
from swap_ensemble.evaluation.survey import AMONG_GRADED
from swap_ensemble.report import agreement_figures, performance_figures
from swap_ensemble.report.page import write_report
from swap_ensemble.report.performance_figures import Looks, curves_figure
from swap_ensemble.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PURPLE,
    VERMILION,
    Drawing,
    Look,
    draw,
    label,
    line_styles,
)
from swap_ensemble.report.wording import percent

SHOWN = 12  # Subjects of each list; the tables have them all.
MOST_LINES = 12
WINE = "#882255"
METHODS: dict[str, Look] = {
    ENSEMBLE: {"color": INK, "linewidth": 2.2, "label": ENSEMBLE},
    EQUATION_1: {"color": VERMILION, "linestyle": "--", "label": EQUATION_1},
    BEST_SUBSET: {"color": BLUE, "linestyle": "-.", "label": BEST_SUBSET},
    MEAN: {"color": GREY, "label": MEAN},
}
TRUTHS: dict[str, Look] = {
    BY_TRUTH["crowd-draws"]: {"color": GREEN, "label": "truth drawn from crowd"},
    BY_TRUTH["crowd-threshold"]: {"color": PURPLE, "label": "truth from a crowd cut"},
}


def write_evaluation_report(
    evaluation: Evaluation, folder: Path, image_of: Callable[[object], str | None]
) -> None:
    """Write ``report.html`` and ``figures``. ``image_of`` gives a subject's thumbnail by id."""
    drawings = _drawings(evaluation)
    metrics = evaluation.tables["metrics"].set_index(["inputs", "method"], drop=False)
    is_single = metrics["method"].str.startswith(ALONE)
    examples = {
        name: [
            row | {"id": subject, "image": image_of(subject)}
            for subject, row in subjects.head(SHOWN).to_dict("index").items()
        ]
        for name, subjects in evaluation.lists.items()
    }
    write_report(
        folder,
        "evaluation.html",
        drawings,
        settings=evaluation.settings,
        facts=evaluation.facts,
        headline=evaluation.headline,
        metrics=metrics.to_dict("index"),
        singles=metrics[is_single].to_dict("records"),
        fused=metrics[~is_single].to_dict("records"),
        tables={
            name: table.to_dict("records")
            for name, table in evaluation.tables.items()
            if name != "curves"
        },
        cuts=_cuts(evaluation),
        lists=evaluation.lists,
        examples=examples,
        n_drawn=len(_drawn(evaluation)),
        purities=evaluation.settings.purity_columns,
    )


def _cuts(evaluation: Evaluation) -> dict[str, dict[Any, Any]]:
    """The samples that a lead may want, by their aim. A purity out of reach is left out."""
    purities = sorted({0.9, *evaluation.settings.purities}, reverse=True)
    aims = {f"{percent(each)} pure": {"purity": each} for each in purities}
    aims |= {f"{percent(each)} complete": {"completeness": each} for each in (0.5, 0.9)}
    cuts, (inputs, method) = {}, evaluation.headline
    for name, aim in aims.items():
        with suppress(InputError):
            cut = cut_for(evaluation.tables["curves"], **aim, inputs=inputs, method=method)
            cuts[name] = cut.to_dict()
    return cuts


def _drawings(evaluation: Evaluation) -> dict[str, Drawing]:
    tables, facts = evaluation.tables, evaluation.facts
    check = tables.get("calibration_check" + AMONG_GRADED, tables["calibration_check"])
    has_both = "networks_prob" in evaluation.predictions
    alone = {
        Fusion(name, ALONE): look | {"linewidth": 1.2}
        for name, look in line_styles(_drawn(evaluation)).items()
    }
    if facts["crowd"]:
        alone[Fusion(facts["crowd"], ALONE)] |= {"color": WINE, "linestyle": "-", "linewidth": 1.5}
    fusions = {Fusion(ALL, method): look for method, look in METHODS.items()}
    figures = {
        "classifiers": draw(curves_figure, tables["curves"], _overview(evaluation, alone)),
        "fusions": draw(curves_figure, tables["curves"], fusions),
        "validation": draw(performance_figures.validation_figure, check, fusions),
        "grades_by_rank": draw(
            agreement_figures.grades_figure,
            tables["grades_by_rank"],
            facts["median_ranks"],
            "the crowd" if facts["crowd"] else "the ensemble",
        ),
    }
    if has_both:
        looks = {Fusion(NETWORKS, method): look for method, look in (METHODS | TRUTHS).items()}
        figures["network_fusions"] = draw(curves_figure, tables["curves"], looks)
        subjects = evaluation.predictions[["networks_log_odds", "log_odds", "truth", "grade"]]
        figures["posteriors"] = draw(
            agreement_figures.posterior_figure, subjects, facts["shortlist"]
        )
    if "calibration_maps" in tables:
        figures["calibration"] = draw(
            performance_figures.calibration_figure, tables["calibration_maps"], check, alone
        )
    if "forward_selection" in tables:
        figures["forward_selection"] = draw(
            performance_figures.selection_figure,
            tables["forward_selection"],
            {ALL: "All classifiers", NETWORKS: "Networks only"},
        )
    if "correlations" in tables:
        figures["correlations"] = draw(
            agreement_figures.correlations_figure, tables["correlations"]
        )
    if "scatter_error" in tables:
        figures["scatter_error"] = draw(agreement_figures.scatter_figure, tables["scatter_error"])
    return figures


def _drawn(evaluation: Evaluation) -> list[str]:
    """The classifiers that get a line: the crowd, and as many of the best as can be told apart."""
    metrics = evaluation.tables["metrics"]
    best = metrics[metrics["method"] == ALONE].nlargest(MOST_LINES, "average_precision")["inputs"]
    wanted = {*best, evaluation.facts["crowd"]}
    return [name for name in evaluation.facts["classifiers"] if name in wanted]


def _overview(evaluation: Evaluation, alone: Looks) -> Looks:
    """The two ensembles and every classifier, the crowd on the random subset if it can be."""
    looks: dict[Fusion, Look] = {
        Fusion(ALL, ENSEMBLE): METHODS[ENSEMBLE] | {"zorder": 3},
        Fusion(NETWORKS, ENSEMBLE): {
            "color": INK,
            "linestyle": "--",
            "label": "networks' ensemble",
        },
        **alone,
    }
    crowd = evaluation.facts["crowd"]
    if (evaluation.tables["metrics"]["method"] == RANDOM).any():
        name = f"{label(crowd, 14)} (random)"
        looks[Fusion(crowd, RANDOM)] = looks.pop(Fusion(crowd, ALONE)) | {"label": name}
    return looks
