"""Run every part of an evaluation, and gather the tables."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from swap_ensemble.arrays import expit
from swap_ensemble.config.section import Section
from swap_ensemble.evaluation import agreement, calibration, finds, heldout, performance
from swap_ensemble.evaluation.bootstrap import Bootstrap
from swap_ensemble.evaluation.heldout import ALL, ENSEMBLE, NETWORKS, Fusion, HeldOut, Split
from swap_ensemble.evaluation.survey import Survey

Tables = dict[str, pd.DataFrame]


class Plan(Section):
    """How subjects are held out, and what is measured."""

    folds: int = Field(2, ge=2, le=20)
    split: bool = False
    """Test on one fold only, as the paper does, and not on each in turn."""
    bootstraps: int = Field(50, ge=0, le=2000)
    purities: list[Annotated[float, Field(gt=0, le=1)]] = Field([0.5, 0.1], min_length=1)
    seed: int = Field(0, ge=0)

    @property
    def purity_columns(self) -> dict[str, float]:
        """Each purity, by the name of the column of completeness at it."""
        return {f"completeness_at_{100 * purity:g}": purity for purity in self.purities}


@dataclass(frozen=True)
class Evaluation:
    """``predictions`` has a row per test subject. ``lists`` are selections of those rows."""

    plan: Plan
    headline: Fusion
    facts: dict[str, Any]
    tables: Tables
    lists: Tables
    predictions: pd.DataFrame

    @property
    def headline_figures(self) -> dict[str, Any]:
        """The row of ``metrics`` for the ensemble that ``fit`` would make."""
        metrics = self.tables["metrics"].set_index(list(Fusion._fields), drop=False)
        return metrics.to_dict("index")[self.headline]


def evaluate(
    survey: Survey,
    plan: Plan,
    properties: pd.DataFrame | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Evaluation:
    """Judge the classifiers and their fusions on subjects that no model has learnt from."""
    rng = np.random.default_rng(plan.seed)
    bootstrap = Bootstrap(plan.bootstraps, rng)
    split = Split(survey.folds(plan.folds, rng), range(1 if plan.split else plan.folds))
    test, headline = survey[split.test], heldout.headline(survey)
    held_out = heldout.compare(survey, split, progress)

    progress("Measuring purity and completeness")
    metrics, curves = performance.performance(
        test, held_out.log_odds, plan.purity_columns, bootstrap
    )
    tables = {"metrics": metrics, "curves": curves}
    if held_out.selections:
        tables["forward_selection"] = pd.concat(held_out.selections, ignore_index=True)
    if "grade" in test.labels and (test.labels["grade"] == "C").any():
        score = held_out.log_odds[headline]
        tables["grade_c"] = performance.grade_c_table(test, score, plan.purity_columns)

    progress("Checking the calibration")
    checks, scatter_rho = _calibration(survey, split, held_out, bootstrap)

    progress("Comparing the classifiers")
    alone = metrics[metrics["method"] == performance.ALONE].set_index("inputs")
    best_network = alone["average_precision"][survey.networks or list(survey.scores)].idxmax()
    predictions = _predictions(survey, split, held_out, best_network)
    relations, median_ranks = _relations(survey, test, held_out, properties, rng)
    shortlist = finds.shortlist_size(predictions)
    facts = _counts(survey, predictions) | {
        "best_network": best_network,
        "shortlist": shortlist,
        "scatter_error_rho": scatter_rho,
        "median_ranks": median_ranks,
        "not_fitted": {
            f"{key.inputs}: {key.method}": why for key, why in held_out.failures.items()
        },
    }
    tables = {name: table for name, table in (tables | checks | relations).items() if len(table)}
    lists = finds.finds(predictions, shortlist)
    return Evaluation(plan, headline, facts, tables, lists, predictions)


def _calibration(
    survey: Survey, split: Split, held_out: HeldOut, bootstrap: Bootstrap
) -> tuple[Tables, float]:
    test = survey[split.test]
    alone = {name: heldout.calibrated(survey, split, name) for name in survey.scores}
    probs = {fusion: expit(log_odds) for fusion, log_odds in held_out.log_odds.items()}
    probs |= {Fusion(name, performance.ALONE): prob for name, prob in alone.items()}
    scatter, rho = agreement.scatter_against_error(
        test, pd.DataFrame(alone, copy=False), probs[heldout.headline(survey)]
    )
    tables = {
        "calibration_maps": calibration.calibration_maps(survey[split.calibration], bootstrap),
        "calibration_check": calibration.validation(test, probs, bootstrap),
        "scatter_error": scatter,
    }
    return tables, rho


def _relations(
    survey: Survey,
    test: Survey,
    held_out: HeldOut,
    properties: pd.DataFrame | None,
    rng: np.random.Generator,
) -> tuple[Tables, dict[str, float]]:
    tables = {"correlations": agreement.classifier_correlations(survey, rng)}
    if survey.crowd:
        by_rank = agreement.grades_by_rank(survey, survey.column(survey.crowd))
    else:
        by_rank = agreement.grades_by_rank(test, held_out.log_odds[heldout.headline(survey)])
    tables["grades_by_rank"], median_ranks = by_rank
    if survey.crowd and survey.networks:
        tables["sole_finds"] = finds.sole_finds(survey, survey.crowd)
    if properties is not None and properties.shape[1]:
        ensembles = {
            f"{ENSEMBLE} of {fusion.inputs}": log_odds
            for fusion, log_odds in held_out.log_odds.items()
            if fusion.method == ENSEMBLE
        }
        scores = ensembles | dict(test.scores.items())
        columns = pd.DataFrame(scores | dict(properties.items()), index=test.scores.index)
        table = agreement.rank_correlations(test, columns, list(product(scores, properties)), rng)
        tables["properties"] = table.rename(columns={"first": "score", "second": "property"})
    return tables, median_ranks


def _predictions(survey: Survey, split: Split, held_out: HeldOut, network: str) -> pd.DataFrame:
    test = survey[split.test]
    weight = test.labels["weight"]
    columns = {
        "fold": split.fold[split.test] + 1,
        "weight": weight * survey.labels["weight"].sum() / weight.sum(),
        "truth": test.truth,
        "grade": agreement.grade_labels(test),
    }
    fusions = {"": Fusion(ALL, ENSEMBLE), "networks_": Fusion(NETWORKS, ENSEMBLE)}
    for prefix, fusion in fusions.items():
        if (log_odds := held_out.log_odds.get(fusion)) is not None:
            rank = pd.Series(log_odds).rank(ascending=False, method="first").to_numpy(np.int64)
            named = {"prob": expit(log_odds), "log_odds": log_odds, "rank": rank}
            columns |= {prefix + name: column for name, column in named.items()}
    columns["best_network_score"] = test.column(network)
    if survey.crowd:
        columns["crowd_score"] = test.column(survey.crowd)
    return pd.DataFrame(columns, index=test.scores.index).rename_axis("subject_id")


def _counts(survey: Survey, predictions: pd.DataFrame) -> dict[str, Any]:
    weight, unknown = survey.labels["weight"], predictions[predictions["truth"].isna()]
    return {
        "classifiers": list(survey.scores),
        "crowd": survey.crowd,
        "method": survey.config.ensemble.method,
        "n_subjects": round(weight.sum()),
        "n_graded": round(weight[survey.graded].sum()),
        "n_lenses": round((weight * survey.labels["truth"]).sum()),
        "n_test_lenses": int(predictions["truth"].sum()),
        "unlisted": survey.config.ensemble.unlisted,
        "inclusion_weighted": "inclusion" in survey.labels,
        "expected_ungraded_lenses": float(unknown["prob"] @ unknown["weight"]),
    }
